// The schema of a broker's settings.
import { z } from 'zod';
import { addressesIn as failoverAddressesIn } from '../messaging/openwire-url.js';
import { protocolOf, SCHEMES } from '../messaging/protocols.js';
import { outboundProxy } from './egress.js';
import { clientTls, oauth2 } from './security.js';
import { duration, flag, name, oneOrMore, secret } from './values.js';

export const DEFAULT_BROKER_URL = 'tcp://localhost:61616';
export const DEFAULT_HEARTBEAT = 5000;

/** The addresses in one URL, which may be a `failover:` list, or Kafka's `kafka://a:9092,b:9092`. */
function addressesIn(url: string): string[] {
  if (protocolOf(url) !== 'kafka') return failoverAddressesIn(url);
  const [, start = '', hosts = url] = /^([^/]*\/\/(?:.*@)?)(.*)$/s.exec(url) ?? [];
  return hosts.split(',').map((host) => (host.includes('://') ? '' : start) + host.trim());
}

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
        '`amqp10s` (Artemis, ActiveMQ); `kafka`, `kafka+ssl`; or `memory:`. A list is tried in order at each reconnection.',
    ),
  username: secret.optional().describe('Login name.'),
  password: secret.optional().describe('Login password.'),
  sasl: z
    .enum(['plain', 'scram-sha-256', 'scram-sha-512', 'oauthbearer'])
    .optional()
    .describe(
      'Kafka: how to log in. Defaults to `plain`. `oauthbearer` takes its token from `oauth2`, or else `password`.',
    ),
  oauth2: oauth2
    .safeExtend({
      proxy: outboundProxy
        .optional()
        .describe('An outbound proxy for the token server, or `none`, in place of `outboundProxy`.'),
    })
    .optional()
    .describe('Kafka: logs in by OAUTHBEARER, with a token from an OAuth2 server.'),
  heartbeat: duration
    .optional()
    .describe("Interval of the heartbeats that find a frozen broker. Defaults to the URL's, or `5s`."),
  tls: clientTls.optional(),
  replyHeaders: z
    .union([
      z.enum(['spring', 'quarkus', 'nestjs']),
      z.strictObject({
        correlationId: name.describe('The header with the id that a reply repeats.'),
        replyTo: name.describe('The header that names the topic for the reply.'),
        replyPartition: name.optional().describe('The header that names the partition for the reply.'),
      }),
    ])
    .optional()
    .describe("Kafka: the headers that tie a reply to its request, as a framework's or by name. Defaults to `spring`."),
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
