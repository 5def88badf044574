import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { controller, operator, ready, resource } from 'trimtab'
import { ConfigMap, Node } from 'trimtab/kinds'
import { eventually, startCluster } from 'trimtab/testing'
import { expect, onTestFinished, test, vi } from 'vitest'
import { z } from 'zod'
import { root } from '../support/cli.js'
import { cluster as shared } from '../support/cluster.js'
import { folderWith, leftIn } from '../support/processes.js'

const { binaries } = shared.address

/** The real programs behind shell scripts, which `before` can add to. */
function assetsWith(before) {
  const scripts = Object.values(binaries).map((path) => {
    const name = path.split('/').at(-1)
    return [name, `#!/bin/sh\n${before[name] ?? ''}\nexec '${path}' "$@"`]
  })
  return folderWith(Object.fromEntries(scripts))
}

function ownTemporaryFolder() {
  const temporary = folderWith()
  vi.stubEnv('TMPDIR', temporary)
  onTestFinished(() => vi.unstubAllEnvs())
  return temporary
}

test('a failed start says why and leaves nothing', async () => {
  const temporary = ownTemporaryFolder()
  await expect(startCluster({ apiServerFlags: ['--no-such-flag'] })).rejects.toThrow(
    /kube-apiserver did not start.*no-such-flag/s,
  )
  expect(leftIn(temporary)).toEqual([])
})

test('kill -9 of a program that started a cluster leaves nothing, and its home is untouched', async () => {
  const [temporary, home] = [folderWith(), folderWith()]
  const script = "import { startCluster } from 'trimtab/testing'; await startCluster(); console.log('up')"
  const env = { PATH: process.env.PATH, TMPDIR: temporary, HOME: home, KUBEBUILDER_ASSETS: assetsWith({}) }
  const child = spawn(process.execPath, ['--input-type=module', '-e', script], {
    cwd: root,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  onTestFinished(() => child.kill('SIGKILL'))
  await once(child.stdout, 'data')
  for (const name of ['etcd', 'kube-apiserver', 'kube-controller-manager']) {
    expect(leftIn(temporary)).toContainEqual(expect.stringContaining(`${name} --`))
  }
  child.kill('SIGKILL')
  await eventually(() => expect(leftIn(temporary)).toEqual([]))
  expect(leftIn(home)).toEqual([])
})

test('starts over when a port is taken, and has CRDs in place before the garbage collector starts', async () => {
  const squatter = createServer((socket) => socket.destroy())
  await once(squatter.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => squatter.close())
  const taken = `--listen-client-urls=http://127.0.0.1:${squatter.address().port}`
  const assets = assetsWith({
    etcd: `[ -e "$0.raced" ] || { : > "$0.raced"; set -- "$@" ${taken}; }`,
    'kube-controller-manager': `'${binaries.kubectl}' "$1" get crd owners.gc.example.com || exit 1`,
  })
  const Owner = resource('gc.example.com/v1', 'Owner', { spec: z.object({}), conditions: ['Made'] })
  const owners = operator('owners', [controller(Owner, { condition: 'Made', reconcile: () => ready() })])
  const temporary = ownTemporaryFolder()

  const cluster = await startCluster({ assets, crdsOf: [owners], node: false, controllers: 'lifecycle' })
  onTestFinished(cluster.stop)
  expect(existsSync(join(assets, 'etcd.raced'))).toBe(true)
  const { client } = cluster
  expect(await client.list(Node)).toEqual([])
  const { apiVersion, kind, metadata } = await client.create(Owner, { metadata: { name: 'a' }, spec: {} })
  await client.create(ConfigMap, {
    metadata: { name: 'child', ownerReferences: [{ apiVersion, kind, name: 'a', uid: metadata.uid }] },
  })
  await client.delete(Owner, 'a')
  await eventually(async () => (await client.find(ConfigMap, 'child')) === undefined)
  await cluster.stop()
  expect(leftIn(temporary)).toEqual([])
})
