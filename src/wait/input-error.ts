/** What the user supplied cannot be used. The message says where and why, and never quotes a value from a file. */
export class InputError extends Error {
  override readonly name = 'InputError'
}
