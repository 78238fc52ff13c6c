import type { JmsSource, JmsTarget } from '../schema/jms-endpoints.js';
import { Fault } from '../../proxy/fault.js';
import { fillPlaceholders } from '../../proxy/placeholders.js';

export interface Destination {
  readonly type: 'queue' | 'topic' | 'temporary-queue' | 'temporary-topic' | 'exchange';
  readonly name: string;
  readonly routingKey?: string;
  /** For the bridge's own queues: create it where the broker would not. */
  readonly declare?: boolean;
}

/** The destination that an endpoint sends to or consumes. */
export function destinationOf(endpoint: JmsSource | JmsTarget): Destination {
  if ('queue' in endpoint) return { type: 'queue', name: endpoint.queue };
  if ('topic' in endpoint) return { type: 'topic', name: endpoint.topic };
  return { type: 'exchange', name: endpoint.exchange, routingKey: endpoint.routingKey };
}

/** The queue or topic in a `reply` section, if it names one. */
export function namedDestination({ queue, topic }: { queue?: string; topic?: string }): Destination | undefined {
  if (queue !== undefined) return { type: 'queue', name: queue };
  return topic === undefined ? undefined : { type: 'topic', name: topic };
}

export function deadLetterQueueOf(source: JmsSource): string {
  return source.deadLetter ?? `${destinationOf(source).name}.DLQ`;
}

export function describeDestination({ type, name }: Destination): string {
  return type.startsWith('temporary') ? `a ${type.replace('-', ' ')}` : `${type} ${name}`;
}

/** Whether ActiveMQ reads the name as several destinations. */
export const hasWildcard = (name: string): boolean => /[*>,]/.test(name);

/** Whether a subscription to `pattern` gets what is sent to `name`. `*` is one part of a name, and `>` all that follow. */
export function matchesWildcard(pattern: string, name: string): boolean {
  const [wanted, parts] = [pattern.split('.'), name.split('.')];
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
