import { expect, it, onTestFinished } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, latch } from '../support/bridges.js';
import { openLink } from '../support/link.js';
import { freePorts, run, until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';
import { describeWith, privateBroker, statusOf, throughQueue } from './support.js';

const GUARDED = ['/', '/main.js', '/metrics', '/api/status', '/api/proxies/back/dead-letters', '/missing'];

it('refuses to listen beyond loopback with no token', async () => {
  await expect(bridgeOn(undefined, {}, { admin: { host: '0.0.0.0' } })).rejects.toThrow(/admin.token is required/);
});

it('wants the token for all but the health checks, and follows a reload of it', async () => {
  const using = (token) => configWith(privateBroker(), {}, { admin: { token } });
  const bridge = await bridgeFor(using('sesame'));
  const { admin } = bridge;
  for (const path of GUARDED) {
    await admin
      .get(path)
      .expect(401)
      .expect('WWW-Authenticate', /^Basic /);
    await admin.get(path).auth('sesam', { type: 'bearer' }).expect(401);
  }
  await admin.post('/api/proxies/back/pause').auth('sesame', 'wrong').expect(401);
  await admin.get('/healthz').set('Host', 'pod.example').expect(200);
  await admin.get('/readyz').set('Host', 'pod.example').expect(200, { ready: true });
  await admin.get('/metrics').set('Host', 'pod.example').auth('sesame', { type: 'bearer' }).expect(200);
  await admin
    .get('/')
    .auth('anyone', 'sesame')
    .expect(200, /<title>Replyway/);
  await bridge.reload(using('changed'));
  await admin.get('/').auth('anyone', 'sesame').expect(401);
});

it('with no token, answers only to a loopback name, but lets any probe through', async () => {
  const { admin } = await bridgeOn(privateBroker(), throughQueue(await backend()));
  for (const host of ['rebound.example:8281', 'localhost.example', '127.0.0.1.example']) {
    for (const path of GUARDED) await admin.get(path).set('Host', host).expect(403);
    await admin.get('/readyz').set('Host', host).expect(200, { ready: true });
  }
  for (const host of ['localhost:8281', '[::1]:8281']) await admin.get('/api/status').set('Host', host).expect(200);
});

it.each([{ Origin: 'https://other.example' }, { Origin: 'null' }, { 'Sec-Fetch-Site': 'same-site' }])(
  'refuses an action that comes with %o',
  async (headers) => {
    const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()));
    await bridge.admin.post('/api/proxies/back/pause').set(headers).expect(403);
    expect((await statusOf(bridge)).proxies[1].state).toBe('consuming');
    await bridge.admin.post('/api/proxies/back/pause').set('Origin', bridge.adminUrl).expect(200, { state: 'paused' });
  },
);

it('shows no secret in a page, a metric, an error or the log, when everything fails', async () => {
  const dead = `127.0.0.1:${(await freePorts(1))[0]}`;
  const from = (http) => ({ http, auth: { apiKey: { keys: 'SECRET-1' }, basic: { users: { ann: 'SECRET-2' } } } });
  const to = {
    http: `http://user:SECRET-3@${dead}/a?key=SECRET-4`,
    headers: { 'X-Key': 'SECRET-5' },
    auth: { bearer: 'SECRET-6' },
  };
  const proxies = {
    web: { from: from('/web'), to, retry: { attempts: 1 } },
    queue: { from: from('/queue'), to: { queue: 'q' } },
  };
  const config = configWith(`stomp://user:SECRET-7@${dead}?password=SECRET-8`, proxies, {
    admin: { token: 'SECRET-9' },
    redis: { url: `redis://user:SECRET-10@${dead}` },
  });
  const { admin, http, logs } = await bridgeFor(config, { waitUntilReady: false });
  const responses = [
    await http.post('/web?token=SECRET-11').set('X-API-Key', 'SECRET-1').send('SECRET-12').expect(502),
    await http.post('/queue').auth('ann', 'SECRET-2').expect(503),
    await http.post('/queue').set('X-API-Key', 'SECRET-13').expect(401),
    await admin
      .post('/api/proxies/web/test')
      .auth('', 'SECRET-9')
      .expect(200, /unreachable/),
  ];
  for (const path of ['/api/status', '/metrics', '/readyz']) responses.push(await admin.get(path).auth('', 'SECRET-9'));
  const everything = JSON.stringify([responses.map(({ text }) => text), logs]);
  expect(everything).toContain(`http://${dead}/a`);
  expect(everything).not.toContain('SECRET');
});

it('says what is wrong with a request to it', async () => {
  const orders = {
    from: { http: '/orders/{id}', methods: 'PUT' },
    to: { http: `${(await backend(({ url }) => url)).url}/{id}` },
  };
  const { admin } = await bridgeOn(privateBroker(), { orders, news: { from: { topic: 'news' }, to: { queue: 'q' } } });
  await admin.post('/api/proxies/none/pause').expect(404, /no such proxy/);
  for (const name of ['orders', 'news']) await admin.post(`/api/proxies/${name}/pause`).expect(400, /can be paused/);
  await admin.post('/api/proxies/news/dead-letters/replay').send({}).expect(400, /give/);
  await admin.post('/api/proxies/orders/test').type('json').send('{').expect(400);
  await admin
    .post('/api/proxies/orders/test')
    .send({ body: 'x'.repeat(2e6) })
    .expect(413);
  await admin
    .post('/api/proxies/orders/test')
    .send({ path: '/other' })
    .expect(400, /serves PUT on/);
  const { body } = await admin.post('/api/proxies/orders/test').send({ path: '/orders/7?a=1' }).expect(200);
  expect(body.replies).toMatchObject([{ status: 200, body: '/7?a=1' }]);
});

