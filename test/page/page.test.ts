import { readFile } from 'node:fs/promises'
import { controller, readinessOf, ready, stalled, waiting } from 'trimtab'
import { ConfigMap, Deployment, Role, Secret } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { freePorts } from '../../src/testing/cluster/free-ports.js'
import { journalRig, workload } from '../journal/support.js'
import { client } from '../support/cluster.js'
import { gate, installedWidget } from '../support/rig.js'
import { open, overflowOf, saveSnapshot, shows } from './support.js'

const Widget = await installedWidget()
const hostile = '</script><img src=x onerror=alert(1)><!--\u202e'
const hostileName = '<img src=x onerror=alert(2)>'
const password = 'correct-Horse-42-battery'

function crashing() {
  const { spec } = workload()
  spec.template.spec.containers = [
    { name: 'web', image: 'crash-loop', env: [{ name: 'A', value: 'only-in-the-spec' }] },
  ]
  return { spec }
}

/** What each object does is its `spec.value`. */
async function widgets(values, { permissions, ...options } = {}) {
  const hung = gate()
  const behaviours = {
    broken: () => stalled('NoQuota', 'The account has no quota left'),
    waits: () => waiting('Queued', 'The order is queued'),
    hangs: () => hung.then(() => ready()),
    loops: async ({ apply }) => readinessOf(await apply(Deployment, 'loop', workload({ at: `${performance.now()}` }))),
    hostile: ({ get }) => get(Role, hostileName).then(() => stalled('Hostile', hostile)),
    reads: ({ get }) => get(ConfigMap, 'shared').then(() => ready()),
    writes: ({ apply }, { size }) => apply(ConfigMap, 'shared', { data: { size: `${size}` } }).then(() => ready()),
    async crashes({ apply, get, list }) {
      await Promise.all([get(ConfigMap, 'settings'), list(ConfigMap, { labels: { tier: 'web' } })])
      await apply(Secret, 'login', { stringData: { password } })
      return readinessOf(await apply(Deployment, 'web', crashing()))
    },
  }
  const declared = controller(Widget, {
    condition: 'Made',
    reads: [ConfigMap, Role],
    owns: [Deployment, ConfigMap, Secret],
    permissions,
    reconcile: ({ spec }, context) => behaviours[spec.value]?.(context, spec) ?? ready(),
  })
  const made = await journalRig(declared, options)
  await Promise.all(Object.entries(values).map(([name, value]) => made.set({ value }, name)))
  const url = (fragment = '') => `${made.running.debugUrl}/#/${fragment}`
  return Object.assign(made, { url, hung, urlOf: (name) => url(`objects/Widget/${made.namespace}/${name}`) })
}

const rowsOf = (page) => page.locator('.objects tbody tr')
const mayDiagnose = [
  { apiGroups: ['', 'apps'], resources: ['pods', 'pods/log', 'events', 'replicasets'], verbs: ['get', 'list'] },
]

test('the overview begins empty, puts trouble first, and follows the cluster', async () => {
  const { url, set, name } = await widgets({})
  const page = await open(url())
  await shows(page.getByRole('main'), 'No objects yet', 'waits for objects of kind Widget')
  expect(await page.title()).toBe(`${name} · Trimtab`)

  await Promise.all([set({}, 'a'), set({ value: 'loops' }, 'y'), set({ value: 'broken' }, 'z')])
  await shows(page.getByRole('heading', { level: 1 }), '2 of 3 objects need attention')
  await shows(rowsOf(page), /^Failing Widget \S+\/z .*no quota left.* Looping Widget \S+\/y .*annotations\.at/)
  await shows(page.panel('Controllers'), /widget-made Widget 3 \d+ \d+ \/ 16 [1-9]/)
  await shows(page.panel('Watches'), /deployments\.apps Live 1 1/)
  await shows(page.panel('Replica'), 'Active, without an election', /\d+ passes in/)

  await Promise.all([set({}, 'y'), set({}, 'z')])
  await shows(page.getByRole('heading', { level: 1 }), 'All 3 objects are ready')
})

test('the list is searched, filtered and paged by keyboard, and each view has an address', async () => {
  const many = Object.fromEntries(Array.from({ length: 101 }, (_, at) => [`fine-${at}`, '']))
  const { url, urlOf } = await widgets({ ...many, order: 'waits', quota: 'broken' })
  const page = await open(url('objects'))
  await shows(
    page.getByRole('main'),
    'Ready 101',
    '1 to 100 of 103',
    /Failing Widget \S+quota .* Waiting Widget \S+order/,
  )
  expect(await rowsOf(page).count()).toBe(100)
  await page.getByRole('link', { name: 'Next' }).click()
  await shows(page.getByRole('main'), '101 to 103 of 103')
  await page.getByRole('link', { name: 'Waiting 1' }).click()
  await shows(rowsOf(page), /^Waiting Widget \S+order [^/]*$/)

  await page.goto(url())
  await shows(page.getByRole('heading', { level: 1 }), 'needs attention')
  await page.keyboard.press('/')
  await page.keyboard.type('FINE-10 widget')
  await shows(page.getByRole('status'), /^2 objects/)
  await page.reload()
  await shows(rowsOf(page), /^Ready \S+ \S+fine-10 .* \S+fine-100 [^/]*$/)
  expect(await page.getByRole('searchbox').inputValue()).toBe('FINE-10 widget')
  for (const key of ['j', 'ArrowDown', 'k', 'j', 'Enter']) await page.keyboard.press(key)
  await shows(page.getByRole('heading', { level: 1 }), /^fine-100$/)
  expect(page.url()).toBe(urlOf('fine-100'))
  await page.keyboard.press('j')
  await page.keyboard.press('Enter')
  await shows(page.getByRole('list', { name: 'Causes' }), /created the object/)

  await page.goBack()
  await page.getByRole('searchbox').fill('nothing like it')
  await shows(page.getByRole('main'), 'No object matches')
  await page.goto(urlOf('%E0%A4%A'))
  await shows(page.getByRole('main'), 'There is no Widget')
})

