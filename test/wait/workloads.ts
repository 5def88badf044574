/** A Pod template. The simulated node acts out what the image is named after. */
function template(name, image, { container = {}, pod = {}, annotations = {} } = {}) {
  return {
    metadata: { labels: { app: name }, annotations },
    spec: { containers: [{ name: 'app', image, ...container }], ...pod },
  }
}

const workload =
  (kind) =>
  (name, image = 'healthy', { spec = {}, labels = {}, ...rest } = {}) => ({
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, labels },
    spec: { selector: { matchLabels: { app: name } }, template: template(name, image, rest), ...spec },
  })

export const deployment = workload('Deployment')
export const statefulSet = workload('StatefulSet')
export const daemonSet = workload('DaemonSet')

export const job = (name, image, spec = {}) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name },
  spec: { backoffLimit: 0, template: template(name, image, { pod: { restartPolicy: 'Never' } }), ...spec },
})

export const configMap = (name, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, ...metadata },
})