describeOn([ACTIVEMQ], 'a test request', (site) => {
  it("reaches its target as a real caller's would", async () => {
    const [queue, service] = [unique('orders'), await backend()];
    const { next } = await (await site.peer()).collect(queue);
    const { admin } = await bridgeOn(site, {
      web: { from: { http: '/web', auth: { apiKey: { keys: ['sesame'] } } }, to: { http: service.url } },
      queue: { from: { http: '/queue' }, to: { queue, oneWay: true } },
    });
    const send = (proxy, request) => admin.post(`/api/proxies/${proxy}/test`).send(request).expect(200);
    await send('web', { body: 'Grüße', contentType: 'text/plain; charset=iso-8859-1' });
    await send('web', { body: '{}', headers: { 'content-type': 'application/json', 'X-API-Key': 'sesame' } });
    expect(service.requests.map(({ text, headers }) => [text, headers['content-type'], headers['x-api-key']])).toEqual([
      ['Grüße', 'text/plain; charset=utf-8', undefined],
      ['{}', 'application/json', undefined],
    ]);
    await send('queue', { body: 'raw', contentType: 'application/octet-stream' });
    expect((await next()).bytes).toEqual(Buffer.from('raw'));
  });
});

describeOn(EACH_PROTOCOL, 'pausing a proxy', (site) => {
  it('leaves messages with the broker, through a reload, until it is resumed', async () => {
    const [queue, peer, service] = [unique('orders'), await site.peer(), await backend()];
    const using = (concurrency) =>
      configWith(site, { orders: { from: { queue, concurrency }, to: { http: service.url } } });
    const bridge = await bridgeFor(using(1));
    await bridge.admin.post('/api/proxies/orders/pause').expect(200, { state: 'paused' });
    await peer.send(queue, { text: 'held', persistent: true });
    await bridge.reload(using(2));
    await until(async () => (await peer.stats(queue)).consumers === 0);
    await bridge.admin.get('/readyz').expect(200);
    expect([(await statusOf(bridge)).proxies[0].state, service.requests]).toEqual(['paused', []]);
    await bridge.admin.post('/api/proxies/orders/resume').expect(200, { state: 'consuming' });
    await until(() => service.requests[0]?.text === 'held');
  });
});

describeWith(['prometheus', 'promtool'], 'metrics', () => {
  describeOn([ACTIVEMQ], 'of a bridge', (site) => {
    it('count what happens, across a reload, in a form that promtool accepts', async () => {
      const [slow, orders, peer, { open, opened }] = [unique('slow'), unique('orders'), await site.peer(), latch()];
      await peer.serve(slow, () => opened.then(() => ({ text: 'at last' })));
      const link = await openLink(site.port);
      onTestFinished(() => link.close());
      const failing = await backend((_request, response) => void response.writeHead(500).end());
      const config = configWith(`tcp://127.0.0.1:${link.port}`, {
        'a "b"\\': { from: { http: '/slow' }, to: { queue: slow } },
        orders: { from: { queue: orders }, to: { http: failing.url }, retry: { attempts: 3, delay: '1ms' } },
      });
      const bridge = await bridgeFor(config);
      const scrape = async () => (await bridge.admin.get('/metrics').expect('Content-Type', /version=0.0.4/)).text;
      const shows = (...lines) =>
        until(async () => {
          const all = (await scrape()).split('\n');
          return lines.every((line) => all.includes(`replyway_${line}`));
        }, lines.join());
      const proxy = String.raw`proxy="a \"b\"\\"`;

      await bridge.http.post('/slow').set('Replyway-Timeout', '300ms').send('x').expect(504);
      const waiting = bridge.http.post('/slow').send('x').then();
      await shows(`requests_in_flight{${proxy}} 1`, 'pending_replies{reply_queue="a temporary queue"} 1');
      await bridge.reload(config);
      open();
      await waiting;
      await peer.send(orders, { text: 'poison' });
      await shows(
        `requests_total{${proxy},outcome="replied"} 1`,
        `faults_total{${proxy},kind="timeout"} 1`,
        `requests_in_flight{${proxy}} 0`,
        `request_duration_seconds_bucket{${proxy},le="+Inf"} 2`,
        'stray_replies_total{broker="default",reason="late"} 1',
        'retries_total{proxy="orders"} 2',
        'dead_letters_total{proxy="orders"} 1',
        'broker_up{broker="default"} 1',
      );
      const checking = run('promtool', ['check', 'metrics']);
      checking.child.stdin.end(await scrape());
      expect(await checking).toEqual({ stdout: '', stderr: '' });
      link.down();
      await shows('broker_up{broker="default"} 0', 'proxy_state{proxy="orders",state="down"} 1', 'ready 0');
    });
  });
});
