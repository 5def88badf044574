/** An address that a credential may be sent to. Errors do not quote it, since it may hold one. */
export function protectedUrl(text: string): URL {
  if (!URL.canParse(text)) throw new Error('it is not a URL: write https://HOST/PATH')
  const url = new URL(text)
  const loopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)
  if (url.protocol !== 'https:' && !(url.protocol === 'http:' && loopback)) {
    throw new Error('it must start with https://, since plain http is accepted on loopback only')
  }
  if (url.username || url.password) throw new Error('it must not hold a user name or password')
  return url
}

/** Where the Director may send agents: this host or one below it, at exactly this path. */
export interface ConnectorPattern {
  readonly host: string
  readonly path: string
}

export function parseConnectorPattern(text: string): ConnectorPattern {
  const bare = text.replace(/^https?:\/\//, '').replace(/^\./, '')
  if (!/^[\w[][^\s/?#@]*\/[^\s?#]*$/.test(bare) || !URL.canParse(`https://${bare}`)) {
    throw new Error('write it as DOMAIN/PATH, such as kyma.cloud.sap/connector/graphql')
  }
  const { host, pathname } = new URL(`https://${bare}`)
  return { host, path: pathname }
}

/** The address as parsed, so that the agent cannot read it another way, or undefined if it does not fit. */
export function connectorUrl(text: string, { host, path }: ConnectorPattern): string | undefined {
  try {
    const url = protectedUrl(text)
    return `.${url.host}`.endsWith(`.${host}`) && url.href === url.origin + path ? url.href : undefined
  } catch {
    return undefined
  }
}
