import { expect, it, onTestFinished } from 'vitest';
import { backend, bridgeFor, bridgeOn, bridgeProcess, configWith, latch, times } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { openLink } from '../support/link.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, ARTEMIS, describeOn, RABBITMQ, unique } from '../support/sites.js';
import { collect, describeWith, privateBroker, REDIS, redisServer, submit, throughQueue } from './support.js';

/** A service on `site` that answers once it is released, and the configuration of bridges that share a Redis. */
async function slowService(site, { reply = {}, answer = () => ({}), timeout = '60s' } = {}) {
  const [queue, replyQueue, requests, { open, opened }] = [unique('slow'), unique('replies'), [], latch()];
  const peer = await site.peer();
  await peer.serve(queue, async (request) => {
    requests.push(request);
    await opened;
    return { text: `re ${request.text}`, ...answer(request) };
  });
  const proxy = { from: { http: '/call' }, to: { queue, reply: reply && { queue: replyQueue, ...reply } }, timeout };
  if (!reply) delete proxy.to.reply;
  const redis = await redisServer();
  const config = configWith(site, { proxy }, { redis: { url: redis.url } });
  return { config, redis, requests, release: open, peer, replyQueue };
}

const twoProcesses = (config) => Promise.all([bridgeProcess(config), bridgeProcess(config)]);

