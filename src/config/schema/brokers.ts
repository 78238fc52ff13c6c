import { z } from 'zod';
import { protocolOf, SCHEMES } from '../../endpoints/jms/protocols.js';
import { clientTls } from './security.js';
import { duration, flag, name, oneOrMore, secret } from './values.js';

// No message repeats the URL, which may hold a password.
const brokerUrl = name.superRefine((url, context) => {
  if (/^(tcp|ssl|nio|failover):/i.test(url)) {
    context.addIssue("is an OpenWire address; use the broker's STOMP port, such as stomp://localhost:61613");
  } else if (!URL.canParse(url) || !protocolOf(url)) {
    context.addIssue(`must be a URL whose scheme is one of ${Object.keys(SCHEMES).join(', ')}`);
  } else if (protocolOf(url) !== 'memory' && !new URL(url).hostname) {
    context.addIssue('must name a host, such as stomp://localhost:61613');
  }
});

export const broker = z.strictObject({
  url: oneOrMore(brokerUrl)
    .refine((urls) => new Set(urls.map(protocolOf)).size === 1, 'must all use the same protocol')
    .describe(
      '`stomp`, `stomp+ssl` (ActiveMQ); `amqp`, `amqps` (RabbitMQ); `amqp10`, `amqp10s` (Artemis, ActiveMQ); or ' +
        '`memory:`. A list is tried in order at each reconnection.',
    ),
  username: secret.optional().describe('Login name.'),
  password: secret.optional().describe('Login password.'),
  heartbeat: duration.prefault('5s').describe('Interval of the heartbeats that find a frozen broker.'),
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
