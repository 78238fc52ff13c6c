// The schema of a proxy, with its retries and limits.
import { z } from 'zod';
import type { Contract } from '../../mediation/openapi/contract.js';
import type { Login } from '../logins.js';
import { httpSource, openApiSource, type OpenApiSource } from './http-endpoints.js';
import { queueSource, topicSource } from './jms-endpoints.js';
import { flowKeys } from './mediation.js';
import { asyncKeys } from './operations.js';
import { scheduleSource } from './schedule.js';
import { duration, flag, integer, size } from './values.js';

const retry = z
  .strictObject({
    attempts: z
      .union([integer(1, 1e6), z.literal('forever').transform(() => Infinity)], {
        error: 'must be a whole number from 1 to 1000000, or "forever"',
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
        'A message is parked untried after this many deliveries that may have crashed the bridge. Lost connections and restarts mostly do not count.',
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

const operation = z.strictObject({
  request: flowKeys.request.describe("Steps for each request, after the proxy's own."),
  to: flowKeys.to.describe("Where its requests go, in place of the proxy's `to`."),
  response: flowKeys.response.describe("Steps for each reply, before the proxy's own."),
  fault: flowKeys.fault.describe("Steps for a call that fails, before the proxy's own."),
  timeout: duration.optional().describe("In place of the proxy's `timeout`."),
  idempotent: flag.optional().describe("In place of the proxy's `idempotent`."),
});

export const proxy = z
  .strictObject({
    from: z
      .union([httpSource, openApiSource, queueSource, topicSource, scheduleSource])
      .describe('Where requests come from.'),
    ...flowKeys,
    operations: z
      .record(z.string(), operation)
      .optional()
      .describe('With `from.openapi`: what each operation does, by its `operationId` or as `GET /orders/{id}`.'),
    timeout: duration.prefault('30s').describe('How long a call may take, retries included.'),
    idempotent: flag.default(false).describe('Running a request twice is harmless, so one in doubt may be repeated.'),
    retry,
    limits,
    ...asyncKeys,
  })
  .refine(({ from, to, request, response }) => 'openapi' in from || (to ?? request?.length ?? response?.length), {
    path: ['to'],
    error: 'is required',
  })
  .refine(({ from, operations }) => !operations || 'openapi' in from, {
    path: ['operations'],
    error: 'needs from.openapi',
  })
  .refine(({ from, wsdl }) => !wsdl || !('openapi' in from), {
    path: ['wsdl'],
    error: 'cannot be used together with from.openapi',
  });

export type WrittenProxy = z.output<typeof proxy>;

/** What the proxies that are made of one OpenAPI document have in common. */
export interface Facade {
  /** The name of the proxy as it is written. */
  readonly name: string;
  readonly contract: Contract;
  /** The document as JSON, cut at each place where the caller's origin belongs. */
  readonly published: readonly string[];
}

/** A proxy as it runs. One that is written with `from.openapi` has become several, each with an HTTP route. */
export type ProxyDefinition = Omit<WrittenProxy, 'from' | 'operations'> & {
  from: Exclude<WrittenProxy['from'], OpenApiSource>;
  readonly partOf?: {
    readonly facade: Facade;
    /** Its index in the contract. The proxy that serves the document has none. */
    readonly operation?: number;
    /** Set where it uses the facade's target: how many segments of a request's path that target is not given. */
    readonly baseSegments?: number;
    /** Set where the document demands more of a caller than any one method of `auth`. */
    readonly logins?: readonly Login[];
  };
};

export type Limits = z.output<typeof limits>;
