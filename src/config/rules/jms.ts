// The rules for sources and targets on a broker.
import { isDeepStrictEqual } from 'node:util';
import { brokerSourceOf } from '../endpoint-summary.js';
import {
  destinationOf,
  hasWildcard,
  matchesWildcard,
  qualifiedPartsOf,
  type Destination,
} from '../messaging/destinations.js';
import { capabilitiesOf, type Capabilities } from '../messaging/protocols.js';
import { brokerNameOf } from '../broker-name.js';
import type { Finding, Path } from '../problems.js';
import type { Config } from '../schema/index.js';
import type { JmsSource, JmsTarget } from '../schema/jms-endpoints.js';
import { suggestion } from '../suggest.js';
import { targetsOf } from '../targets.js';
import { kafkaSourceRules, kafkaTargetRules, NEEDS_KAFKA } from './kafka.js';
import type { Rule } from './rule.js';

export function* checkJms(config: Config, declared: readonly string[]): Generator<Finding> {
  const sources = Object.entries(config.proxies).flatMap(([name, { from }]) => {
    const source = brokerSourceOf(from);
    return source ? [{ name, path: ['proxies', name, 'from'], from: source }] : [];
  });
  const targets = targetsOf(config).flatMap(({ proxy, path, target }) =>
    'http' in target ? [] : [{ proxy, path, to: target }],
  );
  const place = (endpoint: JmsSource | JmsTarget, queue: string | undefined) =>
    queue && `${brokerNameOf(endpoint, declared)}/${queue}`;
  /** Whether a source gets what is sent to this name on an endpoint's broker. */
  const takes = (from: JmsSource, on: JmsSource | JmsTarget, name: string | undefined) =>
    name !== undefined &&
    brokerNameOf(from, declared) === brokerNameOf(on, declared) &&
    matchesWildcard(destinationOf(from).name, name);

  function* check(path: Path, endpoint: JmsSource | JmsTarget, rules: (can: Capabilities) => Rule[]) {
    const name = brokerNameOf(endpoint, declared);
    if (!declared.includes(name)) {
      const hint = declared.length > 0 ? suggestion(name, declared) : '; add it under "brokers", or pass --broker';
      yield { path: [...path, 'broker'], message: `means the broker "${name}", which is not defined${hint}` };
    }
    const settings = config.brokers[name];
    for (const [broken, key, message] of settings ? rules(capabilitiesOf(settings)) : []) {
      if (broken) yield { path: [...path, ...key.split('.')], message };
    }
  }

  for (const { name, path, from } of sources) {
    const queue = 'queue' in from ? from.queue : undefined;
    const { type } = destinationOf(from);
    // In a log, a queue and a topic of one name are the same.
    const isOwnTarget = ({ proxy, to }: (typeof targets)[number], { isLog }: Capabilities) =>
      proxy === name && (isLog || destinationOf(to).type === type) && takes(from, to, destinationOf(to).name);
    const repliesToItself = takes(from, from, queue ? from.reply.queue : from.reply.topic);
    const rival = sources.find(
      (other) => other.name !== name && 'queue' in other.from && takes(other.from, from, queue),
    );
    yield* check(path, from, (can) => [
      ...sourceRules(from, can),
      ...(can.isLog ? kafkaSourceRules(from) : exclusiveRules(from, rival?.name)),
      [can.qualifiedNames && joinsAddressOf(destinationOf(from).name, from.deadLetter), 'deadLetter', JOINS_ADDRESS],
      [
        !from.selector && targets.some((target) => isOwnTarget(target, can)),
        type,
        'is also the target, so every message would loop',
      ],
      [!from.selector && repliesToItself, `reply.${type}`, `is the ${type} itself, so every reply would loop`],
      [
        queue && takes(from, from, from.deadLetter),
        'deadLetter',
        'is the queue itself, so a failed message would loop',
      ],
    ]);
  }
  for (const { proxy, path, to } of targets) {
    const timeout = config.proxies[proxy]?.timeout ?? Infinity;
    const replyQueue = place(to, to.reply.queue);
    const isTaken = sources.some(({ from }) => 'queue' in from && !from.selector && takes(from, to, to.reply.queue));
    const differs = targets.some(
      ({ to: other }) =>
        replyQueue &&
        place(other, other.reply.queue) === replyQueue &&
        (['exclusive', 'lateQueue', 'declare'] as const).some(
          (key) => !isDeepStrictEqual(other.reply[key], to.reply[key]),
        ),
    );
    yield* check(path, to, (can) => [
      ...targetRules(to, can),
      ...(can.isLog ? kafkaTargetRules(to) : []),
      [can.qualifiedNames && joinsAddressOf(to.reply.queue, to.reply.lateQueue), 'reply.lateQueue', JOINS_ADDRESS],
      [replyQueue && isTaken && !can.isLog, 'reply.queue', 'is consumed by a proxy, which would take the replies'],
      [
        !to.oneWay && (to.delay ?? 0) >= timeout,
        'delay',
        'leaves no time for a reply; set "oneWay: true", or a longer timeout',
      ],
      [differs, 'reply.queue', 'is used by another proxy with a different exclusive, lateQueue or declare'],
    ]);
  }
}

