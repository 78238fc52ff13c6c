import { expect, it } from 'vitest';
import { CLOSED, proxyWith } from '../mediation/support.js';
import { backend, bridgeOn } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';

const TRACE = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';
const FORWARDING = ['for', 'proto', 'port', 'host'].map((name) => `x-forwarded-${name}`);

it.each([
  ['streams', {}],
  ['is idempotent', { idempotent: true }],
  ['has a step', { request: [{ setHeader: { A: 'b' } }] }],
])('a proxy that %s adds the real caller to X-Forwarded-For', async (_how, more) => {
  const service = await backend();
  const { post, url } = await proxyWith({ to: { http: service.url }, ...more });
  await post('text', 'x').set('x-forwarded-for', '192.0.2.1').expect(200);
  await post('text', 'x').expect(200);
  const { host, port } = new URL(url);
  expect(service.requests.map(({ headers }) => FORWARDING.map((name) => headers[name]))).toEqual([
    ['192.0.2.1,127.0.0.1', 'http', port, host],
    ['127.0.0.1', 'http', port, host],
  ]);
});

it('the hop after a call has the request id and the trace', async () => {
  const [first, second] = [await backend(), await backend()];
  const { post } = await proxyWith({ request: [{ call: { http: first.url } }], to: { http: second.url } });
  await post('text', 'x').set({ 'X-Request-Id': 'r-7', traceparent: TRACE }).expect(200);
  expect(second.requests[0].headers).toMatchObject({ 'x-request-id': 'r-7', traceparent: TRACE });
});

it("a look-up gets the caller's credentials only where a step names them, and by GET no body", async () => {
  const [lookup, service] = [await backend(() => 'found'), await backend()];
  const request = [
    { call: { http: lookup.url, method: 'GET' }, into: 'a' },
    { setHeader: { Authorization: '{{ $header.Authorization }}' } },
    { call: { http: lookup.url }, into: 'b' },
  ];
  const { post } = await proxyWith({ request, to: { http: service.url } });
  await post('text', 'order').set({ Authorization: 'Bearer t', Cookie: 's=1' }).expect(200);
  const seen = ({ headers, text }) => [headers.authorization, headers.cookie, text];
  expect([...lookup.requests, ...service.requests].map(seen)).toEqual([
    [undefined, undefined, ''],
    ['Bearer t', undefined, 'order'],
    ['Bearer t', 's=1', 'order'],
  ]);
});

describeOn([ACTIVEMQ], 'over a queue', (site) => {
  it("a replier that copies properties sends none of the request's back to the caller", async () => {
    const [queue, peer, requests] = [unique('service'), await site.peer(), []];
    await peer.serve(queue, ({ properties }) => {
      requests.push(properties);
      const copied = Object.entries(properties).filter(([name]) => !name.startsWith('JMSX'));
      return { text: 'done', properties: { ...Object.fromEntries(copied), State: 'changed', Own: 'theirs' } };
    });
    const { http } = await bridgeOn(site, {
      proxy: { from: { http: '/' }, to: { queue, properties: { tenant: 'ours' } } },
    });
    const sent = {
      'X-Internal-Token': 's3cret',
      State: 'new',
      'X-Correlation-Id': 'c',
      'X-Forwarded-For': '192.0.2.1',
    };
    const { headers } = await http.post('/').type('text').set(sent).expect(200);
    expect(headers).toMatchObject({ state: 'changed', own: 'theirs', 'x-correlation-id': 'c' });
    expect([headers['x-internal-token'], headers.tenant, headers['x-forwarded-for']]).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
    expect(requests[0].X_HYPHEN_Forwarded_HYPHEN_For).toBe('192.0.2.1,127.0.0.1');
  });

  it('an error reply is not labelled with the type of a good one', async () => {
    const [queue, peer] = [unique('in'), await site.peer()];
    const reply = { properties: { _type: 'com.example.Quote' }, type: 'quote' };
    await bridgeOn(site, { proxy: { from: { queue, reply }, to: { http: CLOSED }, retry: { attempts: 1 } } });
    const { properties, type } = await (await peer.requester()).call(queue, { text: 'x' });
    expect([properties.replywayError, properties._type, type]).toEqual(['unreachable', undefined, undefined]);
  });
});
