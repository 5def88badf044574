import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { Lease } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, onTestFinished, test } from 'vitest'
import { cluster } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'
import { brisk, leader, patient, standby, widgets } from './widgets.js'

const leaseMs = 6000

/** A kube-controller-manager with no controllers: client-go's election and nothing else. */
async function goPeer(lease) {
  const proxy = await faultProxy()
  const flags = [
    `--kubeconfig=${await cluster.writeKubeconfig(proxy.route())}`,
    '--controllers=-ttl-controller',
    '--secure-port=0',
    '--leader-elect',
    `--leader-elect-resource-namespace=${lease.namespace}`,
    `--leader-elect-resource-name=${lease.name}`,
    `--leader-elect-lease-duration=${leaseMs}ms`,
    '--leader-elect-renew-deadline=5s',
    '--leader-elect-retry-period=250ms',
  ]
  const child = spawn(cluster.address.binaries.controllerManager, flags, { stdio: 'ignore' })
  const exited = once(child, 'close')
  const kill = () => {
    child.kill('SIGKILL')
    return exited
  }
  onTestFinished(kill)
  return { proxy, kill }
}

/** Resolves once a candidate has looked at the Lease for longer than it lasts. */
const outwaited = (proxy) =>
  eventually(() => {
    const looks = proxy.requests({ resource: Lease, verb: 'get' })
    return looks.at(-1).time - looks[0].time > leaseMs + 1000
  })

test('client-go stands by for as long as Trimtab renews, and takes over when it falls silent', async () => {
  const { replica, lease, leaseSpec } = await widgets()
  const own = await faultProxy()
  const running = await leader(replica({}, { ...brisk, via: own }))
  const { holderIdentity } = await leaseSpec()
  const { proxy } = await goPeer(lease)
  await outwaited(proxy)
  expect(proxy.writes({ resource: Lease })).toEqual([])

  own.silence({ resource: Lease })
  await eventually(async () => (await leaseSpec()).holderIdentity !== holderIdentity)
  expect([running.leading, (await leaseSpec()).leaseTransitions]).toEqual([false, 1])
  own.heal()
})

test('client-go takes a released Lease, and Trimtab then stands by until its last renewal has run out', async () => {
  const { replica, lease, leaseSpec } = await widgets()
  const first = await leader(replica({}, patient))
  const peer = await goPeer(lease)
  await eventually(() => peer.proxy.requests({ resource: Lease }).some(({ code }) => code === 200))
  await first.stop()
  await eventually(async () => (await leaseSpec()).leaseTransitions === 1)

  const proxy = await faultProxy()
  const second = await standby(replica({}, { ...patient, retryPeriod: '250ms', via: proxy }))
  await outwaited(proxy)
  expect(proxy.writes()).toEqual([])

  await peer.kill()
  const last = await leaseSpec()
  await eventually(() => second.leading)
  const taken = await leaseSpec()
  expect(taken.leaseTransitions).toBe(2)
  expect(Date.parse(taken.acquireTime) - Date.parse(last.renewTime)).toBeGreaterThanOrEqual(leaseMs)
})
