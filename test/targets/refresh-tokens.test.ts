// A refresh token that its server replaces, through restarts, reloads, outages and several instances.
import { expect, it, onTestFinished } from 'vitest';
import { describeWith, REDIS, redisServer } from '../operations/support.js';
import { movableClock } from '../security/clock.js';
import { backend, bridgeOn, configWith, latch, times } from '../support/bridges.js';
import { openLink } from '../support/link.js';
import { until } from '../support/processes.js';
import { tokenServer } from './support.js';

/** A token server that takes each refresh token once, and a backend that answers with the access token. */
async function rotating(beforeAnswer = () => undefined) {
  let valid = 'refresh-0';
  const tokens = await tokenServer(async (count, { text }) => {
    if (new URLSearchParams(text).get('refresh_token') !== valid) return { status: 400, error: 'invalid_grant' };
    valid = `refresh-${count}`;
    await beforeAnswer();
    return { refresh_token: valid };
  });
  return { tokens, ...(await proxiesUsing(tokens)) };
}

async function proxiesUsing(tokens) {
  const service = await backend(({ headers }) => headers.authorization);
  const proxyAt = (path, more?) => ({
    from: { http: path },
    to: { http: service.url, auth: tokens.auth({ refreshToken: 'refresh-0', ...more }) },
    retry: { attempts: 1 },
  });
  const start = (url?) => bridgeOn(undefined, { p: proxyAt('/') }, url && { redis: { url } });
  return { proxyAt, start };
}

const sentTo = (tokens) => tokens.forms().map((form) => form.refresh_token);
const logOf = ({ logs }) => JSON.stringify(logs);

it('is shared by targets with different scopes, and kept through a reload that changes their settings', async () => {
  const { tokens, proxyAt } = await rotating();
  const bridge = await bridgeOn(undefined, { a: proxyAt('/a', { scope: 'a' }), b: proxyAt('/b', { scope: 'b' }) });
  await Promise.all(['/a', '/b'].map((path) => bridge.http.get(path).expect(200)));
  await bridge.reload(configWith(undefined, { a: proxyAt('/a', { clientSecret: 'renewed' }) }));
  await bridge.http.get('/a').expect(200);
  expect(sentTo(tokens)).toEqual(['refresh-0', 'refresh-1', 'refresh-2']);
});

it('warns without Redis, and names the cause when a restart has lost it', async () => {
  const { start } = await rotating();
  const first = await start();
  await first.http.get('/').expect(200);
  expect(logOf(first)).toMatch(/has replaced the configured refreshToken/);
  const second = await start();
  await second.http.get('/').expect(502);
  expect(logOf(second)).toMatch(/invalid_grant.*used already; configure a new refreshToken, and .*redis/);
  expect(logOf(first) + logOf(second)).not.toMatch(/refresh-\d/);
});

describeWith(REDIS, 'with Redis', () => {
  async function linkTo(redis) {
    const link = await openLink(redis.port);
    onTestFinished(() => link.close());
    return { link, url: `redis://127.0.0.1:${link.port}` };
  }

  it('is used once by instances that renew together, outlasts them, and is not stored in the clear', async () => {
    const redis = await redisServer();
    const { tokens, start } = await rotating();
    const bridges = await Promise.all(times(3, () => start(redis.url)));
    await Promise.all(bridges.map(({ http }) => http.get('/').expect(200)));
    await Promise.all(bridges.map((bridge) => bridge.close()));
    await (await start(redis.url)).http.get('/').expect(200, 'Bearer t4');
    expect(sentTo(tokens)).toEqual(times(4, (count) => `refresh-${count}`));

    const key = await redis.ask('KEYS', '*refresh*');
    const stored = await redis.ask('HGETALL', key);
    const decoded = stored.split(/[.\n]/).map((part) => Buffer.from(part, 'base64url').toString());
    expect(stored).toMatch(/generation\n4/);
    expect([key, stored, ...decoded, ...bridges.map(logOf)].join()).not.toMatch(/refresh-\d/);
    expect(Number(await redis.ask('TTL', key))).toBeGreaterThan(0);
  });

  it('is stored by an instance that is stopped while it renews', async () => {
    const redis = await redisServer();
    const slow = latch();
    const { tokens, start } = await rotating(() => slow.opened);
    const first = await start(redis.url);
    await first.http.get('/').set('Replyway-Timeout', '50ms').expect(504);
    await until(() => tokens.requests.length === 1);
    const closed = first.close();
    await until(() => first.url === undefined);
    slow.open();
    await closed;
    await (await start(redis.url)).http.get('/').expect(200);
  });

  it('is stored once Redis is back, and not spent until then', async () => {
    const skip = movableClock();
    const redis = await redisServer();
    const { link, url } = await linkTo(redis);
    const { tokens, start } = await rotating(() => tokens.requests.length === 1 && link.down());
    const bridge = await start(url);
    await bridge.http.get('/').expect(200, 'Bearer t1');
    skip('2h');
    await bridge.http.get('/').expect(502);
    expect(logOf(bridge)).toMatch(/the newest refresh token cannot be read: Redis at/);
    link.up();
    await (await start(redis.url)).http.get('/').expect(200, 'Bearer t2');
    await until(async () => (await bridge.http.get('/')).text === 'Bearer t3');
  });

  it('is put back by an instance after Redis has lost it', async () => {
    const skip = movableClock();
    const redis = await redisServer();
    const { start } = await rotating();
    const { http } = await start(redis.url);
    await http.get('/').expect(200);
    await redis.ask('FLUSHALL');
    skip('2h');
    await http.get('/').expect(200, 'Bearer t2');
    await (await start(redis.url)).http.get('/').expect(200, 'Bearer t3');
  });

  it('needs no Redis once the server has shown that it does not replace it', async () => {
    const skip = movableClock();
    const redis = await redisServer();
    const { start } = await proxiesUsing(await tokenServer());
    const { http } = await start(redis.url);
    await http.get('/').expect(200, 'Bearer t1');
    await redis.stop();
    skip('2h');
    await http.get('/').expect(200, 'Bearer t2');
  });
});
