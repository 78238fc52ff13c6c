// The schemas of sources and targets on a broker.
import { z } from 'zod';
import { isBrokerCommand } from '../messaging/property-names.js';
import { batches } from './schedule.js';
import { duration, flag, integer, name } from './values.js';

const plainName = name
  .refine((text) => Buffer.byteLength(text) <= 200, 'must be at most 200 bytes')
  .regex(/^\P{Cc}*$/u, 'must not hold a control character');

/** ActiveMQ reads these characters as a list, a wildcard or options, and would reach other destinations. */
export const destinationName = plainName.regex(/^[^,*>?]*$/, 'must name one destination, with no , * > or ?');

const propertyName = plainName
  .regex(/^[^\s:\\]*$/, 'must not hold a space, colon or backslash')
  .refine((text) => !isBrokerCommand(text), 'is a name that brokers read as a command');

const brokerName = name.optional().describe('A name under `brokers`. Defaults to `default`, or to the only one.');

const correlation = z.enum(['auto', 'correlation-id', 'message-id', 'none']).default('auto');

const queueOptions = z
  .strictObject({
    durable: flag.optional().describe('Whether the queue outlives a restart of the broker. It does by default.'),
    autoDelete: flag.optional().describe('Deletes the queue, with its messages, when its last consumer leaves.'),
    type: z.enum(['classic', 'quorum', 'stream']).optional().describe("By default, the virtual host's default type."),
    arguments: z
      .record(plainName, z.union([z.string(), z.number(), z.boolean()]))
      .optional()
      .describe('Such as `x-max-priority: 9` or `x-message-ttl: 60000`.'),
  })
  .refine(
    ({ type = 'classic', durable = true, autoDelete }) => type === 'classic' || (durable && !autoDelete),
    'needs "type: classic" for a queue that is not durable, or has autoDelete',
  );

const declare = (what: string) =>
  z
    .union([flag, queueOptions])
    .optional()
    .describe(
      `RabbitMQ and Kafka: whether ${what} is declared if it is missing; on RabbitMQ, also with which options.`,
    );

const declareExchange = z
  .strictObject({
    type: plainName.default('direct').describe('`direct`, `topic`, `fanout`, `headers`, or the type of a plug-in.'),
    durable: flag.optional().describe('Whether the exchange outlives a restart of the broker. It does by default.'),
    autoDelete: flag.optional().describe('Deletes the exchange when its last binding goes.'),
    arguments: queueOptions.shape.arguments.describe('Such as `alternate-exchange: unrouted`.'),
  })
  .optional()
  .describe('RabbitMQ: declares `exchange` with these options if it is missing.');

/** How messages are written: requests by a target, and replies by a source. */
const messageFormat = {
  body: z
    .enum(['auto', 'text', 'bytes', 'map'])
    .default('auto')
    .describe('Forces a TextMessage, a BytesMessage or, from a flat JSON object, a MapMessage.'),
  contentTypeProperty: propertyName
    .optional()
    .describe('The property that holds the content type, if not `contentType`.'),
  headerNames: z
    .enum(['encoded', 'verbatim'])
    .default('encoded')
    .describe('`verbatim` keeps hyphens and dots in property names, which ActiveMQ allows and JMS does not.'),
  properties: z
    .record(propertyName, z.union([z.string(), z.number(), z.boolean()]))
    .default({})
    .describe('Properties, which replace any header of the same name. Those of a target may be templates.'),
  persistent: flag.optional().describe('Overrides the delivery mode.'),
  priority: integer(0, 9).optional().describe('JMSPriority.'),
  type: plainName.optional().describe('JMSType.'),
  jmsClient: z
    .union([flag, z.literal('amqp')])
    .optional()
    .describe("RabbitMQ: writes for its JMS client; `amqp` is for that client's destinations with `amqp=true`."),
};

const replier = z
  .strictObject({
    queue: destinationName.optional().describe('Where replies go when a request has no reply-to.'),
    topic: destinationName.optional().describe('The same, for a topic.'),
    correlation: correlation.describe(
      "What a reply carries. `auto`: the request's correlation id, else its message id.",
    ),
    declare: declare('`queue`'),
    required: flag.default(false).describe('Dead-letters a request that gives nowhere to reply.'),
    ...messageFormat,
  })
  .refine(({ queue, topic }) => !(queue && topic), 'takes a queue or a topic, not both')
  .prefault({})
  .describe('How requests are answered.');

const consumer = {
  broker: brokerName,
  selector: name.max(4000).optional().describe('A JMS message selector.'),
  declare: declare('the queue that is consumed'),
  concurrency: integer(1, 2000)
    .default(64)
    .describe(
      'Messages handled at once. 1 keeps their order. A `batch` step raises the default to what it needs, and a plain copy from Kafka to Kafka to 500.',
    ),
  deadLetter: destinationName.optional().describe('The queue for messages that fail. Defaults to `<name>.DLQ`.'),
  contentType: z
    .union([
      name,
      z.strictObject({
        text: name.optional().describe('For a TextMessage.'),
        bytes: name.optional().describe('For a BytesMessage.'),
      }),
    ])
    .optional()
    .describe('The content type of a message that names none.'),
  contentTypeProperty: propertyName
    .optional()
    .describe('A property to read the content type from before the usual ones.'),
  reply: replier,
};

