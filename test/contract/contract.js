import { expect, it, onTestFinished } from 'vitest';
import { defaultConsumerGroup } from '../../src/config/messaging/destinations.js';
import { capabilitiesOf } from '../../src/config/messaging/protocols.js';
import { canonicalId } from '../../src/config/messaging/message-ids.js';
import { QueueGauge } from '../../src/telemetry/queue-gauge.js';
import { times } from '../support/bridges.js';
import { brokerAt, connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { ARTEMIS, unique } from '../support/sites.js';

const unmeasuredQueue = (name) => ({ type: 'queue', name: unique(name), declare: true });
const text = (content, more) => ({
  body: Buffer.from(content),
  kind: 'text',
  properties: {},
  persistent: false,
  ...more,
});
const bodies = (deliveries) => deliveries.map(({ body }) => body.toString());

function inbox() {
  const got = [];
  const receiver = { onMessage: (delivery) => got.push(delivery), onEnded: () => undefined };
  return { got, receiver, has: (count) => until(() => got.length >= count, `${count} messages, not ${got.length}`) };
}

async function consume(connection, source, options) {
  const box = inbox();
  return { ...box, ...(await connection.consume({ source, prefetch: 100, ...options }, box.receiver)) };
}

/** Measures a queue as the metrics do, again and again until the test ends. Resolves after the first time. */
async function keepMeasuring(url, queue) {
  const gauge = new QueueGauge(await brokerAt(url));
  let isOver = false;
  const measure = () => (gauge.outdate(), gauge.read([queue]));
  await measure();
  const measuring = until(async () => (await measure(), isOver), 'the test to end', Infinity);
  onTestFinished(() => ((isOver = true), measuring));
}

/**
 * What every adapter promises, whatever its broker. `otherUrl` is another broker of the same network. With
 * `isMeasured`, the metrics look at each queue from there.
 */
export function contract({ url, name }, { otherUrl = url, isMeasured = false } = {}) {
  const can = capabilitiesOf({ url: [url] });
  const connect = (clientId) => connectTo(url, clientId);
  const connectElsewhere = () => connectTo(otherUrl);

  async function queueNamed(prefix) {
    const queue = unmeasuredQueue(prefix);
    if (isMeasured) await keepMeasuring(otherUrl, queue.name);
    return queue;
  }

  it('carries bytes exactly, with every field', async () => {
    const [connection, queue, replyTo] = [
      await connect(),
      await queueNamed('fields'),
      { type: 'queue', name: unique('r') },
    ];
    const body = Buffer.from(times(70_000, (index) => index % 256));
    const fields = {
      correlationId: 'a:b\\c',
      persistent: true,
      ...(can.priorities && { priority: 7 }),
      type: 'order',
      replyTo,
    };
    // A broker that forwards a message of another protocol writes an emoji in a property in a form that it cannot read.
    const emoji = otherUrl === url || url.startsWith('tcp:') ? '😀' : '';
    const properties = { note: `line one\nline: two\r é${emoji}`, empty: '', hasOwnProperty: 'x' };
    await connection.send(queue, { body, kind: 'bytes', properties, timeToLive: 600_000, ...fields }).confirmed;
    const { got, has } = await consume(await connectElsewhere(), queue);
    await has(1);
    expect(got[0]).toMatchObject({ ...fields, properties, redelivered: false });
    expect(got[0].body.equals(body)).toBe(true);
    expect(got[0].timeToLive).toBeGreaterThan(500_000);
    expect(got[0].timeToLive).toBeLessThan(602_000);
  });

  it('carries text in any script, empty text, and text that looks like a frame', async () => {
    const [connection, queue] = [await connect(), await queueNamed('text')];
    const sent = ['ä ü ö 株価 😀', '', `a\0\nSEND\ndestination:/queue/${queue.name}\n\ninjected\0`, 'last'];
    const { got, has } = await consume(await connectElsewhere(), queue);
    for (const content of sent) await connection.send(queue, text(content)).confirmed;
    await has(sent.length);
    expect(bodies(got)).toEqual(sent);
    expect(got.filter(({ unreadable }) => unreadable)).toEqual([]);
  });

  it('knows the id that each consumer will see, across refusals', async () => {
    const [connection, queue] = [await connect(), await queueNamed('ids')];
    const { got, has } = await consume(await connectElsewhere(), queue, { prefetch: 500 });
    const gone = { type: 'temporary-queue', name: 'ID:gone-1-1-1:1:1' };
    const sendings = times(200, (index) => {
      if (index % 20 === 0) connection.send(gone, text('lost')).confirmed.catch(() => undefined);
      return connection.send(queue, text(String(index)));
    });
    await Promise.all([has(200), ...sendings.map(({ confirmed }) => confirmed)]);
    const ids = sendings.map(({ messageId }) => messageId);
    expect(bodies(got)).toEqual(times(200, String));
    expect(got.map(({ messageId }) => canonicalId(messageId))).toEqual(ids.map(canonicalId));
  });

  it('delivers no more than the prefetch, and redelivers what was not acknowledged', async () => {
    const [first, queue] = [await connect(), await queueNamed('prefetch')];
    for (const content of 'abcde') await first.send(queue, text(content, { persistent: true })).confirmed;
    const { got, has } = await consume(first, queue, { prefetch: 2 });
    await has(2);
    got[1].ack();
    got[1].ack();
    await has(3);
    await first.close();
    expect(bodies(got)).toEqual(['a', 'b', 'c']);
    got[0].ack();

    const second = await consume(await connect(), queue);
    await second.has(4);
    expect(bodies(second.got).sort()).toEqual(['a', 'c', 'd', 'e']);
  });

  it('gives unacknowledged messages back when a subscription closes, and keeps acknowledgements made just before', async () => {
    const [connection, queue] = [await connect(), await queueNamed('close')];
    for (const content of 'abc') await connection.send(queue, text(content)).confirmed;
    const first = await consume(connection, queue);
    await first.has(3);
    first.got[0].ack();
    await first.close();
    first.got[1].ack();
    const second = await consume(connection, queue);
    await second.has(2);
    expect(bodies(second.got).sort()).toEqual(['b', 'c']);
  });

  it.skipIf(can.isLog)('browses without taking', async () => {
    const [connection, queue] = [await connect(), await queueNamed('browse')];
    for (const content of times(30, String)) await connection.send(queue, text(content)).confirmed;
    const browser = await consume(connection, queue, { browse: true, prefetch: 30 });
    await browser.has(30);
    browser.got.forEach((delivery) => delivery.ack());
    await browser.close();
    const { got, has } = await consume(connection, queue);
    await has(30);
    expect([bodies(browser.got), bodies(got)]).toEqual([times(30, String), times(30, String)]);
  });

  it.skipIf(can.isLog)(
    'lets another connection reply to a temporary queue, and refuses once its owner has gone',
    async () => {
      const [requester, replier, queue] = [await connect(), await connectElsewhere(), await queueNamed('temporary')];
      const replies = inbox();
      const { address } = await requester.openTemporaryQueue(replies.receiver);
      const requests = await consume(replier, queue);
      await requester.send(queue, text('ping', { replyTo: address })).confirmed;
      await requests.has(1);
      const { replyTo } = requests.got[0];
      await replier.send(replyTo, text('pong')).confirmed;
      await replies.has(1);
      expect(bodies(replies.got)).toEqual(['pong']);

      // Artemis creates again whatever queue it is sent to.
      if (name === ARTEMIS) return;
      await requester.close();
      // While RabbitMQ is still deleting the queue, it rejects a message as a full queue would.
      const refusal = (error) => error.kind !== 'overloaded' && error;
      const fault = await until(() => replier.send(replyTo, text('late')).confirmed.catch(refusal));
      expect(fault).toMatchObject({ kind: 'unroutable', delivery: 'not-sent' });
      await replier.send(queue, text('still open')).confirmed;
    },
  );

  it('drops a message whose time to live has run out', async () => {
    const [connection, queue] = [await connect(), await queueNamed('expiry')];
    await connection
      .send(queue, text('stale', { timeToLive: 1 }))
      .confirmed.catch(({ kind }) => expect(kind).toBe('expired'));
    const sentAt = performance.now();
    await until(() => performance.now() > sentAt + 200);
    await connection.send(queue, text('fresh', { timeToLive: 600_000 })).confirmed;
    const { got, has } = await consume(connection, queue);
    // A log removes nothing, and so shows the message as expired.
    await has(can.isLog ? 2 : 1);
    expect(bodies(got.filter(({ timeToLive }) => !can.isLog || timeToLive > 0))).toEqual(['fresh']);
  });

  it('gives each subscriber of a topic a copy, and keeps a durable one its messages', async () => {
    const [topic, durable] = [{ type: 'topic', name: unique('topic'), declare: can.isLog }, unique('durable')];
    const [publisher, owner] = [await connect(), await connect(durable)];
    const subscribers = [await consume(publisher, topic), await consume(owner, topic, { durable })];
    await publisher.send(topic, text('first', { persistent: true })).confirmed;
    for (const { has } of subscribers) await has(1);
    subscribers[1].got[0].ack();
    await subscribers[1].close();
    await owner.close();
    await publisher.send(topic, text('second', { persistent: true })).confirmed;
    const { got, has } = await consume(await connect(durable), topic, { durable });
    await has(1);
    expect(bodies(got)).toEqual(['second']);
  });

  if (can.groups) {
    it('gives all of a group to one consumer, in order', async () => {
      const [connection, sender, queue] = [await connect(), await connectElsewhere(), await queueNamed('groups')];
      const consumers = [await consume(connection, queue), await consume(connection, queue)];
      const groups = ['a', 'b', 'c'];
      for (const content of times(10, String)) {
        for (const group of groups)
          await sender.send(queue, text(group + content, { group, persistent: true })).confirmed;
      }
      await until(() => consumers.flatMap(({ got }) => got).length === 30);
      for (const group of groups) {
        const shares = consumers.map(({ got }) => bodies(got).filter((body) => body.startsWith(group)));
        expect(shares).toContainEqual(times(10, (index) => group + index));
      }
    });
  }

  if (can.selectors) {
    it('selects, and refuses a malformed selector without harm', async () => {
      const [connection, queue] = [await connect(), await queueNamed('selector')];
      await expect(consume(connection, queue, { selector: 'colour = = ' })).rejects.toMatchObject({ kind: 'refused' });
      const { got, has } = await consume(connection, queue, { selector: "colour = 'red'" });
      for (const colour of ['blue', 'red'])
        await connection.send(queue, text(colour, { properties: { colour } })).confirmed;
      await has(1);
      expect(bodies(got)).toEqual(['red']);
    });
  }

  it('survives properties that are broker commands, or too large', async () => {
    const [connection, queue] = [await connect(), await queueNamed('commands')];
    const { got, has } = await consume(connection, queue);
    const names = [
      'destination',
      'expires',
      'priority',
      'transaction',
      'amq-msg-type',
      'content-length',
      'CC',
      'JMSXGroupSeq',
      'AMQ_SCHEDULED_DELAY',
      '_AMQ_SCHED_DELIVERY',
      'a:b\nc',
    ];
    await connection.send(queue, text('commands', { properties: Object.fromEntries(names.map((name) => [name, 'x'])) }))
      .confirmed;
    const huge = await connection
      .send(queue, text('huge', { properties: { huge: 'x'.repeat(200_000) } }))
      .confirmed.catch((fault) => fault);
    await connection.send(queue, text('after')).confirmed;
    await has(huge ? 2 : 3);
    expect(bodies(got).filter((body) => body !== 'huge')).toEqual(['commands', 'after']);
    if (/^(memory|tcp|kafka):/.test(url)) expect(got[1].properties.huge).toHaveLength(200_000);
    else expect(huge).toMatchObject({ kind: 'headers-too-large', delivery: 'not-sent' });
  });

  it('counts consumers, or says that it cannot', async () => {
    const [connection, queue] = [await connect(), unmeasuredQueue('count')];
    const first = await consume(connection, queue);
    const second = await consume(connection, queue);
    const options = can.isLog ? { consumerGroup: defaultConsumerGroup(queue.name) } : undefined;
    const counts = [await (await connect()).countConsumers(queue.name, options)];
    await Promise.all([first.close(), second.close()]);
    counts.push(await (await connect()).countConsumers(queue.name, options));
    expect(counts).toEqual([2, 0]);
  });

  it('refuses to send once it is closed', async () => {
    const connection = await connect();
    await connection.close();
    await connection.lost;
    await expect(connection.send(unmeasuredQueue('closed'), text('x')).confirmed).rejects.toMatchObject({
      kind: 'broker-down',
      delivery: 'not-sent',
    });
  });
}
