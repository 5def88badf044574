import { once } from 'node:events'
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { toKubeconfig } from 'trimtab/client'
import { onTestFinished } from 'vitest'

export const agentSecret = { namespace: 'kyma-system', name: 'compass-agent-configuration' }

export const decoded = ({ data }) => Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]))

/**
 * Lets one API server play many runtimes' clusters. Each Kyma gets a path of its own on a loopback relay, under which
 * the agent's Secret is stored with the Kyma's name. A Kyma whose name starts with `hanging` is never answered.
 */
export async function manyClusters(cluster) {
  const namespace = await cluster.namespace('runtimes')
  const requests = []
  const server = createServer(async (request, response) => {
    const [, kyma, path] = /^\/([^/]+)(.*)/.exec(request.url)
    const { method } = request
    requests.push({ kyma, method })
    if (kyma.startsWith('hanging')) return
    try {
      const sent = await text(request)
      const body = sent ? JSON.parse(sent) : undefined
      if (body) Object.assign(body.metadata, { namespace, name: kyma })
      const moved = path.replace(agentSecret.namespace, namespace).replace(agentSecret.name, kyma)
      response.end(await cluster.client.text({ method, path: moved, body }))
    } catch (error) {
      response.writeHead(error.status?.code ?? 502).end(JSON.stringify(error.status))
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  const kubeconfigOf = (kyma) => toKubeconfig({ server: `http://127.0.0.1:${server.address().port}/${kyma}` })
  return { namespace, requests, kubeconfigOf }
}

/** A connection with the only rights that Compass Manager's kubeconfigs are known to have. */
export async function leastAccess(cluster) {
  const apiVersion = 'rbac.authorization.k8s.io/v1'
  const metadata = { namespace: agentSecret.namespace, name: 'compass' }
  const rules = [{ apiGroups: [''], resources: ['secrets'], verbs: ['get', 'create', 'update'] }]
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'compass' }
  await cluster.apply([
    { apiVersion, kind: 'Role', metadata, rules },
    { apiVersion, kind: 'RoleBinding', metadata, roleRef, subjects: [{ kind: 'User', name: 'compass' }] },
  ])
  return cluster.asUser('compass')
}
