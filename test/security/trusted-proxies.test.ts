// What is believed of the headers in which load balancers describe a caller.
import { describe, expect, it } from 'vitest';
import { problemsOf, projectWith, proxyWith } from '../mediation/support.js';
import { documentWith } from '../openapi/support.js';
import { privateBroker, throughQueue } from '../operations/support.js';
import { backend, bridgeFor, bridgeOn, configWith, latch } from '../support/bridges.js';

const BEHIND = { http: { trustedProxies: ['loopback', '10.0.0.0/8', 'fd00::/8'] } };
const ELSEWHERE = { http: { trustedProxies: '192.0.2.1' } };
const WHO = { request: [{ payload: '{{ $request.remoteAddress }} {{ $request.origin }}', contentType: 'text/plain' }] };

const xForwarded = (values) => ({
  Host: 'inside',
  ...Object.fromEntries(Object.entries(values).map(([name, value]) => [`X-Forwarded-${name}`, value])),
});
const SHOP = xForwarded({ For: '203.0.113.7', Proto: 'https', Host: 'shop.example', Prefix: '/edge/' });

const forwardingIn = ({ headers }) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => /forwarded|^via$/.test(name)));

it('finds the caller in what trusted proxies have added, and in nothing before that', async () => {
  const { http } = await proxyWith(WHO, BEHIND);
  const forwarded = (Forwarded, more = {}) => ({ ...xForwarded(more), Forwarded });
  const cases = [
    [xForwarded({}), '127.0.0.1 http://inside'],
    [SHOP, '203.0.113.7 https://shop.example'],
    [xForwarded({ For: '6.6.6.6, 203.0.113.7:5123 ,10.1.1.1' }), '203.0.113.7 http://inside'],
    [xForwarded({ For: '[2001:DB8::1]:80, fd00::2' }), '2001:db8::1 http://inside'],
    [xForwarded({ For: '::ffff:203.0.113.7' }), '203.0.113.7 http://inside'],
    [xForwarded({ For: '10.2.2.2, 10.1.1.1' }), '10.2.2.2 http://inside'],
    [xForwarded({ For: '10.2.2.2, <b>, 10.1.1.1' }), 'unknown http://inside'],
    [xForwarded({ For: '203.0.113.7, 10.1.1.1', Proto: 'HTTPS, http' }), '203.0.113.7 https://inside'],
    [xForwarded({ For: '203.0.113.7', Host: 'made.up, shop.example' }), '203.0.113.7 http://shop.example'],
    [xForwarded({ Proto: 'https', Host: 'shop.example', Port: '8443' }), '127.0.0.1 https://shop.example:8443'],
    [xForwarded({ Proto: 'https', Port: '80' }), '127.0.0.1 https://inside'],
    [xForwarded({ Proto: 'javascript', Host: 'a/b"', Port: 'x' }), '127.0.0.1 http://inside'],
    [forwarded('For="[2001:db8::1]:4711";proto=https;host="shop.example:1"'), '2001:db8::1 https://shop.example:1'],
    [forwarded('for=6.6.6.6;host=made.up, for=203.0.113.7;proto=https, for=10.1.1.1'), '203.0.113.7 https://inside'],
    [forwarded('for="6.6.6.6, for=203.0.113.7'), '203.0.113.7 http://inside'],
    [forwarded('for=203.0.113.7;host="a\\",for=6.6.6.6;x=\\""'), '203.0.113.7 http://inside'],
    [forwarded('for=_hidden'), 'unknown http://inside'],
    [forwarded('proto=https;host=shop.example'), '127.0.0.1 https://shop.example'],
    [forwarded('for=6.6.6.6;host=made.up', { For: '203.0.113.7' }), 'unknown http://inside'],
    [forwarded('for=203.0.113.7', { For: '6.6.6.6' }), 'unknown http://inside'],
    [forwarded('for=203.0.113.7', { For: '10.1.1.1' }), '203.0.113.7 http://inside'],
    [forwarded('for=10.1.1.1', { For: '203.0.113.7' }), '203.0.113.7 http://inside'],
    [forwarded('for=203.0.113.7;proto=https', { For: '203.0.113.7' }), '203.0.113.7 https://inside'],
    [forwarded('for=203.0.113.7;host=made.up', { For: '203.0.113.7', Host: 'shop' }), '203.0.113.7 http://shop'],
  ];
  for (const [headers, expected] of cases) {
    expect((await http.get('/').set(headers)).text, JSON.stringify(headers)).toBe(expected);
  }
});

