import { expect, test } from 'vitest'
import { connectorUrl, parseConnectorPattern } from './addresses.js'

const pattern = parseConnectorPattern('kyma.example/connector/graphql')

test.each(['https://kyma.example/connector/graphql', 'https://gateway.eu.kyma.example/connector/graphql'])(
  'accepts the connector %s',
  (url) => expect(connectorUrl(url, pattern)).toBe(url),
)

test.each([
  'https://other.example/kyma.example/connector/graphql',
  'https://other.example/connector/graphql?kyma.example/connector/graphql',
  'https://other.example/connector/graphql#kyma.example/connector/graphql',
  'https://notkyma.example/connector/graphql',
  'https://other.example\\@kyma.example/connector/graphql',
  'https://other.example@kyma.example/connector/graphql',
  'https://kyma.example:8443/connector/graphql',
  'https://kyma.example/redirect/connector/graphql',
  'http://kyma.example/connector/graphql',
  'kyma.example/connector/graphql',
])('refuses the connector %s', (url) => expect(connectorUrl(url, pattern)).toBeUndefined())

test.each(['.kyma.example/connector/graphql', 'https://KYMA.example/connector/graphql'])(
  'reads the pattern %s as the plain one',
  (text) => expect(parseConnectorPattern(text)).toEqual(pattern),
)
