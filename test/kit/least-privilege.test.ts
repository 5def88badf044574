import { controller, manifestsOf, operator, ready, resource } from 'trimtab'
import { ClusterRole, ConfigMap, Namespace, Pod, Secret } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { parseAllDocuments } from 'yaml'
import { z } from 'zod'
import { root, spawnTrimtab, trimtab } from '../support/cli.js'
import { client, cluster, start, unique, untilCondition } from '../support/cluster.js'
import { folderWith } from '../support/processes.js'
import { splitOperator } from './split-operator.js'

function notes(settings, options) {
  const name = unique('notes')
  const Note = resource(`${name}.example.com/v1`, 'Note', { spec: z.object({}), conditions: ['Filed'] })
  const reconcile = async ({ metadata }, { apply }) => (await apply(ConfigMap, metadata.name, {})) && ready()
  return [
    Note,
    operator(name, [controller(Note, { condition: 'Filed', owns: [ConfigMap], reconcile, ...settings })], options),
  ]
}

test('a confined operator works with Roles alone, in its namespaces only', async () => {
  const [inside, outside] = [await cluster.namespace(), await cluster.namespace()]
  const [Note, confined] = notes({}, { watchNamespaces: [inside] })
  expect(manifestsOf(confined).filter(({ kind }) => kind.startsWith('ClusterRole'))).toEqual([])
  const running = await start(confined)
  const stray = await client.apply(Note, { namespace: outside, name: 'a' }, {})
  await client.apply(Note, { namespace: inside, name: 'a' }, {})
  await untilCondition(Note, { namespace: inside, name: 'a' }, 'Ready')
  expect(await client.get(Note, stray.metadata)).toEqual(stray)
  await eventually(() => expect(running.problems()).toEqual([]))
})

test('the test kit runs under the generated role, so an undeclared need fails and names its rule', async () => {
  const [Note, needy] = notes({
    reconcile: async (_, context) => (await context.client.find(Secret, 'any')) ?? ready(),
  })
  await start(needy)
  const ref = { namespace: await cluster.namespace(), name: 'a' }
  await client.apply(Note, ref, {})
  await untilCondition(Note, ref, 'Ready', {
    message: expect.stringContaining('cannot get resource "secrets" in API group ""'),
  })
})

test('a shipped role that lacks watch fails naming the missing rule', async () => {
  const [, shipped] = notes()
  await cluster.install(shipped)
  const { rules } = await client.get(ClusterRole, shipped.name)
  const withoutWatch = rules.map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => verb !== 'watch') }))
  await client.patch(ClusterRole, shipped.name, { rules: withoutWatch })
  const asOperator = ['--as', `system:serviceaccount:${shipped.namespace}:${shipped.name}`]
  await eventually(() =>
    expect(cluster.kubectl(['auth', 'can-i', 'watch', 'configmaps', ...asOperator])).rejects.toThrow(),
  )

  const running = await start(shipped, { install: false })
  await eventually(() =>
    expect(running.problems().join()).toContain('cannot watch resource "configmaps" in API group ""'),
  )
})

test("the Deployment passes restricted Pod Security, and its command line runs on the Pod's credentials", async () => {
  const split = splitOperator(unique('shipped'))
  const namespace = unique('elsewhere')
  const env = { OPERATOR_NAME: split.name }
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' }
  await client.create(Namespace, { metadata: { name: namespace, labels } })
  const { stdout } = await trimtab(
    ['manifests', 'test/kit/split-operator.js', '-n', namespace, '--image', 'shipped:1'],
    { env },
  )
  await cluster.apply(parseAllDocuments(stdout).map((document) => document.toJS()))

  const lax = {
    metadata: { namespace, name: 'lax' },
    spec: { serviceAccountName: split.name, containers: [{ name: 'a', image: 'a' }] },
  }
  await expect(client.create(Pod, lax)).rejects.toThrow('violates PodSecurity')
  const [container] = await eventually(async () => (await client.list(Pod, { namespace }))[0].spec.containers)
  expect(container).toMatchObject({
    image: 'shipped:1',
    securityContext: { readOnlyRootFilesystem: true },
    resources: { requests: {} },
  })

  const { server, ca, token } = await cluster.asServiceAccount({ namespace, name: split.name })
  const mounted = folderWith({ token, 'ca.crt': ca, namespace })
  const inPod = {
    KUBERNETES_SERVICE_HOST: '127.0.0.1',
    KUBERNETES_SERVICE_PORT: new URL(server).port,
    TRIMTAB_SERVICE_ACCOUNT_DIR: mounted,
  }
  // Flags that come later win. These move only the addresses, since the ports may be taken on this machine.
  const freePorts = ['--metrics-bind-address=127.0.0.1:0', '--health-probe-bind-address=127.0.0.1:0']
  const { output } = spawnTrimtab([...container.args, ...freePorts], {
    cwd: root,
    env: { ...env, ...inPod, HOME: mounted, KUBECONFIG: '' },
  })

  const [Flow] = split.resources
  const ref = { namespace, name: 'a' }
  await client.apply(Flow, ref, { spec: { A: 'ready', B: 'ready', C: 'ready' } })
  await untilCondition(Flow, ref, 'Ready')
  const [, health] = /"health":"([^"]+)"/.exec(output.stderr)
  for (const { httpGet } of [container.livenessProbe, container.readinessProbe]) {
    await eventually(async () => (await fetch(health + httpGet.path)).ok)
  }
})
