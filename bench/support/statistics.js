/** By nearest rank, so the result is a value that was measured. */
export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1]
}

export const median = (values) => percentile(values, 0.5)
