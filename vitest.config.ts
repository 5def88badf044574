import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const { exports } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'))

// Tests and examples import the package by name, and get its source.
const alias = Object.entries<string>(exports).map(([entry, file]) => ({
  find: new RegExp(`^trimtab${entry.slice(1)}$`),
  replacement: fileURLToPath(new URL(file.replace('dist', 'src').replace(/\.js$/, '.ts'), import.meta.url)),
}))

export default defineConfig({
  resolve: { alias },
  test: {
    // End-to-end tests mostly wait, so more files than cores can run at once.
    maxWorkers: 3,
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
