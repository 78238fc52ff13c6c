// The schema of a YAML test file.
import { z } from 'zod';
import { duration, flag, integer, name, oneOrMore } from '../../config/schema/values.js';
import { faultKinds } from '../../proxy/fault.js';

const scalar = z.union([z.string(), z.number(), z.boolean()]);
const text = scalar.transform(String);
const anyBody = z
  .union([scalar, z.array(z.unknown()), z.record(z.string(), z.unknown())])
  .meta({ title: 'text or JSON' });
const status = integer(200, 599);

const hasOneBody = ({ body, file }: { body?: unknown; file?: string }) => body === undefined || file === undefined;
const ONE_BODY = { path: ['file'], error: 'cannot be used together with "body"' };

const content = {
  body: anyBody.optional().describe('The body. A mapping or a list is sent as JSON.'),
  file: name.optional().describe('A file that holds the body, relative to this one.'),
  contentType: name.optional().describe('The content type. Over HTTP it is otherwise told from the body.'),
  headers: z.record(name, scalar).default({}).describe('HTTP headers, or JMS properties.'),
};

const jmsHeaders = {
  correlationId: text.optional().describe('JMSCorrelationID.'),
  priority: integer(0, 9).optional().describe('JMSPriority.'),
  type: text.optional().describe('JMSType.'),
  group: text.optional().describe('JMSXGroupID.'),
};

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const ofAnyMessage = {
  headers: z
    .record(name, scalar.nullable())
    .optional()
    .describe('Headers or properties that it has. `null` says that one is absent.'),
  body: anyBody.optional().describe('The whole body. JSON and XML are compared by their meaning.'),
  file: name.optional().describe('A file that holds the whole body.'),
  includes: anyBody.optional().describe('Text that the body contains, or some of the members of a JSON body.'),
  matches: z
    .string()
    .refine(isPattern, 'must be a regular expression')
    .optional()
    .describe('A regular expression that is found in the body.'),
  ...jmsHeaders,
  persistent: flag.optional().describe('The delivery mode.'),
  kind: z.enum(['text', 'bytes', 'map']).optional().describe('The kind of JMS message.'),
};

const values = z
  .record(name, scalar.nullable())
  .optional()
  .describe('JSONPath or XPath expressions, each with its value. `null` says that it finds nothing.');

const ofCall = {
  method: name.optional().describe('The HTTP method.'),
  url: name.optional().describe('The whole URL, or its path and query.'),
  routingKey: text.optional().describe('The routing key.'),
  delay: duration.optional().describe('How long the broker is to hold it back.'),
  ...ofAnyMessage,
};
const ofReply = { status: status.optional().describe('The status of the reply.'), ...ofAnyMessage, values };

const reply = z
  .strictObject({ status: status.optional().describe('The status, if not 200.'), ...content })
  .refine(hasOneBody, ONE_BODY);

const stubKeys = {
  when: z.strictObject(ofCall).optional().describe('Takes only the calls that are like this.'),
  times: integer(1, 1e6).optional().describe('Takes only so many calls. Later ones go to the next stub that fits.'),
  fault: z.enum(['timeout', 'unreachable', 'lost']).optional().describe('Fails in this way, and gives no reply.'),
  delay: duration.optional().describe('Waits before it answers. If the call has less time left, it times out at once.'),
  received: z
    .union([integer(0, 1e6), oneOrMore(z.strictObject({ ...ofCall, values }))])
    .optional()
    .describe('How many calls it must get, the one call, or each of the calls in order.'),
};

const onBroker = {
  broker: name.optional().describe('Takes only the messages on this broker.'),
  reply: oneOrMore(reply).optional().describe('The reply, or several for a target that gathers them.'),
  ...stubKeys,
};
const WITH_STAR = '`*` stands for any text.';

const stub = z
  .union([
    z.strictObject({
      http: name
        .regex(
          /^([A-Z-]+ +)?(https?:\/\/|\/|\*)/,
          'must be a URL or a path, with or without a method, such as GET /orders/*',
        )
        .describe(`A URL or a path, after a method if that matters. ${WITH_STAR}`),
      reply: reply
        .transform((one) => [one])
        .optional()
        .describe('The response. By default it is 200, and empty.'),
      ...stubKeys,
    }),
    z.strictObject({ queue: name.describe(`A queue. ${WITH_STAR}`), ...onBroker }),
    z.strictObject({ topic: name.describe(`A topic. ${WITH_STAR}`), ...onBroker }),
    z.strictObject({ exchange: name.describe(`An exchange. ${WITH_STAR}`), ...onBroker }),
  ])
  .refine(({ reply, fault }) => !(reply && fault), { path: ['fault'], error: 'cannot be used together with "reply"' })
  .meta({ id: 'stub' });

