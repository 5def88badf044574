import sites from '../../examples/sites/operator.js'
import { operator } from '../../src/index.js'
import { mirrorController } from '../../src/operators/platform/upkeep/mirror/controller.js'
import { startCluster } from '../../src/testing/index.js'

// One control plane serves every test file. A test that restarts it, or needs other flags, starts its own.
export default async function setup(project) {
  // Tests of these operators wait for the garbage collector, which is slow to notice a later CRD.
  const cluster = await startCluster({ crdsOf: [sites, operator('mirrors', [mirrorController])] })
  project.provide('cluster', cluster.address)
  return () => cluster.stop()
}
