// `npm run test:quick`: the light files, less their tests that need more than Node.
import { defineConfig } from 'vitest/config';
import { builtSource } from './test/support/built-source.js';
import { LIGHT_FILES } from './test/support/light-files.js';

export default defineConfig({
  test: { ...builtSource, ...LIGHT_FILES, env: { TEST_QUICK: 'true' }, testTimeout: 90_000, maxWorkers: 2 },
});
