import { z } from 'zod';
import { httpSource } from './http-endpoints.js';
import { queueSource, topicSource } from './jms-endpoints.js';
import { flowKeys } from './mediation.js';
import { asyncKeys } from './operations.js';
import { scheduleSource } from './schedule.js';
import { duration, flag, integer, size } from './values.js';

const retry = z
  .strictObject({
    attempts: z
      .union([integer(1, 100), z.literal('forever').transform(() => Infinity)], {
        error: 'must be a whole number from 1 to 100, or "forever"',
      })
      .default(4)
      .describe('Tries in all, the first included, or `forever`.'),
    on: z
      .array(integer(300, 599))
      .optional()
      .describe('The statuses for which a one-way message is tried again. Defaults to 408, 429 and 500 to 599.'),
    outage: duration
      .prefault('10m')
      .describe("How long a one-way message's tries are not counted, while its target may be to blame."),
    deliveries: integer(1, 1e6)
      .default(8)
      .describe(
        'A message that the broker has delivered more often than this is parked untried, since it may be what stops the bridge.',
      ),
    delay: duration.prefault('100ms').describe('The first wait. Each later one doubles, with jitter.'),
    maxDelay: duration.prefault('5s').describe('The longest wait.'),
  })
  .prefault({})
  .describe('How failed calls are repeated, where that is safe.');

const limits = z
  .strictObject({
    maxBody: size.prefault('10MiB').describe('The largest request or reply body, after decompression.'),
    maxInFlight: integer(1, 1e6).default(16_384).describe('HTTP requests in progress. Beyond it: 503.'),
    maxBuffered: size
      .prefault('256MiB')
      .describe(
        'Bytes held for requests, replies and what steps make of them. Beyond it HTTP callers get 503, and a consumer pauses.',
      ),
  })
  .prefault({})
  .describe('Limits of this proxy alone, so that a stuck one starves no other.');

export const proxy = z
  .strictObject({
    from: z.union([httpSource, queueSource, topicSource, scheduleSource]).describe('Where requests come from.'),
    ...flowKeys,
    timeout: duration.prefault('30s').describe('How long a call may take, retries included.'),
    idempotent: flag.default(false).describe('Running a request twice is harmless, so one in doubt may be repeated.'),
    retry,
    limits,
    ...asyncKeys,
  })
  .refine(({ to, request, response }) => to ?? request?.length ?? response?.length, {
    path: ['to'],
    error: 'is required',
  });

export type ProxyDefinition = z.output<typeof proxy>;
export type Limits = z.output<typeof limits>;
