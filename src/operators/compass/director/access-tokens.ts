import { messageOf } from '../../../client/index.js'
import { fieldAt } from '../../../kinds/index.js'
import type { Settings } from '../settings.js'
import { readCredentials } from './credentials.js'
import { DirectorError } from './errors.js'
import { post } from './post.js'

const longestMarginMs = 60_000
const assumedLifetimeSeconds = 300

/** The OAuth2 token that all passes share. It is renewed early, with the credentials as the file then has them. */
export class AccessTokens {
  readonly #settings: Settings
  #current: { readonly token: string; readonly renewAt: number } | undefined
  #fetching: Promise<string> | undefined

  constructor(settings: Settings) {
    this.#settings = settings
  }

  async get(): Promise<string> {
    if (this.#current && Date.now() < this.#current.renewAt) return this.#current.token
    this.#fetching ??= this.#fetch().finally(() => {
      this.#fetching = undefined
    })
    return this.#fetching.catch((error: unknown) => {
      // Whatever became of this request, the one that needed the token has not left.
      throw new DirectorError(`No access token: ${messageOf(error)}`, 'passing')
    })
  }

  /** Forgets a token that was refused, unless another pass has replaced it already. */
  drop(token: string): void {
    if (this.#current?.token === token) this.#current = undefined
  }

  async #fetch(): Promise<string> {
    const { clientId, clientSecret, tokensEndpoint: url } = await readCredentials(this.#settings.credentialsPath)
    const headers = {
      // RFC 6749 would have both URL-encoded first. Compass Manager does not, and existing credentials rely on that.
      authorization: `Basic ${Buffer.from(`${clientId}:${clientSecret}`).toString('base64')}`,
      'content-type': 'application/x-www-form-urlencoded',
    }
    const body = String(new URLSearchParams({ grant_type: 'client_credentials', scope: 'runtime:read runtime:write' }))
    const askedAt = Date.now()
    const { status, json } = await post({ url, headers, body }, this.#settings)
    const token = fieldAt(json, 'access_token')
    if (status !== 200) {
      // Only a standard error code is quoted, since the rest may echo the request.
      const code = /^(invalid|unauthorized|unsupported)_[a-z_]+$/.exec(String(fieldAt(json, 'error')))
      throw new Error(`${url.host} answered HTTP ${status}${code ? ` (${code[0]})` : ''}`)
    }
    if (typeof token !== 'string' || !/^[!-~]+$/.test(token)) throw new Error(`${url.host} sent no usable access_token`)
    const lifetimeMs = (Number(fieldAt(json, 'expires_in')) || assumedLifetimeSeconds) * 1000
    this.#current = { token, renewAt: askedAt + lifetimeMs - Math.min(longestMarginMs, lifetimeMs / 2) }
    return token
  }
}