const NEEDS_RABBITMQ = 'needs RabbitMQ, with an amqp:// URL';
const NEEDS_MAPS = 'can be "map" only over OpenWire or AMQP 1.0';

const JOINS_ADDRESS =
  'is on the same Artemis address as the queue that it serves, so each would get messages meant for the other; ' +
  'use a name with no "::"';

/** Whether `sideQueue` is another queue on the address that `name` is on. */
function joinsAddressOf(name: string | undefined, sideQueue: string | undefined): boolean {
  if (name === undefined || sideQueue === undefined || name === sideQueue) return false;
  const addressOf = (one: string) => qualifiedPartsOf(one)?.address ?? one;
  return addressOf(name) === addressOf(sideQueue);
}

/** `rival` is another proxy that consumes the same queue. */
function exclusiveRules(from: JmsSource, rival: string | undefined): Rule[] {
  if (!from.exclusive) return [];
  const { autoDelete } = typeof from.declare === 'object' ? from.declare : {};
  const broken: [unknown, string][] = [
    [
      'topic' in from,
      'needs a queue, since each subscriber of a topic gets every message; remove it and write "durable: <name>", ' +
        'which instances share, or consume a queue that the topic feeds',
    ],
    [
      'queue' in from && from.batches,
      'cannot be used with "batches", since no instance stays subscribed between batches; remove one of the two',
    ],
    [
      autoDelete,
      'cannot be used with autoDelete, which would delete the queue before a standby takes over; write "autoDelete: false"',
    ],
    [rival, `would leave either this proxy or "${rival}" without messages; give each a queue of its own`],
  ];
  return broken.map(([isBroken, message]) => [isBroken, 'exclusive', message]);
}

/** For a section that may have `declare`, at `prefix`. */
function declareRules(declare: Destination['declare'], prefix: string, hasQueue: boolean, can: Capabilities): Rule[] {
  const { type, arguments: given } = typeof declare === 'object' ? declare : {};
  return [
    [declare !== undefined && !can.exchanges && !can.isLog, `${prefix}declare`, NEEDS_RABBITMQ],
    [
      typeof declare === 'object' && can.isLog,
      `${prefix}declare`,
      `takes no options on ${can.name}; write "declare: true" for the cluster's defaults, or create the topic yourself`,
    ],
    [declare !== undefined && !hasQueue, `${prefix}declare`, 'needs a named queue or a durable subscription'],
    [given?.['x-queue-type'], `${prefix}declare.arguments`, 'cannot hold x-queue-type; set "type" beside it'],
    [type === 'stream' && prefix, `${prefix}declare.type`, 'cannot be "stream" for replies'],
  ];
}

