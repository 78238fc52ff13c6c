import { join } from 'node:path';
import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { bridgeOn, folderWith, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import {
  ACTIVEMQ,
  ACTIVEMQ_AMQP,
  ACTIVEMQ_STOMP,
  describeOn,
  EACH_PROTOCOL,
  linkTo,
  QUORUM,
  RABBITMQ,
  unique,
} from '../support/sites.js';
import { sharedQueue } from './letters.js';

const bodies = ({ letters }) => letters.map(({ body }) => body);

describeOn([...EACH_PROTOCOL, QUORUM], 'a shared dead-letter queue', (site) => {
  it("is counted, paged, searched, replayed and discarded past another proxy's letters", async () => {
    // ActiveMQ stops a browse of a RANKED queue at 400, as it does for any queue with a policy.
    const { park, list, post, service } = await sharedQueue(site, { deadLetter: unique('RANKED') });
    await park('bills', 450);
    await park('orders', 30, (index) => ({ text: `${'x'.repeat(5000)} Größe ${index}.` }));
    const [page, theirs] = await Promise.all([
      list('orders', { offset: 25, limit: 4 }),
      list('bills', { offset: 448 }),
    ]);
    expect(page).toMatchObject({ total: 30, matching: 30, others: { bills: 450 }, hasMore: true });
    expect(page.letters.map(({ requestId, isCut }) => [requestId, isCut])).toEqual(
      times(4, (at) => [`orders-${25 + at}`, true]),
    );
    expect([bodies(theirs), theirs.gap]).toEqual([['bills 448', 'bills 449'], undefined]);

    expect((await list('bills')).total).toBe(450);
    const { letters, keys } = await list('orders', { search: 'GRÖßE 7.', keys: true });
    expect(keys).toEqual([letters[0].key]);
    expect(await post('bills', 'discard', { ids: keys })).toMatchObject({
      discarded: 0,
      problems: [expect.stringContaining('not found')],
    });
    expect(await post('orders', 'discard', { ids: keys })).toEqual({ discarded: 1, problems: [] });
    expect(await post('orders', 'replay', { all: true })).toMatchObject({ replayed: 29, problems: [] });
    await until(() => service.requests.length === 29);
    expect(service.requests.filter(({ text }) => text.endsWith(' 7.'))).toEqual([]);
    expect(bodies(await list('bills', { limit: 1000 }))).toEqual(times(450, (index) => `bills ${index}`));
  });
});

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP, ACTIVEMQ_AMQP], 'a listing on a broker that cuts a browse short', (site) => {
  it('has every letter, whatever the size of the page', async () => {
    const { park, list } = await sharedQueue(site, { deadLetter: unique('PAGED.DLQ') });
    await park('orders', 70);
    const full = await list('orders');
    await park('orders', 1);
    const longer = await list('orders');
    expect([full.total, full.gap, longer.total, longer.gap]).toEqual([70, undefined, 71, undefined]);
  });

  it('says so when another reader holds some of the letters', async () => {
    const { park, list, deadLetter } = await sharedQueue(site, { deadLetter: unique('PAGED.DLQ') });
    await park('orders', 90);
    const other = await connectTo(site.url);
    await other.consume(
      { source: { type: 'queue', name: deadLetter }, prefetch: 10 },
      { onMessage() {}, onEnded() {} },
    );
    expect((await list('orders')).gap).toContain('another reader');
  });
});

describeOn([ACTIVEMQ], "letters that do not all fit in the broker's memory", (site) => {
  it('are not passed off as the whole queue', async () => {
    const { park, letter, list, post } = await sharedQueue(site, { deadLetter: unique('SMALL.DLQ') });
    await park('orders', 16, () => ({ text: 'x'.repeat(4 * 2 ** 20), persistent: true }));
    const { total, gap } = await list('orders');
    expect([total < 16, gap]).toEqual([true, expect.stringContaining('fit in its memory')]);
    await letter('bills', 'behind', { text: 'last', persistent: true });
    expect(await post('bills', 'replay', { all: true })).toMatchObject({
      replayed: 0,
      isComplete: false,
      problems: [expect.stringContaining('fit in its memory')],
    });
  });
});

