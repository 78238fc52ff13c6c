import { gunzipSync, gzipSync } from 'node:zlib';
import supertest from 'supertest';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { backend, bridgeFor, bridgeProcess, latch } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, describeOnOwn, QUORUM, RABBITMQ, unique } from '../support/sites.js';
import {
  address,
  checked,
  fileOf,
  importOf,
  inSequence,
  OUT_ONLY,
  parameter,
  property,
  proxy,
  run,
  runAt,
  text,
} from './support.js';

const parameters = (values) =>
  Object.entries(values)
    .map(([name, value]) => parameter(name, value))
    .join('');
const CLASSES = {
  forwarding: 'forwarder.ScheduledMessageForwardingProcessor',
  sampling: 'sampler.SamplingProcessor',
  failover: 'failover.FailoverScheduledMessageForwardingProcessor',
};
const processor = (kind, store, values, attributes = '') =>
  `<messageProcessor name="${kind}" messageStore="${store}" ${attributes} ` +
  `class="org.apache.synapse.message.processor.impl.${CLASSES[kind]}">${parameters(values)}</messageProcessor>`;
const endpoint = (template) => `<endpoint name="E"><http uri-template="${template}"/></endpoint>`;
const sequence = (name, mediators) => `<sequence name="${name}">${mediators}</sequence>`;
const telling = (url) => `${OUT_ONLY}<call>${address(url)}</call>`;
const storing = (store, before = '') => proxy(inSequence(`${before}<store messageStore="${store}"/>`));

async function unusedPort() {
  const { url, close } = await backend();
  close();
  return Number(new URL(url).port);
}

/** A stored message of format 1. Every later release must open it. */
const FORMAT_1 =
  '{"format":1,"kind":"bytes","contentType":"application/json","variables":[["uri_id","7"],["count",2],["urgent",true],' +
  '["pot",{"text":"{\\"size\\":3}","isTrue":true,"json":"{\\"size\\":3}"}],' +
  '["page",{"text":"<a><b>é</b></a>","isTrue":true,"format":"xml"}]]}\n{"plant":\n"fern"}';

/** A store whose queue has its name. */
function storeOn(site, name, more = {}, port = site.port) {
  const [kind, values] =
    site.protocol === 'amqp091'
      ? ['rabbitmq.RabbitMQStore', { 'store.rabbitmq.host.name': '127.0.0.1', 'store.rabbitmq.host.port': port }]
      : ['jms.JmsStore', { 'java.naming.provider.url': `tcp://127.0.0.1:${port}`, 'store.jms.destination': name }];
  return `<messageStore name="${name}" class="org.apache.synapse.message.store.impl.${kind}">${parameters({ ...values, ...more })}</messageStore>`;
}

const start = (file) => bridgeProcess(file, { args: ['--port', '0', '--admin-port', '0'] });

for (const name of [ACTIVEMQ, QUORUM]) {
  describeOnOwn(name, 'store and forward', (site, broker) => {
    it('loses nothing and keeps the order through a restart of the bridge and of the broker', async () => {
      let isUp = false;
      const service = await backend(() => (isUp ? 'done' : new Promise(() => {})));
      const forwarding = processor('forwarding', 'orders', { interval: 1 }, 'targetEndpoint="E"');
      const file = await fileOf(storing('orders') + storeOn(site, 'orders') + endpoint(service.url) + forwarding);
      const post = (bridge, body) => bridge.http.post('/services/P').type('text').send(body).expect(202);
      const first = await start(file);
      for (const body of 'abc') await post(first, body);
      await until(() => service.requests.length === 1);
      await first.stop('SIGKILL');
      // RabbitMQ loses a quorum queue if it is killed moments after making it, so it is stopped in good order.
      await broker.kill(name === QUORUM ? 'SIGTERM' : 'SIGKILL');
      isUp = true;
      await broker.relaunch();
      await post(await start(file), 'd');
      await until(() => service.requests.length === 5);
      expect(service.requests.map(({ text }) => text)).toEqual([...'aabcd']);
    });
  });
}

