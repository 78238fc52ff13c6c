import { expect, it } from 'vitest';
import { loadConfig } from '../../src/load.js';
import { problemsOf } from '../mediation/support.js';
import { bridgeOn, configWith } from '../support/bridges.js';
import { isNodeNewEnough } from '../support/newer-node.js';

const KAFKA = 'kafka://127.0.0.1';
const OAUTH2 = { tokenUrl: 'http://127.0.0.1/token', clientId: 'a', clientSecret: 'b' };
const sending = (to, more) => ({ from: { http: '/in' }, to: { queue: 'orders', oneWay: true, ...to }, ...more });
const calling = (reply) => sending({ oneWay: false, reply: { queue: 'replies', ...reply } });
const consuming = (from) => ({ from, to: { http: 'http://127.0.0.1/' } });
const fromOrders = (from) => consuming({ queue: 'orders', ...from });

it.each([
  [sending({ oneWay: false }), /to.reply needs a topic.*write "reply: \{ queue: orders.replies \}"/],
  [calling({ queue: undefined, topic: 'replies' }), /reply.topic is not possible.*use reply.queue$/],
  [calling({ queue: 'orders' }), /reply.queue is the request queue/],
  [calling({ correlation: 'message-id' }), /correlation cannot be "message-id".*remove it/],
  [calling({ correlation: 'none' }), /correlation cannot be "none".*remove it/],
  [calling({ exclusive: true }), /reply.exclusive has no use on Kafka/],
  [calling({ passCorrelationId: true }), /passCorrelationId would let a caller.*uniqueIds: true/],
  [calling({ queue: 'replies:1' }), /reply.queue cannot be a Kafka topic's name/],
  [sending({ queue: 'größe' }), /to.queue cannot be a Kafka topic's name/],
  [sending({ delay: '1s' }), /to.delay is not possible: Kafka has no delayed delivery/],
  [sending({ priority: 0 }), /to.priority is not possible.*use a topic for each/],
  [sending({}, { request: [{ set: { priority: 9 } }] }), /priority is not possible: Kafka does not have priorities/],
  [sending({}, { request: [{ setHeader: { AMQ_SCHEDULED_CRON: '* * * * *' } }] }), /Kafka does not have/],
  [sending({ body: 'map' }), /to.body can be "map" only/],
  [sending({ declare: { type: 'quorum' } }), /to.declare takes no options on Kafka/],
  [{ from: { http: '/in' }, to: { exchange: 'orders', oneWay: true } }, /to.exchange needs RabbitMQ/],
  [fromOrders({ selector: 'a = 1' }), /selector is not possible: Kafka has no selectors/],
  [fromOrders({ exclusive: true }), /exclusive is not possible.*one partition/],
  [fromOrders({ queue: 'orders.>' }), /from.queue can hold \* or > only on ActiveMQ/],
  [consuming({ topic: 'prices.*', deadLetter: 'failed' }), /from.topic cannot be a Kafka topic's name/],
  [consuming({ topic: 'prices', deadLetter: 'prices' }), /deadLetter is the topic itself/],
  [consuming({ topic: 'prices', durable: 'a', clientId: 'b' }), /clientId has no use on Kafka/],
  [{ ...sending(), from: { topic: 'orders' } }, /from.topic is also the target/],
])('refuses %j', async (proxy, problem) => {
  expect(await problemsOf(configWith(KAFKA, { p: proxy }))).toEqual([expect.stringMatching(problem)]);
});

it.each([
  [{ url: `${KAFKA}/orders` }, /url takes no path or options/],
  [{ url: `${KAFKA},` }, /url.* must name a host/],
  [{ url: KAFKA, tls: { verify: false } }, /tls needs a kafka\+ssl URL/],
  [{ url: KAFKA, sasl: 'scram-sha-512' }, /sasl needs a username and a password/],
  [{ url: KAFKA, sasl: 'oauthbearer' }, /sasl needs "oauth2", or a token/],
  [{ url: KAFKA, username: 'a', password: 'b', oauth2: OAUTH2 }, /oauth2 is a way to log in by itself/],
  [{ url: KAFKA, oauth2: { ...OAUTH2, refreshToken: 'a' } }, /oauth2 takes no refreshToken/],
  [{ url: KAFKA, password: 'token' }, /password needs a username/],
  [{ url: KAFKA, replyHeaders: { correlationId: 'a', replyTo: 'a' } }, /a different header for each/],
  [{ url: 'amqp://127.0.0.1', replyHeaders: 'quarkus' }, /replyHeaders needs Kafka/],
])('refuses the broker %j', async (settings, problem) => {
  expect(await problemsOf(configWith(settings, { p: sending() }))).toEqual([expect.stringMatching(problem)]);
});

it('refuses a consumer group on another broker', async () => {
  const config = configWith('memory:', { p: fromOrders({ consumerGroup: 'billing' }) });
  expect(await problemsOf(config)).toEqual([expect.stringMatching(/consumerGroup needs Kafka/)]);
});

it('reads a list of addresses, and accepts a template, and a reply topic that a proxy reads too', async () => {
  const { config } = await loadConfig(
    configWith('kafka+ssl://ann:a,b@one:9093, [::1]', {
      call: calling(),
      audit: consuming({ queue: 'replies' }),
      byRegion: { from: { http: '/{region}/in' }, to: { queue: 'orders.{region}', oneWay: true } },
    }),
  );
  expect(config.brokers.default.url).toEqual(['kafka+ssl://ann:a,b@one:9093', 'kafka+ssl://ann:a,b@[::1]']);
});

it('raises the default concurrency of a plain copy alone', async () => {
  const copy = (from, more) => ({ ...sending({}, more), from: { queue: 'source', ...from } });
  const proxies = {
    plain: copy(),
    written: copy({ concurrency: 64 }),
    withSteps: copy({}, { request: [{ setHeader: { a: 'b' } }] }),
    toBackend: fromOrders(),
  };
  const { config } = await loadConfig(configWith(KAFKA, proxies));
  expect(Object.values(config.proxies).map(({ from }) => from.concurrency)).toEqual([500, 64, 64, 64]);
});

it.skipIf(isNodeNewEnough)('says at start that Kafka needs a newer Node', async () => {
  await expect(bridgeOn(KAFKA, { p: sending() })).rejects.toThrow(
    /Kafka needs Node 22.22 or later, and this is Node 2/,
  );
});
