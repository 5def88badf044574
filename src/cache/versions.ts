const decimal = /^[1-9]\d*$/

/**
 * Whether resourceVersion `a` is known to be later than `b`, for one kind in one cluster. Versions can exceed 2^53, so
 * they are compared by length and then as text. One that is not decimal has no order.
 */
export function isLater(a: string, b: string): boolean {
  return decimal.test(a) && decimal.test(b) && (a.length === b.length ? a > b : a.length > b.length)
}

export function isOrdered(version: string): boolean {
  return decimal.test(version)
}
