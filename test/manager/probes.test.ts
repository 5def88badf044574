import { ready, run, task } from 'trimtab'
import { Lease, Namespace, Secret } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { client, cluster, unique, untilCondition } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'
import { gate, leader, patient, probe, widgets } from './widgets.js'

const served = { healthProbeBindAddress: '127.0.0.1:0' }
const retrying = { ...patient, ...served, retryPeriod: '100ms' }

const untilProbe = (running, path, status, body) =>
  eventually(async () => expect(await probe(running, path)).toEqual({ status, body: expect.stringMatching(body) }))

async function runUninstalled(operator, options) {
  const running = await run(operator, { env: {}, log: { level: 'silent' }, ...options })
  onTestFinished(() => running.stop())
  return running
}

test('a replica is not ready until it has its first lists and has read the Lease', async () => {
  const { replica, Widget } = await widgets()
  const proxy = await faultProxy()
  const [list, look] = [proxy.hold({ resource: Widget }), proxy.hold({ resource: Lease })]
  const running = await replica({}, { ...retrying, via: proxy })
  await untilProbe(running, '/readyz', 503, /\[-] controller widget-made: widgets\S+ the first list is not complete/)
  list.remove()
  await untilProbe(running, '/readyz', 503, /^\[-] leader election: Lease \S+ has not been read yet\nfailed\n$/)
  look.remove()
  await untilProbe(running, '/readyz', 200, /^ok\n$/)
  await untilProbe(running, '/readyz?verbose', 200, /watch widgets\S+ live, last contact \d+ s ago.*election: leading/s)
  await untilProbe(running, '/healthz', 200, /^ok\n$/)
  expect((await probe(running, '/constructor')).status).toBe(404)
})

test('a missing CRD and a missing namespace are named, and both are recovered from', async () => {
  const { declare } = await widgets()
  const namespace = unique('absent')
  const running = await runUninstalled(declare(), { ...retrying, namespace, connection: client.connection })
  await untilProbe(
    running,
    '/readyz',
    503,
    new RegExp(`is its CRD installed.*namespaces "${namespace}" not found`, 's'),
  )
  await untilProbe(running, '/healthz', 200, /^ok/)
  await client.create(Namespace, { metadata: { name: namespace } })
  await cluster.install(declare(), { only: ['crds'] })
  await untilProbe(running, '/readyz?verbose', 200, /election: leading/)
})

test('a missing right on the Lease shows after the first attempt', async () => {
  const { declare } = await widgets()
  const connection = await cluster.asUser(unique('nobody'))
  const running = await runUninstalled(declare(), { ...patient, ...served, connection })
  await untilProbe(running, '/readyz', 503, /\[-] leader election: .*cannot get resource "leases"/)
})

test('repeated election errors and a broken watch show, and clear by themselves', async () => {
  const { replica, Widget } = await widgets()
  const proxy = await faultProxy()
  const running = await leader(replica({}, { ...retrying, via: proxy }))
  proxy.fail({ resource: Lease, verb: 'update' }, 500)
  proxy.fail({ resource: Widget }, 503)
  proxy.failWatch({ resource: Widget }, 503)
  await untilProbe(running, '/readyz', 503, /\[-] watch widgets\S+ failing, .* 503.*\[-] leader election: .* 500/s)
  proxy.heal()
  await untilProbe(running, '/readyz', 200, /^ok/)
})

test("one object's forbidden reference fails that object, and not the replica", async () => {
  const { replica, set, Widget, ref } = await widgets()
  const proxy = await faultProxy()
  proxy.fail({ resource: Secret }, 403)
  const reconcile = (_, { get }) => get(Secret, 'theirs').then(() => ready())
  const running = await replica({ reads: [Secret], reconcile }, { ...served, via: proxy })
  await set()
  await untilCondition(Widget, ref, 'Made', { reason: 'Retrying' })
  await untilProbe(running, '/readyz?verbose', 200, /watch secrets .*failing/)
})

test.each([
  ['a namespace that is no name', { namespace: 'a/b' }],
  ['a selector that the server refuses', { fields: { 'no.such': 'field' } }],
])('so does %s', async (_, selection) => {
  const { replica, set, Widget, ref } = await widgets()
  const reconcile = (_, { list }) => list(Secret, selection).then(() => ready())
  const running = await replica({ reads: [Secret], reconcile }, served)
  await set()
  await untilCondition(Widget, ref, 'Made', { reason: 'Retrying' })
  await untilProbe(running, '/readyz?verbose', 200, /watch secrets .*failing/)
})

test('/healthz fails for a pass or a task that has ignored its signal for a minute', async () => {
  const { replica, set, lease } = await widgets()
  const [entered, finish] = [gate(), gate()]
  const reconcile = () => {
    entered.open()
    return finish.opened.then(() => ready())
  }
  const tasks = [task('deaf', { run: () => finish.opened })]
  const running = await leader(replica({ reconcile, tasks }, { ...patient, ...served }))
  await set()
  await entered.opened
  await client.patch(Lease, lease, { spec: { holderIdentity: 'someone-else' } })
  await eventually(() => !running.leading)
  await untilProbe(running, '/healthz', 200, /^ok/)

  const real = performance.now.bind(performance)
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => real() + 61_000)
  onTestFinished(() => clock.mockRestore())
  await untilProbe(running, '/healthz', 503, /controller widget-made: the pass for \S+\/a ignores .*task deaf: a run/s)
  finish.open()
  await untilProbe(running, '/healthz', 200, /^ok/)
})
