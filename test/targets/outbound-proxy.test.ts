import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { CLOSED, proxyWith } from '../mediation/support.js';
import { replyway } from '../support/bridge-process.js';
import { backend, configWith, folderWith } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { until } from '../support/processes.js';
import { forwardProxy, issuer, postInChunks, tokenServer } from './support.js';

const WSDL = '<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" name="far"/>';
const measuring = ({ url, body }) => `${url} ${body.length}`;

function setEnvironment(values) {
  for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY']) {
    vi.stubEnv(name, values[name]).stubEnv(name.toLowerCase(), undefined);
  }
  onTestFinished(() => void vi.unstubAllEnvs());
}

async function expectBothSizesToPass({ http, url }) {
  await http.post('/a?b').send('x').expect('/a?b 1');
  for (const path of ['/c', '/d'])
    expect(await (await postInChunks(url + path, 'x'.repeat(1e6))).text()).toBe(`${path} 1000000`);
}

it('hands plain requests to HTTP_PROXY, streamed or not', async () => {
  const [proxy, service] = [await forwardProxy({ login: 'me:pw' }), await backend(measuring)];
  setEnvironment({ HTTP_PROXY: proxy.withLogin, HTTPS_PROXY: CLOSED });
  await expectBothSizesToPass(await proxyWith({ to: { http: service.url } }));
  expect(proxy.asked).toEqual(['/a?b', '/c', '/d'].map((path) => `POST ${service.url}${path}`));
});

it.each(['http', 'https'])(
  'tunnels HTTPS through an %s HTTPS_PROXY, and still verifies the backend',
  async (scheme) => {
    const { ca, server } = await authority();
    const proxy = await forwardProxy({ login: 'me:pw', tls: scheme === 'https' ? server.pem : undefined });
    const service = await backend(measuring, { tls: server.pem });
    setEnvironment({ HTTPS_PROXY: proxy.withLogin });
    const more = scheme === 'https' ? { outboundProxy: { url: proxy.withLogin, tls: { ca } } } : {};
    await expectBothSizesToPass(await proxyWith({ to: { http: service.url, tls: { ca } } }, more));
    expect(proxy.asked).toEqual([1, 2].map(() => `CONNECT ${new URL(service.url).host}`));
    expect(service.requests.filter(({ headers }) => headers['proxy-authorization'])).toEqual([]);
    const untrusting = await proxyWith({ to: { http: service.url }, retry: { attempts: 1 } }, more);
    await untrusting.http.get('/').expect(502, /not-sent/);
  },
);

it.each(['http', 'https'])('reports a refused login as not sent, for an %s backend', async (scheme) => {
  const proxy = await forwardProxy({ login: 'me:pw' });
  const to = { http: `${scheme}://127.0.0.1:1`, proxy: proxy.url.replace('//', '//me:hush@') };
  const bridge = await proxyWith({ to, retry: { attempts: 1 } });
  const faults = [(await bridge.http.get('/')).body, await (await postInChunks(bridge.url, 'x')).json()];
  for (const fault of faults)
    expect(fault).toMatchObject({ status: 502, delivery: 'not-sent', detail: expect.stringContaining('407') });
  expect(JSON.stringify([bridge.logs, (await bridge.admin.get('/api/status')).text])).not.toMatch(/hush/);
});

