import { expect, it } from 'vitest';
import { bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, RABBITMQ, unique } from '../support/sites.js';

describeOn([ACTIVEMQ, RABBITMQ], 'a stored message', (site) => {
  async function start() {
    const [source, store, target, peer] = [unique('source'), unique('store'), unique('target'), await site.peer()];
    const arrivals = await peer.collect(target);
    const { seen } = await bridgeOn(site, {
      keep: { from: { queue: source }, request: [{ store: { queue: store, oneWay: true } }, 'drop'] },
      open: { from: { queue: store }, request: ['openStored'], to: { queue: target, oneWay: true } },
    });
    return { source, store, peer, arrivals, seen };
  }

  it('keeps its correlation id, type, priority and lifetime', async () => {
    const { source, peer, arrivals } = await start();
    const kept = { text: 'fern', correlationId: 'order-7', type: 'Order', priority: 7 };
    await peer.send(source, { ...kept, timeToLive: 600_000 });
    const arrived = await arrivals.next();
    expect(arrived).toMatchObject(kept);
    expect(arrived.timeToLive).toBeGreaterThan(500_000);
    expect(arrived.timeToLive).toBeLessThan(601_000);
  });

  it('becomes a dead letter if it expired in the store', async () => {
    const { store, peer, seen } = await start();
    const head = '{"format":1,"kind":"text","jms":{"correlationId":"a","expiresAt":1},"variables":[]}';
    await peer.send(store, { bytes: Buffer.from(`${head}\nfern`) });
    expect((await until(() => seen.deadLetter[0])).fault.kind).toBe('expired');
  });
});
