// The protocol of each URL scheme, and what its brokers can do.

export type Protocol = 'openwire' | 'stomp' | 'amqp091' | 'amqp10' | 'kafka' | 'memory';

const OPENWIRE = { protocol: 'openwire', port: 61616, secure: false } as const;
const SECURE_OPENWIRE = { protocol: 'openwire', port: 61617, secure: true } as const;

export const SCHEMES: Readonly<Record<string, { protocol: Protocol; port: number; secure: boolean }>> = {
  tcp: OPENWIRE,
  nio: OPENWIRE,
  auto: OPENWIRE,
  'auto+nio': OPENWIRE,
  ssl: SECURE_OPENWIRE,
  'nio+ssl': SECURE_OPENWIRE,
  'auto+ssl': SECURE_OPENWIRE,
  'auto+nio+ssl': SECURE_OPENWIRE,
  stomp: { protocol: 'stomp', port: 61613, secure: false },
  'stomp+ssl': { protocol: 'stomp', port: 61614, secure: true },
  amqp: { protocol: 'amqp091', port: 5672, secure: false },
  amqps: { protocol: 'amqp091', port: 5671, secure: true },
  amqp10: { protocol: 'amqp10', port: 5672, secure: false },
  amqp10s: { protocol: 'amqp10', port: 5671, secure: true },
  kafka: { protocol: 'kafka', port: 9092, secure: false },
  'kafka+ssl': { protocol: 'kafka', port: 9092, secure: true },
  memory: { protocol: 'memory', port: 0, secure: false },
};

/** How brokers differ. A proxy that needs what its broker lacks is refused before anything connects. */
export interface Capabilities {
  readonly name: string;
  /** OpenTelemetry's name for this kind of broker. */
  readonly system: string;
  readonly selectors: boolean;
  /** It is RabbitMQ, whose queues are declared and bound. */
  readonly exchanges: boolean;
  readonly replyTopics: boolean;
  readonly groups: boolean;
  readonly maps: boolean;
  readonly priorities: boolean;
  readonly delays: boolean;
  /** Repeats a message by a period or a cron entry. */
  readonly schedules?: boolean;
  /** One subscription can take from every queue that matches a pattern. */
  readonly queueWildcards?: boolean;
  /** It may be Artemis, which reads `address::queue` as two names. */
  readonly qualifiedNames?: boolean;
  /** A durable subscription belongs to a client id, and so needs a connection of its own. */
  readonly clientIds: boolean;
  /** False where a temporary queue lasts until its connection closes. */
  readonly deletesTemporaryQueues: boolean;
  /**
   * A queue is a log, which reading does not empty. Consumers share it in groups, and every instance reads all replies.
   * It has no temporary queues, and a missing queue is created only by `declare`.
   */
  readonly isLog?: boolean;
  /** The broker gives the ids, so one is certain only once its message is confirmed. */
  readonly predictsMessageIds?: boolean;
}

const JMS = {
  selectors: true,
  exchanges: false,
  replyTopics: true,
  groups: true,
  clientIds: true,
  delays: true,
  priorities: true,
};
const ACTIVEMQ = { ...JMS, system: 'activemq', schedules: true, queueWildcards: true };
const PLAIN = {
  selectors: false,
  groups: false,
  maps: false,
  clientIds: false,
  priorities: true,
  deletesTemporaryQueues: true,
};

const CAPABILITIES: Record<Protocol, Capabilities> = {
  openwire: { ...ACTIVEMQ, name: 'ActiveMQ', maps: true, deletesTemporaryQueues: true },
  stomp: {
    ...ACTIVEMQ,
    name: 'ActiveMQ over STOMP',
    maps: false,
    deletesTemporaryQueues: false,
    predictsMessageIds: true,
  },
  amqp10: { ...JMS, name: 'AMQP 1.0', system: 'amqp', maps: true, qualifiedNames: true, deletesTemporaryQueues: true },
  amqp091: { ...PLAIN, name: 'RabbitMQ', system: 'rabbitmq', exchanges: true, replyTopics: false, delays: false },
  kafka: {
    ...PLAIN,
    name: 'Kafka',
    system: 'kafka',
    isLog: true,
    priorities: false,
    groups: true,
    exchanges: false,
    replyTopics: false,
    delays: false,
  },
  memory: {
    ...PLAIN,
    name: 'the in-process broker',
    system: 'memory',
    exchanges: false,
    replyTopics: true,
    delays: true,
  },
};

export function schemeOf(url: string): (typeof SCHEMES)[string] | undefined {
  const scheme = url.slice(0, url.indexOf(':')).toLowerCase();
  return Object.hasOwn(SCHEMES, scheme) ? SCHEMES[scheme] : undefined;
}

export const protocolOf = (url: string): Protocol | undefined => schemeOf(url)?.protocol;

export function capabilitiesOf({ url }: { readonly url: readonly string[] }): Capabilities {
  return CAPABILITIES[protocolOf(url[0] ?? '') ?? 'memory'];
}