it('goes direct for NO_PROXY, `except` and `none`', async () => {
  const [proxy, service] = [await forwardProxy(), await backend(() => 'ok')];
  const { port } = new URL(service.url);
  const isProxied = async (NO_PROXY, to, more) => {
    setEnvironment({ HTTP_PROXY: new URL(proxy.url).host, NO_PROXY });
    await (await proxyWith({ to: { http: service.url, ...to } }, more)).http.get('/').expect('ok');
    return proxy.asked.splice(0).length > 0;
  };
  for (const list of ['*', 'a.test, 127.0.0.1', `127.0.0.1:${port}`, '127.0.0.0/8'])
    expect(await isProxied(list), list).toBe(false);
  for (const list of ['', '0.0.1', '127.0.0.1:1', '10.0.0.0/8,::1/128']) expect(await isProxied(list), list).toBe(true);
  expect(await isProxied('', { proxy: 'none' })).toBe(false);
  expect(await isProxied('', {}, { outboundProxy: 'none' })).toBe(false);
  expect(await isProxied('', {}, { outboundProxy: { url: proxy.url, except: '127.0.0.1' } })).toBe(false);
  expect(await isProxied('*', { proxy: proxy.url }, { outboundProxy: 'none' })).toBe(true);
  const named = { http: `http://localhost:${port}` };
  expect([await isProxied('.LOCALHOST', named), await isProxied('host', named)]).toEqual([false, true]);
});

it('names a variable that holds no HTTP proxy', async () => {
  setEnvironment({ HTTP_PROXY: 'socks5://me:hush@127.0.0.1:1' });
  await expect(proxyWith({ to: { http: CLOSED } })).rejects.toThrow(/^HTTP_PROXY must be an http/);
});

it('takes tokens, key sets, WSDLs and traces through the proxy too', async () => {
  const [proxy, tokens, { jwt, sign }] = [await forwardProxy({ login: 'me:pw' }), await tokenServer(), await issuer()];
  const service = await backend(() => WSDL);
  const { http } = await proxyWith(
    { from: { http: '/', auth: { jwt } }, wsdl: `${service.url}/wsdl`, to: { http: service.url, auth: tokens.auth() } },
    { outboundProxy: proxy.withLogin, tracing: { endpoint: service.url } },
  );
  const token = await sign('"sub":"ann"');
  for (const path of ['/?wsdl', '/'])
    await http
      .get(path)
      .auth(token, { type: 'bearer' })
      .expect(200, /name="far"/);
  await until(() => service.requests.some(({ url }) => url === '/v1/traces'));
  const own = [`GET ${service.url}/wsdl`, `GET ${service.url}/`, `POST ${service.url}/v1/traces`];
  expect(new Set(proxy.asked)).toEqual(new Set([`GET ${jwt.jwks}`, `POST ${tokens.url}/token`, ...own]));
});

it('doctor goes the same way, and checks the token server', async () => {
  const [{ ca, server }, proxy, tokens] = [await authority(), await forwardProxy(), await tokenServer()];
  const service = await backend(undefined, { tls: server.pem });
  const proxies = {
    fixed: { from: { http: '/{id}' }, to: { http: `${service.url}{/id}`, tls: { ca }, auth: tokens.auth() } },
    chosen: { from: { http: '/at/{host}' }, to: { http: 'http://{host}/', allow: CLOSED } },
  };
  const folder = await folderWith({
    'c.json': JSON.stringify(configWith(undefined, proxies, { outboundProxy: proxy.url })),
  });
  const { code, stdout } = await replyway(['doctor', join(folder, 'c.json')]);
  for (const line of [`${service.url} through ${proxy.url}`, `the proxy for ${tokens.url}`, 'chooses its host'])
    expect(stdout).toContain(line);
  expect([code, tokens.requests]).toEqual([0, []]);
});

it('gives a Content-Length to a target that takes no chunks', async () => {
  const service = await backend(({ headers }) => `${headers['content-length']} ${headers['transfer-encoding']}`);
  const framing = async (chunked, bytes) => {
    const { url } = await proxyWith({ to: { http: service.url, chunked }, limits: { maxBody: '1MB' } });
    const response = await postInChunks(url, 'x'.repeat(bytes));
    return response.ok ? response.text() : response.status;
  };
  expect([await framing(true, 9), await framing(false, 9e5), await framing(false, 1e6 + 1)]).toEqual([
    'undefined chunked',
    '900000 undefined',
    413,
  ]);
});