it.each([
  ['X-Forwarded-For', '203.0.113.7 https://shop.example'],
  ['Forwarded', '198.51.100.1 http://other.example'],
])('reads only %s and its kind where that is the trusted header', async (trustedHeader, expected) => {
  const { http } = await proxyWith(WHO, { http: { ...BEHIND.http, trustedHeader } });
  await http.get('/').set(SHOP).set('Forwarded', 'for=198.51.100.1;host=other.example').expect(expected);
  expect((await problemsOf({ http: { trustedHeader }, proxies: {} })).join()).toMatch(/needs http.trustedProxies/);
});

it('believes only the scheme with no list, nothing from a stranger, and follows a reload', async () => {
  const bridge = await proxyWith(WHO);
  const reloadWith = (more) => bridge.reload(configWith(undefined, { proxy: { from: { http: '/*' }, ...WHO } }, more));
  await bridge.http.get('/').set(SHOP).expect('127.0.0.1 https://inside');
  await reloadWith(ELSEWHERE);
  await bridge.http.get('/').set(SHOP).set('Forwarded', 'for=6.6.6.6;proto=https').expect('127.0.0.1 http://inside');
  await reloadWith({ http: { trustedProxies: [] } });
  await bridge.http.get('/').set(SHOP).expect('127.0.0.1 http://inside');
  await reloadWith(BEHIND);
  await bridge.http.get('/').set(SHOP).expect('203.0.113.7 https://shop.example');
});

describe.each([
  ['streams', {}],
  ['has a step', { request: [{ setHeader: { A: 'b' } }] }],
])('the backend of a proxy that %s', (_how, steps) => {
  async function toldOf(headers, more?) {
    const service = await backend();
    const { http } = await proxyWith({ to: { http: service.url }, ...steps }, more);
    await http.get('/').set(headers).expect(200);
    return forwardingIn(service.requests[0]);
  }

  it('gets one scheme, the port that goes with it, and Via', async () => {
    expect(await toldOf({ ...xForwarded({ Proto: 'https' }), Via: '2 cdn' })).toEqual({
      'x-forwarded-for': '127.0.0.1',
      'x-forwarded-proto': 'https',
      'x-forwarded-port': '443',
      'x-forwarded-host': 'inside',
      via: '2 cdn, 1.1 replyway',
    });
    expect(await toldOf(xForwarded({ Port: '8443' }))).toMatchObject({ 'x-forwarded-port': '8443' });
  });

  it('gets what trusted proxies report, and no Forwarded beside X-Forwarded-For', async () => {
    const told = {
      'x-forwarded-for': '203.0.113.7,127.0.0.1',
      'x-forwarded-proto': 'https',
      'x-forwarded-port': '443',
      'x-forwarded-host': 'shop.example',
      via: '1.1 replyway',
    };
    expect(
      await toldOf({ ...SHOP, 'X-Forwarded-User': 'ann', Forwarded: 'for=6.6.6.6, for=203.0.113.7' }, BEHIND),
    ).toEqual({
      ...told,
      'x-forwarded-prefix': '/edge',
      'x-forwarded-user': 'ann',
    });
    const Forwarded = 'for=203.0.113.7;proto=https;host=shop.example';
    expect(await toldOf({ Forwarded }, BEHIND)).toEqual({ ...told, forwarded: `${Forwarded}, for=127.0.0.1` });
  });

  it('gets no address that the caller may have chosen', async () => {
    const told = await toldOf({ ...xForwarded({ For: '6.6.6.6' }), Forwarded: 'for=203.0.113.7' }, BEHIND);
    expect([told['x-forwarded-for'], told.forwarded]).toEqual(['unknown,127.0.0.1', undefined]);
  });

  it("gets none of a stranger's claims", async () => {
    expect(await toldOf({ ...SHOP, 'X-Forwarded-User': 'root', Forwarded: 'for=6.6.6.6' }, ELSEWHERE)).toEqual({
      'x-forwarded-for': '127.0.0.1',
      'x-forwarded-proto': 'http',
      'x-forwarded-port': '80',
      'x-forwarded-host': 'inside',
      via: '1.1 replyway',
    });
  });

  it('has its Location lead back through the balancer, whether or not it heeds the prefix', async () => {
    const service = await backend(({ headers }, response) => void response.setHeader('Location', headers.to).end());
    const { http } = await proxyWith({ from: { http: '/shop/*' }, to: { http: service.url }, ...steps }, BEHIND);
    const locationFor = async (to, more = {}) =>
      (await http.get('/shop/orders').set({ ...SHOP, to, ...more })).headers.location;
    expect(await locationFor(`${service.url}/orders/7`)).toBe('https://shop.example/edge/shop/orders/7');
    expect(await locationFor('https://shop.example/edge/orders/7')).toBe('https://shop.example/edge/shop/orders/7');
    expect(await locationFor('/orders/7')).toBe('/edge/shop/orders/7');
    for (const prefix of ['//made.up', '/\\made.up', '/a/../b', 'made.up', '/a?b']) {
      expect(await locationFor('/orders/7', { 'X-Forwarded-Prefix': prefix })).toBe('/shop/orders/7');
    }
  });
});

