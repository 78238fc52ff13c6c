// The schemas of simple values, such as names, numbers and durations.
import { z } from 'zod';
import { DURATION_PATTERN, LONGEST_DURATION, parseDuration } from '../../proxy/durations.js';

export { size } from '../../proxy/sizes.js';

const orRequired = (expectation: string) => (issue: { input?: unknown }) =>
  issue.input === undefined ? 'is required' : expectation;

/** Text with no stray space around it. */
export const name = z.string().trim().min(1, 'must not be empty');

/** Kept exactly as written, and fit for one line of a protocol. */
export const secret = z.string().regex(/^[^\0\r\n]+$/, 'must be one line, and not empty');

/** Environment values are text, so digits count as a number. */
export function integer(min: number, max: number) {
  const error = orRequired(`must be a whole number from ${min} to ${max}`);
  return z.preprocess(
    (value) => (typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value),
    z.int({ error }).min(min).max(max),
  );
}

export const flag = z.preprocess(
  (value) => (value === 'true' || value === 'false' ? value === 'true' : value),
  z.boolean({ error: 'must be true or false' }),
);

/** Parsed to milliseconds. */
const durationOfAtLeast = (least: number) =>
  z
    .string({ error: orRequired('must be a time with its unit, such as 500ms, 30s or 5m') })
    .trim()
    .regex(DURATION_PATTERN)
    .transform((text) => parseDuration(text) ?? 0)
    .pipe(z.number().min(least, `must be at least ${least}ms`).max(LONGEST_DURATION, 'must be at most 24d'))
    .meta({ title: 'duration' });

export const duration = durationOfAtLeast(1);
export const durationOrZero = durationOfAtLeast(0);

export const headerName = z.string().regex(/^[!#$%&'*+.^_`|~\w-]+$/, 'is not a legal HTTP header name');

export const httpMethod = z
  .string()
  .trim()
  .regex(/^[A-Za-z-]+$/, 'must be an HTTP method, such as POST')
  .transform((method) => method.toUpperCase());

export const httpUrl = z
  .string()
  .trim()
  .refine(
    (url) => /^https?:\/\//i.test(url) && URL.canParse(url),
    'must be a URL that starts with http:// or https://',
  );

/** One value or a list of them, parsed to a list. */
export function oneOrMore<Item extends z.ZodType>(item: Item) {
  return z
    .union([item, z.array(item).min(1, 'must not be empty')])
    .transform((value) => (Array.isArray(value) ? value : [value]) as z.output<Item>[]);
}
