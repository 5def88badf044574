import { defineConfig } from 'vitest/config'
import base from '../../../vitest.config.js'

export default defineConfig({
  resolve: base.resolve,
  test: {
    include: ['test/upkeep/opensearch/real.ts'],
    globalSetup: 'test/support/shared-cluster.ts',
    testTimeout: 180_000,
  },
})