test('the tree shows children and inputs with their health, and why a workload is not ready', async () => {
  const { urlOf, at } = await widgets({ a: 'crashes' }, { permissions: mayDiagnose })
  const page = await open(urlOf('a'))
  await shows(
    page.getByRole('list', { name: 'Children' }),
    /^Deployment \S+\/web Failed CrashLoop Container web exits with code 1 .* Secret \S+\/login Exists$/,
  )
  const inputs = page.getByRole('list', { name: 'Inputs' })
  await shows(inputs, /^ConfigMap \S+\/settings Absent ConfigMap list in \S+ tier=web 0 found$/)
  await client.create(ConfigMap, { metadata: { ...at('settings'), labels: { tier: 'web' } } })
  await inputs.getByRole('button').click()
  await shows(inputs, /settings Exists .* 1 found ConfigMap \S+\/settings Exists$/)
})

test('diagnoses cost few requests, and neither logs, specs nor Secrets leave the operator', async () => {
  const { ask, at, proxy, running } = await widgets({ a: 'crashes' }, { permissions: mayDiagnose })
  const tree = () => ask('tree', { apiVersion: Widget.apiVersion, kind: 'Widget', ...at() })
  await eventually(async () => expect((await tree()).root.children[0].findings).toMatchObject([{ code: 'CrashLoop' }]))
  const podLists = () => proxy.requests({ resource: 'pods' })
  const before = podLists().length
  await Promise.all(Array.from({ length: 20 }, tree))
  expect(podLists().length - before).toBeLessThanOrEqual(1)
  expect(podLists().filter(({ subresource }) => subresource)).toEqual([])

  const snapshot = await (await fetch(`${running.debugUrl}/snapshot.html`)).text()
  expect(snapshot).toContain('exits with code 1')
  for (const hidden of [password, btoa(password), 'only-in-the-spec']) expect(snapshot).not.toContain(hidden)
  expect((await tree()).root.children[0].findings[0]).not.toHaveProperty('detail')
  expect(await ask('tree', { apiVersion: 'v1', kind: 'Secret', ...at('login') })).toEqual({
    error: expect.stringContaining('does not reconcile it'),
  })
})

test('an operator that may not read Pods says so, and still shows the health', async () => {
  const { urlOf } = await widgets({ a: 'crashes' })
  const page = await open(urlOf('a'))
  await shows(
    page.getByRole('list', { name: 'Children' }),
    /web Progressing \S.* The operator may not list pods and replicasets\.apps.* trimtab status uses your own rights/,
  )
})

test('the timeline folds repeats, opens to causes and changes, and follows a write to the pass that it woke', async () => {
  const { urlOf, set, until, pass, hung } = await widgets({ reader: 'reads', writer: 'writes' })
  await Promise.all([until(undefined, 'reader'), until(undefined, 'writer')])
  await set({ value: 'writes', size: 2 }, 'writer')
  await until(undefined, 'writer')
  for (let count = 0; count < 3; count++) await pass('writer')

  const page = await open(urlOf('writer'))
  const passes = page.panel('Passes')
  const repeats = passes.getByRole('button', { name: /Ready 3 times.* A trigger asked for it/ })
  await repeats.click()
  await passes.getByRole('button', { name: 'Older' }).click()
  await shows(passes, 'Pass 2 of 3', /Skipped ConfigMap \S+\/shared was as wanted/)
  await pass('writer')
  await shows(passes, 'Show 1 newer pass', 'Pass 2 of 3')
  await passes.getByRole('button', { name: 'Show 1 newer pass' }).click()
  await shows(passes, '4 times')

  await passes.getByRole('button', { name: /changed spec\.size/ }).click()
  await shows(passes.getByRole('list', { name: 'Writes' }), /ConfigMap \S+\/shared data\.size/)
  // The reader may have seen the change on two watches: that of its name, and that of the children.
  await passes
    .getByRole('link', { name: /Woke .*reader/ })
    .first()
    .click()
  await shows(page.getByRole('heading', { level: 1 }), 'reader')
  await page.reload()
  await shows(passes.getByRole('list', { name: 'Causes' }), /widget-made.* ConfigMap \S+\/shared data\.size/)
  await passes.getByRole('link', { name: /Written by .*writer/ }).click()
  await shows(passes.getByRole('list', { name: 'Causes' }), 'spec.size')

  await page.goto(`${urlOf('reader')}?pass=none`)
  await shows(passes, 'The pass of this link is not in the journal')
  await set({ value: 'hangs' }, 'reader')
  await shows(passes, /Running .* so far .*spec\.value Waiting on/)
  hung.open()
})

