import { Fault } from '../../fault.js';

export const MAX_DEPTH = 200;

/** A parsed node costs hundreds of bytes, so a body within its own limit could still exhaust the memory. */
export const MAX_NODES = 500_000;

/** A namespace or a key may be written once and then copied to each of many elements. */
export const MAX_NAME_LENGTH = 512;
export const MAX_NAMESPACES = 256;

export const overLimit = (what: string): Fault => new Fault('bad-request', 'not-sent', what);

export const tooDeep = (format: string): Fault =>
  overLimit(`the ${format} is nested more than ${MAX_DEPTH} levels deep`);

export const tooManyNodes = (format: string): Fault =>
  new Fault('too-large', 'not-sent', `the ${format} has more than ${MAX_NODES} nodes`);
