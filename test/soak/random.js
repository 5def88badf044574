import { hash } from 'node:crypto'

/** A stream of choices that depends on the seed and the stream's name alone. */
export function randomStream(seed, name) {
  let drawn = 0
  const below = (limit) => hash('sha256', `${seed}/${name}/${drawn++}`, 'buffer').readUInt32BE() % limit
  const pick = (list) => list[below(list.length)]
  const shuffled = (list) => {
    const rest = [...list]
    return list.flatMap(() => rest.splice(below(rest.length), 1))
  }
  return { below, pick, shuffled }
}
