import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { type BinaryOptions, findBinaries } from './binaries.js'
import { attachCluster, type ClusterAccess } from './cluster-access.js'
import { type ControlPlane, type ControlPlaneOptions, controlPlane } from './control-plane.js'
import { startSimulatedNode } from './node/simulated-node.js'

export interface ClusterOptions extends BinaryOptions, ControlPlaneOptions {
  /** Whether a simulated node runs Pods, binds claims and gives out addresses. Default: true. */
  readonly node?: boolean | undefined
}

export type LocalCluster = ClusterAccess & Pick<ControlPlane, 'restartApiServer' | 'stop'>

/** Starts real etcd, kube-apiserver and kube-controller-manager on loopback, with RBAC on. */
export async function startCluster(options: ClusterOptions = {}): Promise<LocalCluster> {
  const binaries = await findBinaries(options)
  const directory = await mkdtemp(join(tmpdir(), 'trimtab-cluster-'))
  let plane: ControlPlane | undefined
  let stopNode: (() => Promise<void>) | undefined
  const stop = async (): Promise<void> => {
    await stopNode?.()
    await plane?.stop()
    await rm(directory, { recursive: true, force: true })
  }
  try {
    plane = await controlPlane(directory, binaries, options)
    await plane.start()
    const access = await attachCluster({
      kubeconfig: plane.kubeconfig,
      authority: plane.authority,
      directory,
      binaries,
    })
    if (options.node ?? true) stopNode = await startSimulatedNode(access)
    return Object.assign(access, { restartApiServer: plane.restartApiServer, stop })
  } catch (error) {
    await stop()
    throw error
  }
}
