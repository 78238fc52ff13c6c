import fc from 'fast-check';
import { expect, it } from 'vitest';
import { backend } from '../support/bridges.js';
import { bridgeWithGenerated, INPUT, proxiesOf } from './generated-steps.js';

const CALLERS_TOKEN = 'mark-of-the-caller';
const LOGIN = 'mark-of-the-login';
const FIXED_LOGIN = 'mark-of-the-target';
const PAYLOAD = 'mark-of-the-payload';

it('lets a marked secret or payload reach only the places that the configuration names', async () => {
  // A backend that fails quotes the request's headers, as a debug page does.
  const service = await backend(({ url, headers }, response) => {
    if (url !== '/broken') return void response.setHeader('Content-Type', 'application/json').end('{}');
    response.writeHead(500, { 'Content-Type': 'application/json' }).end(JSON.stringify(Object.values(headers)));
  });
  const at = (path, more?) => ({ http: `${service.url}/${path}`, ...more });
  const login = { setHeader: { Authorization: `Bearer ${LOGIN}` } };
  const calls = fc.constantFrom(
    { call: at('orders') },
    { call: at('audit', { oneWay: true }) },
    { call: at('lookup', { method: 'GET' }), into: 'found' },
    { call: at('lookup', { method: 'GET' }), into: 'found', cache: { for: '1h' } },
    { call: at('own-login', { auth: { bearer: FIXED_LOGIN } }), into: 'found' },
    { call: at('broken', { auth: { bearer: FIXED_LOGIN } }), into: 'found' },
    { call: at('broken'), into: 'found' },
  );
  const others = fc.constantFrom(
    [{ payload: '{ "wrapped": {{ $var.in }} }' }],
    [{ setHeader: { 'X-Stage': 'seen' } }],
    [{ saveMessage: 'kept' }, { call: at('orders') }, { restoreMessage: 'kept' }],
    [{ log: 'called with {{ $header.X-Api-Key }} as {{ $header.Authorization }}: {{ $fault.message }}' }],
    [{ if: '$var.in.yes', then: [{ setVariable: { key: '{{ $header.X-Api-Key }}' } }, { log: '{{ $var.key }}' }] }],
    [{ if: '$header.X-Api-Key', then: [{ fail: 'unknown key {{ $header.X-Api-Key }}' }] }],
  );
  // The login is set for a call, which may be in a branch, and which other steps may keep from being made.
  const placed = (call) =>
    fc.constantFrom(
      [call],
      [{ if: '$var.in.no', then: [call] }],
      [{ if: '$var.in.yes', then: ['respond'] }, call],
      [{ parallel: { a: [call], b: [{ payload: '1' }] }, gather: { as: 'json', select: "'x'", from: 'first' } }],
      [{ forEach: '$var.in.items', steps: [call], gatherFailures: true }],
      [{ forEach: '$var.in.none', steps: [call] }],
    );
  const leaves = fc.oneof(
    others,
    calls.map((call) => [call]),
    calls.chain(placed).map((steps) => [login, ...steps]),
  );
  const { bridge, proxies } = await bridgeWithGenerated(proxiesOf(leaves, at('final')), 150, 2027);

  const visited = new Set();
  for (const [index, proxy] of proxies.entries()) {
    const context = `in ${JSON.stringify(proxy)}`;
    const answer = await bridge.http
      .post(`/${index}`)
      .set('X-Api-Key', CALLERS_TOKEN)
      .send({ ...INPUT, card: PAYLOAD });
    expect(JSON.stringify(answer.headers), context).not.toContain('mark-of');
    expect(answer.text, context).not.toMatch(new RegExp(`${LOGIN}|${FIXED_LOGIN}`));
    for (const { url, headers, text } of service.requests.splice(0)) {
      visited.add(url);
      const sent = JSON.stringify(headers) + text;
      if (url === '/lookup') expect(sent, context).not.toContain(PAYLOAD);
      if (/lookup|own-login|broken/.test(url)) expect(sent, context).not.toContain(CALLERS_TOKEN);
      if (!/own-login|broken/.test(url)) expect(sent, context).not.toContain(FIXED_LOGIN);
    }
    const { failures } = (await bridge.admin.get('/api/failures').query({ search: answer.headers['x-request-id'] }))
      .body;
    expect(JSON.stringify([failures, bridge.logs.splice(0)]), context).not.toContain('mark-of');
  }
  expect([...visited].sort()).toEqual(['/audit', '/broken', '/final', '/lookup', '/orders', '/own-login']);
});
