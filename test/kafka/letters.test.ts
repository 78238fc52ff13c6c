import { join } from 'node:path';
import { expect, it } from 'vitest';
import { replayDeadLetters } from '../../src/dead-letters/replay.js';
import { describeInChromium } from '../operations/browser.js';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeFor, bridgeOn, configWith, folderWith, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { describeOn, KAFKA } from '../support/sites.js';

/** The proxy `orders`, whose service has refused `records` and refuses any body with "bad" in it. */
async function parked(site, records, { letterTopic } = {}) {
  const peer = await site.peer();
  const topic = await peer.newTopic('orders');
  const deadLetters = `${topic}.DLQ`;
  if (letterTopic) await peer.declare(deadLetters, letterTopic);
  let isMended = false;
  const service = await backend(({ text }, response) => {
    response.statusCode = isMended && !text.includes('bad') ? 200 : 422;
    return `about ${text.slice(0, 20)}`;
  });
  const bridge = await bridgeOn(site, { orders: { from: { queue: topic }, to: { http: service.url } } });
  // Only records of one key are sure to be parked in order.
  const haveOneKey = records.every(({ key }) => key === records[0].key);
  let sent = 0;
  for (const batch of haveOneKey ? [records] : records.map((record) => [record])) {
    await peer.sendAll(topic, batch);
    sent += batch.length;
    await until(() => bridge.seen.deadLetter.length === sent);
  }
  isMended = true;
  service.requests.length = 0;
  const path = '/api/proxies/orders/dead-letters';
  const list = async (query = {}) => (await bridge.admin.get(path).query(query).expect(200)).body;
  const post = async (action, body) => (await bridge.admin.post(`${path}/${action}`).send(body).expect(200)).body;
  return { peer, topic, deadLetters, service, bridge, list, post };
}

const bodies = ({ letters }) => letters.map(({ body }) => body);
const isOurs = ([name]) => /^(replyway|x-request-id)/i.test(name);
const asSent = ({ keyBytes, bytes, headers }) => ({ keyBytes, bytes, headers: headers.filter((one) => !isOurs(one)) });