const toConsumer = {
  proxy: name.optional().describe('The proxy that gets it, where several consume the destination.'),
  oneWay: flag.default(false).describe('Sends it with no reply-to.'),
  ...content,
  ...jmsHeaders,
};

const request = z
  .union([
    z.strictObject({
      http: name
        .regex(/^([A-Z-]+ +)?\//, 'must be a path, with or without a method, such as POST /orders')
        .describe('The method and the path with its query. With no method it is GET, or POST if there is a body.'),
      ...content,
      port: integer(1, 65_535).optional().describe('The `from.port` of a proxy that has its own.'),
      token: z
        .record(z.string(), z.unknown())
        .optional()
        .describe("The claims of a bearer token that the proxy's `auth.jwt` accepts."),
      signed: flag.optional().describe("True signs the body as the proxy's `auth.hmac` asks."),
    }),
    z.strictObject({ queue: name.describe('The queue that the message is sent to.'), ...toConsumer }),
    z.strictObject({ topic: name.describe('The topic that the message is published to.'), ...toConsumer }),
    z.strictObject({ schedule: name.describe('The name of a scheduled proxy, which runs once.') }),
  ])
  .refine((one) => 'schedule' in one || hasOneBody(one), ONE_BODY)
  .meta({ id: 'request' });

const expectation = z
  .strictObject({
    ...ofReply,
    replies: z
      .union([integer(0, 1e6), z.array(z.strictObject(ofReply))])
      .optional()
      .describe('How many replies a requester on a queue gets, or each of them in order.'),
    fault: z
      .enum(faultKinds)
      .optional()
      .describe('The kind of fault that the request meets, even if fault steps then answer it.'),
    outcome: z
      .enum(['done', 'dead-letter', 'waiting'])
      .optional()
      .describe('What becomes of the messages on queues. `waiting`: one is kept until its target is back.'),
    logs: oneOrMore(z.string()).optional().describe('Text that is logged.'),
  })
  .meta({ id: 'expectation' });

const turn = {
  request: request.describe('What is sent to the bridge.'),
  expect: expectation.prefault({}).describe('What must come of it. Unless this says otherwise, it must not fail.'),
};

const test = z.strictObject({
  name: text.describe('What the test shows.'),
  ...turn,
  stubs: z
    .array(stub)
    .default([])
    .describe('What stands in for the targets. Each must be called, unless it has `received: 0`.'),
  then: z.array(z.strictObject(turn)).default([]).describe('Further requests to the same bridge, one after another.'),
  timeout: duration.optional().describe('How long the test may take, if not `30s`.'),
});

export const testFileSchema = z.strictObject({
  $schema: z.string().optional().describe('Lets an editor find the JSON Schema.'),
  config: name.optional().describe('The configuration. By default it has the name of this file, without `.test`.'),
  env: z.record(name, text).default({}).describe('The environment variables. Those of the process are not seen.'),
  secrets: z.record(name, text).default({}).describe('The text of each `${file:path}`, by its path as it is written.'),
  namespaces: z
    .record(name, name)
    .default({})
    .describe("Namespaces by prefix for `values`, beside the configuration's."),
  stubs: z
    .array(stub)
    .default([])
    .describe("Stubs for every test. They come after a test's own, and need not be called."),
  tests: z.array(test).min(1, 'must not be empty').describe('The tests. Each has a fresh bridge.'),
});

export type TestFile = z.output<typeof testFileSchema>;
export type WrittenStub = z.output<typeof stub>;
export type WrittenRequest = z.output<typeof request>;
export type Expectation = z.output<typeof expectation>;
export type Content = z.output<z.ZodObject<typeof content>>;
/** What any message may be expected to be like. */
export type Likeness = z.output<z.ZodObject<typeof ofCall & typeof ofReply>>;
