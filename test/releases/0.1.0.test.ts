// test/fixtures/0.1.0 has that release's sample configurations, and what it stored when it was run on real servers.
// Users have the like of them, so they are never edited.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  collect,
  describeWith,
  privateBroker,
  REDIS,
  redisServer,
  submit,
  throughQueue,
} from '../operations/support.js';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeFor, bridgeOn } from '../support/bridges.js';
import { root, until } from '../support/processes.js';
import { expectQuoteFrom, GET_QUOTE, QUOTE, quoteService } from '../support/quotes.js';
import { ACTIVEMQ, ACTIVEMQ_STOMP, describeOn, describeOnOwn, QUORUM, RABBITMQ, unique } from '../support/sites.js';

const RELEASE = join(root, 'test/fixtures/0.1.0');
const stored = (name) => JSON.parse(readFileSync(join(RELEASE, `${name}.json`), 'utf8'));
const started = (path, environment = {}, more = {}) =>
  bridgeFor(join(RELEASE, path), { port: 0, adminPort: 0, environment, ...more });
const sample = (name, environment?) => started(`samples/${name}/replyway.yaml`, environment);

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP, RABBITMQ, QUORUM], 'its dead letters', (site) => {
  it('are listed and replayed whole', async () => {
    const [peer, queue] = [await site.peer(), unique('orders')];
    const deadLetters = `${queue}.DLQ`;
    await Promise.all([queue, deadLetters].map((name) => peer.declare(name)));
    for (const letter of stored(`dead-letters-${site.protocol === 'amqp091' ? 'amqp091' : 'stomp'}`)) {
      // The broker counts deliveries itself, and the tests share it.
      const properties = { ...letter.properties, replywaySource: `queue:${queue}`, JMSXDeliveryCount: undefined };
      await peer.send(deadLetters, {
        ...letter,
        properties,
        bytes: letter.bytes && Buffer.from(letter.bytes, 'base64'),
      });
    }
    const { stdout } = await replyway(['dead-letters', 'list', deadLetters, '--json', '--broker', site.url]);
    for (const fact of ['größe €', 'the backend answered 400', '2027-01-01T06:15:08']) expect(stdout).toContain(fact);
    await replyway(['dead-letters', 'replay', deadLetters, '--broker', site.url]);
    const replayed = await peer.collect(queue);
    const both = [await replayed.next(), await replayed.next()];
    const text = { text: 'größe €', type: 'order', priority: 7, persistent: true, properties: { shop: 'north' } };
    expect(both.find(({ correlationId }) => correlationId === 'c-7')).toMatchObject(text);
    expect(both.find(({ correlationId }) => correlationId === 'c-8').bytes).toEqual(Buffer.from([0, 255, 10]));
  });
});

describeWith(REDIS, 'its async results', () => {
  it('are collected, and answer a repeated key', async () => {
    const [{ url, ask }, service, { locations, records }] = [await redisServer(), await backend(), stored('results')];
    for (const [key, record] of Object.entries(records)) {
      await ask('HSET', key, 'record', record, 'writer', '');
      await ask('PEXPIRE', key, 60_000);
    }
    const { http } = await bridgeOn(privateBroker(), throughQueue(service), { redis: { url } });
    await http.get(locations.Grüße).expect('X-Order', '7').expect(201, 'stored: Grüße');
    await http.get(locations.slow).expect(504, /"delivery":"sent"/);
    await http.post('/call').set('Idempotency-Key', 'key-5').type('text').send('Grüße').expect(201, 'stored: Grüße');
    expect(service.requests).toEqual([]);
  });
});

it('runs its samples that need no broker', async () => {
  const main = await started('config/replyway.yaml', {
    BROKER_URL: privateBroker(),
    QUOTE_SERVICE: await quoteService(),
  });
  await expectQuoteFrom(main.url);

  const reports = await sample('async', { BROKER_URL: privateBroker(), REPORT_SERVICE: (await backend()).url });
  await collect(reports, await submit(reports, 'sales', '/reports').expect(202)).expect(200, 'sales');

  const { http } = await sample('mediation');
  await http.get('/quotes/ACME').expect(200, { symbol: 'ACME', price: 42.5 });
  await http.get('/quotes/NONE').expect(404, /NONE is not listed/);
  await http.get('/services/Quotes?wsdl').expect(200, /getQuote/);

  const shop = await started('samples/synapse/shop', {}, { broker: privateBroker() });
  await shop.http.post('/orders').send({ item: 'tea', count: 2 }).expect(202);
  await until(() => shop.logs.some(({ msg }) => msg === 'pick = 2 × tea'));
});

// The samples have fixed queue names, and were written for STOMP.
describeOnOwn(ACTIVEMQ_STOMP, 'its samples', (site) => {
  const environment = { BROKER_URL: site.url };
  const echoOn = async (from) => (await site.peer()).serve(from, ({ text }) => ({ text }));
  const javaCall = async (queue) =>
    (await (await (await site.peer()).requester()).call(queue, { text: GET_QUOTE })).text;

  it.each([
    ['http-to-queue', 'SimpleStockQuoteService', '/services/StockQuoteProxy'],
    ['maths', 'MATHS.REQUEST', '/maths'],
    ['queue-per-requester', 'MATHS.REQUEST', '/maths'],
  ])('%s', async (name, queue, path) => {
    await echoOn(queue);
    await (await sample(name, environment)).http.post(path).type('text').send('6 * 7').expect(200, '6 * 7');
  });

  it('queue-to-http and queue-to-queue', async () => {
    await sample('queue-to-http', { ...environment, QUOTE_SERVICE: await quoteService() });
    await Promise.all([sample('queue-to-queue', environment), echoOn('SimpleStockQuoteService')]);
    expect(await javaCall('StockQuoteProxy')).toMatch(QUOTE);
    expect(await javaCall('QuoteRequests')).toBe(GET_QUOTE);
  });

  it('scatter-gather', async () => {
    for (let shop = 0; shop < 3; shop++) await echoOn({ topic: 'Prices' });
    const { body } = await (
      await sample('scatter-gather', environment)
    ).http
      .post('/prices')
      .type('text')
      .send('kettle');
    expect(body.replies.map((reply) => reply.body)).toEqual(['kettle', 'kettle', 'kettle']);
  });

  it('two-way.xml', async () => {
    await echoOn('LedgerService');
    const { http } = await started('samples/synapse/two-way.xml', {}, { broker: site.url });
    await http.post('/services/Ledger').type('text/xml').send('<q/>').expect(200, '<q/>');
    expect(await javaCall('LedgerOverJms')).toBe(GET_QUOTE);
  });

  describeOnOwn(RABBITMQ, 'compose', (rabbit) => {
    it('crosses both brokers', async () => {
      const urls = { ACTIVEMQ_URL: site.url, RABBITMQ_URL: rabbit.url, QUOTE_SERVICE: await quoteService() };
      await expectQuoteFrom((await sample('compose', urls)).url);
    });
  });
});