describeOn([KAFKA], 'dead letters', (site) => {
  it('are stored compacted by their own ids, and replayed with their keys, tombstones and headers', async () => {
    const headers = [
      ['tag', 'a'],
      ['tag', Buffer.of(0, 255)],
      ['none', null],
    ];
    const records = [
      { key: 'k', text: 'one', headers },
      { key: 'gone' },
      { key: Buffer.of(0, 1), text: '' },
      { text: 'x' },
    ];
    const { peer, topic, deadLetters, list, post, service } = await parked(site, records);
    expect(await peer.configs(deadLetters)).toMatchObject({ 'cleanup.policy': 'compact' });
    const { letters } = await list();
    expect(letters).toMatchObject(times(4, (at) => ({ messageId: `${topic}:0:${at}`, backend: { status: 422 } })));
    expect((await list({ search: 'GONE' })).letters).toMatchObject([{ group: 'gone' }]);
    const stored = (await peer.collect(deadLetters)).messages;
    await until(() => stored.length === 4);
    expect(stored.map(({ key }) => key)).toEqual(letters.map(({ id }) => id));
    expect(stored[1]).toMatchObject({
      text: '',
      properties: { replywayFormat: '1', replywayKey: 'gone', replywayTombstone: 'true', replywayKind: 'refused' },
    });

    expect(await post('replay', { all: true })).toMatchObject({ replayed: 4, problems: [] });
    const { messages } = await peer.collect(topic);
    await until(() => messages.length === 8 && service.requests.length === 4 && stored.length === 8);
    expect(messages.slice(4).map(asSent)).toEqual(messages.slice(0, 4).map(asSent));
    expect(stored.slice(4)).toMatchObject(letters.map(({ id }) => ({ key: id, bytes: null })));
    expect((await list()).total).toBe(0);
  });

  it('are listed, edited, replayed and discarded by the command, which writes to no ordinary topic', async () => {
    const records = ['bad 0', 'order 1', 'order 2', 'order 3'].map((text) => ({ key: 'k', text }));
    const { peer, topic, deadLetters, service, list } = await parked(site, records);
    const command = (action, queue, ...args) =>
      replyway(['dead-letters', action, queue, '--broker', site.url, ...args]);
    const { stdout } = await command('list', deadLetters, '--json', '--search', 'order ');
    const [first, second] = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const file = join(await folderWith({ body: 'mended' }), 'body');
    expect(await command('replay', deadLetters, '--id', first.id, '--body', file)).toMatchObject({ code: 0 });
    expect(await command('discard', deadLetters, '--id', second.id, '--yes')).toMatchObject({ code: 0 });
    expect(await command('replay', deadLetters)).toMatchObject({ stdout: expect.stringContaining('replayed 2') });
    await until(async () => service.requests.length === 3 && (await list()).total === 1);
    expect(service.requests.map(({ text }) => text)).toEqual(['mended', 'bad 0', 'order 3']);
    expect((await list()).letters).toMatchObject([{ body: 'bad 0', wasReplayed: true }]);

    expect(await command('discard', topic, '--id', 'k', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('cannot hold dead letters'),
    });
    expect((await peer.partitions(topic))[0].end).toBe(7);
  });

  it("keep their order on a topic of several partitions, beside another system's records", async () => {
    const records = times(250, (index) => ({ key: 'k', text: `order ${index}` }));
    const letterTopic = { partitions: 3, configs: { 'retention.ms': '-1' } };
    const { peer, deadLetters, list, post, service } = await parked(site, records, { letterTopic });
    await peer.sendAll(deadLetters, [
      { text: 'no key', partition: 1 },
      { key: 'theirs', text: 'keyed', partition: 2 },
    ]);
    expect(await list({ offset: 249 })).toMatchObject({ total: 252, letters: [{ body: 'order 249' }, {}, {}] });
    expect(await post('replay', { all: true })).toMatchObject({ replayed: 250, isComplete: true });
    await until(() => service.requests.length === 250);
    expect(service.requests.map(({ text }) => text)).toEqual(records.map(({ text }) => text));
    const listing = await list({ keys: true });
    expect(bodies(listing)).toEqual(['no key', 'keyed']);
    expect(await post('discard', { ids: listing.keys })).toEqual({ discarded: 2, problems: [] });
    expect((await list()).total).toBe(0);
  });

  it('are sent once by two replays at the same moment', async () => {
    const records = times(20, (index) => ({ key: 'k', text: `order ${index}` }));
    const letterTopic = { partitions: 2, configs: { 'cleanup.policy': 'compact' } };
    const { peer, topic, deadLetters } = await parked(site, records, { letterTopic });
    const connections = [await connectTo(site.url), await connectTo(site.url)];
    const reports = await Promise.all(connections.map((one) => replayDeadLetters(one, deadLetters, {})));
    expect(reports.map(({ replayed }) => replayed).sort()).toEqual([0, 20]);
    expect(reports.flatMap(({ problems }) => problems)).toEqual([]);
    expect(await peer.partitions(topic)).toMatchObject([{ end: 40 }]);
  });

  it('hold a record that fills its own topic, and only the place of one that theirs cannot take', async () => {
    const records = [{ text: 'x'.repeat(1_048_000) }];
    expect((await (await parked(site, records)).list()).letters).toMatchObject([{ bytes: 1_048_000 }]);
    const letterTopic = { configs: { 'cleanup.policy': 'compact', 'max.message.bytes': '10000' } };
    const { topic, list } = await parked(site, records, { letterTopic });
    expect((await list()).letters).toMatchObject([
      { bytes: 0, messageId: `${topic}:0:0`, reason: expect.stringContaining('too large to copy') },
    ]);
  });

  it('reach a proxy that consumes their topic with their own keys, and their removals do not', async () => {
    const { peer, deadLetters, list, post } = await parked(site, [{ key: 'k1', text: 'one' }]);
    await post('discard', { ids: (await list({ keys: true })).keys });
    await peer.send(deadLetters, { key: 'k2', text: 'two' });
    const copies = await peer.newTopic('copies');
    await bridgeOn(site, {
      alerts: { from: { queue: deadLetters, concurrency: 1 }, to: { queue: copies, oneWay: true } },
    });
    const { messages } = await peer.collect(copies);
    await until(() => messages.some(({ text }) => text === 'two'));
    expect(messages.map(({ key, text }) => `${key} ${text}`)).toEqual(['k1 one', 'k2 two']);
  });

  it('are not trusted to a topic that deletes old records', async () => {
    const peer = await site.peer();
    const [queue, deadLetter] = [await peer.newTopic('orders'), await peer.newTopic('letters')];
    const config = configWith(site, { orders: { from: { queue, deadLetter }, request: ['drop'] } });
    const bridge = await bridgeFor(config, { waitUntilReady: false });
    await until(() => bridge.problems().some((problem) => /cannot hold dead letters.*cleanup\.policy/.test(problem)));
  });
});

describeInChromium('the console', (open) => {
  describeOn([KAFKA], 'on Kafka', (site) => {
    it("shows each group's lag as its backlog, and mends a letter", async () => {
      const peer = await site.peer();
      const queue = await peer.newTopic('orders', { partitions: 2 });
      const service = await backend(({ text }, response) => ((response.statusCode = text === 'bad' ? 422 : 200), 'no'));
      const bridge = await bridgeOn(site, {
        orders: { from: { queue }, to: { http: service.url } },
        audit: { from: { queue, consumerGroup: `audit.${queue}`, deadLetter: `${queue}.audit` }, request: ['drop'] },
      });
      await bridge.admin.post('/api/proxies/audit/pause').expect(200);
      await peer.sendAll(
        queue,
        ['bad', 'a', 'b'].map((text, index) => ({ text, partition: index % 2 })),
      );
      await until(async () => {
        const committed = Object.values((await peer.group(`replyway.${queue}`, queue)).committed);
        return committed.reduce((sum, offset) => sum + offset, 0) === 3;
      });
      const { page, card, press, complaints } = await open(bridge.adminUrl);
      await card('audit')
        .locator('.load', { hasText: /3 waiting.*0 consumers/ })
        .waitFor();
      await card('orders')
        .locator('.load', { hasText: /0 waiting.*1 consumer/ })
        .waitFor();
      expect((await bridge.admin.get('/metrics')).text).toContain(`queue="${queue}",group="audit.${queue}"} 3\n`);

      await card('orders')
        .getByRole('button', { name: /Dead letters ?1/ })
        .click();
      await press('Open');
      await press('Edit');
      await page.getByLabel('Edited body').fill('good');
      await press('Replay edited');
      await page.locator('.report.good', { hasText: '1 succeeded' }).waitFor();
      await page.getByText('0 letters on').waitFor();
      expect([service.requests.at(-1).text, complaints]).toEqual(['good', []]);
    });
  });
});
