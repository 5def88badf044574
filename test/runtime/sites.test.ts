import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { conditionOf, kind } from 'trimtab'
import { ConfigMap, Deployment } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, onTestFinished, test } from 'vitest'
import { noEndpoints, spawnTrimtab, trimtab } from '../support/cli.js'
import { client, cluster, untilCondition, untilGone } from '../support/cluster.js'

const Site = kind('web.example.com/v1', 'Site')
const file = 'examples/sites/operator.ts'

test('the sites example installs with kubectl and runs under its generated role', async () => {
  const inventory = mkdtempSync(join(tmpdir(), 'trimtab-inventory-'))
  onTestFinished(() => rmSync(inventory, { recursive: true }))
  const { stdout: manifests } = await trimtab(['manifests', file])
  await cluster.kubectl(['apply', '--server-side', '-f', '-'], manifests)
  await cluster.kubectl(['wait', '--for=condition=Established', 'crd/sites.web.example.com'])
  const kubeconfig = await cluster.writeKubeconfig(
    await cluster.asServiceAccount({ namespace: 'sites-system', name: 'sites' }),
  )
  const flags = ['--kubeconfig', kubeconfig, '--leader-elect', ...noEndpoints]
  const running = spawnTrimtab(['run', file, ...flags], { env: { SITE_INVENTORY: inventory } })

  const ref = { namespace: await cluster.namespace(), name: 'shop' }
  await client.create(Site, { metadata: ref, spec: { image: 'shop:1', config: 'shop', replicas: 0 } })
  await untilCondition(Site, ref, 'Ready', { status: 'Unknown', message: 'Deployed: ConfigMap shop does not exist' })
  await client.create(ConfigMap, { metadata: ref, data: { GREETING: 'hello' } })
  await cluster.kubectl([
    'wait',
    '--for=condition=Ready',
    'sites.web.example.com/shop',
    '-n',
    ref.namespace,
    '--timeout=60s',
  ])

  const site = await client.get(Site, ref)
  expect(conditionOf(site, 'Registered').status).toBe('True')
  expect(readdirSync(inventory)).toEqual([site.status.inventoryId])
  expect(await cluster.kubectl(['get', 'sites.web.example.com', '-n', ref.namespace])).toMatch(
    /NAME +READY.*\nshop +True/,
  )

  await client.patch(ConfigMap, ref, { data: { GREETING: 'moin' } })
  await eventually(
    async () => (await client.get(Deployment, ref)).spec.template.spec.containers[0].env[0].value === 'moin',
  )

  await client.delete(Site, ref)
  await untilGone(Site, ref)
  expect(readdirSync(inventory)).toEqual([])
  await untilGone(Deployment, ref)
  running.child.kill('SIGTERM')
  const { code, stderr } = await running.exited
  expect(code).toBe(0)
  expect(stderr).not.toContain('"level":"error"')
})
