// Chooses the `webhook-id` of a signed request. A receiver drops a request whose id it has seen, so an id must be the
// same for each attempt at one message, and never be the same for two messages.
import { randomUUID } from 'node:crypto';
import { digestOfParts } from '../../../proxy/digest.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { headerIn } from '../headers.js';
import type { RequestHead } from './backend-client.js';

/** 132 bits in base64url. */
const ID_LENGTH = 22;

/** The ids of one call's requests that are alike, as two equal items of a `forEach` are. */
interface Series {
  count: number;
  /** Those whose attempt has failed. */
  readonly givenBack: string[];
}

interface CallIds {
  /** Stands for a message that has no id of its own. A request id will not do, since callers may repeat one. */
  readonly random: string;
  readonly series: Map<string, Series>;
}

const idsByCall = new WeakMap<object, CallIds>();

/**
 * An id made from the request and from the id of the message that caused it, so that another instance would choose the
 * same for a redelivery. Call `giveBack` if the attempt fails, and the next attempt gets the id again.
 */
export function takeWebhookId(head: RequestHead, body: Buffer, exchange: Exchange) {
  // All the attempts at a one-way message share the first, and all the parts of any call share the second.
  const call = exchange.options.retried ?? exchange.secrets;
  const ids = idsByCall.get(call) ?? { random: randomUUID(), series: new Map<string, Series>() };
  idsByCall.set(call, ids);

  const cause = causeOf(head, exchange) || ids.random;
  const likeness = digestOfParts([cause, head.method, head.path], body);
  const series = ids.series.get(likeness) ?? { count: 0, givenBack: [] };
  ids.series.set(likeness, series);

  const id = series.givenBack.pop() ?? `msg_${digestOfParts([likeness, series.count++]).slice(0, ID_LENGTH)}`;
  return { id, giveBack: () => void series.givenBack.push(id) };
}

/**
 * The id that a repeat of this call would bring again: the broker's, or that of a webhook which is being passed on. A
 * batch has none, since two batches can be made of one message.
 */
function causeOf({ messageId, headers }: RequestHead, exchange: Exchange): string | undefined {
  if (exchange.options.retried) return messageId;
  return messageId === undefined && !exchange.oneWay ? headerIn(headers, 'webhook-id') : undefined;
}
