import { hash } from 'node:crypto'

export const replicas = 10
const nodes = 400
const hex = (...seed) => hash('sha256', seed.join())
const timeAt = (seconds) => new Date(Date.UTC(2026, 0, 1) + seconds * 1000).toISOString().replace('.000', '')

/** It is there only to own Pods: no controller acts on it. */
export function replicaSetOf(app) {
  const template = { metadata: { labels: { app } }, spec: { containers: [{ name: app, image: app }] } }
  return {
    metadata: { name: `${app}-${hex(app).slice(0, 10)}` },
    spec: { selector: { matchLabels: { app } }, template },
  }
}

/**
 * A running Pod with a sidecar, as a ReplicaSet and a kubelet leave it. Ten replicas share an app's template. The name,
 * token volume, addresses, container ids and times are each Pod's own.
 */
export function runningPod(index, { metadata: { name: replicaSet, uid }, spec }) {
  const { app } = spec.selector.matchLabels
  const token = `kube-api-access-${hex(index, 'token').slice(0, 5)}`
  const containers = [
    containerOf(app, `registry.example.com/team/${app}:${hex(app, 'tag').slice(0, 7)}`, 8080, token),
    containerOf('proxy', 'registry.example.com/mesh/proxy:1.24.2', 15021, token),
  ]
  const metadata = {
    name: `${replicaSet}-${index.toString(36).padStart(5, 'x')}`,
    generateName: `${replicaSet}-`,
    labels: { 'app.kubernetes.io/name': app, 'pod-template-hash': hex(app).slice(0, 10), team: `team-${hex(app)[0]}` },
    annotations: { 'checksum/config': hex(app, 'config'), 'cni.example.com/sandbox': hex(index, 'sandbox') },
    ownerReferences: [{ apiVersion: 'apps/v1', kind: 'ReplicaSet', name: replicaSet, uid, controller: true }],
  }
  const sources = [
    { serviceAccountToken: { expirationSeconds: 3607, path: 'token' } },
    { configMap: { name: 'kube-root-ca.crt', items: [{ key: 'ca.crt', path: 'ca.crt' }] } },
    { downwardAPI: { items: [{ path: 'namespace', fieldRef: { fieldPath: 'metadata.namespace' } }] } },
  ]
  const volumes = [
    { name: 'config', configMap: { name: app } },
    { name: token, projected: { sources } },
  ]
  return {
    metadata,
    spec: { nodeName: `node-${index % nodes}`, containers, volumes },
    status: statusOf(index, containers),
  }
}

function containerOf(name, image, port, token) {
  return {
    name,
    image,
    ports: [{ name: `http-${port}`, containerPort: port }],
    env: [
      { name: 'SERVICE_NAME', value: name },
      { name: 'LOG_LEVEL', value: 'info' },
      { name: 'POD_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
    ],
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    readinessProbe: { httpGet: { path: '/readyz', port } },
    volumeMounts: [
      { name: 'config', mountPath: `/etc/${name}` },
      { name: token, mountPath: '/var/run/secrets/kubernetes.io/serviceaccount', readOnly: true },
    ],
  }
}

function statusOf(index, containers) {
  const born = index * 37
  const [podIP, hostIP] = [
    `10.244.${index >> 8}.${index & 255}`,
    `10.0.${(index % nodes) >> 8}.${(index % nodes) & 255}`,
  ]
  const steps = ['PodScheduled', 'Initialized', 'PodReadyToStartContainers', 'ContainersReady', 'Ready']
  return {
    phase: 'Running',
    conditions: steps.map((type, step) => ({ type, status: 'True', lastTransitionTime: timeAt(born + step) })),
    podIP,
    podIPs: [{ ip: podIP }],
    hostIP,
    hostIPs: [{ ip: hostIP }],
    startTime: timeAt(born),
    containerStatuses: containers.map(({ name, image, resources, volumeMounts }, position) => ({
      name,
      image,
      imageID: `${image.split(':')[0]}@sha256:${hex(image)}`,
      containerID: `containerd://${hex(index, name)}`,
      ready: true,
      started: true,
      restartCount: 0,
      state: { running: { startedAt: timeAt(born + 2 + position) } },
      resources,
      volumeMounts,
    })),
  }
}
