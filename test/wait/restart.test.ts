import { eventually, startCluster } from 'trimtab/testing'
import { expect, onTestFinished, test } from 'vitest'
import { customKind, waiting } from './harness.js'
import { configMap } from './workloads.js'

test('a wait survives a restart of the API server, and does not take it for a deletion', async () => {
  const own = await startCluster({ controllers: 'lifecycle', node: false })
  onTestFinished(() => own.stop())
  const widget = customKind('example.com', 'Widget')
  await own.apply([widget.crd, widget.object('a')])
  const arrival = waiting({ objects: [configMap('late')] }, {}, own.client)
  const removal = waiting({ objects: [widget.object('a')] }, { for: 'delete' }, own.client)
  await arrival.until([{ reason: 'NotFound' }])
  await removal.until([{ reason: 'NotDeleted' }])

  await own.restartApiServer()
  await eventually(() => own.apply([configMap('late')]))
  expect((await arrival.result).outcome).toBe('ready')

  await eventually(() => own.apply([widget.object('a', {}, { finalizers: ['example.com/hold'] })]))
  await own.kubectl(['delete', 'widget', 'a', '--wait=false'])
  await removal.until([{ state: 'terminating' }])
})
