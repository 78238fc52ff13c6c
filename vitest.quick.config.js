// `npm run test:quick`: the tests that need nothing but Node, less the few files that wait on real time limits.
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/{config,expressions,http,mediation,openapi,properties,security,synapse,targets}/*.test.ts'],
    env: { TEST_QUICK: 'true' },
    testTimeout: 90_000,
    // Loading the source once for each worker, and not for each file, halves the time.
    isolate: false,
    maxWorkers: 3,
  },
});