test('the page says when it is out of touch, recovers, and does not ask while it is hidden', async () => {
  const [port] = await freePorts(1)
  const { url, set, stop, start } = await widgets({ a: 'broken' }, { debugBindAddress: `127.0.0.1:${port}` })
  const page = await open(url())
  await shows(page.getByRole('banner'), 'Live')
  await shows(rowsOf(page), 'Failing')
  await stop()
  await shows(page.getByRole('alert'), /Out of touch.* What you see is \d+ s old/)
  await shows(rowsOf(page), 'Failing')
  await set({})
  await start()
  await shows(rowsOf(page), /^Ready/)
  expect(await page.getByRole('alert').count()).toBe(0)

  const setHidden = (value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true })
    document.dispatchEvent(new Event('visibilitychange'))
  }
  await page.evaluate(setHidden, true)
  const witness = await open(url())
  await set({ value: 'waits' })
  await shows(rowsOf(witness), /^Waiting/)
  const asked = page.asked.length
  for (let poll = 0; poll < 2; poll++) await witness.waitForResponse(/overview/)
  expect(page.asked.length).toBe(asked)
  await page.evaluate(setHidden, false)
  await shows(rowsOf(page), /^Waiting/)
})

test('it follows the system into the dark unless told otherwise, and fits a narrow window', async () => {
  const long = 'a-very-long-name-'.repeat(10).concat('x')
  const { url, urlOf } = await widgets({ [long]: 'crashes', z: 'broken' }, { permissions: mayDiagnose })
  const page = await open(url(), { colorScheme: 'dark', viewport: { width: 360, height: 740 } })
  const isDark = async () => {
    const colour = await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor)
    return Number(colour.match(/\d+/)[0]) < 128
  }
  await shows(rowsOf(page), 'no quota')
  expect([await isDark(), await overflowOf(page)]).toEqual([true, 0])
  await page.getByRole('button', { name: 'Switch to light' }).click()
  await eventually(async () => !(await isDark()))
  await page.goto(url('objects'))
  await page.reload()
  await shows(rowsOf(page), long)
  expect([await isDark(), await overflowOf(page)]).toEqual([false, 0])
  await page.goto(urlOf(long))
  await page.panel('Passes').getByRole('button', { name: 'created the object' }).click()
  await shows(page.getByRole('main'), 'CrashLoop', 'Causes')
  expect(await overflowOf(page)).toBe(0)
})

test('hostile text stays text, in the page and in a snapshot that is explored without a server', async () => {
  const { urlOf, at, ask, stop, name } = await widgets({ a: 'hostile', b: 'waits' })
  await client.with({ fieldManager: '<b onclick=alert(3)>' }).patch(Widget, at(), { spec: { size: 2 } })
  const expectText = async (page) => {
    await shows(page.panel('Why'), '</script><img src=x onerror=alert(1)><!--\\u202e')
    await shows(page.getByRole('list', { name: 'Inputs' }), hostileName)
    await shows(page.panel('Passes'), 'Stalled')
    expect(await page.locator('img, [onclick], [onerror]').count()).toBe(0)
    // The policy is in force, and the test would hear of a breach.
    expect(page.faults).toEqual([])
    await page.evaluate(() =>
      document.head.append(Object.assign(document.createElement('style'), { textContent: '*{}' })),
    )
    await eventually(() => expect(page.faults).toEqual([expect.stringMatching(/Content.Security.Policy/)]))
    page.faults.length = 0
  }
  const live = await open(urlOf('a'))
  await expectText(live)
  await eventually(async () => expect((await ask('overview')).counts).toMatchObject({ failing: 1, waiting: 1 }))
  const { path, url } = await saveSnapshot(live)
  await stop()
  expect(path).toMatch(new RegExp(`/${name}-\\d{8}T\\d{6}Z\\.html$`))
  expect(await readFile(path, 'utf8')).toContain('SIL OPEN FONT LICENSE')

  const page = await open(url, { offline: true })
  await shows(page.getByRole('status'), /^Snapshot of \S+, taken \d+ s ago/)
  await page.clock.setFixedTime(Date.now() + 3 * 86_400_000)
  await page.reload()
  await shows(page.getByRole('status'), 'taken 3 days ago')
  await rowsOf(page).filter({ hasText: 'Failing' }).click()
  await expectText(page)
  await page.getByRole('searchbox').fill('queued')
  await shows(rowsOf(page), /^Waiting [^/]*\/b [^/]*$/)
  await rowsOf(page).click()
  await shows(page.panel('Passes'), 'The order is queued')
})
