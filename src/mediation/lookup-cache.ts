import { LRUCache } from 'lru-cache';
import { digestOfParts } from '../proxy/digest.js';
import { isCredential } from '../proxy/end-to-end.js';
import type { Handler } from '../proxy/handler.js';
import { headerOf, type Message } from '../proxy/message.js';
import { isSoapFault, statusOf } from '../proxy/soap.js';
import { TRAVELLING_HEADERS, type Callee } from './calls.js';

export interface CacheSettings {
  readonly for: number;
  readonly maxEntries: number;
  readonly maxBytes: number;
  readonly ignoreHeaders: readonly string[];
}

/** About what an entry takes beyond its body. */
const ENTRY_BYTES = 512;

/**
 * Gives a handler that answers a look-up from an earlier one that sent just the same. The key is all that is sent, so
 * one caller's credentials never fetch another's answer. `namedHeaders` are those that steps have set.
 */
export function lookupCache(callee: Callee, settings: CacheSettings): (namedHeaders: ReadonlySet<string>) => Handler {
  const cache = new LRUCache<string, Message>({
    ttl: settings.for,
    maxSize: Math.max(1, settings.maxBytes),
    // Counting by size alone sets no room aside beforehand.
    sizeCalculation: ({ body }) => body.length + ENTRY_BYTES,
  });
  const travelling = new Set(TRAVELLING_HEADERS.map((name) => name.toLowerCase()));
  const ignored = new Set(settings.ignoreHeaders.map((name) => name.toLowerCase()));

  return (namedHeaders) => async (request, exchange) => {
    const counts = (name: string) =>
      namedHeaders.has(name) || isCredential(name) || !(travelling.has(name) || ignored.has(name) || ignored.has('*'));
    const key = keyOf(request, callee, counts);
    // A service on a queue is also told the caller's path, so its reply holds only for that.
    const { http, jms } = request;
    const queueKey = digestOfParts([key, http?.path, http?.params, jms?.type, jms?.group]);
    const known = cache.get(key) ?? cache.get(queueKey);
    if (known) return [known];
    const replies = await callee.handler(request, exchange);
    const [reply] = replies;
    if (reply && mayBeKept(reply)) {
      // A body may be a small part of a large buffer, all of which would be kept.
      const body = Buffer.from(new Uint8Array(reply.body).buffer);
      cache.set(reply.jms ? queueKey : key, {
        body,
        kind: reply.kind,
        contentType: reply.contentType,
        status: reply.status,
        headers: {},
      });
      if (cache.size > settings.maxEntries) cache.pop();
    }
    return replies;
  };
}

function keyOf(request: Message, { placeholders }: Callee, counts: (header: string) => boolean): string {
  const { http, contentType, body } = request;
  const headers = Object.entries(request.headers)
    .map(([name, value]) => [name.toLowerCase(), String(value)] as const)
    .filter(([name]) => counts(name))
    .sort(([one], [other]) => (one < other ? -1 : 1));
  const values = placeholders.map((name) => [http?.params[name], http?.structured?.[name]]);
  return digestOfParts([http?.method, values, contentType, headers], body);
}

const mayBeKept = (reply: Message) =>
  statusOf(reply) < 300 &&
  !isSoapFault(reply.body, reply.contentType) &&
  !/no-store/i.test(headerOf(reply.headers, 'Cache-Control') ?? '');
