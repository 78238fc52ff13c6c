// Has Vitest take each module of `src/` from the build, as Node itself loads it. That is what users run, and Vitest's own
// loader takes several times as long for each test file.
import { fileURLToPath } from 'node:url';

const dist = fileURLToPath(new URL('../../dist/', import.meta.url));

export const builtSource = {
  alias: [{ find: /^(?:\.\.\/)+src\/(.*)\.[jt]s$/, replacement: `${dist}$1.js` }],
  server: { deps: { external: [/\/dist\//] } },
};
