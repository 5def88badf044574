import { expect, test } from 'vitest'
import { readSettings } from './settings.js'

const director = { APP_DIRECTOR_URL: 'https://director.example/director/graphql' }

test("has Compass Manager's defaults", () => {
  expect(readSettings({ ...director, APP_DRYRUN: '' })).toMatchObject({
    credentialsPath: './dev/director.yaml',
    connectorPattern: { host: 'kyma.cloud.sap', path: '/connector/graphql' },
    registrationEnabled: false,
    dryRun: false,
    skipCertificateCheck: false,
    settleWindowMs: 30_000,
    requestTimeoutMs: 30_000,
  })
})

test.each(['true', 'True', 'TRUE', 't', '1', ' true\n'])('reads %j as true', (text) => {
  expect(readSettings({ ...director, APP_ENABLED_REGISTRATION: text }).registrationEnabled).toBe(true)
})

test.each(['APP_SKIPDIRECTORCERTVERIFICATION', 'APP_SKIP_DIRECTOR_CERT_VERIFICATION'])('reads %s', (name) => {
  expect(readSettings({ ...director, [name]: 'true' }).skipCertificateCheck).toBe(true)
})

test.each([
  ['APP_DIRECTOR_URL', undefined, "set it to the Director's GraphQL address"],
  ['APP_DIRECTOR_URL', 'director.example/graphql', 'it is not a URL'],
  ['APP_DIRECTOR_URL', 'http://director.example/graphql', 'it must start with https://'],
  ['APP_DIRECTOR_URL', 'http://127.0.0.1.example/graphql', 'it must start with https://'],
  ['APP_DIRECTOR_URL', 'https://me:pass@director.example/', 'it must not hold a user name or password'],
  ['APP_DRYRUN', 'yes', '"yes" is neither true nor false'],
  ['APP_CONNECTOR_URL_PATTERN', '/connector/graphql', 'write it as DOMAIN/PATH'],
  ['APP_SETTLE_WINDOW', '30', '"30" is not a duration'],
  ['APP_RESYNC_INTERVAL', '0s', 'it must be above 0'],
])('refuses %s=%s by name', (name, value, cause) => {
  expect(() => readSettings({ ...director, [name]: value })).toThrow(`${name}: ${cause}`)
})

test.each(['localhost', '127.0.0.1:3000', '[::1]'])('accepts plain http on %s', (host) => {
  expect(readSettings({ APP_DIRECTOR_URL: `http://${host}/graphql` }).directorUrl.host).toBe(host)
})
