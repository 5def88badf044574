import { conditionOf } from 'trimtab'
import { Secret } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { expect, test } from 'vitest'
import { declareCompass } from '../../src/operators/compass/operator.js'
import { noEndpoints, spawnTrimtab } from '../support/cli.js'
import { cluster } from '../support/cluster.js'
import { decoded, manyClusters } from './runtime-cluster.js'
import { idLabel, landscape, loseReply, Mapping, never, unavailable, unsettled } from './support.js'

const seed = Number(process.env.CRASH_SEED ?? 7)
const names = Array.from({ length: 200 }, (_, n) => `kyma-${n}`)
const timeoutMs = 3000
const lateMs = 4000
const patience = { timeout: '5m' }

/** Park and Miller's generator. The seed fixes the sequence of faults, though not which Kyma meets each. */
function generator(state) {
  return () => {
    state = (state * 48271) % 2147483647
    return state / 2147483647
  }
}

async function inBatches(all, work) {
  for (let n = 0; n < all.length; n += 20) await Promise.all(all.slice(n, n + 20).map((each) => work(each)))
}

/** The operator as a process that can be killed, and that is then started again. */
async function supervised(kcp) {
  await cluster.install(declareCompass(), { namespace: kcp.namespace })
  const kubeconfig = await cluster.writeKubeconfig(await cluster.asServiceAccount(kcp.ref('compass')))
  const args = ['run', 'compass', '--kubeconfig', kubeconfig, '-n', kcp.namespace, '--grace-period=10s']
  const env = { ...kcp.director.env, APP_REQUEST_TIMEOUT: `${timeoutMs}ms`, APP_SETTLE_WINDOW: '10s' }
  let current = null
  let ending = null
  const start = () => {
    current = spawnTrimtab([...args, ...noEndpoints], { env })
    ending = null
  }
  const end = (signal) => current.child.kill(signal) && current.exited
  const kill = () => {
    ending ??= end('SIGKILL').then(start)
    return ending
  }
  return { start, kill, stop: () => Promise.resolve(ending).then(() => end('SIGTERM')) }
}

const registrantOf = ({ operation, body }) => operation === 'registerRuntime' && /shoot-(\w+-\d+)/.exec(body)[1]

/** Faults on the Director's mutations, at points that the seed picks. */
function chaos(kcp, operator) {
  const random = generator(seed)
  const struck = { killedBefore: 0, killedAfter: 0, killedSoon: 0, lost: 0, late: 0, outage: 0 }
  const late = new Set()
  const faults = {
    killedBefore: async (carryOut) => operator.kill().then(carryOut),
    killedAfter: async (carryOut) => carryOut().then(operator.kill),
    // The reply gets through, so the kill meets the operator's writes to the API server.
    killedSoon: async (carryOut) => setTimeout(operator.kill, random() * 40) && carryOut(),
    lost: loseReply,
    // It lands some time after its timeout, or at the worst moment: between a retry's look-up and the retry.
    late(carryOut, call) {
      const land = () => late.delete(landing) && carryOut()
      const landing = { at: Date.now() + timeoutMs + lateMs, kyma: registrantOf(call), land }
      late.add(landing)
      setTimeout(land, timeoutMs + lateMs)
      return never()
    },
  }
  const kills = ['killedBefore', 'killedAfter', 'killedSoon']
  let plan = new Map()
  const byKyma = new Map()
  let mutations = 0
  let outageLeft = 0
  kcp.faults.set('*', async (carryOut, call) => {
    // On a busy machine timers run late, and a landing must not slip past the settle window for that.
    for (const { at, kyma, land } of late) if (at <= Date.now() || (kyma && kyma === registrantOf(call))) await land()
    if (outageLeft-- > 0) return ++struck.outage && unavailable()
    if (!call.mutation) return carryOut()
    const roll = random()
    const aimed = byKyma.get(registrantOf(call))
    byKyma.delete(registrantOf(call))
    const fault = aimed ?? plan.get(++mutations) ?? (roll < 0.1 ? 'lost' : roll < 0.18 ? 'late' : undefined)
    if (fault === 'outage') outageLeft = 80
    if (!faults[fault]) return carryOut()
    struck[fault]++
    return faults[fault](carryOut, call)
  })
  /** Spreads kills and one outage over the next `span` mutations, each at a random point of its own stretch. */
  const spread = (span, rounds) => {
    const events = Array.from({ length: rounds }, () => kills)
      .flat()
      .toSpliced(2, 0, 'outage')
    plan = new Map(
      events.map((event, n) => [mutations + 1 + Math.floor(((n + random()) * span) / events.length), event]),
    )
  }
  const strikeRegistration = (kyma, fault) => byKyma.set(kyma, fault)
  return { struck, late, spread, strikeRegistration }
}

