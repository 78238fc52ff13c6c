import type { JmsSource, JmsTarget } from '../../config/schema/jms-endpoints.js';
import { Fault } from '../../proxy/fault.js';
import type { Destination } from './connection.js';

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

const PLACEHOLDER = /\{(\w+)\}/g;

/** The names of the `{name}` placeholders in a destination's name and routing key. */
export function placeholdersIn({ name, routingKey = '' }: Destination): string[] {
  return Array.from(`${name} ${routingKey}`.matchAll(PLACEHOLDER), ([, placeholder = '']) => placeholder);
}

/** Throws a Fault unless each value is one plain part of a name, so that none can add a wildcard, a list or an option. */
export function filledIn(destination: Destination, values: Readonly<Record<string, string>> = {}): Destination {
  const fill = (template: string) =>
    template.replace(PLACEHOLDER, (_placeholder, name: string) => {
      const value = Object.hasOwn(values, name) ? values[name] : undefined;
      if (!value) throw new Fault('bad-request', 'not-sent', `the request has no value for {${name}}`);
      if (/^[\p{L}\p{N}_-]{1,64}$/u.test(value)) return value;
      throw new Fault('bad-request', 'not-sent', `{${name}} may hold only up to 64 letters, digits, - and _`);
    });
  const { name, routingKey } = destination;
  return { ...destination, name: fill(name), routingKey: routingKey && fill(routingKey) };
}
