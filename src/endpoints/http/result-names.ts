// The path and the headers by which callers know the results of async calls.

/** Tells a call that is still pending from a service's own 202. */
export const RESULT_HEADER = 'Replyway-Result';
export const REPLAYED_HEADER = 'Idempotent-Replayed';

export const RESULTS_ROOT = '/_replyway/results';

/** Where a proxy's results are collected. A `*` in its name must not read as a wildcard. */
export const resultsPath = (proxy: string): string =>
  `${RESULTS_ROOT}/${encodeURIComponent(proxy).replaceAll('*', '%2A')}`;
