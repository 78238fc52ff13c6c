// Queues, topics and exchanges, and the names that are derived from theirs.
import type { JmsSource, JmsTarget } from '../schema/jms-endpoints.js';
import { Fault } from '../../proxy/fault.js';
import { fillPlaceholders } from '../../proxy/placeholders.js';

/** What a RabbitMQ queue is declared with. */
export interface QueueOptions {
  readonly durable?: boolean;
  readonly autoDelete?: boolean;
  readonly type?: string;
  readonly arguments?: Readonly<Record<string, string | number | boolean>>;
}

export interface Destination {
  readonly type: 'queue' | 'topic' | 'temporary-queue' | 'temporary-topic' | 'exchange';
  readonly name: string;
  readonly routingKey?: string;
  /** The part of a log in which a requester wants its reply. */
  readonly partition?: number;
  /** It holds parked messages. A broker whose queues are logs keeps those in a form that lets one be removed. */
  readonly holdsLetters?: boolean;
  /** Whether to create a missing queue where the broker would not, and how. By default only a consumer does. */
  readonly declare?: boolean | QueueOptions;
  /** What a missing exchange is declared with. */
  readonly declareExchange?: QueueOptions & { readonly type: string };
  /** A queue to bind to an exchange before anything is published there. */
  readonly bindQueue?: { readonly name: string; readonly declare?: boolean | QueueOptions };
}

const declared = (settings: object): Pick<Destination, 'declare'> | undefined =>
  'declare' in settings ? { declare: settings.declare as Destination['declare'] } : undefined;

/** The destination that an endpoint sends to or consumes. */
export function destinationOf(endpoint: JmsSource | JmsTarget): Destination {
  if ('queue' in endpoint) return { type: 'queue', name: endpoint.queue, ...declared(endpoint) };
  if ('topic' in endpoint) return { type: 'topic', name: endpoint.topic, ...declared(endpoint) };
  const { exchange: name, routingKey, declareExchange, bindQueue } = endpoint;
  return { type: 'exchange', name, routingKey, declareExchange, bindQueue };
}

/** The queue or topic in a `reply` section, if it names one. */
export function namedDestination(reply: { queue?: string; topic?: string }): Destination | undefined {
  const { queue, topic } = reply;
  if (queue !== undefined) return { type: 'queue', name: queue, ...declared(reply) };
  return topic === undefined ? undefined : { type: 'topic', name: topic };
}

export function deadLetterQueueOf(source: JmsSource): string {
  return source.deadLetter ?? `${destinationOf(source).name}.DLQ`;
}

/** The consumers that share a queue which is a log, unless they name another group. */
export const defaultConsumerGroup = (queue: string): string => `replyway.${queue}`;

/** The group as which a source reads a log. A topic that is not durable has none. */
export function consumerGroupOf(source: JmsSource): string | undefined {
  return 'queue' in source ? (source.consumerGroup ?? defaultConsumerGroup(source.queue)) : source.durable;
}

/** Where the attempts at a source's suspect messages are noted. The fixed part comes first, so that no pattern matches. */
export function attemptQueueOf(source: JmsSource): string {
  return `replyway.attempts.${asOneName(deadLetterQueueOf(source))}`;
}

/** The two parts of a name that Artemis reads as `address::queue`. */
export function qualifiedPartsOf(name: string): { address: string; queue: string } | undefined {
  const at = name.indexOf('::');
  return at < 0 ? undefined : { address: name.slice(0, at), queue: name.slice(at + 2) };
}

/** A stem for other queues' names. One that kept `address::` would join that address, and take some of its messages. */
export const asOneName = (name: string): string => name.replaceAll('::', '.');

/** Dead letters are replicated if their source is. They get no other option of it, such as a limit that would drop them. */
export function deadLetterOptionsOf({ declare }: JmsSource): QueueOptions {
  return typeof declare === 'object' ? { type: declare.type } : {};
}

export function describeDestination({ type, name }: Destination): string {
  return type.startsWith('temporary') ? `a ${type.replace('-', ' ')}` : `${type} ${name}`;
}

/** Whether ActiveMQ reads the name as several destinations. */
export const hasWildcard = (name: string): boolean => /[*>,]/.test(name);

/** Whether a subscription to `pattern` gets what is sent to `name`. `*` is one part of a name, and `>` all that follow. */
export function matchesWildcard(pattern: string, name: string): boolean {
  const wanted = pattern.split('.');
  const parts = name.split('.');
  const fixed = wanted.includes('>') ? wanted.indexOf('>') : wanted.length;
  const hasLength = fixed < wanted.length ? parts.length >= fixed : parts.length === fixed;
  return hasLength && wanted.slice(0, fixed).every((part, at) => part === '*' || part === parts[at]);
}

/** Throws a Fault unless each value is one plain part of a name, so that none can add a wildcard, a list or an option. */
export function filledIn(destination: Destination, values: Readonly<Record<string, string>> = {}): Destination {
  const fill = (template: string) =>
    fillPlaceholders(template, values, (value, name) => {
      if (/^[\p{L}\p{N}_-]{1,64}$/u.test(value)) return value;
      throw new Fault('bad-request', 'not-sent', `{${name}} may hold only up to 64 letters, digits, - and _`);
    });
  const { name, routingKey } = destination;
  return { ...destination, name: fill(name), routingKey: routingKey && fill(routingKey) };
}
