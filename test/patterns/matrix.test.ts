import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { bridgeOn, reversingBarrier, times } from '../support/bridges.js';
import { ACTIVEMQ_AMQP, ALL, ARTEMIS, describeOn, unique } from '../support/sites.js';

const CALLS = 20;
/** RabbitMQ has the table's second column, and the JMS brokers share its first. */
const columnOf = ({ protocol }) => (protocol === 'amqp091' ? 1 : 0);

const REPLY_QUEUES = {
  'a temporary queue': () => ({}),
  'a shared queue': () => ({ queue: unique('replies') }),
  'an exclusive queue': () => ({ queue: unique('replies'), exclusive: true }),
  'a shared topic': () => ({ topic: unique('replies') }),
  'an exclusive topic': () => ({ topic: unique('replies'), exclusive: true }),
};

/** What the service puts in JMSCorrelationID. `auto` must take both habits, even mixed. */
const HABITS = {
  auto: (request, index) => (index % 2 ? request.messageId : request.correlationId),
  'correlation-id': (request) => request.correlationId,
  'message-id': (request) => request.messageId,
  none: () => undefined,
};

/** The correlations that each wording of a cell stands for. */
const ALLOWED = {
  any: Object.keys(HABITS),
  'any but `none`': Object.keys(HABITS).filter((correlation) => correlation !== 'none'),
  'not possible': [],
};

const documented = readFileSync(new URL('../../docs/request-reply.md', import.meta.url), 'utf8')
  .split('\n')
  .map((line) => line.split('|').map((cell) => cell.trim()));

describeOn(ALL, 'the documented matrix', (site) => {
  const cells = Object.keys(REPLY_QUEUES).flatMap((kind) =>
    Object.keys(HABITS).map((correlation) => {
      const row = documented.find((cells) => cells[1] === kind);
      const isAllowed = ALLOWED[row[2 + columnOf(site)]].includes(correlation);
      return [kind, correlation, isAllowed ? 'works' : 'refused'];
    }),
  );

  it.each(cells)('%s, %s: %s', async (kind, correlation, outcome) => {
    const [queue, reply] = [unique('service'), { ...REPLY_QUEUES[kind](), correlation }];
    const starting = bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue, reply } } });
    if (outcome === 'refused') return expect(starting).rejects.toThrow(/reply\.\w+ .*; (use|remove) /);

    const [{ http, seen }, peer, allHaveCome] = [await starting, await site.peer(), reversingBarrier(CALLS)];
    const requests = [];
    await peer.serve(queue, async (request) => {
      const index = requests.push(request);
      await allHaveCome();
      return { text: `re ${request.text}`, correlationId: HABITS[correlation](request, index) };
    });
    const responses = await Promise.all(times(CALLS, (index) => http.post('/').type('text').send(`${index} 株😀`)));
    expect(responses.map(({ text }) => text)).toEqual(times(CALLS, (index) => `re ${index} 株😀`));
    expect(seen.strayReply).toEqual([]);
    const replyTos = new Set(requests.map(({ replyTo }) => replyTo.queue ?? `topic ${replyTo.topic}`));
    if (kind === 'a temporary queue') expect(replyTos.size).toBe(correlation === 'none' ? CALLS : 1);
    else expect([...replyTos]).toEqual([reply.queue ?? `topic ${reply.topic}`]);
  });

  it.each([
    ['auto', 'mine', 'mine'],
    ['auto', undefined, 'the message id'],
    ['correlation-id', 'mine', 'mine'],
    ['message-id', 'mine', 'the message id'],
    ['none', 'mine', undefined],
  ])('as a replier with %s, a request with the correlation id %s gets %s', async (correlation, given, expected) => {
    const [from, to, replyTo, peer] = [unique('in'), unique('service'), unique('replies'), await site.peer()];
    await peer.echo(to);
    const { next } = await peer.collect(replyTo);
    await bridgeOn(site, { proxy: { from: { queue: from, reply: { correlation } }, to: { queue: to } } });
    const messageId = await peer.send(from, { text: 'ping', replyTo, correlationId: given });
    const { text, correlationId } = await next();
    expect([text, correlationId]).toEqual(['ping', expected === 'the message id' ? messageId : expected]);
  });
});

describeOn([ARTEMIS], "ActiveMQ's protocols to another broker", ({ address }) => {
  it.each([
    ['stomp', address.stomp, /Artemis.*amqp10:\/\//],
    ['tcp', address.openwire, `it is Artemis; use amqp10://127.0.0.1:${address.openwire}`],
  ])('%s is refused at start, naming the protocol to use', async (scheme, port, advice) => {
    const starting = bridgeOn(`${scheme}://127.0.0.1:${port}`, { p: { from: { http: '/' }, to: { queue: 'q' } } });
    await expect(starting).rejects.toThrow(advice);
  });
});

describeOn([ACTIVEMQ_AMQP], 'an AMQP connector that does not convert for Java', ({ address }) => {
  it('is refused at start, unless every peer speaks AMQP', async () => {
    const [url, queue] = [`amqp10://127.0.0.1:${address.nativeAmqp}`, unique('q')];
    const proxies = { proxy: { from: { http: '/' }, to: { queue, oneWay: true } } };
    await expect(bridgeOn(url, proxies)).rejects.toThrow('transport.transformer=jms');
    await (await bridgeOn({ url, amqpPeersOnly: true }, proxies)).http.post('/').expect(202);
  });
});
