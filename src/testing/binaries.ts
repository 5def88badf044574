import { existsSync } from 'node:fs'
import { join } from 'node:path'

const programs = {
  etcd: 'etcd',
  apiServer: 'kube-apiserver',
  controllerManager: 'kube-controller-manager',
  kubectl: 'kubectl',
  helm: 'helm',
} as const

/** The path of each program. */
export type Binaries = Readonly<Record<keyof typeof programs, string>>

export interface BinaryOptions {
  /** A folder that holds the programs. Default: `KUBEBUILDER_ASSETS`. */
  readonly assets?: string | undefined
}

export async function findBinaries({ assets = process.env.KUBEBUILDER_ASSETS }: BinaryOptions = {}): Promise<Binaries> {
  const missing = Object.values(programs).filter((program) => !assets || !existsSync(join(assets, program)))
  if (!assets || missing.length > 0) throw new Error(`Set KUBEBUILDER_ASSETS to a folder with ${missing.join(', ')}`)
  return Object.fromEntries(
    Object.entries(programs).map(([role, program]) => [role, join(assets, program)]),
  ) as Binaries
}