it("publishes a WSDL and an OpenAPI document at the balancer's address", async () => {
  const files = {
    'api.json': JSON.stringify(documentWith({ '/a': { get: {} } }, { servers: [{ url: '/v1' }] })),
    'a.wsdl': `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/">
      <service name="S"><port name="P" binding="B"><s:address location="http://old/"/></port></service></definitions>`,
  };
  const api = { from: { openapi: 'api.json' }, operations: { 'GET /a': WHO } };
  const proxies = { soap: { ...WHO, wsdl: 'a.wsdl' }, api };
  const { http } = await bridgeFor(await projectWith(files, proxies, BEHIND));
  expect((await http.get('/soap?wsdl').set(SHOP)).text).toContain('location="https://shop.example/edge/soap"');
  expect((await http.get('/v1/openapi.json').set(SHOP)).body.servers).toEqual([
    { url: 'https://shop.example/edge/v1' },
  ]);
  await http.get('/v1/a').set(SHOP).expect('203.0.113.7 https://shop.example');
});

it('gives an async result a Location below the prefix, and knows a repeat by whatever way it came', async () => {
  const held = latch();
  const service = await backend(async () => (await held.opened, 'done'));
  const proxies = throughQueue(service, { request: [{ setHeader: { A: 'b' } }] });
  const { http } = await bridgeOn(privateBroker(), proxies, BEHIND);
  const send = (more) => http.post('/call').set({ ...SHOP, 'Idempotency-Key': 'k', ...more });
  const { headers } = await send({ Prefer: 'respond-async' }).expect(202);
  expect(headers.location).toMatch(/^\/edge\/_replyway\/results\/front\//);
  held.open();
  await http.get(headers.location.slice('/edge'.length)).set(SHOP).set('Prefer', 'wait=20').expect(200, 'done');
  await send({ Host: 'other-instance', Via: '1.1 other' }).expect(200).expect('Idempotent-Replayed', 'true');
  await send({ 'X-Forwarded-Host': 'other.example' }).expect(422);
});

it.each([
  ['lb.example', /trustedProxies\[0\] must be an IP address, a range/],
  ['10.0.0.0/33', /must be an IP address, a range/],
  ['0.0.0.0/0', /would let every caller choose its address/],
])('refuses %s as a trusted proxy', async (range, problem) => {
  expect((await problemsOf({ http: { trustedProxies: [range] }, proxies: {} })).join()).toMatch(problem);
});
