import fc from 'fast-check';
import { expect, it } from 'vitest';
import { CLOSED, problemsOf, proxyWith } from '../mediation/support.js';
import { backend, bridgeOn } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { postInChunks } from './support.js';

const fromBody = (...names) => ({ setVariable: Object.fromEntries(names.map((name) => [name, `{{ $.${name} }}`])) });

/** Gives the function that posts values, and resolves with the URL that the backend saw, or the status of a refusal. */
async function expanding(template, names, more) {
  const service = await backend(({ url }) => url);
  const to = { http: template.replace('BASE', service.url), ...more?.(service.url) };
  const { http } = await proxyWith({ from: { http: '/' }, request: [fromBody(...names)], to });
  const ask = async (values, path = '/') => {
    const { status, text } = await http.post(path).type('json').send(values);
    return status === 200 ? text : status;
  };
  return Object.assign(ask, service);
}

const VALUES = {
  one: 'a b/c',
  done: 'spring%20menu/x',
  odd: '5%2 é',
  list: ['r', 'g h', null, 3],
  map: { k: 'v&', n: 1 },
  none: [],
  empty: '',
  smile: '😀😀',
  fake: '["a"]',
};

it.each([
  ['/x/{one}', '/x/a%20b%2Fc'],
  ['/x/{+done}/{done}', '/x/spring%20menu/x/spring%2520menu%2Fx'],
  ['/{+odd}', '/5%252%20%C3%A9'],
  ['{/list*}{.one:1}', '/r/g%20h/3.a'],
  ['/x{/missing}{;list,empty}', '/x;list=r,g%20h,3;empty'],
  ['/{list}/{map}/{map*}', '/r,g%20h,3/k,v%26,n,1/k=v%26,n=1'],
  ['{?missing,none,empty,list*}{&map*}', '/?empty=&list=r&list=g%20h&list=3&k=v%26&n=1'],
  ['/x{?missing}{&one}', '/x?one=a%20b%2Fc'],
  ['/x?q={missing}&r={smile:1}{#one}', '/x?q=&r=%F0%9F%98%80'],
  ['/{fake}?filter={"a":1}', '/%5B%22a%22%5D?filter={%22a%22:1}'],
  ['{+done}', '/spring%20menu/x'],
  ['/x/{missing}', 400],
  ['/x/{+missing}', 400],
])('expands %s', async (template, expected) => {
  const ask = await expanding(`BASE${template}`, [...Object.keys(VALUES), 'missing']);
  expect(await ask(VALUES)).toBe(expected);
});

it('keeps the digits of a long number, and refuses a list that is too long', async () => {
  const ask = await expanding('BASE{/v*}', ['v']);
  expect(await ask('{"v":[12345678901234567890]}')).toBe('/12345678901234567890');
  expect(await ask({ v: Array(9000).fill(1) })).toBe(400);
});

it('sends the JSON of a list that has been made text', async () => {
  const service = await backend(({ url }) => url);
  const request = [fromBody('v'), { setVariable: { v: '{{ string($var.v) }}' } }];
  const { http } = await proxyWith({ request, to: { http: `${service.url}{?v}` } });
  await http
    .post('/')
    .send({ v: [1, 2] })
    .expect('/?v=%5B1%2C2%5D');
});

it('lets no value or caller decide a query parameter that the URL does', async () => {
  const ask = await expanding('BASE/x?tenant=ours{&role,v*}', ['role', 'v']);
  expect(await ask({}, '/?role=admin&tenant=theirs&page=2')).toBe('/x?tenant=ours&page=2');
  expect(await ask({ v: { tenant: 'theirs' } })).toBe(400);
});

it('lets {+name} start a query only at the end of the path', async () => {
  expect(await (await expanding('BASE/x/{+v}?a=1', ['v']))({ v: 'y?b=2#c' })).toBe('/x/y?b=2%23c&a=1');
  expect(await (await expanding('BASE/x/{+v}/public', ['v']))({ v: 'secret?' })).toBe('/x/secret%3F/public');
});

it.each(['/base/{v}/end', '/base/{+v}/end', '/base{/v*}/end', '/base/{.v}/end'])(
  'keeps every value inside %s',
  async (template) => {
    const ask = await expanding(`BASE${template}`, ['v']);
    const piece = fc.constantFrom(
      '.',
      '..',
      '/',
      '\\',
      '%2e',
      '%2F',
      '%25',
      '%',
      '?',
      '#',
      '@',
      ';',
      ' ',
      '\r\n',
      'a',
      '\ud800',
    );
    const text = fc.array(piece, { maxLength: 5 }).map((pieces) => pieces.join(''));
    const staysInside = async (v) => {
      const seen = await ask({ v });
      if (seen === 400) return;
      expect(new URL(`http://h${seen}`).pathname).toBe(seen);
      expect(seen).toMatch(/^\/base\/(.*\/)?end$/);
    };
    await fc.assert(fc.asyncProperty(fc.oneof(text, fc.array(text, { maxLength: 3 })), staysInside), {
      seed: 13,
      numRuns: 80,
    });
  },
);

