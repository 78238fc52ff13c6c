// `npm run test:quick`: the tests that need nothing but Node, less the few files that wait on real time limits.
import { defineConfig } from 'vitest/config';
import { builtSource } from './test/support/built-source.js';

export default defineConfig({
  test: {
    ...builtSource,
    include: ['test/{config,expressions,http,mediation,openapi,properties,security,synapse,targets}/*.test.ts'],
    exclude: [
      // These start many processes or workers, or wait for a limit.
      'test/config/many-files.test.ts',
      'test/mediation/{bounds,fairness,libraries,loading,refusals,runaways}.test.ts',
      'test/openapi/effort.test.ts',
      'test/synapse/{limits,projects,scripts,state}.test.ts',
      // These need Java or openssl.
      'test/mediation/{schemas,xslt}-differential.test.ts',
      'test/synapse/differential.test.ts',
      'test/{config/settings,security/tls,targets/outbound-proxy}.test.ts',
    ],
    env: { TEST_QUICK: 'true' },
    testTimeout: 90_000,
    // Loading the source once for each worker, and not for each file, halves the time.
    isolate: false,
    maxWorkers: 2,
  },
});
