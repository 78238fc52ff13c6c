import { Fault } from '../../fault.js';

export const MAX_DEPTH = 200;

/** A parsed node costs hundreds of bytes, so a body within its own limit could still exhaust the memory. */
export const MAX_NODES = 500_000;

export const tooDeep = (format: string): Fault =>
  new Fault('bad-request', 'not-sent', `the ${format} is nested more than ${MAX_DEPTH} levels deep`);

export const tooManyNodes = (format: string): Fault =>
  new Fault('too-large', 'not-sent', `the ${format} has more than ${MAX_NODES} nodes`);
