import { crdOf, resource } from 'trimtab'
import { beforeAll, expect, test } from 'vitest'
import { z } from 'zod'
import { client, cluster, unique } from '../support/cluster.js'

const regex = (pattern) => z.string().regex(pattern)
const uuid = '123e4567-e89b-42d3-a456-426614174000'

/** A schema, values that both sides must accept, then values that tempt the server to accept what zod will not. */
const cases = {
  url: [
    z.url(),
    ['https://example.com/a?b=c#d', 'oci://u:p@reg.io:5000/x', 'http://10.0.0.1:65535', 'http://[::1]:80/', 'http://a'],
    ['/path', 'http://', 'http://a:65536', 'http://1.2.3.256', 'http://a.0x1', 'http://[:::]', 'file://a:1/b'],
  ],
  https: [z.url({ protocol: /^https?$/ }), ['http://svc.ns.svc:8080/graphql'], ['ftp://example.com']],
  email: [z.email(), ['a.b+c@example.com'], ['A <a@example.com>', 'a@b', '.a@example.com']],
  hostname: [z.hostname(), ['a', 'a-b.example.com.'], ['é.com', 'a_b', `${'a.'.repeat(130)}com`]],
  uuid: [z.uuid(), [uuid], [uuid.replaceAll('-', ''), uuid.replace('42d3', '02d3')]],
  datetime: [z.iso.datetime(), ['2024-02-29T10:00:00Z'], ['2024-01-01T10:00:00+01:00', '2024-01-01t10:00:00z']],
  local: [z.iso.datetime({ local: true }), ['2024-01-01T10:00'], ['2023-02-29T10:00']],
  date: [z.iso.date(), ['2024-02-29'], ['2023-02-29']],
  time: [z.iso.time(), ['23:59:59.5'], ['24:00']],
  duration: [z.iso.duration(), ['P1W', 'P1Y2DT3M', 'PT0.5S'], ['P', 'PT', 'P1DT', 'P1W1D', '5m']],
  ipv4: [z.ipv4(), ['10.0.0.1'], ['010.0.0.1']],
  ipv6: [z.ipv6(), ['::', 'fe80::1', '1:2:3:4:5:6:7::', '::ffff:1.2.3.4'], ['1::2::3', '1:2:3:4::5:6:7:8', '::1%a']],
  cidrv4: [z.cidrv4(), ['10.0.0.0/8'], ['10.0.0.0/33']],
  cidrv6: [z.cidrv6(), ['2001:db8::/32'], ['::/129', '::/01']],
  base64: [z.base64(), ['', 'YQ=='], ['YQ', 'YQ==\n', 'A===']],
  base64url: [z.base64url(), ['a-_', ''], ['a', 'YQ==']],
  sha: [z.hash('sha256'), ['a'.repeat(64)], ['a'.repeat(63)]],
  affixes: [z.string().startsWith('a.').endsWith('.*').includes('-'), ['a.-\n.*'], ['ab-.*', 'a.-x', 'a..*']],
  includes: [z.string().includes('😀.*'), ['a😀.*b'], ['a😀b']],
  template: [z.templateLiteral([z.int(), z.enum(['Mi', 'Gi'])]), ['5Mi'], ['5', '5Mi\n']],
  length: [z.string().min(2).max(3).max(5), ['ab', 'abc'], ['a', 'abcd']],
  noSpace: [regex(/^\S+$/), ['a😀'], ['a\u00a0', 'a\v', 'a\ufeff']],
  noSpaceInClass: [regex(/^[\S ]+$/), ['a 😀'], ['a\u2003', 'a\u3000']],
  dot: [regex(/^.+$/), ['a😀'], ['a\r', 'a\u2028']],
  counted: [regex(/^[^a]{1,2}$/), ['bc'], ['😀😀']],
  unicode: [regex(/^[\p{Lu}\u{1F600}]\u00e9\p{Script=Greek}$/u), ['Ééα', '😀éα'], ['eéα']],
  caseless: [regex(/^k[a-z]$/i), ['Ks', 'kS'], ['\u212as', 'k\u017f']],
  posixLookalike: [regex(/^[[:alpha:]]$/), ['a]'], ['b']],
  named: [regex(/^(?<word>\w+)\/-$/), ['a/-'], ['é/-']],
  sticky: [regex(/a|b/y), ['b'], ['cb']],
  int: [z.int(), [2 ** 53 - 1, -(2 ** 53 - 1)], [2 ** 53 + 2, 1.5]],
  bounds: [z.int().gt(0.5).lt(4).min(-3), [1, 3], [0, 4]],
  fraction: [z.number().gt(0).min(0).max(1.5), [0.1, 1.5], [0, 1.6]],
  int32: [z.int32(), [2 ** 31 - 1], [2 ** 31]],
  float32: [z.float32(), [1.5], [1e39]],
  multiple: [z.int().multipleOf(2).multipleOf(3), [6, 0, -6], [4, 9]],
  levels: [z.literal([1, 2]), [1], [1.5, 3]],
  nullable: [z.string().min(1).nullable(), [null, 'a'], ['']],
  intOrString: [z.union([z.int(), z.string()]), [1, ''], [2 ** 53 + 2, 1.5]],
}

const fields = Object.entries(cases).map(([name, [schema]]) => [name, schema.optional()])
const Sample = resource(`${unique('agreement')}.example.com/v1`, 'Sample', {
  scope: 'Cluster',
  spec: z.object(Object.fromEntries(fields)),
  conditions: [],
})
beforeAll(() => cluster.apply([crdOf(Sample)]))

test.each(Object.keys(cases))('the server and zod agree on %s', async (name) => {
  const [schema, good, bad] = cases[name]
  for (const value of [...good, ...bad]) {
    const server = await client
      .create(Sample, { metadata: { name: 'a' }, spec: { [name]: value } }, { dryRun: true })
      .then(
        () => true,
        (error) => (error.code === 422 ? false : error),
      )
    const expected = good.includes(value)
    expect({ value, server, zod: schema.safeParse(value).success }).toEqual({ value, server: expected, zod: expected })
  }
})