describeOn([ACTIVEMQ, RABBITMQ, QUORUM], 'a dead letter', (site) => {
  it('is read whole, and edited in its own charset without touching what was not edited', async () => {
    const { letter, list, post, path, bridge, service } = await sharedQueue(site);
    const text = `bad größe ${'y'.repeat(100_000)}`;
    const contentType = 'text/plain; charset=iso-8859-1';
    const properties = { contentType, tenant: 'acme', region: 'eu', drop: 'me', dbPassword: 'SECRET' };
    await letter('orders', 'r-1', { bytes: Buffer.from(text, 'latin1'), properties });
    const listing = await list('orders');
    expect([JSON.stringify(listing).includes('SECRET'), (await list('orders', { search: 'SECRET' })).matching]).toEqual(
      [false, 0],
    );
    const [{ key }] = listing.letters;
    const own = path('orders', `/${encodeURIComponent(key)}`);
    expect((await bridge.admin.get(own)).body).toMatchObject({ body: text, isCut: false });
    const file = await bridge.admin.get(`${own}/body`).expect('Content-Disposition', /attachment/);
    expect(file.body).toEqual(Buffer.from(text, 'latin1'));

    const refused = await post('orders', 'replay', { ids: [key], edit: { body: '😀' } });
    expect(refused).toMatchObject({ replayed: 0, problems: [expect.stringContaining('iso-8859-1 does not have')] });
    const edit = { body: 'größe', properties: { tenant: 'other', drop: null } };
    expect(await post('orders', 'replay', { ids: [key], edit })).toMatchObject({ replayed: 1, problems: [] });
    const { body, headers } = await until(() => service.requests[0]);
    const charset = /charset=(.*)/.exec(headers['content-type'])[1];
    expect([new TextDecoder(charset).decode(body), headers.drop]).toEqual(['größe', undefined]);
    expect(headers).toMatchObject({ tenant: 'other', region: 'eu', dbpassword: 'SECRET', 'x-request-id': 'r-1' });
    await bridge.admin.get(own).expect(404);
  });

  it('that has no id of its own and fails again is reported, at once or after its retries, and is kept', async () => {
    const { letter, list, post, bridge } = await sharedQueue(site, { retry: { attempts: 2, delay: '3s' } });
    await letter('orders', 'r-1', { text: 'bad' });
    await letter('orders', 'r-1', { text: 'crash' });
    await letter('orders', 'r-1', { text: 'fine' });
    const { outcome, ...report } = await post('orders', 'replay', { all: true });
    expect(report).toMatchObject({ replayed: 3, problems: [expect.stringMatching(/failed again.*answered 422/)] });
    const latest = async () => (await bridge.admin.get(`/api/replays/${outcome.id}`)).body;
    await until(async () => (await latest()).parked === 2);
    expect(await latest()).toMatchObject({ succeeded: 1, failed: 2, waiting: 0 });
    expect((await latest()).reasons).toEqual({ 'the backend answered 422': 1, 'the backend answered 500': 1 });
    expect((await list('orders')).letters).toMatchObject([
      { body: 'bad', requestId: 'r-1', wasReplayed: true, backend: { status: 422, text: 'no such article' } },
      { body: 'crash', requestId: 'r-1', backend: { status: 500 } },
    ]);
  });

  it('stays if the broker refuses its copy, or the connection is lost under a replay', async () => {
    const link = await linkTo(site);
    const { letter, list, post, bridge, peer, deadLetter } = await sharedQueue(site, { url: link.url });
    await letter('orders', 'r-1', { text: 'original' });
    const ids = [(await list('orders')).letters[0].key];
    const refused = await post('orders', 'replay', { ids, to: unique('FORBIDDEN'), edit: { body: 'mended' } });
    expect(refused).toMatchObject({
      replayed: 0,
      mayRepeat: false,
      problems: [expect.stringContaining('could not be sent')],
    });
    link.onData = (chunk, direction) => (direction === 'out' && chunk.includes('mended') ? void link.cut() : chunk);
    const lost = await post('orders', 'replay', { ids, edit: { body: 'mended' } });
    expect(lost).toMatchObject({ replayed: 0, isComplete: false, mayRepeat: true });
    await bridge.ready();
    await until(async () => (await peer.stats(deadLetter)).messages === 1);
    expect(bodies(await list('orders'))).toEqual(['original']);
  });

  it('is found, edited and discarded by the command, and one of another system by its key alone', async () => {
    const { park, peer, deadLetter, service, list } = await sharedQueue(site);
    await park('orders', 4);
    for (const text of ['theirs 1', 'theirs 2']) await peer.send(deadLetter, { text, messageId: undefined });
    const command = (action, ...args) => replyway(['dead-letters', action, deadLetter, '--broker', site.url, ...args]);
    const { stdout, stderr } = await command('list', '--search', 'orders ', '--skip', '1', '--limit', '2', '--json');
    expect(stderr).toContain(`2 shown of 4 matching among 6 messages on ${deadLetter}; --skip 3 shows the next`);
    const [second, third] = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const file = join(await folderWith({ body: 'mended' }), 'body');
    expect(await command('replay', '--id', second.requestId, '--body', file)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('name each by its message id: orders-1'),
    });
    expect(await command('replay', '--id', second.id, '--body', file)).toMatchObject({ code: 0 });
    expect((await until(() => service.requests[0])).text).toBe('mended');
    const ids = ['--id', third.id, '--id', (await list('orders')).letters.at(-1).key];
    expect(await command('discard', ...ids)).toMatchObject({ code: 1, stderr: expect.stringContaining('--yes') });
    expect(await command('discard', ...ids, '--yes')).toMatchObject({ code: 0 });
    expect(bodies(await list('orders'))).toEqual(['orders 0', 'orders 3', 'theirs 1']);
  });
});

