import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/load.ts';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeOn, configWith, folderWith } from '../support/bridges.js';
import { until } from '../support/processes.js';
import {
  ACTIVEMQ,
  ACTIVEMQ_STOMP,
  describeOn,
  JMS,
  OLD_ACTIVEMQ_STOMP,
  OPENWIRE,
  RABBITMQ,
  unique,
} from '../support/sites.js';
import { address, inSequence, OUT_ONLY, property, proxy, run } from '../synapse/support.js';

const WITH_SCHEDULER = JMS.filter((name) => name !== OLD_ACTIVEMQ_STOMP);
const DELAY = 1500;

const front = (path, queue, to, request) => ({ from: { http: path }, request, to: { queue, oneWay: true, ...to } });

/** Resolves with the first message to come, and the milliseconds that it took from just before `send`. */
async function timed(next, send) {
  const start = performance.now();
  await send();
  return { ...(await next()), took: performance.now() - start };
}

describeOn(WITH_SCHEDULER, 'a delay', (site) => {
  it('holds back the messages for which the configuration sets it, and none for which a caller does', async () => {
    const [queue, peer] = [unique('later'), await site.peer()];
    const { next, messages } = await peer.collect(queue);
    const { http } = await bridgeOn(site, {
      target: front('/target', queue, { delay: `${DELAY}ms`, timeToLive: '1400ms' }),
      header: front('/header', queue, {}, [{ setHeader: { AMQ_SCHEDULED_DELAY: '{{ $header.Wait }}' } }]),
      wso2: front('/wso2', queue, {}, [{ setHeader: { JMS_MESSAGE_DELAY: DELAY } }]),
      detail: front('/detail', queue, {}, [{ set: { delay: DELAY, timeToLive: 1400 } }]),
      caller: front('/caller', queue),
    });
    const callers = { Wait: DELAY, AMQ_SCHEDULED_DELAY: 600_000, JMS_MESSAGE_DELAY: 600_000, scheduledJobId: 'x' };
    const post = (name) => http.post(`/${name}`).set(callers).type('text').send(name).expect(202);
    const delayed = ['detail', 'header', 'target', 'wso2'];
    const start = performance.now();
    for (const name of [...delayed, 'caller']) await post(name);
    await until(() => messages.some(({ text }) => text !== 'caller'));
    expect(performance.now() - start).toBeGreaterThan(DELAY - 20);
    const texts = [];
    while (texts.length < 5) texts.push((await next()).text);
    expect(texts.sort()).toEqual(['caller', ...delayed]);
  });

  it("dead-letters a message whose sender's time to live ends first", async () => {
    const [queue, peer] = [unique('first'), await site.peer()];
    await bridgeOn(site, { relay: { from: { queue }, to: { queue: unique('second'), oneWay: true, delay: '1h' } } });
    await peer.send(queue, { text: 'brief', timeToLive: 60_000 });
    const { text, properties } = await (await peer.collect(`${queue}.DLQ`)).next();
    expect([text, properties.replywayReason]).toEqual(['brief', 'its time to live ends before its delay']);
  });

  it('applies again to a message that was delayed before', async () => {
    const [first, second, peer] = [unique('first'), unique('second'), await site.peer()];
    const { next } = await peer.collect(second);
    const { http } = await bridgeOn(site, {
      front: front('/', first, { delay: '1ms' }),
      relay: { from: { queue: first }, to: { queue: second, delay: `${DELAY}ms` } },
    });
    expect((await timed(next, () => http.post('/').expect(202))).took).toBeGreaterThan(DELAY - 20);
  });

  it("does not let a request outlive its caller's deadline", async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    await peer.serve(queue, ({ timeToLive }) => ({ text: String(timeToLive) }));
    const to = { queue, delay: '2s' };
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to, timeout: '60s' } });
    expect(Number((await http.post('/').type('text').expect(200)).text)).toBeLessThan(59_000);
  });
});

describeOn(JMS, 'JMS headers that a step sets by name', (site) => {
  it('take effect, while those of a caller do not', async () => {
    const [queue, peer] = [unique('out'), await site.peer()];
    const { next } = await peer.collect(queue);
    const setHeader = {
      JMSXGroupID: '{{ $header.Account }}',
      JMSXGroupSeq: 3,
      JMSPriority: 8,
      JMSType: 'order',
    };
    const { http } = await bridgeOn(site, {
      set: front('/set', queue, {}, [{ setHeader }]),
      plain: front('/plain', queue),
    });
    const theirs = { Account: 'a7', JMSXGroupID: 'theirs', JMSPriority: 1 };
    await http.post('/set').set(theirs).expect(202);
    expect(await next()).toMatchObject({
      group: 'a7',
      groupSequence: 3,
      priority: 8,
      type: 'order',
    });
    await http.post('/plain').set(theirs).expect(202);
    const { group, priority } = await next();
    expect([group, priority]).toEqual([undefined, 4]);
  });
});

