// The test files that take seconds. They share a worker, since loading the source for each would double their time.
export const LIGHT_FILES = {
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
  isolate: false,
};
