import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bridgeProcess } from '../support/bridges.js';
import { mavenClasspath } from '../support/java.js';
import { root, run } from '../support/processes.js';
import { ANY_PORTS, expectQuoteFrom, GET_QUOTE, QUOTE, quoteService, runUntil } from '../support/quotes.js';
import { ACTIVEMQ, describeOn, describeOnOwn, RABBITMQ } from '../support/sites.js';

const node = process.execPath;
const sample = (name, env) => bridgeProcess(join(root, 'samples', name, 'replyway.yaml'), { args: ANY_PORTS, env });

async function expectDemoToWork(script) {
  const [line] = await runUntil(/curl .*\n/, [node, script, ...ANY_PORTS]);
  expect((await run('sh', ['-c', line], { cwd: root })).stdout).toMatch(QUOTE);
}

it('the demo prints a curl line that gets a quote', () => expectDemoToWork('samples/demo.js'));

it('split-and-combine prices each line', async () => {
  const { text } = await (
    await sample('split-and-combine')
  ).http
    .post('/orders')
    .send({ lines: [{ sku: 'tea' }, { sku: 'cup' }] });
  expect(text).toBe('[{ "sku": "tea", "left": 12, "price": 4.50 },{ "sku": "cup", "left": 12, "price": 4.50 }]');
});

it('transform checks, prices and reshapes an order', async () => {
  const { http } = await sample('transform');
  const order = await readFile(join(root, 'samples/transform/order.json'), 'utf8');
  const post = (path, body = order, type = 'json') => http.post(path).type(type).send(body);
  await post('/orders').expect(
    '{"id":12345678901234567890,"lines":[{"sku":"tea","count":2,"price":4.5},{"sku":"cup","count":1,"price":7}],"total":16}',
  );
  await post('/orders', order.replace('2 }', '0 }')).expect(400, /\$\.lines\[0\]\.count must be >= 1/);
  await post('/orders', order.replace('tea', 'gin')).expect(400, /gin is not for sale/);
  await post('/legacy').expect(
    '<ORDER NO="12345678901234567890" CHANNEL="web"><POS QTY="2">tea</POS><POS QTY="1">cup</POS></ORDER>',
  );
  await post('/legacy')
    .set('Channel', 'a b')
    .expect(400, /\/ORDER\/@CHANNEL/);
  await post('/export').expect('sku,count\r\ntea,2\r\ncup,1\r\n');
  await post('/import', 'sku;count\ntea;2', 'text/csv').expect([{ sku: 'tea', count: '2' }]);
});

// The samples have fixed queue names.
describeOnOwn(ACTIVEMQ, 'the samples', (site) => {
  const env = { BROKER_URL: site.url };
  const quotesOnQueue = () => runUntil(/Serving/, [node, 'samples/stock-quote/on-queue.js'], env);
  const javaCall = async (queue) =>
    (await (await (await site.peer()).requester()).call(queue, { text: GET_QUOTE })).text;

  it('the demo runs on ActiveMQ', () => expectDemoToWork('scripts/demo-on-activemq.js'));

  it('queue-to-http', async () => {
    await sample('queue-to-http', { ...env, QUOTE_SERVICE: await quoteService() });
    expect(await javaCall('StockQuoteProxy')).toMatch(QUOTE);
  });

  it('http-to-queue', async () => {
    const [{ url, http }] = await Promise.all([sample('http-to-queue', env), quotesOnQueue()]);
    await expectQuoteFrom(url);
    await http
      .post('/services/StockQuoteProxy')
      .type('text/xml')
      .send('<none/>')
      .expect(500, /no symbol/);
  });

  it('queue-to-queue', async () => {
    await Promise.all([sample('queue-to-queue', env), quotesOnQueue()]);
    expect(await javaCall('QuoteRequests')).toMatch(QUOTE);
  });

  it('maths and queue-per-requester', async () => {
    const classpath = await mavenClasspath(join(root, 'test/java/activemq/pom.xml'));
    await runUntil(/Serving/, ['java', '-cp', classpath, 'samples/maths/MathsReplier.java', site.address.nativeUrl]);
    const names = ['maths', 'maths', 'queue-per-requester', 'queue-per-requester'];
    const bridges = await Promise.all(names.map((name, index) => sample(name, { ...env, INSTANCE: index })));
    const ask = ({ http }, sum) => http.post('/maths').type('text').send(sum);
    await Promise.all(bridges.map((bridge, index) => ask(bridge, `${index} * 7`).expect(200, `${index * 7}`)));
    await ask(bridges[0], '1 / 0').expect(400);
  });

  it('scatter-gather', async () => {
    await runUntil(/(Serving[^]*){3}/, [node, 'samples/scatter-gather/shops.js'], env);
    const { body } = await (await sample('scatter-gather', env)).http.post('/prices').type('text').send('kettle');
    expect(body.replies.map((reply) => reply.body.split(':')[0]).sort()).toEqual(['north', 'south', 'west']);
  });

  describeOn([RABBITMQ], 'compose', (rabbit) => {
    it('crosses both brokers', async () => {
      const urls = { ACTIVEMQ_URL: site.url, RABBITMQ_URL: rabbit.url, QUOTE_SERVICE: await quoteService() };
      await expectQuoteFrom((await sample('compose', urls)).url);
    });
  });
});