describeOn([ACTIVEMQ, RABBITMQ], 'message stores', (site) => {
  const store = (...given) => storeOn(site, ...given);

  it('forwards only at the times of a cron expression, and then empties the store', async () => {
    const [name, service] = [unique('nightly'), await backend()];
    const xml = (cronExpression) =>
      storing(name) +
      store(name) +
      endpoint(service.url) +
      processor('forwarding', name, { cronExpression, interval: 1 }, 'targetEndpoint="E"');
    const bridge = await run('imported', xml('0 0 0 1 1 ? 2999'));
    for (const body of 'abc') await bridge.post('text/plain', body).expect(202);
    const state = async () =>
      (await bridge.admin.get('/api/status')).body.proxies.find((one) => one.name === 'forwarding').state;
    expect([await state(), service.requests]).toEqual(['scheduled', []]);
    const soon = new Date(Date.now() + 1500);
    await bridge.reload(await fileOf(xml(`${soon.getSeconds()} * * * * ?`)));
    await until(() => service.requests.length === 3);
    expect(Date.now()).toBeGreaterThanOrEqual(soon.setMilliseconds(0));
    expect(service.requests.map(({ text }) => text)).toEqual([...'abc']);
    await until(async () => (await state()) === 'scheduled');
    expect(bridge.problems()).toEqual([]);
  });

  it('samples a batch at each time of a cron expression, and none while it is paused', async () => {
    const [name, seconds] = [unique('sampled'), []];
    const service = await backend(() => String(seconds.push(Math.floor(Date.now() / 1000))));
    const values = { sequence: 's', cronExpression: '* * * * * ?', concurrency: 2 };
    const xml = storing(name) + store(name) + sequence('s', telling(service.url)) + processor('sampling', name, values);
    const bridge = await run('as written', xml);
    await bridge.admin.post('/api/proxies/sampling/pause').type('json').expect(200);
    for (const body of 'abcde') await bridge.post('text/plain', body).expect(202);
    expect(seconds).toEqual([]);
    await bridge.admin.post('/api/proxies/sampling/resume').type('json').expect(200);
    await until(() => seconds.length === 5);
    expect(service.requests.map(({ text }) => text).sort()).toEqual([...'abcde']);
    expect(seconds[4] - seconds[0]).toBeGreaterThanOrEqual(1);
    expect(bridge.seen.deadLetter).toEqual([]);
  });

  it('forwards in order after a kill, with the method, the headers and the properties', async () => {
    const [name, held] = [unique('orders'), latch()];
    let isUp = false;
    const service = await backend(() => (isUp ? 'done' : (held.open(), new Promise(() => {}))));
    const resource = `<resource uri-template="/{id}">${inSequence(`<store messageStore="${name}"/>`)}</resource>`;
    const file = await fileOf(
      `<api name="A" context="/a">${resource}</api>${store(name)}${endpoint(`${service.url}/pots/{uri.var.id}`)}` +
        processor('forwarding', name, { interval: 1 }, 'targetEndpoint="E"'),
    );
    const first = await start(file);
    const body = Buffer.from([0, 10, 255]);
    for (const id of [1, 2, 3])
      await first.http.put(`/a/${id}`).set('X-Lot', 'b').set('Cookie', 'c=1').type('image/png').send(body).expect(202);
    await held.opened;
    await first.stop('SIGKILL');
    isUp = true;
    await start(file);
    await until(() => service.requests.length === 4);
    expect(service.requests.map(({ url }) => url)).toEqual(['/pots/1', '/pots/1', '/pots/2', '/pots/3']);
    expect(service.requests[3]).toMatchObject({
      method: 'PUT',
      body,
      headers: { 'x-lot': 'b', 'content-type': 'image/png' },
    });
    expect(service.requests[3].headers.cookie).toBeUndefined();
  });

  it.each(['as written', 'imported'])(
    'runs the reply and fault sequences, and moves a failure on, %s',
    async (form) => {
      const [name, failed, told] = [unique('orders'), unique('failed'), await backend()];
      const service = await backend(({ text }, response) => void response.writeHead(Number(text)).end('re'));
      const tell = (word) => text(`${word} $1`, '$ctx:lot') + telling(told.url);
      const bridge = await run(
        form,
        storing(name, '<property name="lot" expression="$trp:Lot"/>') +
          `${store(name)}${store(failed)}${endpoint(service.url)}` +
          `${sequence('reply', tell('reply'))}${sequence('oops', tell('fault'))}${sequence('last', tell('failed'))}` +
          processor('sampling', failed, { sequence: 'last', interval: 1 }) +
          processor('forwarding', name, {
            'target.endpoint': 'E',
            interval: 1,
            'max.delivery.attempts': 2,
            'client.retry.interval': 5,
            'non.retry.status.codes': '400,409',
            'message.processor.reply.sequence': 'reply',
            'message.processor.fault.sequence': 'oops',
            'message.processor.failMessagesStore': failed,
          }),
      );
      for (const status of ['200', '400', '404']) await bridge.post('text/plain', status).set('Lot', `lot${status}`);
      await until(() => told.requests.length === 5);
      expect(told.requests.map(({ text }) => text)).toEqual([
        'reply lot200',
        'reply lot400',
        'fault lot404',
        'fault lot404',
        'failed lot404',
      ]);
    },
  );

  it('keeps a compressed message until a processor is started, and refuses one that would not fit', async () => {
    const [name, service] = [unique('later'), await backend()];
    const xml =
      storing(name) +
      store(name) +
      endpoint(service.url) +
      processor('forwarding', name, { interval: 1 }, 'targetEndpoint="E"');
    const bridge = await run('as written', xml, { only: ['P'] });
    await bridge.post('text/plain', gzipSync('fern')).set('Content-Encoding', 'gzip').expect(202);
    await bridge.post('text/plain', 'x'.repeat(10 * 2 ** 20 - 8)).expect(413);
    await run('as written', xml, { only: ['forwarding'] });
    const { headers, body } = await until(() => service.requests[0]);
    expect(String(headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body)).toBe('fern');
  });

  it.each([
    ['as written', undefined],
    ['as written', ['P']],
    ['imported', undefined],
    ['imported', ['P']],
  ])('stores a secret only if a processor needs it, %s, with only %s', async (form, only) => {
    vi.stubEnv('shop_password', 'from-the-vault');
    onTestFinished(() => void vi.unstubAllEnvs());
    const [name, other, peer] = [unique('secrets'), unique('other'), await site.peer()];
    const set = (variable, expression) => `<property name="${variable}" expression="${expression}"/>`;
    const fromVault = set('login', "wso2:vault-lookup('shop.password')");
    const before =
      fromVault +
      set('caller', '$trp:Authorization') +
      set('grant', 'json-eval($.grant)') +
      property('dbPassword', 'by-its-name') +
      property('pageToken', 'page-2') +
      property('lot', 'b');
    const reading = fromVault + text('$1 $2', '$ctx:login', '$ctx:pageToken') + telling('http://127.0.0.1:1');
    const xml =
      proxy(
        inSequence(`${before}${text('fern')}<store messageStore="${name}"/>${text('$1', '$ctx:login')}<respond/>`),
      ) +
      store(name) +
      store(other) +
      sequence('s', reading) +
      processor('sampling', other, { sequence: 's' });
    const file = await fileOf(xml);
    const bridge = await bridgeFor(form === 'imported' ? await importOf(file) : file, { port: 0, adminPort: 0, only });
    await bridge.http
      .post('/services/P')
      .set('Authorization', 'Token of-the-caller')
      .send({ grant: { access_token: 'in-a-reply' } })
      .expect(200, 'from-the-vault');
    const { variables } = JSON.parse(String((await (await peer.collect(name)).next()).bytes).split('\n')[0]);
    expect(Object.fromEntries(variables.filter(([one]) => !one.startsWith('wso2_')))).toEqual({
      pageToken: 'page-2',
      lot: 'b',
    });
  });

  it('opens format 1, and parks a later format and a message that no store wrote', async () => {
    const [name, told, peer] = [unique('old'), await backend(), await site.peer()];
    const values = ['$ctx:uri.var.id', '$ctx:count + 1', '$ctx:urgent', 'json-eval($ctx:pot.size)', '$ctx:page//b'];
    const show = text('$1 $2 $3 $4 $5 $6', ...values, 'json-eval($.plant)');
    const bridge = await run(
      'as written',
      store(name) +
        sequence('s', show + telling(told.url)) +
        processor('sampling', name, { sequence: 's', interval: 1 }),
    );
    for (const body of ['{"format":3}\n', 'plain', FORMAT_1]) await peer.send(name, { bytes: Buffer.from(body) });
    expect((await until(() => told.requests[0])).text).toBe('7 3.0 true 3 é fern');
    expect(bridge.seen.deadLetter.map(({ fault }) => fault.message)).toEqual([
      expect.stringContaining('format 3, which only a later release reads'),
      expect.stringContaining('no stored message'),
    ]);
  });

  it('moves messages from one store to another, and samples no faster than it is told', async () => {
    const [spare, name, arrivals] = [unique('spare'), unique('main'), []];
    const service = await backend(() => String(arrivals.push(performance.now())));
    const bridge = await run(
      'imported',
      `${storing(spare)}${store(spare)}${store(name)}${sequence('s', telling(service.url))}` +
        processor('failover', spare, { 'message.target.store.name': name, interval: 1 }) +
        processor('sampling', name, { sequence: 's', interval: 150, concurrency: 2 }),
    );
    const startedAt = performance.now();
    await Promise.all([...'abcde'].map((letter) => bridge.post('text/plain', letter)));
    await until(() => arrivals.length === 5);
    expect(service.requests.map(({ text }) => text).sort()).toEqual([...'abcde']);
    expect(arrivals[4] - startedAt).toBeGreaterThan(295);
  });

  it('uses the failover store while the broker of the first is away', async () => {
    const [name, spare, peer, port] = [unique('main'), unique('spare'), await site.peer(), await unusedPort()];
    const more = { 'store.producer.guaranteed.delivery.enable': true, 'store.failover.message.store.name': spare };
    const kept = await peer.collect(spare);
    const bridge = await run('as written', storing(name) + store(name, more, port) + store(spare), {
      waitUntilReady: false,
    });
    await until(() => bridge.problems().length === 1);
    await bridge.post('text/plain', 'fern').expect(202);
    expect(String((await kept.next()).bytes)).toBe(
      '{"format":2,"kind":"bytes","contentType":"text/plain","variables":[]}\nfern',
    );
  });
});

