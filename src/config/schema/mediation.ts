import { target } from './targets.js';

/** The keys of a proxy that say what it does with a request. */
export const flowKeys = { to: target.describe('Where requests go.') };

/** The top-level keys that mediation adds. */
export const mediationKeys = {};
