import { describe, expect, it } from 'vitest';
import { problemsOf, proxyWith } from '../mediation/support.js';
import { backend, bridgeFor, bridgeOn, configWith } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, RABBITMQ, unique } from '../support/sites.js';
import { address, fileOf, proxy } from '../synapse/support.js';

const FORM = 'application/x-www-form-urlencoded; charset=ISO-8859-1';

describeOn([ACTIVEMQ, RABBITMQ], 'a placeholder in the name of a queue', (site) => {
  it('takes a path parameter or a variable, and no value that could reach another queue', async () => {
    const [base, peer] = [unique('orders'), await site.peer()];
    const [north, south] = [await peer.collect(`${base}.north`), await peer.collect(`${base}.süd`)];
    const to = { queue: `${base}.{region}`, oneWay: true };
    const { http } = await bridgeOn(site, {
      path: { from: { http: '/path/{region}' }, to },
      variable: { from: { http: '/variable' }, request: [{ setVariable: { region: '{{ $query.r }}' } }], to },
    });
    for (const value of ['*', '>', '#', 'a,b', 'a?x=1', 'a.b', 'a::b', 'x'.repeat(65)])
      await http.post(`/path/${encodeURIComponent(value)}`).expect(400, /may hold only/);
    await http.post('/variable').expect(400, /no value for \{region\}/);
    await http.post('/path/north').type('text').send('one').expect(202);
    await http.post('/variable?r=s%C3%BCd').type('text').send('two').expect(202);
    expect([(await north.next()).text, (await south.next()).text]).toEqual(['one', 'two']);
  });
});

it('a placeholder that nothing fills is refused', async () => {
  const proxies = { p: { from: { http: '/{tenant}' }, to: { queue: 'orders.{tennant}' } } };
  expect(await problemsOf(configWith('memory:', proxies))).toEqual([
    expect.stringMatching(/to.queue uses \{tennant\}.*tenant/),
  ]);
});

describe('a payload that names a charset', () => {
  it.each([
    ['text/plain; charset=ISO-8859-1', 'guest {{ $message.body }}', 'guest J\xf6rg'],
    [FORM, 'guest={{ $message.body }}', 'guest=J%F6rg'],
  ])('is sent in it: %s', async (contentType, payload, bytes) => {
    const service = await backend(() => 'done');
    const { post } = await proxyWith({ request: [{ payload, contentType }], to: { http: service.url } });
    await post('text/plain; charset=utf-8', 'Jörg').expect(200);
    await post('text/plain; charset=utf-8', '株').expect(400, /a character that iso-8859-1 does not have/);
    expect(service.requests.map(({ headers, body }) => [headers['content-type'], body.toString('latin1')])).toEqual([
      [contentType, bytes],
    ]);
  });
});

describeOn([ACTIVEMQ, RABBITMQ], 'a form in another charset', (site) => {
  it('crosses a queue with its label', async () => {
    const [queue, service] = [unique('forms'), await backend(() => 'done')];
    const { url } = await bridgeOn(site, {
      front: { from: { http: '/' }, to: { queue } },
      back: { from: { queue }, to: { http: service.url } },
    });
    const body = Buffer.from('guest=J%F6rg&host=M\xfcller', 'latin1');
    expect((await fetch(url, { method: 'POST', headers: { 'content-type': FORM }, body })).status).toBe(200);
    expect([service.requests[0].headers['content-type'], service.requests[0].text]).toEqual([
      FORM,
      'guest=J%F6rg&host=M%FCller',
    ]);
  });
});

describe('a Synapse proxy that takes only HTTPS', () => {
  async function start(options) {
    const xml = proxy(address((await backend(() => 'done')).url), { transports: 'https' });
    return bridgeFor(await fileOf(xml), { port: 0, adminPort: 0, ...options });
  }

  it('is not served in clear text', async () => {
    await expect(start()).rejects.toThrow(/synapse.xml:2:\d+: this takes only HTTPS; run it with --tls-cert/);
  });

  it('is served over TLS, or where TLS ends in front', async () => {
    const { files, pem } = (await authority()).server;
    const secure = await start({ tlsCert: files.cert, tlsKey: files.key });
    expect(secure.url).toMatch(/^https:/);
    await secure.http.get('/services/P').ca(pem.ca).expect(200, 'done');
    await (await start({ tlsEndsInFront: true })).http.get('/services/P').expect(200, 'done');
  });
});

describeOn([ACTIVEMQ], 'a reload that is refused', (site) => {
  it('leaves the late queue as it was, and one that is accepted changes it', async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await site.peer()];
    const config = (lateQueue, more) =>
      configWith(
        site,
        { p: { from: { http: '/' }, to: { queue, reply: { queue: replies, exclusive: true, lateQueue } } } },
        more,
      );
    const [before, after, takenPort] = [unique('before'), unique('after'), Number(new URL((await backend()).url).port)];
    const { reload, seen } = await bridgeFor(config(before));
    const parkedOn = async (index) => {
      await peer.send(replies, { text: 'stray' });
      return (await until(() => seen.strayReply[index])).parkedOn;
    };
    await expect(reload(config(after, { http: { port: takenPort } }))).rejects.toThrow('the port is in use');
    expect(await parkedOn(0)).toBe(before);
    await reload(config(after));
    expect(await parkedOn(1)).toBe(after);
  });
});