describeOn([RABBITMQ], 'the RabbitMQ transport', (site) => {
  const server = () => ({ 'rabbitmq.server.host.name': '127.0.0.1', 'rabbitmq.server.port': site.port });
  const uri = (values) => `rabbitmq:/x?${new URLSearchParams({ ...server(), ...values })}`.replaceAll('&', '&amp;');

  it.each(['as written', 'imported'])('listens on a bound queue with its arguments, and replies, %s', async (form) => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    const more = parameters({
      ...server(),
      'rabbitmq.queue.name': queue,
      'rabbitmq.exchange.name': `${queue}.x`,
      'rabbitmq.exchange.type': 'topic',
      'rabbitmq.queue.routing.key': 'pots.*',
      'rabbitmq.queue.optional.x-max-priority': 5,
    });
    await run(form, proxy(address(service.url), { transports: 'rabbitmq', more }));
    await peer.channel.assertQueue(queue, { arguments: { 'x-max-priority': 5 } });
    const { call } = await peer.requester();
    const request = { text: '<q/>', contentType: 'text/xml', properties: { SOAP_ACTION: 'urn:q' } };
    expect((await call({ exchange: `${queue}.x`, routingKey: 'pots.clay' }, request)).text).toBe('<q/>');
    expect(service.requests[0].headers.soapaction).toBe('"urn:q"');
  });

  it('sends one-way with a priority, and asks for a reply otherwise', async () => {
    const [told, asked, peer] = [unique('told'), unique('asked'), await site.peer()];
    const messages = await peer.collect(told);
    await peer.serve(asked, ({ text }) => ({ text: `re ${text}` }));
    const first = `${OUT_ONLY}${property('rabbitmq.message.priority', 4, 'axis2')}<call>${address(uri({ 'rabbitmq.queue.name': told }))}</call>`;
    const target = address(uri({ 'rabbitmq.queue.routing.key': asked }));
    const bridge = await run('imported', proxy(inSequence(first + property('OUT_ONLY', false)) + target));
    expect((await bridge.post('text/plain', 'fern').set('SOAPAction', 'urn:a')).text).toBe('re fern');
    expect(await messages.next()).toMatchObject({
      text: 'fern',
      priority: 4,
      persistent: true,
      properties: { SOAP_ACTION: 'urn:a' },
    });
  });

  it.each([
    ['a target', (to) => to],
    ['a send', (to) => inSequence(`<filter xpath="true()"><send>${to}</send></filter>`)],
    ['a call', (to) => inSequence(`<call>${to}</call><loopback/>`)],
  ])('answers %s with its own message, once a publisher confirm has come', async (_kind, sending) => {
    const [queue, peer] = [unique('kept'), await site.peer()];
    const to = address(uri({ 'rabbitmq.queue.name': queue, 'rabbitmq.publisher.confirms.enabled': true }));
    const reply = `<outSequence>${text('kept $1', 'json-eval($.plant)')}<send/></outSequence>`;
    const bridge = await run('imported', proxy(sending(to) + reply));
    await bridge.post('application/json', '{"plant":"fern"}').expect(200, 'kept fern');
    expect((await (await peer.collect(queue)).next()).text).toBe('{"plant":"fern"}');
  });

  it('declares the exchange and the queue that an address names, and again once they are gone', async () => {
    const [queue, exchange, peer] = [unique('q'), unique('x'), await site.peer()];
    const target = address(uri({ 'rabbitmq.queue.name': queue, 'rabbitmq.exchange.name': exchange }));
    const bridge = await run('imported', proxy(inSequence(OUT_ONLY) + target));
    await bridge.post('text/plain', 'first').expect(202);
    expect((await peer.channel.deleteQueue(queue)).messageCount).toBe(1);
    await bridge.post('text/plain', 'second').expect(202);
    expect((await (await peer.collect(queue)).next()).text).toBe('second');
  });

  it("takes an inbound endpoint's broker from deployment.toml", async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    const own = parameters({ 'rabbitmq.connection.factory': 'F', 'rabbitmq.queue.name': queue });
    const file = await fileOf(
      `<inboundEndpoint name="I" protocol="rabbitmq" sequence="s"><parameters>${own}</parameters></inboundEndpoint>` +
        sequence('s', telling(service.url)),
      {
        'deployment.toml': `[[transport.rabbitmq.listener]]\nname = "F"\nparameter.hostname = "127.0.0.1"\nparameter.port = ${site.port}\n`,
      },
    );
    await runAt('as written', file);
    await peer.send(queue, { text: 'fern' });
    expect((await until(() => service.requests[0])).text).toBe('fern');
  });
});

