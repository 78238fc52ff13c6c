import { describe, expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, EACH_PROTOCOL, linkTo, unique } from '../support/sites.js';

const demandingCertificate = ({ pem }) => ({ ...pem, requestCert: true, rejectUnauthorized: true });

describe('TLS for callers', () => {
  const proxies = { proxy: { from: { http: '/' }, to: { queue: 'tls', oneWay: true } } };

  it('serves HTTPS', async () => {
    const { server } = await authority();
    const { http, url } = await bridgeOn('memory:', proxies, { http: { tls: { ...server.files, ca: undefined } } });
    expect(url).toMatch(/^https:/);
    await http.post('/').ca(server.pem.ca).expect(202);
  });

  it('with an authority, lets in only the certificates that it signed', async () => {
    const [{ server, client }, other] = await Promise.all([authority(), authority()]);
    const { http, seen } = await bridgeOn('memory:', proxies, { http: { tls: server.files } });
    const post = ({ cert, key } = {}) => http.post('/').ca(server.pem.ca).cert(cert).key(key);
    await expect(post()).rejects.toThrow();
    await expect(post(other.client.pem)).rejects.toThrow();
    await post(client.pem).expect(202);
    expect(seen.ended).toHaveLength(1);
  });
});

describe.each([
  ['streamed', false],
  ['buffered', true],
])('TLS to a backend, %s', (_how, idempotent) => {
  it('is verified by default, with a private authority and a client certificate', async () => {
    const { ca, server, client } = await authority();
    const service = await backend(() => 'secure', { tls: demandingCertificate(server) });
    const variants = {
      untrusted: undefined,
      misnamed: { ...client.files, servername: 'other.example' },
      anonymous: { ca },
      good: client.files,
      careless: { ...client.files, ca: undefined, verify: false },
    };
    const proxy = ([name, tls]) => [
      name,
      { from: { http: `/${name}` }, to: { http: service.url, tls }, idempotent, retry: { attempts: 1 } },
    ];
    const { http } = await bridgeOn(undefined, Object.fromEntries(Object.entries(variants).map(proxy)));
    expect((await http.get('/untrusted').expect(502)).body).toMatchObject({
      delivery: 'not-sent',
      detail: expect.stringMatching(/CERT|SIGNATURE/),
    });
    expect((await http.get('/misnamed').expect(502)).body.detail).toContain('ALTNAME');
    await http.get('/anonymous').expect(502);
    expect(service.requests).toEqual([]);
    await http.get('/good').expect(200, 'secure');
    await http.get('/careless').expect(200, 'secure');
  });
});

describeOn([ACTIVEMQ], 'verifyHostName=false', (site) => {
  it('takes a certificate for another name, but only from the trusted authority', async () => {
    const { ca, client: otherName } = await authority();
    const link = await linkTo(site, { secure: { cert: otherName.pem.cert, key: otherName.pem.key } });
    const start = (options, tls) =>
      bridgeFor(configWith({ url: `ssl://127.0.0.1:${link.port}${options}`, tls }, {}), { waitUntilReady: false });
    expect((await start('', { ca })).problems()).toEqual([expect.stringContaining('altnames')]);
    expect((await start('?verifyHostName=false')).problems()).toEqual([expect.stringContaining('certificate')]);
    await (await start('?verifyHostName=false', { ca })).ready();
  });
});

describeOn(EACH_PROTOCOL, 'TLS to a broker', (site) => {
  it('is verified by default, with a private authority and a client certificate', async () => {
    const [{ server, client }, queue] = [await authority(), unique('service')];
    await (await site.peer()).echo(queue);
    const link = await linkTo(site, { secure: demandingCertificate(server) });
    const url = link.url
      .replace(/^tcp:/, 'ssl:')
      .replace(/^stomp:/, 'stomp+ssl:')
      .replace(/^(amqp|amqp10):/, '$1s:');
    const proxies = { proxy: { from: { http: '/' }, to: { queue } } };
    const wary = await bridgeFor(configWith(url, proxies), { waitUntilReady: false });
    await until(() => /certificate/.test(wary.problems()));
    expect(link.connectedAt).toEqual([]);
    const { http } = await bridgeOn({ url, tls: client.files }, proxies);
    await http.post('/').type('text').send('secure').expect(200, 'secure');
  });
});