describeWith(REDIS, 'instances that share Redis', () => {
  describeOn([ACTIVEMQ, ARTEMIS], 'with a shared reply queue', (site) => {
    it('collects from one instance the results of another that was killed', async () => {
      // Half of the replies carry the correlation id, and half the message id.
      const answer = ({ text, messageId }) => (Number(text) % 2 ? { correlationId: messageId } : {});
      const { config, requests, release, peer, replyQueue } = await slowService(site, { answer });
      const [doomed, survivor] = await twoProcesses(config);
      const accepted = await Promise.all(times(10, (index) => submit(doomed, String(index)).expect(202)));
      await doomed.stop('SIGKILL');
      await survivor.http.get(accepted[0].headers.location).expect(202);
      release();
      const results = await Promise.all(accepted.map((one) => collect(survivor, one).expect(200)));
      expect(results.map(({ text }) => text)).toEqual(times(10, (index) => `re ${index}`));
      expect(requests).toHaveLength(10);
      await until(async () => (await peer.stats(replyQueue)).messages === 0);
      expect((await survivor.admin.get('/metrics')).text).toContain('replyway_adopted_replies_total{proxy="proxy"} 10');
    });

    it('leaves out of such a result the headers that the replier only copied', async () => {
      const answer = ({ properties }) => ({ properties: { ...properties, Stage: 'answered' } });
      const { config, release } = await slowService(site, { answer });
      const [doomed, survivor] = await twoProcesses(config);
      const accepted = await submit(doomed).set({ 'X-Internal-Token': 'secret', Stage: 'asked' }).expect(202);
      await doomed.stop('SIGKILL');
      release();
      const { headers } = await collect(survivor, accepted).expect(200);
      expect([headers['x-internal-token'], headers.stage]).toEqual([undefined, 'answered']);
    });
  });

  it.each([
    ['a replica', ['--replicaof', '127.0.0.1', '1'], /READONLY/],
    ['a cluster', ['--cluster-enabled', 'yes'], /CLUSTERDOWN|CROSSSLOT/],
  ])('are not ready on %s, which cannot be written', async (_what, options, reason) => {
    const redis = { url: (await redisServer(...options)).url };
    const config = configWith(privateBroker(), throughQueue(await backend()), { redis });
    const { problems } = await bridgeFor(config, { waitUntilReady: false });
    expect(problems()).toEqual([expect.stringMatching(reason)]);
  });

  describeOn([ACTIVEMQ], 'when Redis stops taking writes', (site) => {
    it('leave a reply on its queue until it is stored', async () => {
      const { config, release, peer, replyQueue, redis } = await slowService(site);
      const doomed = await bridgeProcess(config);
      const accepted = await submit(doomed).expect(202);
      await redis.ask('CONFIG', 'SET', 'min-replicas-to-write', 1);
      release();
      await until(async () => !(await doomed.admin.get('/readyz?strict')).ok);
      await doomed.stop('SIGKILL');
      expect((await peer.stats(replyQueue)).messages).toBe(1);
      await redis.ask('CONFIG', 'SET', 'min-replicas-to-write', 0);
      await collect(await bridgeFor(config), accepted).expect(200, 're work');
    });
  });

  describeOn([RABBITMQ], 'with an exclusive reply queue', (site) => {
    it('collects after a restart the result that came while no instance ran', async () => {
      const { config, release, peer, replyQueue } = await slowService(site, { reply: { exclusive: true } });
      const doomed = await bridgeProcess(config);
      const accepted = await submit(doomed).expect(202);
      await doomed.stop('SIGKILL');
      release();
      await until(async () => (await peer.stats(replyQueue)).messages === 1);
      await collect(await bridgeFor(config), accepted).expect(200, 're work');
    });
  });

  describeOn([ACTIVEMQ], 'on one broker', (site) => {
    it('reaches the service once for 100 concurrent calls with one key, spread over two processes', async () => {
      const { config, requests, release } = await slowService(site);
      const bridges = await twoProcesses(config);
      const call = (index) =>
        bridges[index % 2].http.post('/call').set('Idempotency-Key', 'k').type('text').send('pay');
      const responses = Promise.all(times(100, call));
      await until(() => requests.length > 0);
      release();
      expect((await responses).map(({ text }) => text)).toEqual(times(100, () => 're pay'));
      expect((await responses).filter(({ headers }) => headers['idempotent-replayed'])).toHaveLength(99);
      expect(requests).toHaveLength(1);
    });

    it('loses no reply that an instance had received, and not yet stored, when it was killed', async () => {
      const { config, release } = await slowService(site);
      const link = await openLink(new URL(config.redis.url).port);
      onTestFinished(() => link.close());
      const doomed = await bridgeProcess({ ...config, redis: { url: `redis://127.0.0.1:${link.port}` } });
      const accepted = await submit(doomed).expect(202);
      const storing = latch();
      link.onData = (chunk) => (chunk.includes('\r\nfinish\r\n') ? storing.open() : chunk);
      release();
      await storing.opened;
      await doomed.admin.get('/healthz');
      await doomed.stop('SIGKILL');
      await collect(await bridgeFor(config), accepted).expect(200, 're work');
    });

    it('never serves a reply that has skipped the response steps', async () => {
      const { config, release } = await slowService(site, { timeout: '1s' });
      config.proxies.proxy.response = [{ payload: 'redacted' }];
      const [doomed, survivor] = [await bridgeProcess(config), await bridgeFor(config)];
      const accepted = await submit(doomed).expect(202);
      await doomed.stop('SIGKILL');
      release();
      await collect(survivor, accepted).expect(504);
    });

    it('hands a call that outlasts the grace period to the next instance', async () => {
      const { config, release } = await slowService(site);
      const stopping = await bridgeFor({ ...config, shutdownGrace: '50ms' });
      const accepted = await submit(stopping).expect(202);
      await stopping.close();
      release();
      await collect(await bridgeFor(config), accepted).expect(200, 're work');
    });

    it('answers the caller of an instance that is cut off from the broker, once another has taken its reply', async () => {
      const { config, requests, release } = await slowService(site);
      const link = await openLink(site.port);
      onTestFinished(() => link.close());
      const cutOff = await bridgeFor({ ...config, brokers: { default: { url: `tcp://127.0.0.1:${link.port}` } } });
      const other = await bridgeFor(config);
      const waiting = cutOff.http.post('/call').set('Idempotency-Key', 'k').type('text').send('pay').then();
      await until(() => requests.length > 0);
      const accepted = await submit(other, 'pay').set('Idempotency-Key', 'k').expect(202);
      link.down();
      release();
      await collect(other, accepted).expect(200, 're pay');
      expect(await waiting).toMatchObject({ status: 200, text: 're pay' });
    });

    it('ends with 504 a call whose temporary reply queue died with its instance, and does not run it again', async () => {
      const { config, requests } = await slowService(site, { reply: null, timeout: '1s' });
      const [doomed, survivor] = [await bridgeProcess(config), await bridgeFor(config)];
      const accepted = await submit(doomed).set('Idempotency-Key', 'k').expect(202);
      await doomed.stop('SIGKILL');
      const result = await collect(survivor, accepted);
      expect(result).toMatchObject({
        status: 504,
        body: { delivery: 'sent', detail: expect.stringContaining('stored no outcome') },
      });
      await survivor.http.post('/call').set('Idempotency-Key', 'k').type('text').send('work').expect(504);
      expect(requests).toHaveLength(1);
    });
  });

  it.each(['down', 'freeze'])(
    'refuses kept calls while Redis is unreachable (%s), and loses no result',
    async (how) => {
      const { open, opened } = latch();
      const service = await backend(async ({ text }) => (text === 'slow' ? opened.then(() => 'at last') : text));
      const link = await openLink((await redisServer()).port);
      onTestFinished(() => link.close());
      const redis = { url: `redis://127.0.0.1:${link.port}` };
      const bridge = await bridgeOn(privateBroker(), throughQueue(service), { redis });
      const accepted = await submit(bridge, 'slow').expect(202);
      link[how]();
      expect((await submit(bridge, 'refused').expect(503)).body.delivery).toBe('not-sent');
      expect((await collect(bridge, accepted).expect(503)).body.delivery).toBe('unknown');
      await bridge.admin.get('/readyz?strict').expect(503, /Redis at/);
      await bridge.http.post('/call').type('text').send('plain').expect(200, 'plain');
      open();
      await until(() => bridge.seen.ended.filter(({ outcome }) => outcome === 'replied').length === 4);
      link.up();
      link.cut();
      await bridge.ready();
      await collect(bridge, accepted).expect(200, 'at last');
      expect(service.requests.map(({ text }) => text)).toEqual(['slow', 'plain']);
    },
  );

  it('frees a key that Redis took just before the connection broke', async () => {
    const { port, ask } = await redisServer();
    const link = await openLink(port);
    onTestFinished(() => link.close());
    const redis = { url: `redis://127.0.0.1:${link.port}` };
    const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()), { redis });
    const call = () => bridge.http.post('/call').set('Idempotency-Key', 'k').type('text').send('pay');
    link.onData = (chunk) => (chunk.includes('\r\nwritten\r\n') ? link.down() : chunk);
    expect((await call().expect(503)).body.delivery).toBe('not-sent');
    expect(await ask('KEYS', 'replyway:result:*')).not.toBe('');
    link.onData = undefined;
    link.up();
    await bridge.ready();
    await call().expect(200, 'pay');
  });

  it('logs in, keeps the password out of every report, and leaves no key behind', async () => {
    const { port, ask } = await redisServer('--requirepass', 'right-secret');
    const proxies = throughQueue(await backend(), { results: { keepFor: '500ms' } });
    const using = (password) =>
      configWith(privateBroker(), proxies, { redis: { url: `redis://:${password}@127.0.0.1:${port}` } });
    const refused = await bridgeFor(using('wrong-secret'), { waitUntilReady: false });
    const reports = [(await submit(refused).expect(503)).text, (await refused.admin.get('/api/status')).text];
    expect(reports[1]).toContain('WRONGPASS');
    expect(JSON.stringify([reports, refused.logs])).not.toContain('wrong-secret');
    const bridge = await bridgeFor(using('right-secret'));
    await collect(bridge, await submit(bridge).expect(202)).expect(200);
    await until(async () => (await ask('-a', 'right-secret', 'DBSIZE')) === '0');
  });

  it('verifies the certificate of a Redis that it reaches over TLS', async () => {
    const { ca, server } = await authority();
    const link = await openLink((await redisServer()).port, { secure: server.pem });
    onTestFinished(() => link.close());
    const [url, proxies] = [`rediss://127.0.0.1:${link.port}/1`, throughQueue(await backend())];
    const wary = await bridgeFor(configWith(privateBroker(), proxies, { redis: { url } }), { waitUntilReady: false });
    expect(wary.problems()).toEqual([expect.stringContaining('certificate')]);
    const bridge = await bridgeOn(privateBroker(), proxies, { redis: { url, tls: { ca } } });
    await collect(bridge, await submit(bridge).expect(202)).expect(200, 'work');
  });

  it('opens records of format 1, and leaves those of a later format alone', async () => {
    const { url, ask } = await redisServer();
    const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()), { redis: { url } });
    // As the first release wrote it for the request below. It must never be changed.
    const record =
      '{"format":1,"state":"done","secret":"8Y3KaQ5MhR6Yk_zBR1fN2w","owner":"_kSozM2J7a5wtUxeWDmZeb19ixJkOoOWrWLQiaeBtpI","fingerprint":"uYoqU6cW_Y4z_Ose_qbOUKknOoUTtQZJ-FU9NkheOVw","requestId":"first","keepFor":3600000,"response":{"status":201,"contentType":"text/plain; charset=utf-8","headers":{"X-Order":"7"},"body":"c3RvcmVkOiBHcsO8w59l"}}';
    const [slot, secret] = ['Cj1wCMa-ODZ0QbfYAXKt9F', JSON.parse(record).secret];
    const store = async (text) => {
      await ask('HSET', `replyway:result:front/${slot}`, 'record', text, 'writer', '');
      await ask('PEXPIRE', `replyway:result:front/${slot}`, 60_000);
    };
    await store(record);
    const repeat = () => bridge.http.post('/call?a=1').set('Idempotency-Key', 'order-1').type('text').send('Grüße');
    for (const response of [await bridge.http.get(`/_replyway/results/front/${slot}${secret}`), await repeat()]) {
      expect(response).toMatchObject({
        status: 201,
        text: 'stored: Grüße',
        headers: { 'x-order': '7', 'x-request-id': 'first' },
      });
    }
    await store(record.replace('"format":1', '"format":3'));
    await repeat().expect(503, /a later release/);
    await ask('SET', `replyway:result:front/${slot}`, '[3,"unknown"]\n');
    await repeat().expect(503, /a later release/);
  });
});
