// What Kafka cannot do beyond its capabilities, and what to write instead.
import { deadLetterQueueOf, destinationOf } from '../messaging/destinations.js';
import type { BrokerSettings } from '../schema/brokers.js';
import type { JmsSource, JmsTarget } from '../schema/jms-endpoints.js';
import type { Rule } from './rule.js';

export const NEEDS_KAFKA = 'needs Kafka, with a kafka:// URL';

/** The settings that no other broker has. */
export const KAFKA_KEYS = ['sasl', 'oauth2', 'replyHeaders'] as const;

export function kafkaBrokerRules({ url, sasl, username, password, oauth2, replyHeaders }: BrokerSettings): Rule[] {
  const urls = url.map((one) => new URL(one));
  const hasName = username ?? urls.every((one) => one.username);
  const hasPassword = password ?? urls.every((one) => one.password);
  const headers = typeof replyHeaders === 'object' ? Object.values(replyHeaders) : [];
  return [
    [
      urls.some(({ pathname, search }) => pathname.length > 1 || search),
      'url',
      'takes no path or options for Kafka; write kafka://host:9092, and name topics in the proxies',
    ],
    [sasl === 'oauthbearer' && !hasPassword && !oauth2, 'sasl', 'needs "oauth2", or a token in "password"'],
    [
      oauth2 && (hasName || hasPassword || (sasl ?? 'oauthbearer') !== 'oauthbearer'),
      'oauth2',
      'is a way to log in by itself; remove username, password and sasl beside it',
    ],
    [
      oauth2?.refreshToken,
      'oauth2',
      'takes no refreshToken for a broker; give it a clientSecret, or a username and a password',
    ],
    [sasl && sasl !== 'oauthbearer' && !(hasName && hasPassword), 'sasl', 'needs a username and a password'],
    [!sasl && hasName && !hasPassword, 'username', 'needs a password'],
    [!sasl && hasPassword && !hasName, 'password', 'needs a username, or "sasl: oauthbearer" if it is a token'],
    [new Set(headers).size < headers.length, 'replyHeaders', 'must name a different header for each purpose'],
  ];
}

const LEGAL_TOPIC = /^(?!\.\.?$)[\w.-]*$/;
const TOPIC_RULE = "cannot be a Kafka topic's name, which has only the letters a to z and A to Z, digits, . _ and -";

/** One rule for each key that names a topic. A template's placeholders are checked when they are filled in. */
function nameRules(names: Record<string, string | undefined>): Rule[] {
  return Object.entries(names).map(([key, name = '']) => [!LEGAL_TOPIC.test(name), key, TOPIC_RULE]);
}

const priorityRule = (priority: number | undefined, key: string): Rule => [
  priority !== undefined,
  key,
  'is not possible: Kafka has no priorities; use a topic for each',
];

export function kafkaSourceRules(from: JmsSource): Rule[] {
  const { type, name } = destinationOf(from);
  const { reply } = from;
  return [
    // A wildcard in a queue has a rule of its own.
    ...nameRules({ [type]: type === 'queue' ? name.replace(/[*>]/g, '_') : name, deadLetter: from.deadLetter }),
    ...nameRules({ 'reply.queue': reply.queue, 'reply.topic': reply.topic }),
    priorityRule(reply.priority, 'reply.priority'),
    [
      from.exclusive,
      'exclusive',
      "is not possible: Kafka gives each partition to one instance, and each key's messages run in order; remove it, " +
        'and for one order of all messages use a topic with one partition and "concurrency: 1"',
    ],
    [
      'topic' in from && from.clientId,
      'clientId',
      'has no use on Kafka, where "durable" names the consumer group; remove it',
    ],
    [
      type === 'topic' && deadLetterQueueOf(from) === name,
      'deadLetter',
      'is the topic itself, so a failed message would loop',
    ],
    [
      type === 'queue' ? reply.topic === name : reply.queue === name,
      'reply',
      'is the topic itself, so every reply would loop',
    ],
  ];
}

export function kafkaTargetRules(to: JmsTarget): Rule[] {
  const { type, name } = destinationOf(to);
  const { queue, topic, lateQueue, correlation, exclusive, passCorrelationId, uniqueIds } = to.reply;
  return [
    ...nameRules({ [type]: name.replace(/\{+[^}]*\}+/g, '_'), 'reply.queue': queue, 'reply.lateQueue': lateQueue }),
    priorityRule(to.priority, 'priority'),
    [
      !to.oneWay && !queue && !topic,
      'reply',
      `needs a topic for replies, since Kafka has no temporary queues; write "reply: { queue: ${name}.replies }", ` +
        'or "oneWay: true" if no reply is wanted',
    ],
    [type === 'topic' && queue === name, 'reply.queue', 'is the request topic, so requests would pass for replies'],
    [
      correlation === 'message-id',
      'reply.correlation',
      'cannot be "message-id", since a Kafka record has no id until it is stored; remove it',
    ],
    [
      exclusive,
      'reply.exclusive',
      'has no use on Kafka, where every instance reads all replies and takes its own; remove it',
    ],
    [
      queue && passCorrelationId && !uniqueIds,
      'reply.passCorrelationId',
      'would let a caller choose other people\'s replies from the reply topic; remove it, or trust callers with "uniqueIds: true"',
    ],
  ];
}
