import { describe, expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { proxyWith } from './support.js';

const lookUp = (http, method = 'GET', more = {}) => ({ call: { http, method }, into: 'found', ...more });
const answering = (status) => backend((_request, response) => ((response.statusCode = status), 'x'));
const deliveryOf = async (request) => {
  const { post } = await proxyWith({ request, retry: { attempts: 1 } });
  return (await post('json', [1, 2])).body.delivery;
};

describe('a look-up that only reads', () => {
  it.each(['GET', 'HEAD'])('leaves delivery alone with %s, however it ends', async (method) => {
    const busy = await answering(503);
    const fine = await answering(200);
    const silent = await backend(() => new Promise(() => undefined));
    const rude = await backend((_request, response) => void response.destroy());
    for (const request of [
      [lookUp(busy.url, method)],
      [lookUp(rude.url, method)],
      [lookUp(silent.url, method, { timeout: '100ms' })],
      [lookUp(fine.url, method), { fail: 'no' }],
      [{ forEach: '$', steps: [lookUp(fine.url, method), lookUp(busy.url, method)] }],
    ]) {
      expect(await deliveryOf(request), JSON.stringify(request)).toBe('not-sent');
    }
  });

  it('hides no earlier call, and is not taken for a call that may change something', async () => {
    const busy = await answering(503);
    const fine = await answering(200);
    expect(await deliveryOf([{ call: { http: fine.url } }, lookUp(busy.url)])).toBe('sent');
    expect(await deliveryOf([lookUp(busy.url, 'POST')])).toBe('sent');
    expect(await deliveryOf([{ call: { http: fine.url, method: 'GET' } }, { fail: 'no' }])).toBe('sent');
  });

  it('does not have its failure replayed for an idempotency key', async () => {
    const prices = await backend((_request, response) => {
      response.statusCode = prices.requests.length === 1 ? 503 : 200;
      return '9';
    });
    const orders = await backend(() => 'taken');

    const { post } = await proxyWith({ request: [lookUp(prices.url)], to: { http: orders.url } });
    await post('json', {}).set('Idempotency-Key', 'k').expect(503);
    await post('json', {}).set('Idempotency-Key', 'k').expect(200, 'taken');
    expect(orders.requests).toHaveLength(1);
  });
});

describeOn([ACTIVEMQ], 'a message that is tried again after look-ups', (site) => {
  it('does not repeat those that succeeded, and is parked as not sent', async () => {
    const [queue, peer] = [unique('orders'), await site.peer()];
    const fine = await answering(200);
    const broken = await answering(500);
    const request = [{ forEach: '$', steps: [lookUp(fine.url)] }, lookUp(broken.url)];
    const retry = { attempts: 3, delay: '1ms' };
    const bridge = await bridgeOn(site, { orders: { from: { queue }, request, retry } });
    await peer.send(queue, { text: '[1,2]' });
    await until(() => bridge.seen.deadLetter.length === 1);
    expect([fine.requests.length, broken.requests.length]).toEqual([2, 3]);
    expect(bridge.seen.deadLetter[0].fault.delivery).toBe('not-sent');
  });
});

describe('fault steps that fail too', () => {
  const failing = [{ transform: '$error("refused " & $header.`X-Api-Key`)' }];
  const steps = [{ onFault: failing }, { fail: 'the first fault' }];

  it.each([
    ['of a proxy', steps],
    ['in forEach', [{ forEach: '$', steps }]],
    ['in parallel', [{ parallel: { a: steps } }]],
  ])('are logged %s, without secrets', async (_where, request) => {
    const { post, logs } = await proxyWith({ request });
    await post('json', [1])
      .set('X-Api-Key', 'key-of-the-caller')
      .expect(400, /the first fault/);
    expect(logs.filter(({ msg }) => /the fault steps failed too: .*\(hidden\)/.test(msg))).toHaveLength(1);
    expect(JSON.stringify(logs)).not.toContain('key-of-the-caller');
  });
});

describe('a saved message', () => {
  const saving = [
    { setVariable: { order: 'kept' } },
    { payload: 'saved' },
    { saveMessage: 'order' },
    { payload: 'later' },
  ];
  const showing = [{ restoreMessage: 'order' }, { payload: '{{ $message.body }} {{ $var.order }}' }];

  it.each([
    ['beside a variable of its name', [...saving, ...showing], 'saved kept'],
    ['when such a variable is set later', [...saving, { setVariable: { order: 'new' } }, ...showing], 'saved new'],
    ['when such a variable is removed', [...saving, { removeVariable: 'order' }, ...showing], 'saved '],
    ['inside a branch', [...saving, { parallel: { a: showing } }, { payload: '{{ $var.a }}' }], 'saved kept'],
    ['after an item that shares all', [{ forEach: '$', share: true, steps: saving }, ...showing], 'saved kept'],
  ])('is restored %s', async (_when, request, expected) => {
    const { post } = await proxyWith({ request });
    await post('json', [1]).expect(200, expected);
  });

  it('stays in the branch that saved it', async () => {
    const { post } = await proxyWith({ request: [{ parallel: { a: saving } }, { restoreMessage: 'order' }] });
    await post('json', [1]).expect(500, /no message has been saved/);
  });
});

describe('an error page that a response step cannot read', () => {
  const hide = (name) => [{ removeHeader: name }, { setHeader: { 'X-Mapped': 'yes' } }];

  it.each([
    ['a later choice', [{ payload: '{{ $.name }}' }, { if: '$header.Outside', then: hide('X-Inner') }]],
    ['the choice that reads it', [{ if: '$.isPublic', else: hide('X-Inner') }]],
    ['a choice within one', [{ if: '$.name', then: [{ if: '$.id', then: hide('X-Inner') }] }]],
  ])('loses the headers that %s could remove', async (_name, response) => {
    const service = await backend((_request, answer) => {
      answer.writeHead(500, { 'Content-Type': 'text/html', 'X-Inner': 'db-7', 'X-Kept': 'yes' }).end('<p>down');
    });
    const { post } = await proxyWith({ to: { http: service.url }, response });
    const { status, text, headers } = await post('json', {});
    expect([status, text, headers['x-kept']]).toEqual([500, '<p>down', 'yes']);
    expect([headers['x-inner'], headers['x-mapped']]).toEqual([undefined, undefined]);
  });
});
