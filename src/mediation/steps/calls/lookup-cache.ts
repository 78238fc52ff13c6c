// Keeps the replies to look-ups for a time.
import { LRUCache } from 'lru-cache';
import { digestOfParts } from '../../../proxy/digest.js';
import { isOfTransit } from '../../../proxy/end-to-end.js';
import type { Handler } from '../../../proxy/handler.js';
import { headerOf, withoutBody, type Message } from '../../../proxy/message.js';
import { answeredLocally } from '../../../proxy/outcome.js';
import { isSoapFault, statusOf } from '../../../formats/soap.js';
import type { Callee } from '../../runtime/calls.js';
import { withoutHeaders } from './side-calls.js';

export interface CacheSettings {
  readonly for: number;
  readonly maxEntries: number;
  readonly maxBytes: number;
  readonly ignoreHeaders: readonly string[];
}

/** About what an entry takes beyond its body. */
const ENTRY_BYTES = 512;

/**
 * Gives a handler that answers a look-up from an earlier one that sent just the same. The key is all that is sent, and
 * a header that is left out of it is not sent, so no caller gets an answer that was made for another. `namedHeaders` are
 * those that steps have set.
 */
export function lookupCache(callee: Callee, settings: CacheSettings): (namedHeaders: ReadonlySet<string>) => Handler {
  const cache = new LRUCache<string, Message>({
    ttl: settings.for,
    maxSize: Math.max(1, settings.maxBytes),
    // Counting by size alone sets no room aside beforehand.
    sizeCalculation: ({ body }) => body.length + ENTRY_BYTES,
  });
  const ignored = new Set(settings.ignoreHeaders.map((name) => name.toLowerCase()));
  // These are part of what is asked, and so are left out only by name.
  const essential = ['content-encoding', 'soapaction', ...(callee.passesCorrelationId ? ['x-correlation-id'] : [])];
  const isLeftOut = (name: string) =>
    ignored.has(name) || (!essential.includes(name) && (ignored.has('*') || isOfTransit(name)));

  return (namedHeaders) => async (whole, exchange) => {
    const headers = withoutHeaders(whole.headers, (name) => !namedHeaders.has(name) && isLeftOut(name));
    const request = { ...whole, headers };
    const key = keyOf(callee.onlyReads(request) ? withoutBody(request) : request, callee);
    // A service on a queue is also told the caller's path, so its reply holds only for that.
    const { http, jms } = request;
    const correlationId = callee.passesCorrelationId ? jms?.correlationId : undefined;
    const queueKey = digestOfParts([
      key,
      http?.path,
      http?.params,
      jms?.type,
      jms?.group,
      jms?.priority,
      correlationId,
    ]);
    const known = cache.get(key) ?? cache.get(queueKey);
    if (known) {
      exchange.recording?.addLine('note', 'answered from the cache');
      return answeredLocally(known);
    }
    const outcome = await callee.handler(request, exchange);
    const [reply] = outcome.replies;
    const ttl = reply ? lifetimeOf(reply, settings.for) : 0;
    if (reply && ttl > 0) {
      // A body may be a small part of a large buffer, all of which would be kept.
      const body = Buffer.from(new Uint8Array(reply.body).buffer);
      cache.set(
        reply.jms ? queueKey : key,
        {
          body,
          kind: reply.kind,
          contentType: reply.contentType,
          status: reply.status,
          headers: {},
        },
        { ttl },
      );
      if (cache.size > settings.maxEntries) cache.pop();
    }
    return outcome;
  };
}

function keyOf(request: Message, { placeholders }: Callee): string {
  const { http, contentType, body } = request;
  const headers = Object.entries(request.headers)
    .map(([name, value]) => [name.toLowerCase(), String(value)] as const)
    .sort(([one], [other]) => (one < other ? -1 : 1));
  const values = placeholders.map((name) => [http?.params[name], http?.structured?.[name]]);
  return digestOfParts([http?.method, values, contentType, headers, request.targetValues], body);
}

/** Milliseconds for which a reply may answer other look-ups. What the backend says can only shorten `longest`. */
function lifetimeOf(reply: Message, longest: number): number {
  if (statusOf(reply) >= 300 || isSoapFault(reply.body, reply.contentType)) return 0;
  const header = (name: string) => headerOf(reply.headers, name)?.toLowerCase();
  // Any header that it names was either sent, and so is in the key, or is sent by no look-up.
  if (header('Vary')?.includes('*')) return 0;
  const control = header('Cache-Control') ?? header('Pragma') ?? '';
  if (/\b(no-store|no-cache|private)\b/.test(control)) return 0;
  const [, seconds] = /\bs-maxage="?(\d+)/.exec(control) ?? /\bmax-age="?(\d+)/.exec(control) ?? [];
  if (seconds !== undefined) return Math.min(longest, (Number(seconds) - (Number(header('Age')) || 0)) * 1000);
  const expires = header('Expires');
  if (expires === undefined) return longest;
  // A value that is no date, such as 0, means that the reply has expired already.
  const left = /[a-z]/.test(expires) ? Date.parse(expires) - (Date.parse(header('Date') ?? '') || Date.now()) : 0;
  return Math.min(longest, left || 0);
}
