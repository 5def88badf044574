import { expect, test } from 'vitest'
import { Store } from './store.js'

const at = (resourceVersion, uid = 'a') => ({ metadata: { name: uid, uid, resourceVersion } })
const steps = {
  event: (store, type, version, uid) => store.observe({ type, object: at(version, uid) }),
  write: (store, version) => store.recordWrite(at(version), true),
  delete: (store, uid) => store.recordDeletion(uid),
  doubt: (store) => store.recordDoubt(),
  list: (store, version, sequence = store.sequence) => store.replace(new Map(), version, Number(sequence)),
}

test.each([
  ['a change', 'event ADDED 12', '12'],
  ['a bookmark', 'event BOOKMARK 12', '10'],
  ['an own write that the watch is behind', 'write 14, event ADDED 12 b', '14'],
  ['an own deletion that the watch is behind', 'event ADDED 12, delete a', undefined],
  ['an own deletion of what the watch has yet to bring', 'delete a', undefined],
  ['a deletion and then its event', 'event ADDED 12, delete a, event DELETED 13', '13'],
  ['a deletion after its event', 'event ADDED 12, event DELETED 13, delete a', '13'],
  ['a deletion of what left the selection and came back', 'event DELETED 12, event ADDED 13, delete a', undefined],
  ['the same before the watch knew', 'event DELETED 12, delete a, event ADDED 13', undefined],
  ['a lost answer', 'doubt, event ADDED 12', undefined],
  ['a list that began after all doubts', 'doubt, delete a, list 20', '20'],
  ['a list that began before one', 'doubt, list 20 0', undefined],
  ['versions that have no order', 'list abc', undefined],
])('the watermark after %s', (_, history, expected) => {
  const store = new Store()
  for (const step of `list 10, ${history}`.split(', ')) {
    const [name, ...values] = step.split(' ')
    steps[name](store, ...values)
  }
  expect(store.watermark).toBe(expected)
})
