import { connect } from 'trimtab/client'
import { ConfigMap, Secret } from 'trimtab/kinds'
import { eventually } from 'trimtab/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { client, cluster } from '../support/cluster.js'
import { faultProxy } from '../support/proxy.js'

const namespace = await cluster.namespace()
let made = 0
const create = (by = client) => by.create(ConfigMap, { metadata: { namespace, name: `made-${++made}` } })

describe.each([
  ['HTTP/2', false],
  ['HTTP/1.1', true],
])('over %s', (_, http1) => {
  async function setUp(options = {}) {
    const proxy = await faultProxy({ http1 })
    const through = async (connection) => {
      const proxied = await connect({ connection: proxy.route(connection), env: {}, ...options })
      onTestFinished(() => proxied.close())
      return proxied
    }
    const admin = await through()
    const watch = async () => {
      const { resourceVersion } = (await create()).metadata
      const names = []
      let ended: Promise<unknown>
      await new Promise((onOpen) => {
        const record = ({ object }) => names.push(object.metadata.name)
        ended = admin.watch(ConfigMap, { namespace, resourceVersion, onOpen }, record).catch((error) => error)
      })
      return { names, ended }
    }
    return { proxy, through, admin, watch }
  }

  test('keeps the identity of a certificate and of a token, and logs what was asked', async () => {
    const { proxy, through, admin } = await setUp()
    const { name } = (await create(admin)).metadata
    expect(admin.liveness.pings).toBe(!http1)
    const user = await through(await cluster.asUser('ada'))
    await expect(user.get(ConfigMap, { namespace, name })).rejects.toThrow('User "ada" cannot get')
    const account = await through(await cluster.asServiceAccount({ namespace, name: 'default' }))
    await expect(account.list(Secret, { namespace })).rejects.toThrow(`"system:serviceaccount:${namespace}:default"`)
    expect(proxy.requests()).toMatchObject([
      { verb: 'create', resource: 'configmaps', namespace, code: 201 },
      { verb: 'get', name, code: 403 },
      { verb: 'list', resource: 'secrets', code: 403 },
    ])
    expect(proxy.writes({ resource: ConfigMap })).toHaveLength(1)
    const kubeconfig = await cluster.writeKubeconfig(proxy.route())
    await cluster.kubectl(['--kubeconfig', kubeconfig, '-n', namespace, 'create', 'configmap', `${name}-kubectl`])
    expect(proxy.writes({ resource: ConfigMap })).toHaveLength(2)
  })

  test('fails, resets, delays and holds requests, as often as told', async () => {
    const { proxy, admin } = await setUp()
    const list = () => admin.list(Secret, { namespace, maxAttempts: 1 })
    proxy.fail({ resource: Secret, times: 1 }, 429, { retryAfter: '2s' })
    await create(admin)
    await expect(list()).rejects.toMatchObject({ code: 429, retryAfterMs: 2000 })
    proxy.reset({ verb: 'list', times: 1 })
    await expect(list()).rejects.toMatchObject({ name: 'ConnectionError' })

    const order = []
    const faults = [proxy.hold({ verb: 'list', times: 1 }), proxy.delay({ verb: 'list' }, '20ms')]
    const held = list().then(() => order.push('held'))
    await faults[0].hit()
    await list().then(() => order.push('delayed'))
    proxy.heal()
    await held
    expect(order).toEqual(['delayed', 'held'])
  })

  test('holds or loses the reply to a write that the server has carried out', async () => {
    const { proxy, admin } = await setUp()
    proxy.loseReply({ verb: 'create', times: 1 })
    await expect(create(admin)).rejects.toMatchObject({ name: 'ConnectionError', sent: true })
    await client.get(ConfigMap, { namespace, name: `made-${made}` })
    const held = proxy.holdReply({ verb: 'create' })
    const creating = create(admin)
    await held.hit()
    await client.get(ConfigMap, { namespace, name: `made-${made}` })
    expect(proxy.writes().at(-1).code).toBeUndefined()
    held.remove()
    await creating
  })

  test('holds events in order, and ends an open watch with an ERROR event or in the middle of one', async () => {
    const { proxy, watch } = await setUp()
    const { names, ended } = await watch()
    const held = proxy.holdEvents({ resource: ConfigMap })
    proxy.delayEvents({ times: 1 }, '50ms')
    const created = [await create(), await create()].map(({ metadata }) => metadata.name)
    await held.hit()
    expect(names).toEqual([])
    held.remove()
    await eventually(() => expect(names).toEqual(created))
    expect(proxy.watches()).toHaveLength(1)
    proxy.failWatch({ times: 1 }, 410)
    expect(await ended).toMatchObject({ code: 410, reason: 'Expired' })
    expect(proxy.watches()).toEqual([])

    const cut = await watch()
    proxy.resetMidEvent({})
    await create()
    expect(await cut.ended).toMatchObject({ name: 'ConnectionError' })
    expect(cut.names).toEqual([])
  })

  test('silences one stream or every connection, while new requests work', async () => {
    const { proxy, admin, watch } = await setUp({ silenceMs: 2000 })
    for (const silence of [() => proxy.silence({ verb: 'watch', times: 1 }), () => proxy.silenceConnections()]) {
      const { names, ended } = await watch()
      silence()
      await create()
      expect((await ended).message).toMatch(/no answer|silent/)
      expect(names).toEqual([])
      await eventually(() => admin.list(Secret, { namespace }))
    }
  })
})