export function crashTest(second) {
  test(`200 Kymas end with one runtime each, and then with none (seed ${seed})`, { timeout: 900_000 }, async () => {
    const kcp = await landscape()
    const clusters = await manyClusters(second)
    const operator = await supervised(kcp)
    const { struck, late, spread, strikeRegistration } = chaos(kcp, operator)
    const mappings = () => kcp.client.list(Mapping, { namespace: kcp.namespace })
    const stranger = kcp.upstreamRuntime('stranger')
    const add = (name) => Promise.all([kcp.addKyma(name), kcp.addKubeconfig(name, clusters.kubeconfigOf(name))])
    const isSettled = (each) => conditionOf(each, 'Ready').status === 'True' && !each.metadata.annotations[unsettled]
    const untilTokens = (count) =>
      eventually(() => kcp.runtimes().filter(({ tokens }) => tokens.length > 0).length >= count, patience)

    await inBatches(names.slice(1), add)
    spread(380, 2)
    operator.start()
    await untilTokens(199)
    // With no queue ahead of it, this one's retry comes before the landing, so there is a duplicate to sweep.
    strikeRegistration(names[0], 'late')
    await add(names[0])
    await untilTokens(200)
    await eventually(async () => late.size === 0 && (await mappings()).filter(isSettled).length === 200, patience)
    const recorded = (await mappings()).map(({ metadata }) => [`instance-${metadata.name}`, metadata.labels[idLabel]])
    const registered = kcp.runtimes().map(({ id, labels }) => [labels.broker_instance_id, id])
    expect(registered.sort()).toEqual([...recorded, ['instance-stranger', stranger.id]].sort())
    for (const secret of await second.client.list(Secret, { namespace: clusters.namespace })) {
      const { RUNTIME_ID, TOKEN } = decoded(secret)
      expect(recorded).toContainEqual([`instance-${secret.metadata.name}`, RUNTIME_ID])
      expect(kcp.registry.stored.get(RUNTIME_ID).tokens.map(({ token }) => token)).toContain(TOKEN)
    }
    for (const [fault, times] of Object.entries(struck)) expect(times, fault).toBeGreaterThan(0)
    expect(kcp.count('unregisterRuntime'), 'duplicates swept').toBeGreaterThan(0)

    await operator.stop()
    kcp.calls.length = 0
    clusters.requests.length = 0
    operator.start()
    const visited = () => new Set(clusters.requests.map(({ kyma }) => kyma)).size
    await eventually(() => kcp.count('runtimes') >= 200 && visited() === 200, patience)
    expect(await operator.stop()).toMatchObject({ code: 0 })
    expect(kcp.mutations()).toEqual([])

    // Some Kymas go while it is down, some while it runs, and some in the middle of their registration.
    const fleeting = Array.from({ length: 30 }, (_, n) => `fleeting-${n}`)
    const inChaos = kcp.faults.get('*')
    kcp.faults.set('registerRuntime', async (carryOut, call) => {
      const answer = inChaos(carryOut, call)
      await kcp.deleteKyma(registrantOf(call))
      return answer
    })
    spread(200, 1)
    await inBatches(names.slice(0, 100), kcp.deleteKyma)
    await inBatches(fleeting, kcp.addKyma)
    operator.start()
    await eventually(() => kcp.count('unregisterRuntime') > 0, patience)
    await inBatches(names.slice(100), kcp.deleteKyma)
    await eventually(() => kcp.count('registerRuntime') >= fleeting.length && kcp.ids().length === 1, patience)
    await eventually(async () => (await mappings()).length === 0, patience)
    await operator.stop()
    for (const { land } of late) await land()
    expect(kcp.ids()).toEqual([stranger.id])
    expect(struck).toMatchObject({ killedBefore: 3, killedAfter: 3, killedSoon: 3 })
  })
}
