// Debian's registry on loopback, and base images in it. scripts/check-package.js uses this too, so it imports no Vitest.
import { spawn } from 'node:child_process'
import { createHash } from 'node:crypto'
import { cpSync, mkdirSync, mkdtempSync, realpathSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { debianProgram, execute, skopeo } from '../support/programs.js'

export const architecture = process.arch === 'x64' ? 'amd64' : process.arch
const umoci = async (...args) => execute(await debianProgram('umoci'), args)
const copyImage = (...args) =>
  skopeo(['--insecure-policy', 'copy', '--quiet', '--src-tls-verify=false', '--dest-tls-verify=false', ...args])

/** Registries that are given the same `storage` folder serve the same images. */
export async function startRegistry(storage, { tls, ...settings } = {}) {
  const config = join(mkdtempSync(`${storage}-config-`), 'config.yml')
  const http = { addr: '127.0.0.1:0', tls }
  const common = { version: '0.1', storage: { filesystem: { rootdirectory: storage } }, http }
  writeFileSync(config, JSON.stringify({ ...common, ...settings }))
  const child = spawn(await debianProgram('docker-registry'), ['serve', config], {
    stdio: ['ignore', 'ignore', 'pipe'],
  })
  let log = ''
  const host = await new Promise((resolve, reject) => {
    child.on('exit', () => reject(new Error(`The registry ended:\n${log}`)))
    child.stderr.on('data', (text) => {
      log += text
      const [, address] = /listening on (127.0.0.1:\d+)/.exec(log) ?? []
      if (address) resolve(address)
    })
  })
  return { host, stop: () => child.kill('SIGKILL') }
}

async function pushImage(scratch, reference, arch, files, ...flags) {
  const folder = mkdtempSync(join(scratch, 'base-'))
  const image = `${folder}/layout:base`
  mkdirSync(join(folder, 'root'))
  for (const [path, source] of files) cpSync(realpathSync(source), join(folder, 'root', path))
  await umoci('init', '--layout', join(folder, 'layout'))
  await umoci('new', '--image', image)
  await execute('tar', ['-cf', 'layer.tar', '--owner=0', '--group=0', '-C', 'root', '.'], { cwd: folder })
  await umoci('raw', 'add-layer', '--image', image, join(folder, 'layer.tar'))
  await umoci('config', '--image', image, '--os=linux', `--architecture=${arch}`, '--config.env=PATH=/usr/local/bin')
  await copyImage(...flags, `oci:${image}`, `docker://${reference}`)
  return reference
}

/** This machine's Node, and the libraries that it and `programs` load. It has no shell. */
export async function pushNodeBase(scratch, host, programs = []) {
  const listings = await Promise.all(
    [process.execPath, ...programs].map((path) => execute('ldd', [path]).catch((error) => error)),
  )
  const libraries = new Set(listings.flatMap(({ stdout }) => stdout.match(/\/\S+(?= \(0x)/g) ?? []))
  // Some builds of Node find their libraries by a path from their own folder, so those move with it.
  const moved = (path) => path.replace(`${dirname(process.execPath)}/`, '/usr/local/bin/')
  const files = [process.execPath, ...libraries].map((path) => [moved(path), path])
  return pushImage(scratch, `${host}/node:here`, architecture, files)
}

/** One small file for each of amd64 and arm64, in Docker's formats, as Docker Hub has them. It cannot run. */
export async function pushSmallBase(scratch, host) {
  const type = 'application/vnd.docker.distribution.manifest'
  const manifests = []
  for (const arch of ['arm64', 'amd64']) {
    writeFileSync(join(scratch, arch), arch)
    await pushImage(scratch, `${host}/small:${arch}`, arch, [['arch', join(scratch, arch)]], '--format=v2s2')
    const mediaType = `${type}.v2+json`
    const body = await (
      await fetch(`http://${host}/v2/small/manifests/${arch}`, { headers: { accept: mediaType } })
    ).text()
    const digest = `sha256:${createHash('sha256').update(body).digest('hex')}`
    manifests.push({ mediaType, digest, size: body.length, platform: { os: 'linux', architecture: arch } })
  }
  const mediaType = `${type}.list.v2+json`
  const body = JSON.stringify({ schemaVersion: 2, mediaType, manifests })
  const answer = await fetch(`http://${host}/v2/small/manifests/1`, {
    method: 'PUT',
    headers: { 'content-type': mediaType },
    body,
  })
  if (!answer.ok) throw new Error(await answer.text())
  return `${host}/small:1`
}

/** Gives the file system of an image, and its config. `source` is in skopeo's notation. */
export async function unpackImage(scratch, source, arch = architecture) {
  const folder = mkdtempSync(join(scratch, 'unpacked-'))
  const image = `${folder}/layout:it`
  await copyImage(`--override-arch=${arch}`, source.replace(/:\w+@/, '@'), `oci:${image}`)
  await umoci('raw', 'unpack', '--rootless', '--image', image, join(folder, 'root'))
  const { stdout } = await skopeo(['inspect', '--config', `oci:${image}`])
  return { root: join(folder, 'root'), ...JSON.parse(stdout) }
}