it('takes a whole URL only from the allow-list', async () => {
  const other = await backend();
  const ask = await expanding('{+v}', ['v'], (url) => ({ allow: `${url}/api` }));
  expect(await ask({ v: `${ask.url}/api/a%20b?c=d` })).toBe('/api/a%20b?c=d');
  const { host } = new URL(other.url);
  const outside = [
    `${other.url}/api`,
    `${ask.url}/apix`,
    `${ask.url}@${host}/api`,
    `${other.url}#@${ask.url.slice(7)}/api`,
    `//${host}/api`,
    `${ask.url.replace('http', 'https')}/api`,
  ];
  for (const v of outside) expect(await ask({ v }), v).toBe(403);
  for (const v of [`${ask.url}/api/../admin`, `${ask.url}/api/%2e%2e/admin`, undefined])
    expect(await ask({ v }), v).toBe(400);
  expect([ask.requests.length, other.requests.length]).toEqual([1, 0]);
});

it('takes a host from a path parameter, for any body, and a subdomain for a wildcard', async () => {
  const service = await backend(({ url, headers }) => headers.host + url);
  const to = { http: 'http://{host}/x', allow: 'http://*.shop.test', proxy: service.url };
  const { http, url } = await proxyWith({ from: { http: '/{host}' }, to });
  expect(await (await postInChunks(`${url}/eu.shop.test`, 'x')).text()).toBe('eu.shop.testhttp://eu.shop.test/x');
  for (const host of ['shop.test', 'myshop.test', 'eu.shop.test:81', 'a.test%2F.shop.test'])
    await http.get(`/${host}`).expect(403);
});

describeOn([ACTIVEMQ], 'a host with no allow-list', (site) => {
  it('is one that the configuration gives, and never one that a message brings', async () => {
    const [queue, service, other] = [unique('in'), await backend(({ url }) => url), await backend()];
    const request = [{ if: '$header.known', then: [{ setVariable: { base: `${service.url}/v1` } }] }];
    await bridgeOn(site, { p: { from: { queue }, request, to: { http: '{+base}/orders' } } });
    const { call } = await (await site.peer()).requester();
    expect((await call(queue, { text: 'x', properties: { known: 'yes' } })).text).toBe('/v1/orders');
    const forged = await call(queue, { text: 'x', properties: { httpParam_base: other.url } });
    expect([forged.properties.replywayError, other.requests]).toEqual(['forbidden', []]);
  });
});

it('chooses a target by name', async () => {
  const service = await backend(({ url }) => url);
  const among = {
    eu: { http: `${service.url}/eu` },
    us: { failover: [{ http: CLOSED }, { http: `${service.url}/us` }] },
  };
  const { http } = await bridgeOn(undefined, {
    strict: { from: { http: '/strict/{region}' }, to: { choose: 'region', among } },
    lax: {
      from: { http: '/lax' },
      request: [fromBody('region'), { call: { choose: 'region', among, otherwise: 'eu' } }],
    },
  });
  await http.get('/strict/us').expect('/us');
  await http.get('/strict/constructor').expect(400, /names no target/);
  await http.post('/lax').send({ region: 'us' }).expect('/us');
  await http.post('/lax').send({}).expect('/eu');
});

it.each([
  [{ http: 'http://{v}/x' }, /to.http takes its host from \{v\}/],
  [{ http: '{+v}' }, /to.http takes its host from \{v\}/],
  [{ http: `${CLOSED}/{v` }, /no RFC 6570 expression/],
  [{ http: `${CLOSED}{?w}` }, /uses \{w\}/],
  [{ http: CLOSED, allow: CLOSED }, /allow has no use/],
  [{ http: '{+v}', allow: 'http://*' }, /allow must be a URL/],
  [{ choose: 'w', among: { a: { http: CLOSED } } }, /choose uses \{w\}/],
  [{ choose: 'v', among: { a: { http: CLOSED } }, otherwise: 'b' }, /otherwise must be one of/],
  [{ choose: 'v', among: { a: { failover: [{ queue: 'q' }] } } }, /among.a.failover\[0\].broker/],
])('check refuses %j', async (to, problem) => {
  const proxies = { p: { from: { http: '/' }, request: [fromBody('v')], to } };
  expect((await problemsOf({ proxies })).join()).toMatch(problem);
});
