// Artemis reads `address::queue` as two names, and shares an address's messages among its queues.
import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { bridgeOn } from '../support/bridges.js';
import { numbered, sendAll, statusBackend } from '../support/consuming.js';
import { until } from '../support/processes.js';
import { ARTEMIS, describeOn, RABBITMQ, unique } from '../support/sites.js';

const refusingBad = () => statusBackend((text) => (text === 'bad' ? 400 : 200));

describeOn([ARTEMIS], 'a queue that is named with its address', (site) => {
  it('has its dead letters outside that address, and its backlog counted', async () => {
    const [address, queue] = ['orders', 'north'].map(unique);
    const peer = await site.peer();
    const service = await refusingBad();
    const from = { queue: `${address}::${queue}`, exclusive: true };
    const { seen, admin } = await bridgeOn(site, { proxy: { from, to: { http: service.url } } });
    await sendAll(peer, address, ['bad']);
    expect((await until(() => seen.deadLetter[0])).queue).toBe(`${address}.${queue}.DLQ`);
    await sendAll(peer, address, numbered(10));
    await until(() => service.taken.length === 10);
    expect((await admin.get('/metrics')).text).toMatch(new RegExp(`queue_consumers.*::${queue}"} 1`));
  });

  it('has its late replies outside that address', async () => {
    const [address, queue] = ['replies', 'north'].map(unique);
    const to = { queue: unique('service'), reply: { queue: `${address}::${queue}`, exclusive: true } };
    const { seen } = await bridgeOn(site, { proxy: { from: { http: '/' }, to } });
    await sendAll(await site.peer(), address, ['stray'], { correlationId: 'unknown' });
    expect((await until(() => seen.strayReply[0])).parkedOn).toBe(`${address}.${queue}.LATE`);
  });

  it('is told of the letters that 0.2.0 parked on its address, which can be replayed', async () => {
    const queue = `${unique('orders')}::${unique('north')}`;
    const service = await statusBackend();
    const properties = {
      replywayFormat: 1,
      replywaySource: `queue:${queue}`,
      replywayKind: 'backend-error',
      replywayReason: 'the backend answered 400',
    };
    await sendAll(await site.peer(), `${queue}.DLQ`, ['old'], { properties });
    const { logs } = await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
    const { msg } = await until(() => logs.find((line) => line.msg.includes('dead-letters replay')));
    await replyway([.../"replyway (.*?)"/.exec(msg)[1].split(' '), '--broker', site.url]);
    expect(await until(() => service.taken[0])).toBe('old');
  });

  it.each([
    [{ queue: 'orders::north', deadLetter: 'orders::failed' }, 'is on the same Artemis address'],
    [{ queue: 'orders', deadLetter: 'orders::failed' }, 'is on the same Artemis address'],
    [{ queue: 'orders.#' }, 'deadLetter is required'],
  ])('is refused a dead-letter queue that would share its messages (%#)', async (from, reason) => {
    await expect(bridgeOn(site, { proxy: { from, to: { queue: 'out' } } })).rejects.toThrow(reason);
  });
});

describeOn([RABBITMQ], 'a name with :: on another broker', (site) => {
  it('keeps its dead-letter queue', async () => {
    const queue = unique('Orders::Created');
    const { seen } = await bridgeOn(site, { proxy: { from: { queue }, to: { http: (await refusingBad()).url } } });
    await sendAll(await site.peer(), queue, ['bad']);
    expect((await until(() => seen.deadLetter[0])).queue).toBe(`${queue}.DLQ`);
  });
});