describe('how fast messages are taken', () => {
  const timingOf = async (xml, name) => {
    const { from, request } = (await checked(await fileOf(xml))).proxies[name];
    return { batches: from.batches, pace: request[0].pace && request[0] };
  };

  it.each([
    [{}, { pace: { pace: 1000 } }],
    [{ interval: 3000, throttle: true }, { pace: { pace: 3000 } }],
    [{ interval: 3_600_000 }, { batches: { schedule: '3600s', timeZone: 'UTC', size: 1 } }],
    [{ 'cron.expression': '0 0 2 * * ?', 'throttle.interval': 20 }, { pace: { pace: 20 } }],
    [
      { cronExpression: '0 0 2 * * ?', 'max.delivery.attempts': 500 },
      { pace: { pace: 1000 }, batches: { schedule: '0 0 2 * * ?', dialect: 'quartz', timeZone: expect.any(String) } },
    ],
  ])('by a forwarding processor with %j', async (values, timing) => {
    const xml = `<messageStore name="S"/>${endpoint('http://shop')}`;
    expect(await timingOf(xml + processor('forwarding', 'S', values, 'targetEndpoint="E"'), 'forwarding')).toEqual(
      timing,
    );
  });

  it.each([
    [{}, { pace: 1000 }],
    [
      { mode: 'batch', timeUnit: 'hour', count: 9 },
      { pace: 3_600_000, count: 9 },
    ],
  ])('by a RabbitMQ listener that is throttled with %j', async (values, pace) => {
    const named = Object.entries({ enabled: true, ...values }).map(([key, value]) => [
      `rabbitmq.proxy.throttle.${key}`,
      value,
    ]);
    const more = parameters(Object.fromEntries(named));
    expect(await timingOf(proxy(address('http://shop'), { transports: 'rabbitmq', more }), 'P')).toEqual({ pace });
  });

  it('refuses batches in YAML that could never be taken, or would miss messages', async () => {
    const problemsOf = async (from) => {
      const proxies = { a: { from: { queue: 'Q', ...from }, to: { http: 'http://shop' } } };
      return (await checked({ brokers: { default: { url: 'amqp://localhost' } }, proxies })).problems;
    };
    expect(await problemsOf({ batches: { schedule: 'once' } })).toEqual([
      expect.stringContaining('batches.schedule must be'),
    ]);
    expect(await problemsOf({ exchange: 'x', batches: { schedule: '5m' } })).toEqual([
      expect.stringContaining('with "exchange"'),
    ]);
    for (const declare of [{ autoDelete: true }, { arguments: { 'x-expires': 60_000 } }]) {
      expect(await problemsOf({ declare, batches: { schedule: '5m' } })).toEqual([
        expect.stringContaining('would delete the waiting messages'),
      ]);
    }
  });

  it('names the line of a cron expression that is unsound', async () => {
    const xml = `<messageStore name="S"/>${sequence('s', '<log/>')}\n`;
    const { problems } = await checked(
      await fileOf(xml + processor('sampling', 'S', { sequence: 's', cronExpression: '0 2 * * *' })),
    );
    expect(problems).toEqual([expect.stringMatching(/^synapse.xml:3:1: .*six or seven fields/)]);
  });
});