describeOn([...OPENWIRE, ACTIVEMQ_STOMP], "ActiveMQ's schedule", (site) => {
  it('repeats a message, and a value that is no number fails its own call', async () => {
    const [queue, peer] = [unique('again'), await site.peer()];
    const { messages } = await peer.collect(queue);
    const setHeader = { AMQ_SCHEDULED_PERIOD: 100, AMQ_SCHEDULED_REPEAT: '{{ $message.body }}' };
    const { http } = await bridgeOn(site, { proxy: front('/', queue, {}, [{ setHeader }]) });
    await http
      .post('/')
      .type('text')
      .send('often')
      .expect(400, /AMQ_SCHEDULED_REPEAT must be a whole number/);
    await http.post('/').type('text').send('2').expect(202);
    await until(() => messages.length === 3);
  });
});

describeOn([ACTIVEMQ], 'Synapse XML', (site) => {
  it.each([
    ['as written', property('JMS_MESSAGE_DELAY', DELAY, 'axis2')],
    ['imported', property('AMQ_SCHEDULED_DELAY', DELAY, 'transport')],
  ])('%s, delays a message and names its group', async (form, delay) => {
    const [queue, peer] = [unique('later'), await site.peer()];
    const { next } = await peer.collect(queue);
    const mediators =
      OUT_ONLY + delay + property('JMSXGroupID', 'g', 'transport') + property('JMSOurs', 'x', 'transport');
    const { post } = await run(
      form,
      proxy(inSequence(mediators) + address(`jms:/${queue}?java.naming.provider.url=${site.url}`)),
    );
    const { took, group, properties } = await timed(next, () => post('text', 'x').expect(202));
    expect([took > DELAY - 20, group, properties.JMSOurs]).toEqual([true, 'g', 'x']);
  });
});

describeOn([RABBITMQ], "a delayed exchange's header", (site) => {
  it('keeps its name', async () => {
    const [queue, peer] = [unique('out'), await site.peer()];
    const { next } = await peer.collect(queue);
    const { http } = await bridgeOn(site, { proxy: front('/', queue, {}, [{ setHeader: { 'x-delay': 5000 } }]) });
    await http.post('/').expect(202);
    expect((await next()).properties['x-delay']).toBe(5000);
  });
});

describeOn([[ACTIVEMQ, OLD_ACTIVEMQ_STOMP]], 'replyway doctor', (scheduling, lacking) => {
  it.each([
    ['has a', scheduling.url, /ok +the broker delays messages/],
    ['has no', lacking.address.nativeUrl, /problem +the broker has no scheduler.*\n.*schedulerSupport="true"/],
    ['over STOMP has no', lacking.url, /problem +the broker has no scheduler/],
  ])('says that a broker %s scheduler', async (_what, url, finding) => {
    const config = configWith(url, { proxy: front('/', unique('later'), { delay: '30s' }) });
    const file = join(await folderWith({ 'config.json': JSON.stringify(config) }), 'config.json');
    expect((await replyway(['doctor', file])).stdout).toMatch(finding);
  });
});

describe('check', () => {
  it.each([
    ['amqp://mq', { delay: '1s' }, [], 'to.delay is not possible: RabbitMQ has no delayed delivery'],
    ['tcp://mq', { delay: '30s', oneWay: false }, [], 'to.delay leaves no time for a reply'],
    ['amqp://mq', {}, [{ set: { delay: 5 } }], 'set.delay is not possible: RabbitMQ does not have delayed delivery'],
    ['amqp://mq', {}, [{ setHeader: { AMQ_SCHEDULED_DELAY: 5 } }], 'RabbitMQ does not have delayed delivery'],
    ['amqp://mq', {}, [{ setHeader: { JMSXGroupID: 'a' } }], 'RabbitMQ does not have message groups'],
    ['amqp10://mq', {}, [{ setHeader: { AMQ_SCHEDULED_CRON: '0 * * * *' } }], 'AMQP 1.0 does not have'],
    ['tcp://mq', {}, [{ setHeader: { AMQ_SCHEDULED_DELAY: '5s' } }], 'must be a whole number'],
    ['tcp://mq', {}, [{ setHeader: { JMSCorrelationID: 'a' } }], 'cannot be set by name; set correlationId'],
    ['amqp10://mq', {}, [{ setHeader: { _AMQ_LVQ_NAME: 'a' } }], 'those that can be set are AMQ_SCHEDULED_DELAY'],
  ])('refuses what would have no effect on %s (%#)', async (url, to, request, reason) => {
    await expect(loadConfig(configWith(url, { proxy: front('/', 'q', to, request) }))).rejects.toThrow(reason);
  });

  it('takes the same names as plain headers for an HTTP backend', async () => {
    const service = await backend();
    const request = [{ setHeader: { JMSCorrelationID: 'a', AMQ_SCHEDULED_DELAY: 5 } }];
    const { http } = await bridgeOn(undefined, { proxy: { from: { http: '/' }, request, to: { http: service.url } } });
    await http.get('/').expect(200);
    expect(service.requests[0].headers).toMatchObject({ jmscorrelationid: 'a', amq_scheduled_delay: '5' });
  });
});

it('the in-process broker delays a message', async () => {
  const [queue, service] = [unique('later'), await backend()];
  const { http } = await bridgeOn('memory:', {
    later: front('/later', queue, { delay: '1s' }),
    back: { from: { queue }, to: { http: service.url } },
  });
  const { took } = await timed(
    () => until(() => service.requests[0]),
    () => http.post('/later').expect(202),
  );
  expect(took).toBeGreaterThan(980);
});
