/** The keys of a proxy for async calls. */
export const asyncKeys = {};

/** The top-level keys for stored results and tracing. */
export const operationsKeys = {};
