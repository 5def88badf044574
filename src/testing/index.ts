export { type Binaries, findBinaries } from './binaries.js'
export { type ClusterOptions, type LocalCluster, startCluster } from './cluster.js'
export { attachCluster, type ClusterAccess, type ClusterAddress, type OperatorRunOptions } from './cluster-access.js'
export { type EventuallyOptions, eventually } from './eventually.js'
