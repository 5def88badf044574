import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

const { exports } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'))

// Tests and examples import the package by name, and get its source.
const alias = Object.entries<string>(exports).map(([entry, file]) => ({
  find: new RegExp(`^trimtab${entry.slice(1)}$`),
  replacement: fileURLToPath(new URL(file.replace('dist', 'src').replace(/\.js$/, '.ts'), import.meta.url)),
}))

/** Without timings from an earlier run, Vitest goes by file size, and these would run on alone at the end. */
const longest = ['compass/two-clusters.test.ts', 'cli/dev.test.ts', 'modules/recovery.test.ts']

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (longest.some((end) => moduleId.endsWith(end)) ? 0 : 1)
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b))
  }
}

export default defineConfig({
  resolve: { alias },
  test: {
    // End-to-end tests mostly wait, so more files than cores can run at once.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    // Helm and the control plane then spend less time collecting garbage.
    env: { GOGC: '400' },
    // These bound a failure. No test is meant to come near them.
    testTimeout: 180_000,
    hookTimeout: 240_000,
    projects: [
      { extends: true, test: { name: 'unit', include: ['src/**/*.test.ts'] } },
      {
        extends: true,
        test: { name: 'e2e', include: ['test/**/*.test.ts'], globalSetup: 'test/support/shared-cluster.ts' },
      },
    ],
  },
})
