// What a trace says of a message besides its body and its headers.
import type { Message } from '../message.js';

type Details = Record<string, string | number | boolean | undefined>;

const withQuery = (path: string, query: string) => (query ? `${path}?${query}` : path);

/** Under the names by which the `set` step knows them. */
function brokerDetailsOf({ jms = {} }: Pick<Message, 'jms'>): Details {
  const { correlationId, priority, persistent, type, group, delay, lifetime } = jms;
  return { correlationId, priority, persistent, type, group, delay, timeToLive: lifetime };
}

/** Every detail that a step can change. */
export function detailsOf(message: Message): Details {
  const { status, contentType, http } = message;
  const urlSuffix = (http && withQuery(http.subPath, http.query)) || undefined;
  return { status, contentType, method: http?.method, urlSuffix, ...brokerDetailsOf(message) };
}

/** One line on a message: `opening`, its status, and what a broker knows of it. */
export function summaryOf(message: Pick<Message, 'status' | 'jms'>, opening = ''): string {
  const details = Object.entries({ status: message.status, ...brokerDetailsOf(message) });
  const known = details.flatMap(([name, value]) => (value === undefined ? [] : `${name} ${value}`));
  return [opening, ...known].filter(Boolean).join(', ');
}

export function summaryOfRequest(request: Message): string {
  const { http } = request;
  return summaryOf(request, http?.path && `${http.method} ${withQuery(http.path, http.query)}`);
}