function sourceRules(from: JmsSource, can: Capabilities): Rule[] {
  const { exchange, routingKey, consumerGroup } = 'queue' in from ? from : {};
  const { durable, clientId } = 'topic' in from ? from : {};
  return [
    [
      from.selector && !can.selectors,
      'selector',
      `is not possible: ${can.name} has no selectors; use a queue for each kind of message`,
    ],
    [exchange && !can.exchanges, 'exchange', NEEDS_RABBITMQ],
    [consumerGroup && !can.isLog, 'consumerGroup', NEEDS_KAFKA],
    [routingKey && !exchange, 'routingKey', 'needs an exchange'],
    [clientId && !durable, 'clientId', 'needs a durable subscription'],
    [
      'topic' in from && /[,*>?#]/.test(from.topic) && !from.deadLetter,
      'deadLetter',
      'is required for a wildcard topic',
    ],
    [
      'queue' in from && hasWildcard(from.queue) && !can.queueWildcards,
      'queue',
      'can hold * or > only on ActiveMQ, with a tcp:// or stomp:// URL',
    ],
    [
      'queue' in from && hasWildcard(from.queue) && can.queueWildcards && !from.deadLetter,
      'deadLetter',
      'is required for a wildcard queue',
    ],
    [
      'queue' in from && can.qualifiedNames && /(^|\.)#(\.|$)/.test(from.queue) && !from.deadLetter,
      'deadLetter',
      'is required for a queue with # in its name, which Artemis reads as a wildcard',
    ],
    ...declareRules(from.declare, '', 'queue' in from || durable !== undefined, can),
    ...declareRules(from.reply.declare, 'reply.', from.reply.queue !== undefined, can),
    [
      typeof from.declare === 'object' && from.declare.type === 'stream',
      'declare.type',
      'cannot be "stream" for a source, since a stream shows a consumer only later messages',
    ],
    [from.reply.jmsClient && !can.exchanges, 'reply.jmsClient', NEEDS_RABBITMQ],
    [from.reply.body === 'map' && !can.maps, 'reply.body', NEEDS_MAPS],
  ];
}

function targetRules(to: JmsTarget, can: Capabilities): Rule[] {
  const { queue, topic, exclusive, correlation, passCorrelationId, uniqueIds, count, lateQueue } = to.reply;
  const named = queue ?? topic;
  const isShared = named && !exclusive;
  const orTemporary = can.isLog ? '' : ' or a temporary queue';
  return [
    ['exchange' in to && !can.exchanges, 'exchange', NEEDS_RABBITMQ],
    ...declareRules('queue' in to ? to.declare : undefined, '', true, can),
    ...declareRules(to.reply.declare, 'reply.', queue !== undefined, can),
    [to.jmsClient && !can.exchanges, 'jmsClient', NEEDS_RABBITMQ],
    [to.soapJms && to.body === 'map', 'body', 'cannot be "map" with soapJms, which sends text or bytes'],
    [to.body === 'map' && !can.maps, 'body', NEEDS_MAPS],
    [to.group && !can.groups, 'group', `is not possible: ${can.name} has no message groups`],
    [to.delay && !can.delays, 'delay', `is not possible: ${can.name} has no delayed delivery`],
    [to.oneWay && (named ?? lateQueue ?? count > 1), 'reply', 'has no use when oneWay is true'],
    [exclusive && !named, 'reply.exclusive', 'needs reply.queue or reply.topic'],
    [
      queue && 'queue' in to && queue === to.queue,
      'reply.queue',
      'is the request queue, so requests would pass for replies',
    ],
    [
      topic && 'topic' in to && topic === to.topic,
      'reply.topic',
      'is the request topic, so requests would pass for replies',
    ],
    [
      'queue' in to && to.queue === lateQueue,
      'reply.lateQueue',
      'is the request queue, so a late reply would pass for a request',
    ],
    [queue && queue === lateQueue, 'reply.lateQueue', 'is the reply queue, so a late reply would loop'],
    [
      topic && !can.replyTopics,
      'reply.topic',
      `is not possible: a reply-to on ${can.name} names a queue; use reply.queue${orTemporary}`,
    ],
    [
      queue && isShared && !can.selectors && !can.isLog,
      'reply.queue',
      `cannot be shared: ${can.name} has no selectors, so instances would take each other's replies; ` +
        'remove it to use a temporary queue, or give each instance its own queue with "exclusive: true"',
    ],
    [
      named && correlation === 'none',
      'reply.correlation',
      'cannot be "none" with a named destination, where a late reply would reach the next caller; ' +
        (can.isLog ? 'remove it' : 'use a temporary queue'),
    ],
    [
      isShared && passCorrelationId && correlation !== 'message-id' && !uniqueIds && !can.isLog,
      'reply.passCorrelationId',
      "would let a caller choose other people's replies from a shared destination; " +
        'use a temporary queue, "exclusive: true" or "correlation: message-id", or trust callers with "uniqueIds: true"',
    ],
    [
      uniqueIds && !(queue && isShared && passCorrelationId),
      'reply.uniqueIds',
      'needs passCorrelationId and a shared reply.queue',
    ],
  ];
}
