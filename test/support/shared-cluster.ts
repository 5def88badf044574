import sites from '../../examples/sites/operator.js'
import { startCluster } from '../../src/testing/index.js'

// One control plane serves every test file. A test that restarts it, or needs other flags, starts its own.
export default async function setup(project) {
  // A test of this operator waits for the garbage collector, which is slow to notice a later CRD.
  const cluster = await startCluster({ crdsOf: [sites] })
  project.provide('cluster', cluster.address)
  return () => cluster.stop()
}
