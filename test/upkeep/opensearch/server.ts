import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { eventually } from 'trimtab/testing'
import { afterAll } from 'vitest'
import { root } from '../../support/cli.js'

/** Runs conda-forge's OpenSearch on loopback until the file's tests end, and resolves with its URL. */
export async function startOpenSearch() {
  const prefix = process.env.OPENSEARCH_PREFIX ?? `${root}node_modules/.cache/opensearch`
  const home = join(prefix, 'libexec/opensearch')
  if (!existsSync(home))
    execFileSync('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', 'opensearch=3.5'], {
      stdio: 'inherit',
    })
  mkdirSync(join(home, 'plugins'), { recursive: true })

  const data = mkdtempSync(join(tmpdir(), 'trimtab-opensearch-'))
  // It writes a keystore beside its settings, and by default a log of the garbage collector into its own folder.
  const config = join(data, 'config')
  cpSync(join(home, 'config'), config, { recursive: true })
  const jvmOptions = join(config, 'jvm.options')
  writeFileSync(jvmOptions, readFileSync(jvmOptions, 'utf8').replace(/^.*-Xlog:gc.*$/gm, ''))
  // OpenSearch does not run as root.
  const nobody = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined
  if (nobody) execFileSync('chown', ['-R', `${nobody.uid}:${nobody.gid}`, data])
  const settings = {
    'discovery.type': 'single-node',
    'network.host': '127.0.0.1',
    'http.port': 0,
    'transport.port': 0,
    'path.data': join(data, 'data'),
    'path.logs': join(data, 'logs'),
    'cluster.routing.allocation.disk.threshold_enabled': false,
  }
  const env = {
    PATH: process.env.PATH,
    OPENSEARCH_JAVA_HOME: join(prefix, 'lib/jvm'),
    OPENSEARCH_TMPDIR: data,
    OPENSEARCH_PATH_CONF: config,
    OPENSEARCH_JAVA_OPTS: '-Xms256m -Xmx256m -XX:TieredStopAtLevel=1',
  }
  const flags = Object.entries(settings).map(([name, value]) => `-E${name}=${value}`)
  const server = spawn(join(home, 'bin/opensearch'), flags, {
    ...nobody,
    cwd: data,
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const exited = once(server, 'exit')
  let output = ''
  for (const stream of [server.stdout, server.stderr])
    stream.on('data', (chunk) => {
      output += chunk
    })
  const stop = async () => {
    server.kill('SIGKILL')
    await exited
    rmSync(data, { recursive: true, force: true })
  }
  afterAll(stop)

  const address = () =>
    output.match(/HttpServerTransport.*publish_address \{(127\.0\.0\.1:\d+)\}[\s\S]*\] started/)?.[1]
  await eventually(() => server.exitCode !== null || address() !== undefined, { timeout: '5m' }).catch(() => {})
  if (address()) return `http://${address()}`
  await stop()
  throw new Error(`OpenSearch did not start:\n${output.slice(-4000)}`)
}
