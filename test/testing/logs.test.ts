// `replyway test` on a configuration for Kafka. It needs neither a broker nor the client, so it runs on any Node.
import { expect, it } from 'vitest';
import { testIn } from './support.js';

const telling = (path) => ({
  request: [{ setHeader: { 'X-Key': '{{ $message.group }}' } }],
  to: { http: `http://backend/${path}` },
});

const config = {
  brokers: { default: { url: 'kafka://broker:9092' } },
  proxies: {
    quote: {
      from: { http: '/quotes' },
      request: [{ set: { group: '{{ $.item }}' } }],
      to: { queue: 'quotes', reply: { queue: 'quotes.replies' } },
    },
    order: { from: { http: '/orders' }, to: { queue: 'orders', oneWay: true, group: { header: 'X-Customer' } } },
    bill: { from: { queue: 'orders', consumerGroup: 'billing' }, ...telling('bill') },
    ship: { from: { queue: 'orders', consumerGroup: 'shipping' }, ...telling('ship') },
    watch: { from: { topic: 'orders' }, ...telling('watch') },
  },
};

const getsKey = (path) => ({ http: `POST /${path}`, received: { headers: { 'X-Key': 'ann' } } });
const getsNothing = (path) => ({ http: `POST /${path}`, received: 0 });

it('runs proxies on Kafka with their keys, reply topics and consumer groups', async () => {
  const record = { queue: 'orders', oneWay: true, group: 'ann', body: 'tea' };
  const tests = [
    {
      name: 'a call has its key, and gets its reply',
      request: { http: 'POST /quotes', body: { item: 'tea' } },
      stubs: [{ queue: 'quotes', received: { group: 'tea' }, reply: { body: '3' } }],
      expect: { status: 200, body: '3' },
    },
    {
      name: 'what a proxy writes reaches each group, and a reader with none',
      request: { http: 'POST /orders', headers: { 'X-Customer': 'ann' }, body: 'tea' },
      stubs: ['bill', 'ship', 'watch'].map(getsKey),
      expect: { status: 202 },
    },
    {
      name: "the test's record reaches each group",
      request: record,
      stubs: ['bill', 'ship'].map(getsKey),
      expect: { outcome: 'done' },
    },
    {
      name: 'or the one proxy that it names',
      request: { ...record, proxy: 'ship' },
      stubs: [getsNothing('bill'), getsKey('ship')],
      expect: { outcome: 'done' },
    },
    {
      name: 'a refused record becomes a dead letter',
      request: { ...record, proxy: 'bill' },
      stubs: [{ http: '*', reply: { status: 400 } }],
      expect: { outcome: 'dead-letter' },
    },
  ];
  const { passed, output } = await testIn({ 'replyway.yaml': config, 'replyway.test.yaml': { tests } });
  expect(passed, output).toEqual(tests.map(({ name }) => name));
});
