import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.js',
    testTimeout: 90_000,
    hookTimeout: 180_000,
    // Most tests wait on a broker, so more files can run at once than there are cores.
    maxWorkers: 3,
  },
});