describeOn([ACTIVEMQ], 'the command', (site) => {
  it('gives each reason for which letters came back, and says when a lost broker may repeat or keep some', async () => {
    const { letter, deadLetter, list } = await sharedQueue(site, { retry: { attempts: 1 } });
    for (const text of ['bad', 'crash', 'fine']) await letter('orders', 'ORD#1', { text });
    const link = await linkTo(site);
    const command = (action, ...args) => replyway(['dead-letters', action, deadLetter, '--broker', link.url, ...args]);
    const { stdout, stderr } = await command('replay', '--id', 'ORD#1');
    expect(stdout).toContain('replayed 3 messages');
    for (const status of [422, 500]) expect(stderr).toMatch(new RegExp(`^1 failed again.* answered ${status}$`, 'm'));

    const [{ id }] = (await list('orders')).letters;
    let hasLetters = false;
    link.onData = (chunk, direction) => {
      hasLetters ||= chunk.includes(id.slice(0, 20));
      return hasLetters && direction === 'out' ? void ((hasLetters = false), link.cut()) : chunk;
    };
    expect(await command('replay')).toMatchObject({ code: 1, stderr: expect.stringContaining('letters may repeat') });
    expect(await command('discard', '--id', id, '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('did not confirm the removal'),
    });
  });
});

describeOn([RABBITMQ], "another system's identical messages", (site) => {
  it('are discarded as often as their key is named', async () => {
    const { peer, deadLetter, list, post } = await sharedQueue(site);
    await Promise.all(times(3, () => peer.send(deadLetter, { text: 'twin', messageId: undefined })));
    const { keys } = await list('orders', { keys: true });
    expect(await post('orders', 'discard', { ids: keys.slice(1) })).toEqual({ discarded: 2, problems: [] });
    expect((await list('orders')).total).toBe(1);
  });
});

describeOn([ACTIVEMQ], 'a replay that another instance takes', (site) => {
  it("counts the letters that came back, and lends them no error of this instance's", async () => {
    const { peer, queues, deadLetter, service, bridge, list, post } = await sharedQueue(site);
    const properties = { X_HYPHEN_Request_HYPHEN_Id: 'r-1' };
    await peer.send(queues.orders, { text: 'bad', properties });
    await until(() => bridge.seen.deadLetter.length === 1);
    await bridge.admin.post('/api/proxies/orders/pause').expect(200);
    await bridgeOn(site, { orders: { from: { queue: queues.orders, deadLetter }, to: { http: service.url } } });
    expect((await post('orders', 'replay', { all: true })).outcome).toMatchObject({ parked: 1, waiting: 0 });
    const [{ wasReplayed, backend }] = (await list('orders')).letters;
    expect([wasReplayed, backend]).toEqual([true, undefined]);
  });
});
