import { once } from 'node:events'
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { ServiceAccount } from 'trimtab/kinds'
import { onTestFinished } from 'vitest'
import { client, cluster, unique } from '../support/cluster.js'

export const base64 = (text) => Buffer.from(text).toString('base64')
export const { server, ca } = client.connection
export const port = Number(new URL(server).port)

/** Writes files into a new folder, and gives the folder. Objects become JSON. */
export function folderWith(files) {
  const folder = mkdtempSync(join(cluster.address.directory, 'client-'))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    const bytes = typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content)
    writeFileSync(join(folder, name), bytes, { mode: 0o700 })
  }
  return folder
}

export const kubeconfig = (user, clusterFields = {}, name = 'main') => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': name,
  contexts: [{ name, context: { cluster: name, user: name } }],
  clusters: [{ name, cluster: { server, 'certificate-authority-data': base64(ca), ...clusterFields } }],
  users: [{ name, user }],
})

export async function account() {
  const address = { namespace: 'default', name: unique('client') }
  await client.create(ServiceAccount, { metadata: address })
  const { token } = await cluster.asServiceAccount(address)
  return { token, username: `system:serviceaccount:default:${address.name}`, address }
}

export async function whoAmI(asking) {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' }
  const { status } = await asking.request({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body,
  })
  return status.userInfo
}

/** Listens on loopback until the test ends, and gives the port. */
export async function listen(listener, host = '127.0.0.1') {
  const sockets = new Set()
  listener.on('connection', (socket) => sockets.add(socket))
  await once(listener.listen(0, host), 'listening')
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy()
    listener.close()
  })
  return listener.address().port
}

const execApiVersion = 'client.authentication.k8s.io/v1'

/** A credential plugin that answers with the file `status.json` beside it, and notes each call in `calls`. */
export const plugin = `#!/bin/sh
here=$(dirname "$0")
echo "{\\"argument\\":\\"$1\\",\\"variable\\":\\"$GREETING\\",\\"info\\":$KUBERNETES_EXEC_INFO}" | tr -d '\\n' >> "$here/calls"
echo >> "$here/calls"
printf %s '{"apiVersion":"${execApiVersion}","kind":"ExecCredential","status":'"$(cat "$here/status.json")"'}'
`

export const exec = (fields = {}) => ({
  apiVersion: execApiVersion,
  command: './plugin',
  interactiveMode: 'Never',
  ...fields,
})
