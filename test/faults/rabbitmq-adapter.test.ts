import { setImmediate as nextTurn } from 'node:timers/promises';
import { connect } from 'amqplib';
import { expect, it, onTestFinished } from 'vitest';
import { replayDeadLetters } from '../../src/dead-letters/replay.js';
import { listDeadLetters } from '../../src/dead-letters/list.js';
import { Acknowledger } from '../../src/endpoints/jms/brokers/amqp091/acknowledger.js';
import { TemporaryQueues } from '../../src/endpoints/jms/brokers/amqp091/temporary-queues.js';
import { IGNORING } from '../../src/endpoints/jms/connection.js';
import { park } from '../../src/endpoints/jms/parking.js';
import { times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { describeOn, QUORUM, RABBITS, unique } from '../support/sites.js';

const queueNamed = (name) => ({ type: 'queue', name: unique(name), declare: true });
const text = (content, more) => ({ body: Buffer.from(content), kind: 'text', properties: {}, ...more });

async function take(connection, source, count) {
  const got = [];
  await connection.consume({ source, prefetch: count }, { ...IGNORING, onMessage: (one) => got.push(one) });
  await until(() => got.length === count);
  return got;
}

describeOn(RABBITS, "RabbitMQ's adapter", (site) => {
  async function rawConnection(query = '') {
    const model = await connect(site.url + query);
    onTestFinished(() => model.close());
    return model;
  }

  it('commits no acknowledgement of a message that it shields and still holds', async () => {
    const [queue, peer, channel] = [unique('orders'), await site.peer(), await (await rawConnection()).createChannel()];
    await peer.declare(queue);
    for (const content of times(90, String)) await peer.send(queue, { text: content });
    const acknowledger = new Acknowledger(channel);
    await channel.prefetch(40);
    let seen = 0;
    const { consumerTag } = await channel.consume(queue, (message) => {
      const ack = acknowledger.take(message);
      if (++seen === 10) acknowledger.shield();
      // Some finish at once and some during a commit. Every third never does.
      if (seen % 3 === 1) ack();
      if (seen % 3 === 2) void nextTurn().then(ack);
    });
    await until(() => seen === 90 && acknowledger.held.size === 30);
    acknowledger.stop();
    await channel.cancel(consumerTag);
    await channel.close();
    await until(async () => (await peer.stats(queue)).messages === 30);
    const left = await take(await connectTo(site.url), { type: 'queue', name: queue }, 30);
    expect(left.map(({ body }) => Number(body)).sort((one, other) => one - other)).toEqual(
      times(30, (index) => index * 3 + 2),
    );
  });

  it('keeps the type and every digit of a header through parking, a listing and a replay', async () => {
    const [connection, peer, queue, letters] = [
      await connectTo(site.url),
      await site.peer(),
      unique('in'),
      unique('dead'),
    ];
    const typed = (type, value) => ({ '!': type, value });
    const id = typed('long', 1234567890123456789n);
    const headers = {
      id,
      count: typed('int', 5),
      price: typed('double', 2),
      rate: typed('float', 0.1),
      amount: typed('decimal', { places: 2, digits: 1250 }),
      at: typed('timestamp', 1700000000),
      mark: Buffer.of(0, 255),
      order: { lines: [id, 'größe', null] },
    };
    await peer.declare(queue);
    await peer.send(queue, { text: 'one', properties: headers, contentEncoding: 'utf-8' });
    const [received] = await take(connection, { type: 'queue', name: queue }, 1);
    await park(
      connection,
      letters,
      received,
      { source: `queue:${queue}`, kind: 'refused', reason: 'bad' },
      { type: site.name === QUORUM ? 'quorum' : undefined },
    );
    const listing = await listDeadLetters(connection, letters, { limit: 1, bodyLength: 10 });
    expect(listing.letters[0].properties).toEqual({
      id: '1234567890123456789',
      count: '5',
      price: '2',
      rate: '0.1',
      amount: '12.5',
      at: '1700000000',
      mark: 'AP8=',
      order: '{"lines":[1234567890123456789,"größe",null]}',
    });

    const [to, model] = [unique('out'), await rawConnection()];
    await peer.declare(to);
    await replayDeadLetters(connection, letters, { to });
    // amqplib would round what it reads, so the test looks at the bytes that it is sent.
    const chunks = [];
    model.connection.stream.on('data', (chunk) => chunks.push(chunk));
    const channel = await model.createChannel();
    const { properties } = await until(() => channel.get(to));
    const { amount, at, mark } = headers;
    expect(properties.headers).toMatchObject({ amount, at, mark });
    const wire = Buffer.concat(chunks).toString('latin1');
    const long = 'l\x11\x22\x10\xf4\x7d\xe9\x81\x15';
    for (const field of [`id${long}`, `${long}S`, 'countI\0\0\0\x05', 'priced\x40\0', 'ratef\x3d\xcc\xcc\xcd']) {
      expect(wire).toContain(field);
    }
  });

  it('sends every acknowledgement before it closes its connection', async () => {
    const [connection, queue, peer] = [await connectTo(site.url), queueNamed('orders'), await site.peer()];
    await Promise.all(times(101, (index) => connection.send(queue, text(String(index))).confirmed));
    const [kept, ...others] = await take(connection, queue, 101);
    for (const received of others) received.ack();
    await connection.close();
    // A quorum queue's count trails its acknowledgements. Had any been dropped, it would stay above one.
    await until(async () => (await peer.stats(queue.name)).messages === 1);
    expect((await take(await connectTo(site.url), queue, 1))[0].body).toEqual(kept.body);
  });

  it('takes no acknowledgement while its connection closes, and the message stays', async () => {
    const [connection, queue, model] = [await connectTo(site.url), queueNamed('orders'), await connect(site.url)];
    await connection.send(queue, text('one')).confirmed;
    const channel = await model.createChannel();
    const ack = new Acknowledger(channel).take(await until(() => channel.get(queue.name)));
    const closing = model.close();
    expect(ack).not.toThrow();
    await closing;
    expect((await take(connection, queue, 1))[0].redelivered).toBe(true);
  });

  it('says when a connection has no channel to spare, and opens a reply queue once it has', async () => {
    const model = await rawConnection('?channelMax=1');
    const [only, queues] = [await model.createChannel(), new TemporaryQueues(model, model, () => undefined)];
    await expect(queues.open(IGNORING)).rejects.toMatchObject({
      kind: 'overloaded',
      message: expect.stringContaining('channel_max'),
    });
    await only.close();
    expect((await queues.open(IGNORING)).address.name).toMatch(/^amq\.gen-/);
  });

  it("gives the JMS client's selectors a correlation id to select by", async () => {
    const [connection, queue, peer] = [await connectTo(site.url), queueNamed('orders'), await site.peer()];
    await connection.send(queue, text('one', { correlationId: 'c-1', format: { jmsClient: true } })).confirmed;
    const { properties } = await until(() => peer.channel.get(queue.name));
    expect(properties.headers.JMSCorrelationID).toBe('c-1');
  });

  it.each([true, 'amqp'])('replays an edited letter in the form %s, in which it came', async (jmsClient) => {
    const [connection, queue, letters] = [await connectTo(site.url), queueNamed('orders'), unique('dead')];
    const [arrivals, replyTo] = [queueNamed('arrivals'), { type: 'queue', name: unique('replies'), jmsClient }];
    await connection.send(arrivals, text('bad', { format: { jmsClient }, replyTo })).confirmed;
    const [received] = await take(connection, arrivals, 1);
    expect(received.dialect).toBe(jmsClient === true ? 'jms-client' : 'jms-client-amqp');
    const note = { source: `queue:${queue.name}`, kind: 'refused', reason: 'bad' };
    await park(connection, letters, received, note);
    await (await site.peer()).declare(queue.name);
    const { keys } = await listDeadLetters(connection, letters, { limit: 1, bodyLength: 10, withKeys: true });
    await replayDeadLetters(connection, letters, { ids: keys, edit: { body: 'good' } });
    expect(await take(connection, queue, 1)).toMatchObject([
      { body: Buffer.from('good'), kind: 'text', dialect: received.dialect, replyTo },
    ]);
  });
});
