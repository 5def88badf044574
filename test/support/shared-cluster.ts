import { startCluster } from '../../src/testing/index.js'

// One control plane serves every test file. A test that restarts it, or needs other flags, starts its own.
export default async function setup(project) {
  const cluster = await startCluster()
  project.provide('cluster', cluster.address)
  return () => cluster.stop()
}