describe.each(['as written', 'imported'])('tasks and HTTP inbound endpoints, %s', (form) => {
  const task = (trigger, values) =>
    `<task name="T" class="org.apache.synapse.startup.tasks.MessageInjector" group="synapse.simple.quartz"><trigger ${trigger}/>` +
    Object.entries(values)
      .map(([name, value]) => `<property name="${name}" value="${value}"/>`)
      .join('') +
    '<property name="message"><tick xmlns="urn:t"><n>1</n></tick></property></task>';
  const inbound = (values, attributes = '') =>
    `<inboundEndpoint name="I" protocol="http" ${attributes}><parameters>${parameters(values)}</parameters></inboundEndpoint>`;
  const api = (name, attributes = '') =>
    `<api name="${name}" context="/${name}" ${attributes}><resource>${inSequence(`${text(name)}<respond/>`)}</resource></api>`;

  it("injects a task's message into a sequence, a proxy or main", async () => {
    const service = await backend();
    const send = `<send>${address(`${service.url}/s`)}</send>`;
    for (const xml of [
      task('once="true"', { injectTo: 'sequence', sequenceName: 's', format: 'pox' }) + sequence('s', send),
      task('interval="1" count="1"', { injectTo: 'proxy', proxyName: 'P' }) + proxy(address(`${service.url}/p`)),
      task('', { to: `${service.url}/m`, format: 'soap11', soapAction: 'urn:a' }) +
        sequence('main', '<in><send/></in>'),
    ]) {
      const count = service.requests.length;
      await run(form, xml);
      await until(() => service.requests.length > count);
    }
    expect(
      service.requests.map(({ url, headers }) => [url, headers['content-type'].split(';')[0], headers.soapaction]),
    ).toEqual([
      ['/s', 'application/xml', undefined],
      ['/p', 'application/soap+xml', undefined],
      ['/m', 'text/xml', '"urn:a"'],
    ]);
    expect(service.requests[0].text).toBe('<tick xmlns="urn:t"><n>1</n></tick>');
  });

  it("serves an inbound endpoint's sequence and its bound APIs on its port, and nothing else there", async () => {
    const port = await unusedPort();
    const xml = `${inbound({ 'inbound.http.port': port }, 'sequence="s"')}${sequence('s', `${text('s')}<respond/>`)}`;
    const bridge = await run(form, xml + api('own', 'binds-to="I"') + api('open'));
    const apart = supertest(`http://127.0.0.1:${port}`);
    expect([(await apart.get('/own')).text, (await apart.get('/open')).text]).toEqual(['own', 's']);
    expect([(await bridge.http.get('/own')).status, (await bridge.http.get('/open')).text]).toEqual([404, 'open']);
    await bridge.reload(await fileOf(api('open')));
    await expect(apart.get('/own')).rejects.toThrow('ECONNREFUSED');
  });

  it('dispatches to the services whose path matches its pattern', async () => {
    const port = await unusedPort();
    const values = { 'inbound.http.port': port, 'dispatch.filter.pattern': '/open/[a-z]+' };
    const bridge = await run(form, inbound(values) + api('open') + api('other'));
    const statusesAt = (url) =>
      Promise.all(['/open/a', '/open/1', '/other/a'].map(async (path) => (await supertest(url).get(path)).status));
    expect(await statusesAt(`http://127.0.0.1:${port}`)).toEqual([200, 404, 404]);
    expect(await statusesAt(bridge.url)).toEqual([200, 200, 200]);
  });

  it("reads a task's cron expression as Quartz does, in the time zone of the process", async () => {
    vi.stubEnv('TZ', 'Asia/Colombo');
    onTestFinished(() => vi.unstubAllEnvs());
    const xml = task('cron="0 0 9 ? * 2"', { injectTo: 'sequence', sequenceName: 's' }) + sequence('s', '<log/>');
    const { from } = (await checked(await fileOf(xml))).proxies.T;
    expect(from).toMatchObject({ schedule: '0 0 9 ? * 2', dialect: 'quartz', timeZone: 'Asia/Colombo' });
  });
});
