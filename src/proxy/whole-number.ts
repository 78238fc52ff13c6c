// Reads a whole number from text, within limits.
import { Fault } from './fault.js';

/** The number that a step's text spells. Throws a Fault that names `what` for any other text. */
export function wholeNumber(text: string, what: string, least: number, most: number): number {
  if (/^\s*-?\d+\s*$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new Fault('bad-request', 'not-sent', `${what} must be a whole number from ${least} to ${most}`);
}
