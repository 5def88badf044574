import { ready, task } from 'trimtab'
import { ConfigMap, Event, Lease } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { client, untilCondition } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'
import { patient, widgets } from './widgets.js'

test('a dry run sends and logs every kind of write, changes nothing, and takes no Lease', async () => {
  const { replica, set, Widget, namespace } = await widgets()
  const cleanups = []
  const behaviour = {
    async reconcile({ metadata, spec }, { apply, create }) {
      await apply(ConfigMap, metadata.name, { data: { mode: spec.mode } })
      await apply(ConfigMap, `${metadata.name}-${spec.mode}`, {})
      if (spec.mode === 'new') await create(ConfigMap, { metadata: { generateName: 'extra-' } })
      return ready()
    },
    cleanup: (_, { dryRun }) => cleanups.push(dryRun),
  }
  const real = await replica(behaviour)
  for (const name of ['edited', 'deleted']) {
    await set({ mode: 'old' }, name)
    await untilCondition(Widget, { namespace, name }, 'Ready')
  }
  await real.stop()
  await Promise.all([set({ mode: 'new' }, 'edited'), set({ mode: 'new' }, 'added')])
  await client.delete(Widget, { namespace, name: 'deleted' })
  await eventually(() => client.get(ConfigMap, { namespace, name: 'kube-root-ca.crt' }))
  const snapshot = () => Promise.all([Widget, ConfigMap, Event, Lease].map((kind) => client.list(kind, { namespace })))
  const before = await snapshot()

  const proxy = await faultProxy()
  const permissions = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['deletecollection'] }]
  const tasks = [task('purge', { permissions, run: ({ client: own }) => own.deleteAll(ConfigMap, {}) })]
  const dry = await replica({ ...behaviour, tasks }, { ...patient, dryRun: true, via: proxy })
  await eventually(async () => expect(await dry.metrics()).toMatch(/reconcile_total{.*"success"} 3\n/))
  await eventually(async () => expect(await dry.metrics()).toContain('{task="purge",result="success"} 1'))
  await dry.stop()

  expect(await snapshot()).toEqual(before)
  expect(cleanups).toEqual([true])
  const writes = proxy.writes()
  expect(
    writes.map(({ verb, resource, name, subresource }) => `${verb} ${resource} ${name} ${subresource}`.trim()),
  ).toEqual(
    expect.arrayContaining([
      'create configmaps',
      'patch configmaps added',
      'patch configmaps edited',
      'delete configmaps edited-old',
      'deletecollection configmaps',
      'patch widgets added',
      'patch widgets added status',
      'patch widgets deleted',
      'create events',
    ]),
  )
  const paths = dry.logs.flatMap(({ msg }) => /^Dry run: [A-Z]+ (.*)/.exec(msg)?.[1] ?? [])
  expect(paths.sort()).toEqual(writes.map(({ path }) => path).sort())
  expect(proxy.requests({ resource: Lease })).toEqual([])
})
