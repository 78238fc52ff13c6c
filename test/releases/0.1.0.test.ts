// test/fixtures/0.1.0 has that release's sample configurations. Users have the like of them, so they are never edited.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { collect, privateBroker, submit } from '../operations/support.js';
import { backend, bridgeFor } from '../support/bridges.js';
import { root, until } from '../support/processes.js';
import { expectQuoteFrom, GET_QUOTE, QUOTE, quoteService } from '../support/quotes.js';
import { ACTIVEMQ_STOMP, describeOnOwn, RABBITMQ } from '../support/sites.js';

const RELEASE = join(root, 'test/fixtures/0.1.0');
const started = (path, environment = {}, more = {}) =>
  bridgeFor(join(RELEASE, path), { port: 0, adminPort: 0, environment, ...more });
const sample = (name, environment?) => started(`samples/${name}/replyway.yaml`, environment);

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
