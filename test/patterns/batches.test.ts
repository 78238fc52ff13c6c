import { join } from 'node:path';
import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeFor, bridgeOn, configWith, folderWith, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS, describeOn, linkTo, QUORUM, unique } from '../support/sites.js';

/** A queue that holds `count` numbered messages. */
async function filledQueue(site, count) {
  const [queue, peer, texts] = [unique('invoices'), await site.peer(), times(count, String)];
  await peer.declare(queue);
  for (const text of texts) await peer.send(queue, { text, persistent: true });
  const consumersAre = (wanted) => until(async () => (await peer.stats(queue)).consumers === wanted);
  return { queue, texts, consumersAre };
}

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS, QUORUM], 'a queue that is taken in batches', (site) => {
  it('parks no message for having been sent ahead to a full batch', async () => {
    const { queue, texts } = await filledQueue(site, 5);
    const { url, requests } = await backend();
    const from = { queue, batches: { schedule: '200ms', size: 2 } };
    const { seen } = await bridgeOn(site, { proxy: { from, to: { http: url }, retry: { deliveries: 1 } } });
    await until(() => requests.length + seen.deadLetter.length >= texts.length);
    expect(requests.map(({ text }) => text).sort()).toEqual(texts);
  });
});

describeOn([QUORUM], 'a batch', (site) => {
  it('does not use up the deliveries of a message that one instance after another is sent ahead', async () => {
    const [instances, retry] = [5, { deliveries: 3 }];
    const { queue, texts, consumersAre } = await filledQueue(site, 8);
    const turns = times(instances, latch);
    const { url, requests } = await backend(async ({ text }) => (await turns[text]?.opened, 'done'));
    const start = (batches) => bridgeOn(site, { proxy: { from: { queue, batches }, to: { http: url }, retry } });
    await Promise.all(times(instances, () => start({ schedule: '1h', size: 1 })));
    await until(() => requests.length === instances);
    for (const [at, turn] of turns.entries()) {
      turn.open();
      await consumersAre(instances - at - 1);
    }
    const { seen } = await start({ schedule: '1h' });
    await until(() => requests.length + seen.deadLetter.length >= texts.length);
    expect(requests.map(({ text }) => text).sort()).toEqual(texts);
  });

  it('goes on through a reload, ends at a pause, and is followed by another on resuming', async () => {
    const { queue, consumersAre } = await filledQueue(site, 6);
    const turns = times(2, latch);
    const { url, requests } = await backend(async ({ text }) => (await turns[text]?.opened, 'done'));
    const from = { queue, concurrency: 1, batches: { schedule: '1h', size: 3 } };
    const configTo = (path) => configWith(site, { proxy: { from, to: { http: url + path } } });
    const bridge = await bridgeFor(configTo('/old'));
    await until(() => requests.length === 1);
    await bridge.reload(configTo('/new'));
    turns[0].open();
    await until(() => requests.length === 2);
    const pausing = bridge.admin.post('/api/proxies/proxy/pause').then(({ status }) => status);
    await until(async () => (await bridge.admin.get('/api/status')).text.includes('"state":"paused"'));
    turns[1].open();
    expect(await pausing).toBe(200);
    await consumersAre(0);
    await bridge.admin.post('/api/proxies/proxy/resume').expect(200);
    await until(() => requests.length >= 5);
    await consumersAre(0);
    expect(requests.map(({ url: path, text }) => path + text)).toEqual(['/old0', '/new1', '/new2', '/new3', '/new4']);
  });

  it('that is due while the broker is down takes its size once the broker is back', async () => {
    const { queue, consumersAre } = await filledQueue(site, 5);
    const [{ url, requests }, link] = [await backend(), await linkTo(site)];
    link.down();
    const from = { queue, batches: { schedule: '1h', size: 2 } };
    const config = configWith(link.url, { proxy: { from, to: { http: url } } });
    const bridge = await bridgeFor(config, { waitUntilReady: false });
    await until(() => bridge.problems().length > 0);
    link.up();
    await until(() => requests.length >= 2);
    await consumersAre(0);
    expect([requests.length, bridge.problems()]).toEqual([2, []]);
  });
});

it('doctor warns of batches that are never due', async () => {
  const proxy = { from: { queue: 'Q', batches: { schedule: '0 0 0 1 1 * 2020' } }, to: { queue: 'R', oneWay: true } };
  const folder = await folderWith({ 'config.json': JSON.stringify(configWith('memory:', { proxy })) });
  expect((await replyway(['doctor', join(folder, 'config.json')])).stdout).toMatch(/warning .* is never due/);
});
