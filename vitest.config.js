import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { builtSource } from './test/support/built-source.js';
import { LIGHT_FILES } from './test/support/light-files.js';
import { newerNodePool } from './test/support/newer-node-pool.js';

/** Kafka's client needs a newer Node than the rest of Replyway does. */
const KAFKA_TESTS = ['test/kafka/**/*.test.ts', 'test/**/kafka*.test.ts'];

const shared = { ...builtSource, testTimeout: 90_000, hookTimeout: 180_000 };

const takesMinutes = ({ moduleId }) => /\/test\/(chaos|install)\//.test(moduleId);

/** Vitest starts with the largest files. The slowest ones are small, and would run on alone at the end. */
class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const sorted = await super.sort(files);
    return sorted.sort((one, other) => takesMinutes(other) - takesMinutes(one));
  }
}

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'core',
          include: ['test/**/*.test.ts'],
          exclude: [...KAFKA_TESTS, ...LIGHT_FILES.include],
          ...shared,
        },
      },
      { test: { name: 'heavy', include: LIGHT_FILES.exclude, ...shared } },
      { test: { name: 'light', ...LIGHT_FILES, exclude: [...KAFKA_TESTS, ...LIGHT_FILES.exclude], ...shared } },
      { test: { name: 'kafka', include: KAFKA_TESTS, pool: newerNodePool, ...shared } },
    ],
    globalSetup: 'test/support/global-setup.js',
    // Most tests wait on a broker, so more files can run at once than there are cores.
    maxWorkers: 4,
    sequence: { sequencer: SlowestFirst },
  },
});
