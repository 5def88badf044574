type Parts = Record<string | number, unknown>

/**
 * Freezes a value in place, and swaps each of its parts for the equal one at the same place in `model`, which must be
 * frozen throughout. Neighbours in a list and versions of one object are much alike, so most of each is held only once.
 * No table is kept, so nothing outlives the objects.
 */
export function freezeSharing<T>(value: T, model: unknown): T {
  // Equal strings may be separate copies, so the model's is the one to keep.
  if (Object.is(value, model)) return model as T
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value
  const [parts, like] = [value as Parts, isSameSort(value, model) ? (model as Parts) : undefined]
  const same = Array.isArray(value) ? shareEntries(value, like) : shareFields(parts, like)
  return same ? (model as T) : Object.freeze(value)
}

/** A transform may return a Date or a Map, whose content no field shows. */
function isSameSort(value: object, model: unknown): boolean {
  if (typeof model !== 'object' || model === null) return false
  const prototype = Object.getPrototypeOf(value)
  return prototype === Object.getPrototypeOf(model) && (prototype === Object.prototype || prototype === Array.prototype)
}

function shareEntries(entries: unknown[], model: Parts | undefined): boolean {
  let same = entries.length === model?.length
  for (let index = 0; index < entries.length; index++) {
    entries[index] = freezeSharing(entries[index], model?.[index])
    same &&= Object.is(entries[index], model?.[index])
  }
  return same
}

function shareFields(fields: Parts, model: Parts | undefined): boolean {
  let same = true
  let count = 0
  for (const name in fields) {
    const known = model !== undefined && Object.hasOwn(model, name)
    const like = known ? model[name] : undefined
    const part = freezeSharing(fields[name], like)
    if (known && Object.is(part, like)) fields[name] = like
    else same = false
    count++
  }
  return same && model !== undefined && count === Object.keys(model).length
}