export const queueSource = z
  .strictObject({
    queue: plainName
      .regex(
        /^[^,?]+(\?consumer\.exclusive=(true|false))?$/,
        'must name one queue or one pattern, with no , and no option but ?consumer.exclusive=true',
      )
      .describe('The queue to consume, or on ActiveMQ a pattern such as `orders.>`.'),
    exclusive: flag.optional().describe('One instance consumes the queue, and the others stand by to take over.'),
    consumerGroup: plainName.optional().describe('Kafka: the consumer group. Defaults to `replyway.<queue>`.'),
    exchange: plainName.optional().describe('RabbitMQ: an exchange to bind the queue to.'),
    routingKey: plainName.optional().describe("RabbitMQ: the binding's key. Defaults to the queue's name."),
    declareExchange,
    batches: batches.optional(),
    ...consumer,
  })
  .refine((source) => !source.declareExchange || source.exchange, {
    path: ['declareExchange'],
    error: 'needs "exchange"',
  })
  .refine((source) => !(source.batches && source.exchange), {
    path: ['batches'],
    error:
      'cannot be used with "exchange", since nothing would be bound before the first batch; bind the queue on the broker',
  })
  .refine(
    ({ batches: isBatched, declare: options }) =>
      !(isBatched && typeof options === 'object' && (options.autoDelete || options.arguments?.['x-expires'])),
    {
      path: ['batches'],
      error: 'cannot be used with autoDelete or x-expires, which would delete the waiting messages between batches',
    },
  )
  .meta({ title: 'queue' });

export const topicSource = z
  .strictObject({
    topic: plainName.describe('The topic to subscribe to. On RabbitMQ, a binding key on `amq.topic`.'),
    durable: destinationName
      .optional()
      .describe('Names a durable subscription, which keeps messages while we are away. On Kafka, its consumer group.'),
    exclusive: flag.optional().describe('Only for a queue. A durable subscription has one consumer anyway.'),
    clientId: plainName.optional().describe("The durable subscription's client id. Defaults to `replyway.<durable>`."),
    ...consumer,
  })
  .meta({ title: 'topic' });

const requester = z
  .strictObject({
    queue: destinationName
      .optional()
      .describe('A named reply queue. Without one, a temporary queue is used, which Kafka does not have.'),
    topic: destinationName.optional().describe('A named reply topic.'),
    declare: declare('`queue`'),
    exclusive: flag.default(false).describe('This instance alone uses the named destination, so it needs no selector.'),
    correlation: correlation.describe(
      'What a reply must carry: our correlation id, the message id, either, or nothing.',
    ),
    passCorrelationId: flag
      .default(false)
      .describe("Sends the caller's JMSCorrelationID or X-Correlation-Id in place of ours."),
    uniqueIds: flag
      .default(false)
      .describe(
        "Callers' correlation ids are unique among all users of a shared reply queue, so a call may select its own.",
      ),
    count: integer(1, 1000).default(1).describe('How many replies to gather.'),
    lateQueue: destinationName
      .optional()
      .describe('Where late, surplus and unknown replies are parked. Defaults to `<queue>.LATE` for a named queue.'),
  })
  .refine(({ queue, topic }) => !(queue && topic), 'takes a queue or a topic, not both')
  .prefault({})
  .describe('How replies come back.');

const producer = {
  broker: brokerName,
  oneWay: flag.default(false).describe('Waits for no reply. An HTTP caller gets 202 once the broker confirms.'),
  reply: requester,
  ...messageFormat,
  soapJms: z
    .union([
      flag,
      z.strictObject({ targetService: plainName.describe('The service, where several share a destination.') }),
    ])
    .optional()
    .describe('Sends requests by W3C SOAP over JMS. By default, only those that came by it are.'),
  timeToLive: duration.optional().describe('Lifetime of a one-way message. Other requests expire at their deadline.'),
  delay: duration.optional().describe('How long the broker holds each message back. ActiveMQ needs its scheduler.'),
  group: z
    .union([plainName, z.strictObject({ header: name.describe('The header that names the group.') })])
    .optional()
    .describe("JMSXGroupID, or a Kafka record's key: a fixed name, or taken from a header."),
};

export const queueTarget = z
  .strictObject({
    queue: destinationName.describe('The queue to send to. `{name}` takes a variable or a path parameter.'),
    declare: declare('the queue'),
    ...producer,
  })
  .meta({ title: 'queue' });

export const topicTarget = z
  .strictObject({
    topic: destinationName.describe('The topic to publish to. On RabbitMQ, a routing key on `amq.topic`.'),
    ...producer,
  })
  .meta({ title: 'topic' });

export const exchangeTarget = z
  .strictObject({
    exchange: plainName.describe('RabbitMQ: the exchange to publish to.'),
    routingKey: plainName.optional().describe('The routing key. Empty by default.'),
    declareExchange,
    bindQueue: z
      .strictObject({ name: plainName.describe("The queue's name."), declare: declare('that queue') })
      .optional()
      .describe('A queue that is bound with the routing key before the first message.'),
    ...producer,
  })
  .refine(
    ({ exchange, routingKey = '', declareExchange: declares, bindQueue }) =>
      !(declares && exchange.includes('{')) && !(bindQueue && (exchange + routingKey).includes('{')),
    'cannot declare or bind a name that holds a {placeholder}',
  )
  .meta({ title: 'exchange' });

export type JmsSource = z.output<typeof queueSource | typeof topicSource>;
export type JmsTarget = z.output<typeof queueTarget | typeof topicTarget | typeof exchangeTarget>;
export type MessageFormat = z.output<z.ZodObject<typeof messageFormat>>;
export type ReplySettings = z.output<typeof requester>;
