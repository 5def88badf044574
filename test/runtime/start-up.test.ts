import { controller, crdOf, ready, watched } from 'trimtab'
import { ConfigMap, CustomResourceDefinition, Secret, Service } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, cluster, untilCondition, untilGone } from '../support/cluster.js'
import { installedWidget, rig, widgetKind } from '../support/rig.js'

const Widget = await installedWidget({ conditions: ['Made', 'Other'] })
const other = controller(Widget, { condition: 'Other', reconcile: () => ready() })

test.each([
  ['secrets', Secret],
  ['services', Service],
])('without the right to list %s, a read fails at once with verb and resource', async (plural, kind) => {
  const { set, until, deny, start } = await rig(
    controller(Widget, {
      condition: 'Made',
      reads: [kind],
      concurrency: 1,
      async reconcile({ spec }, { get }) {
        if (spec.value) await get(kind, spec.value)
        return ready()
      },
    }),
    { started: false },
  )
  const grant = await deny(plural, ['list', 'watch'])
  await start({ healthy: false })
  await set({ value: 'wanted' })
  await until({ reason: 'Retrying', message: expect.stringContaining(`cannot list resource "${plural}"`) })
  await set({}, 'reads-nothing')
  await until({ status: 'True' }, 'reads-nothing')
  await grant()
  await until()
})

test.each([[['list', 'watch']], [['watch']]])(
  'forbidden to %j one kind, readiness gives the reason, other controllers run, and a grant mends it',
  async (verbs) => {
    const subject = await rig(
      [controller(Widget, { condition: 'Made', owns: [ConfigMap], reconcile: () => ready() }), other],
      { started: false },
    )
    const grant = await subject.deny('configmaps', verbs)
    await subject.start({ healthy: false })
    await subject.set()
    await untilCondition(Widget, subject.at(), 'Other')
    const reason = new RegExp(`widget-made: configmaps.*forbidden.*cannot ${verbs[0]} resource "configmaps"`)
    await eventually(() => expect(subject.running.problems().join('\n')).toMatch(reason))
    await grant()
    await subject.healthy()
    await untilCondition(Widget, subject.at(), 'Ready')
  },
)

test('an optional watch starts and stops with its CRD, and a required one waits and says what for', async () => {
  const Gadget = widgetKind([])
  const crd = crdOf(Gadget)
  const Optional = watched(Gadget, { optional: true })
  const subject = await rig(
    [
      controller(Widget, {
        condition: 'Made',
        reads: [Optional],
        owns: [Optional],
        async reconcile(_, { serves, apply, list }) {
          if (await serves(Gadget)) await apply(Gadget, 'child', { spec: { size: 2 } })
          return ready({ message: `${await serves(Gadget)} ${(await list(Gadget)).length}` })
        },
      }),
      controller(Widget, {
        condition: 'Other',
        owns: [Gadget],
        reconcile: async ({ spec }, { apply }) => (!spec.value || (await apply(Gadget, 'needed', {}))) && ready(),
      }),
    ],
    { started: false },
  )
  const { proxy, at, set, until } = subject
  const problems = (name) => subject.running.problems().filter((problem) => problem.includes(name))
  await subject.start({ healthy: false })
  await set()
  await until({ message: 'false 0' })
  expect(problems('widget-made')).toEqual([])
  await eventually(() =>
    expect(problems('widget-other').join()).toContain(`${Gadget.apiVersion}: is its CRD installed?`),
  )
  expect(subject.passes().map((pass) => pass.controller)).not.toContain('widget-other')

  await cluster.apply([crd])
  await until({ message: 'true 1' })
  await untilCondition(Widget, at(), 'Other')

  await client.delete(CustomResourceDefinition, crd.metadata.name)
  await untilGone(CustomResourceDefinition, crd.metadata.name)
  await until({ message: 'false 0' })
  await eventually(() => proxy.watches({ resource: Gadget }).length === 0)
  await set({ value: 'needs one' })
  // By now the next retry is minutes away.
  while (!subject.logs.some(({ failures }) => failures >= 12)) await subject.pass()

  await cluster.apply([crd])
  await untilCondition(Widget, at(), 'Other')
  await until({ message: 'true 2' })
  await subject.healthy()
})

test('a CRD without a status subresource is named, and no verdict is claimed', async () => {
  const Old = widgetKind()
  const crd = structuredClone(crdOf(Old))
  crd.spec.versions[0].subresources = undefined
  await cluster.apply([crd])
  const { set, logs } = await rig(controller(Old, { condition: 'Made', reconcile: () => ready() }))
  await set()
  await eventually(() => logs.some(({ msg }) => msg.startsWith(`CRD ${crd.metadata.name} has no status subresource`)))
  expect(logs.filter(({ msg }) => msg.startsWith('Made is'))).toEqual([])
})

test('an outage does not put the absence of an optional kind in doubt', async () => {
  const Gadget = watched(widgetKind([]), { optional: true })
  const { proxy, set, until, settle, passes } = await rig(
    controller(Widget, {
      condition: 'Made',
      reads: [Gadget],
      reconcile: async (_, { serves }) => ready({ message: String(await serves(Gadget)) }),
    }),
  )
  await set()
  await until({ message: 'false' })
  // The client tries a list five times, so the sixth request shows that the watch has met the failure.
  await proxy.fail({ resource: Gadget }, 503).hit(6)
  await settle()
  expect(passes()).toHaveLength(1)
})
