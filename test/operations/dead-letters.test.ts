import rhea from 'rhea';
import { expect, it, onTestFinished } from 'vitest';
import { cli, replyway } from '../support/bridge-process.js';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { openLink } from '../support/link.js';
import { startProcess, until } from '../support/processes.js';
import { ACTIVEMQ, ARTEMIS, describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';

/** A proxy whose backend has refused `messages`, and goes on refusing until `service.isMended`. */
async function parked(site, messages, from: object = { queue: unique('orders') }) {
  const peer = await site.peer();
  const service = await backend((_request, response) => {
    response.statusCode = service.isMended ? 200 : 400;
    return '';
  });
  const bridge = await bridgeOn(site, { orders: { from: { ...from, concurrency: 1 }, to: { http: service.url } } });
  for (const message of messages) await peer.send(from, message);
  await until(() => bridge.seen.deadLetter.length === messages.length);
  service.requests.length = 0;
  const deadLetters = bridge.seen.deadLetter[0].queue;
  const command = (action, ...args) => replyway(['dead-letters', action, deadLetters, '--broker', site.url, ...args]);
  return { peer, service, bridge, queue: from.queue, deadLetters, command };
}

describeOn(EACH_PROTOCOL, 'dead letters', (site) => {
  it('are listed without being taken, and replayed one or all as they were sent', async () => {
    const bytes = Buffer.from([0, 255, 1]);
    const messages = [{ text: 'first \u001b[2J', properties: { tenant: 'acme' } }, { text: 'second' }, { bytes }];
    const { service, bridge, command, peer, deadLetters, queue } = await parked(site, messages);
    const { stdout } = await command('list');
    expect(stdout).toContain(`from queue:${queue}\n  reason   refused: the backend answered 400`);
    expect(stdout).toContain('first \\u{1b}[2J');
    const { letters } = (await bridge.admin.get('/api/proxies/orders/dead-letters').expect(200)).body;
    expect(letters).toMatchObject([{ properties: { tenant: 'acme' } }, { body: 'second' }, { body: 'AP8B' }]);

    service.isMended = true;
    const replayOne = bridge.admin.post('/api/proxies/orders/dead-letters/replay').send({ ids: [letters[1].id] });
    expect((await replayOne.expect(200)).body).toMatchObject({ replayed: 1, left: {}, isComplete: true });
    expect(await command('replay')).toMatchObject({ code: 0, stdout: `replayed 2 messages from ${deadLetters}\n` });
    await until(() => service.requests.length === 3);
    expect(service.requests).toMatchObject([
      { text: 'second' },
      { text: messages[0].text, headers: { tenant: 'acme' } },
      { body: bytes },
    ]);
    expect(Object.keys(service.requests[1].headers).join()).not.toMatch(/replyway/i);
    await until(async () => (await peer.stats(deadLetters)).messages === 0);
  });

  it('are all still somewhere after a replay is killed half-way', async () => {
    const [peer, queue, deadLetters] = [await site.peer(), unique('orders'), unique('orders.DLQ')];
    const properties = { replywayFormat: '1', replywaySource: `queue:${queue}`, replywayKind: 'refused' };
    const texts = times(300, (index) => `order ${index}`);
    await peer.declare(deadLetters);
    await Promise.all(texts.map((text) => peer.send(deadLetters, { text, properties })));
    const { messages } = await peer.collect(queue);
    // The link goes dead as the hundredth copy leaves, so nothing that the command does after that has any effect.
    const link = await openLink(site.port);
    onTestFinished(() => link.close());
    let isDead = false;
    link.onData = (chunk, direction) => {
      const at = direction === 'out' ? chunk.indexOf('order 100') : -1;
      if (isDead) return undefined;
      isDead = at >= 0;
      return isDead ? chunk.subarray(0, at) : chunk;
    };
    const args = ['dead-letters', 'replay', deadLetters, '--broker'];
    const doomed = startProcess(process.execPath, [cli, ...args, `${site.scheme}://127.0.0.1:${link.port}`]);
    await until(() => isDead);
    await doomed.stop('SIGKILL');
    link.cut();
    await until(async () => (await peer.stats(deadLetters)).consumers === 0);
    expect(messages.length).toBeLessThan(texts.length);
    expect(await replyway([...args, site.url])).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/replayed 1 so far/),
    });
    await until(() => new Set(messages.map(({ text }) => text)).size === texts.length);
  });
});

describeOn([ACTIVEMQ], 'a replay', (site) => {
  it("tries a letter that still fails once, and leaves another's message where it is", async () => {
    const { service, command, peer, deadLetters, bridge } = await parked(site, [{ text: 'poison' }]);
    await peer.send(deadLetters, { text: 'foreign' });
    expect(await command('replay')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`left 1 on ${deadLetters}: Replyway did not park it`),
    });
    await until(() => bridge.seen.deadLetter.length === 2);
    expect(service.requests).toHaveLength(1);
    const lines = (await command('list', '--json')).stdout.trim().split('\n');
    expect(lines.map((line) => JSON.parse(line).body)).toEqual(['foreign', 'poison']);
  });

  it('does not publish to a topic again, but sends to the queue that it is given', async () => {
    const { command, peer } = await parked(site, [{ text: 'a' }, { text: 'b' }], { topic: unique('prices') });
    expect(await command('replay')).toMatchObject({ code: 1, stderr: expect.stringContaining('every subscriber') });
    const queue = unique('instead');
    expect(await command('replay', '--to', queue, '--limit', '1')).toMatchObject({ code: 0 });
    expect(await peer.stats(queue)).toMatchObject({ messages: 1 });
    expect(await (await peer.collect(queue)).next()).toMatchObject({ text: 'a', persistent: true });
  });
});

describeOn([ARTEMIS], "a content type in AMQP's own field", (site) => {
  it('is kept through parking and a replay', async () => {
    const queue = unique('orders');
    const service = await backend((_request, response) => ((response.statusCode = 400), ''));
    const bridge = await bridgeOn(site, { orders: { from: { queue }, to: { http: service.url } } });
    const options = { host: '127.0.0.1', port: site.port, username: 'anonymous', reconnect: false };
    const connection = rhea.create_container().connect(options);
    onTestFinished(() => connection.on('disconnected', () => undefined).close());
    const sender = connection.open_sender({ target: { address: queue, capabilities: ['queue'] } });
    await until(() => sender.sendable());
    sender.send({ body: rhea.message.data_section(Buffer.from('PDF')), content_type: 'application/pdf' });
    await until(() => bridge.seen.deadLetter.length === 1);
    await bridge.admin.post('/api/proxies/orders/dead-letters/replay').send({ all: true }).expect(200);
    await until(() => service.requests.length === 2);
    expect(service.requests[1].headers['content-type']).toBe('application/pdf');
  });
});
