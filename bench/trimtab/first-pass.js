let announced = false

/** The benchmark takes this line as the sign that the cache is filled. */
export function announceFirstPass() {
  if (!announced) console.log('first pass')
  announced = true
}
