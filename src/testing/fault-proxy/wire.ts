import { connect, type Socket } from 'node:net'

/** One caller's TCP connection, relayed below TLS so that it can fail as a network does. */
export class Wire {
  readonly #outer: Socket
  readonly #inner: Socket
  #silent = false

  /** `onOpen` is given the port by which the server behind knows this connection. */
  constructor(outer: Socket, serverPort: number, onOpen: (port: number) => void, onClosed: () => void) {
    this.#outer = outer.setNoDelay(true)
    this.#inner = connect({ host: '127.0.0.1', port: serverPort, noDelay: true })
    this.#inner.on('connect', () => onOpen(this.#inner.localPort ?? 0))
    this.#inner.on('error', () => {}).on('close', () => this.#silent || outer.destroySoon())
    outer.on('error', () => {})
    outer.on('close', () => {
      this.#inner.destroy()
      onClosed()
    })
    outer.pipe(this.#inner).pipe(outer)
  }

  /** From now on, bytes in both directions are lost and the socket stays open. */
  silence(): void {
    this.#silent = true
    this.#outer.unpipe(this.#inner).resume()
    this.#inner.unpipe(this.#outer).resume()
  }

  reset(): void {
    // A socket that is already shutting down cannot send a reset.
    if (this.#outer.writable) this.#outer.resetAndDestroy()
    else this.#outer.destroy()
  }
}
