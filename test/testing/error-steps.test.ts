// `replyway test` on a configuration with `try`, `tap` and a call's `retry`.
import { expect, it } from 'vitest';
import { testIn } from './support.js';

it('shows what each does with its stubs, as a real backend would', async () => {
  const lookUp = {
    call: { http: 'http://crm/customer', method: 'GET' },
    into: 'customer',
    retry: { attempts: 2, delay: '1ms' },
  };
  const request = [
    { tap: { queue: 'Audit' } },
    { try: [lookUp], catch: [{ payload: '{"crm":{{ $fault.status }},"why":"{{ $fault.body.why }}"}' }] },
  ];
  const config = {
    brokers: { default: { url: 'tcp://localhost:61616' } },
    defaults: { to: { reply: { queue: 'Replies' }, properties: { app: 'shop' } } },
    proxies: { p: { from: { http: '/' }, request, to: { http: 'http://erp/orders' } } },
  };
  const order = { http: 'POST /', body: { id: 1 } };
  const tests = [
    {
      name: 'caught',
      request: order,
      stubs: [
        { queue: 'Audit', delay: '50ms', received: { body: { id: 1 }, headers: { app: 'shop' } } },
        { http: '/customer', reply: { status: 500, body: { why: 'down' } }, received: 2 },
        { http: '/orders', received: { body: { crm: 500, why: 'down' } } },
      ],
      expect: { status: 200 },
    },
    {
      name: 'the copy fails',
      request: order,
      stubs: [{ queue: 'Audit', fault: 'lost' }, { http: '/customer' }, { http: '/orders' }],
      expect: { status: 200 },
    },
    {
      name: 'no time is left',
      request: order,
      stubs: [{ queue: 'Audit' }, { http: '/customer', fault: 'timeout' }, { http: '/orders', received: 0 }],
      expect: { status: 504 },
    },
  ];
  const { failed, passed, output } = await testIn({ 'replyway.yaml': config, 'replyway.test.yaml': { tests } });
  expect([failed, passed.length], output).toEqual([{}, 3]);
});
