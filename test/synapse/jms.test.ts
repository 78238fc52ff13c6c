import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeProcess, folderWith } from '../support/bridges.js';
import { root, until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { address, inSequence, OUT_ONLY, parameter, property, proxy, run } from './support.js';

const axis2 = (name, value) => property(name, value, 'axis2');

describeOn([ACTIVEMQ], 'Synapse XML with Java JMS clients', (site) => {
  const serve = (xml) => run('as written', xml, { broker: site.url });

  it('runs the sample of the three scenarios from the command line', async () => {
    const [peer, service, suffix] = [await site.peer(), await backend(), unique('')];
    const xml = readFileSync(join(root, 'samples/synapse/two-way.xml'), 'utf8')
      .replace('http://localhost:9000', service.url)
      .replace(/OverJms|LedgerService/g, `$&${suffix}`);
    await peer.serve(`LedgerService${suffix}`, ({ text, properties }) => ({
      text: `<re type="${properties.mimeType}" id="${properties['X-Order-Id']}">${text}</re>`,
      properties: { internal: 'yes' },
    }));
    const file = join(await folderWith({ 'two-way.xml': xml }), 'two-way.xml');
    const { http } = await bridgeProcess(file, { args: ['--broker', site.url, '--port', '0', '--admin-port', '0'] });
    const { call } = await peer.requester();

    expect((await call(`RatesOverJms${suffix}`, { text: '<rate>€</rate>' })).text).toBe('<rate>€</rate>');
    await call(`RatesOverJms${suffix}`, { text: '{}', properties: { mimeType: 'application/json' } });
    expect(service.requests.map(({ headers }) => headers['content-type'])).toEqual([
      'application/xml; charset=utf-8',
      'application/json',
    ]);

    const response = await http
      .post('/services/Ledger.LedgerHttpSoap11Endpoint')
      .type('text/xml')
      .set('X-Order-Id', '7')
      .send('<q/>');
    expect([response.text, response.headers.internal]).toEqual(['<re type="text/xml" id="7"><q/></re>', undefined]);

    const reply = await call(`LedgerOverJms${suffix}`, { text: '<q/>', correlationId: 'mine' });
    expect(reply).toMatchObject({ text: expect.stringContaining('<q/></re>'), correlationId: 'mine' });
  });

  it('sends the reply although the outSequence sets OUT_ONLY, to ReplyDestination where there is no reply-to', async () => {
    const [name, replies, peer, service] = [unique('in'), unique('replies'), await site.peer(), await backend()];
    const out = `<outSequence>${OUT_ONLY}${axis2('JMS_MESSAGE_TYPE', 'JMS_BYTE_MESSAGE')}<send/></outSequence>`;
    const more = parameter('transport.jms.ReplyDestination', `dynamicQueues/${replies}`);
    await serve(proxy(address(service.url) + out, { name, transports: 'jms', more }));
    const correlationId = await peer.send(name, { text: 'x' });
    expect(await (await peer.collect(replies)).next()).toMatchObject({ bytes: Buffer.from('x'), correlationId });
  });

  it('sets the JMS headers of a one-way message on a topic', async () => {
    const [topic, peer] = [unique('news'), await site.peer()];
    const properties = { JMS_COORELATION_ID: 'c-1', JMS_PRIORITY: 8, JMS_DELIVERY_MODE: 1, JMS_TIME_TO_LIVE: 600_000 };
    const mediators =
      OUT_ONLY +
      Object.entries(properties)
        .map(([name, value]) => axis2(name, value))
        .join('');
    const { post } = await serve(proxy(inSequence(mediators) + address(`jms:/dynamicTopics/${topic}`)));
    const news = await peer.collect({ topic });
    await post('text', 'x').set('Cookie', 's3cret').expect(202);
    const message = await news.next();
    expect(message).toMatchObject({ text: 'x', correlationId: 'c-1', priority: 8, persistent: false });
    expect(message.timeToLive).toBeGreaterThan(500_000);
    expect([message.replyTo, message.properties.Cookie]).toEqual([undefined, undefined]);
  });

  it('matches a reply on JMS_REPLY_TO by JMS_COORELATION_ID, and waits no longer than JMS_WAIT_REPLY', async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await site.peer()];
    await peer.serve(
      queue,
      ({ text, correlationId, replyTo }) => text !== 'never' && { text: `${correlationId} ${replyTo.queue}` },
    );
    const mediators =
      '<property name="JMS_COORELATION_ID" expression="$trp:Id" scope="axis2"/>' +
      axis2('JMS_REPLY_TO', replies) +
      axis2('JMS_WAIT_REPLY', 1500);
    const { post } = await serve(
      proxy(inSequence(mediators) + address(`jms:/${queue}?transport.jms.ReplyDestination=other`)),
    );
    await peer.send(replies, { text: "another system's", correlationId: 'theirs' });
    await post('text', 'x').set('Id', 'c-1').expect(200, `c-1 ${replies}`);
    expect((await post('text', 'never').set('Id', 'c-2').expect(504)).body.detail).toContain('1.5 s');
    expect((await peer.stats(replies)).messages).toBe(1);
  });

  it.each(["get-property('MessageID')", '$axis2:JMS_COORELATION_ID'])(
    "answers on a queue by the client's message id, which %s reads",
    async (expression) => {
      const [name, answers, peer] = [unique('in'), unique('answers'), await site.peer()];
      const mediators = `${OUT_ONLY}<property name="JMS_COORELATION_ID" expression="${expression}" scope="axis2"/>`;
      await serve(proxy(inSequence(mediators) + address(`jms:/${answers}`), { name, transports: 'jms' }));
      const correlationId = await peer.send(name, { text: 'x' });
      expect(await (await peer.collect(answers)).next()).toMatchObject({ text: 'x', correlationId });
    },
  );

  it('redelivers after SET_ROLLBACK_ONLY, and then keeps a dead letter', async () => {
    const [name, peer] = [unique('in'), await site.peer()];
    const more = parameter('transport.jms.MessageSelector', "kind = 'a'");
    const { seen } = await serve(
      proxy(inSequence(`${axis2('SET_ROLLBACK_ONLY', true)}<drop/>`), { name, transports: 'jms', more }),
    );
    await peer.send(name, { text: 'not selected' });
    await peer.send(name, { text: 'x', properties: { kind: 'a' } });
    expect((await (await peer.collect(`${name}.DLQ`)).next()).text).toBe('x');
    expect(seen.retry).toHaveLength(3);
  });

  it("sends a backend's reply on to a queue, and a failed message to the fault sequence's queue", async () => {
    const [name, results, failures, peer] = [unique('in'), unique('results'), unique('failures'), await site.peer()];
    const service = await backend(({ text }, response) => (text === 'bad' ? void response.destroy() : `re ${text}`));
    const onward = (queue) => `${OUT_ONLY}<send>${address(`jms:/${queue}`)}</send>`;
    const target = `${address(service.url)}<outSequence>${onward(results)}</outSequence><faultSequence>${onward(failures)}</faultSequence>`;
    await serve(proxy(target, { name, transports: 'jms' }));
    await Promise.all(['good', 'bad'].map((text) => peer.send(name, { text })));
    expect((await (await peer.collect(results)).next()).text).toBe('re good');
    expect((await (await peer.collect(failures)).next()).text).toBe('bad');
  });
});

it('runs the sample project', async () => {
  const { http, logs } = await bridgeFor(join(root, 'samples/synapse/shop'), {
    port: 0,
    adminPort: 0,
    broker: 'memory:',
  });
  await http.post('/orders').send({ item: 'tea & <cake>', count: 2 }).expect(202);
  await until(() => logs.some(({ msg }) => msg === 'pick = 2 × tea & <cake>'));
  await http.post('/orders').send({ count: 0 }).expect(422, { error: 'count must be at least 1' });
  expect((await http.post('/orders').type('json').send('{').expect(500)).body.error).toContain('not valid JSON');
});
