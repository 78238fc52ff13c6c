import { expect, it } from 'vitest';
import { backend, bridgeOn, bridgeProcess, configWith, folderWith } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, ACTIVEMQ_AMQP, ACTIVEMQ_STOMP, describeOn, unique } from '../support/sites.js';

describeOn([ACTIVEMQ], "a message's properties", (site) => {
  it('cannot choose the host, leave the base path or replace the credentials', async () => {
    const [queue, service, other] = [unique('in'), await backend(() => 'ok'), await backend()];
    const to = { http: `${service.url}/base?tenant=ours`, auth: { bearer: 'ours' } };
    await bridgeOn(site, { proxy: { from: { queue }, to } });
    const { call } = await (await site.peer()).requester();
    const { host } = new URL(other.url);
    const attempts = [
      { httpSubPath: `//${host}/x`, httpPath: other.url, Host: host, CamelHttpUri: other.url, Authorization: 'theirs' },
      { httpSubPath: `@${host}/ HTTP/1.1\r\nHost: ${host}`, httpQuery: 'tenant=theirs&a=b c#d' },
    ];
    for (const properties of attempts) expect((await call(queue, { text: 'x', properties })).text).toBe('ok');
    for (const properties of [{ httpSubPath: '/../admin' }, { httpMethod: 'CONNECT' }, { httpMethod: 'GET /admin' }]) {
      expect((await call(queue, { text: 'x', properties })).properties.replywayError).toBe('bad-request');
    }
    expect(service.requests.map(({ url }) => url)).toEqual([
      `/base/${host}/x?tenant=ours`,
      `/base/@${host}/%20HTTP/1.1%0D%0AHost:%20${host}?tenant=ours&a=b%20c%23d`,
    ]);
    expect(service.requests[0].headers).toMatchObject({
      host: new URL(service.url).host,
      authorization: 'Bearer ours',
    });
    expect(other.requests).toEqual([]);
  });
});

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP, ACTIVEMQ_AMQP], 'secrets', (site) => {
  it('come from the environment or a file, and appear in no log, error or admin page', async () => {
    const folder = await folderWith({ password: 's3:cr\\et\r\n' });
    const [queue, service] = [unique('service'), await backend(({ stream }) => void stream.socket.destroy())];
    await (await site.peer()).echo(queue);
    const auth = { apiKey: { keys: '${KEY}' } };
    const config = configWith(
      { url: site.url, username: 'bridge', password: `\${file:${folder}/password}` },
      {
        good: { from: { http: '/good', auth }, to: { queue } },
        locked: { from: { http: '/locked' }, to: { queue, broker: 'locked' } },
        lost: { from: { http: '/lost' }, to: { http: `${service.url.replace('//', '//me:${KEY}@')}/?key=\${KEY}` } },
      },
      { log: { level: 'debug' }, brokers: { locked: { url: site.url.replace('//', '//bridge:${KEY}@') } } },
    );
    const bridge = await bridgeProcess(config, { env: { KEY: 'hush-hush' }, waitUntilReady: false });
    const { http, admin } = bridge;
    await until(async () => (await http.post('/good').set('X-API-Key', 'hush-hush').type('text').send('in')).ok);
    const pages = await Promise.all([
      http.post('/good?key=hush-hush').set('X-API-Key', 'hush-hush!').expect(401),
      http.post('/locked').expect(503),
      http.post('/lost').expect(502),
    ]);
    for (const path of ['/readyz', '/metrics', '/api/status']) pages.push(await admin.get(path));
    expect(pages[3].text).toMatch(/password|authenticate/i);
    expect(service.requests[0].headers.authorization).toBe(`Basic ${btoa('me:hush-hush')}`);
    await bridge.stop('SIGTERM');
    expect(bridge.output + pages.map(({ text }) => text).join()).not.toMatch(/hush|s3:cr|s3\\c/);
  });
});
