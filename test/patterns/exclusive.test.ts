// One active consumer with standbys.
import { describe, expect, it } from 'vitest';
import { bridgeFor, bridgeOn, configWith } from '../support/bridges.js';
import { numbered, sendAll, statusBackend } from '../support/consuming.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ_AMQP, describeOn, EACH_PROTOCOL, linkTo, QUORUM, RABBITS, unique } from '../support/sites.js';

/** A bridge with a backend of its own, and a link that can be cut. */
async function instance(site, from, statusOf) {
  const service = await statusBackend(statusOf);
  const link = await linkTo(site);
  const configOf = (more) => configWith(link.url, { proxy: { from: { ...from, ...more }, to: { http: service.url } } });
  const bridge = await bridgeFor(configOf());
  return { ...service, link, bridge, reload: (more) => bridge.reload(configOf(more)) };
}

describeOn([...EACH_PROTOCOL, ACTIVEMQ_AMQP, QUORUM], 'an exclusive queue', (site) => {
  it('feeds one instance, and a ready standby takes over in order when that fails', async () => {
    const queue = unique('in');
    const peer = await site.peer();
    const from = { queue, exclusive: true, concurrency: 1 };
    const active = await instance(site, from, (text) => (text === '10' ? 503 : 200));
    const standby = await instance(site, from);
    await sendAll(peer, queue, numbered(20));
    await until(() => active.triesOf('10') >= 2);
    expect(standby.requests).toEqual([]);
    active.link.down();
    await until(() => standby.taken.length === 10);
    expect([...active.taken, ...standby.taken]).toEqual(numbered(20));

    active.link.up();
    await active.bridge.ready();
    await sendAll(peer, queue, numbered(10, 'later'));
    await until(() => standby.taken.length === 20);
    expect(active.taken).toHaveLength(10);
  });

  it('is asked for in its name too, and has one consumer through a reload', async () => {
    const queue = unique('in');
    const peer = await site.peer();
    const from = { queue: `${queue}?consumer.exclusive=true` };
    const statusOf = (text) => (text === 'bad' ? 400 : 200);
    const both = await Promise.all([instance(site, from, statusOf), instance(site, from, statusOf)]);
    const counts = () => both.map(({ taken }) => taken.length).sort();
    await both[0].reload({ concurrency: 2 });
    await sendAll(peer, queue, [...numbered(20), 'bad']);
    expect((await (await peer.collect(`${queue}.DLQ`)).next()).text).toBe('bad');
    await until(() => counts()[0] + counts()[1] >= 20);
    expect(counts()).toEqual([0, 20]);
  });
});

describeOn(RABBITS, 'an exclusive queue with a single active consumer of its own', (site) => {
  it('is consumed', async () => {
    const queue = unique('in');
    const declare = { arguments: { 'x-single-active-consumer': true } };
    const { taken } = await instance(site, { queue, exclusive: true, declare });
    await sendAll(await site.peer(), queue, ['order']);
    expect(await until(() => taken[0])).toBe('order');
  });
});

describe('exclusive', () => {
  it('has a ready standby on the in-process broker', async () => {
    const queue = unique('in');
    const services = [await statusBackend(), await statusBackend()];
    const front = { from: { http: '/' }, to: { queue, oneWay: true } };
    const start = ({ url }) =>
      bridgeOn('memory:', { front, proxy: { from: { queue, exclusive: true }, to: { http: url } } });
    const active = await start(services[0]);
    const { http } = await start(services[1]);
    await active.close();
    await http.post('/').type('text').send('order').expect(202);
    expect(await until(() => services[1].taken[0])).toBe('order');
  });

  const to = { http: 'http://127.0.0.1:1' };
  it.each([
    [{ topic: 'a', exclusive: true }, 'write "durable: <name>"'],
    [{ queue: 'a', exclusive: true, batches: { schedule: '1h' } }, 'cannot be used with "batches"'],
    [{ queue: 'a', exclusive: true, declare: { autoDelete: true } }, 'write "autoDelete: false"'],
    [{ queue: 'taken?consumer.exclusive=true' }, 'give each a queue of its own'],
    [{ queue: 'a?consumer.exclusive=true', exclusive: false }, 'contradicts ?consumer.exclusive=true'],
    [{ queue: 'a?consumer.prefetchSize=1' }, 'no option but ?consumer.exclusive=true'],
  ])('is refused where it cannot be right (%#)', async (from, advice) => {
    const proxies = { proxy: { from, to }, other: { from: { queue: 'taken' }, to } };
    await expect(bridgeOn('amqp://127.0.0.1:1', proxies)).rejects.toThrow(advice);
  });
});
