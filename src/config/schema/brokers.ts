// The schema of a broker's settings.
import { z } from 'zod';
import { addressesIn } from '../messaging/openwire-url.js';
import { protocolOf, SCHEMES } from '../messaging/protocols.js';
import { clientTls } from './security.js';
import { duration, flag, name, oneOrMore, secret } from './values.js';

export const DEFAULT_BROKER_URL = 'tcp://localhost:61616';
export const DEFAULT_HEARTBEAT = 5000;

/** Why a broker's URL cannot be used. It never repeats the URL, which may hold a password. */
export function flawOf(url: string): string | undefined {
  const isFailover = /^failover:/i.test(url);
  for (const address of addressesIn(url)) {
    const protocol = URL.canParse(address) ? protocolOf(address) : undefined;
    if (isFailover && protocol !== 'openwire')
      return 'must list OpenWire addresses, as failover:(tcp://a,tcp://b) does';
    if (!protocol) return `must be a URL whose scheme is one of failover, ${Object.keys(SCHEMES).join(', ')}`;
    if (protocol !== 'memory' && !new URL(address).hostname) return `must name a host, such as ${DEFAULT_BROKER_URL}`;
  }
  return undefined;
}

const brokerUrl = name.superRefine((url, context) => {
  const flaw = flawOf(url);
  if (flaw) context.addIssue(flaw);
});

export const broker = z.strictObject({
  url: oneOrMore(brokerUrl)
    .transform((urls) => urls.flatMap(addressesIn))
    .refine((urls) => new Set(urls.map(protocolOf)).size === 1, 'must all use the same protocol')
    .describe(
      '`tcp`, `nio`, `ssl`, `failover:(…)`, `stomp`, `stomp+ssl` (ActiveMQ); `amqp`, `amqps` (RabbitMQ); `amqp10`, ' +
        '`amqp10s` (Artemis, ActiveMQ); or `memory:`. A list is tried in order at each reconnection.',
    ),
  username: secret.optional().describe('Login name.'),
  password: secret.optional().describe('Login password.'),
  heartbeat: duration
    .optional()
    .describe("Interval of the heartbeats that find a frozen broker. Defaults to the URL's, or `5s`."),
  tls: clientTls.optional(),
  emptyMessages: z
    .enum(['refuse', 'accept'])
    .default('refuse')
    .describe(
      'STOMP shows Map, Object and Stream messages as empty text. `accept` says that your services send none, so ' +
        'empty text is just that.',
    ),
  amqpPeersOnly: flag
    .default(false)
    .describe('Accepts an ActiveMQ whose AMQP connector does not convert messages for its OpenWire clients.'),
});

export type BrokerSettings = z.output<typeof broker>;
