// The two ways to name a part of a JSON value: schemas use JSON Pointers, and violations use JSONPath.

/** The keys of a JSON Pointer. */
export const keysOf = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));

/** The JSONPath of a member of the object at `path`. */
export const memberPath = (path: string, key: string): string =>
  path + (/^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);
