// What outlives one message: the system and registry scopes, and aggregates of separate calls.
import { describe, expect, it } from 'vitest';
import { backend, bridgeFor, bridgeProcess, folderWith, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import {
  address,
  checked,
  fileOf,
  inSequence,
  OUT_ONLY,
  definitions,
  parameter,
  projectWith,
  property,
  proxy,
  run,
  runAt,
  text,
} from './support.js';

const set = (name, expression, scope = 'default') =>
  `<property name="${name}" expression="${expression}" scope="${scope}"/>`;
const batching = (condition, mediators, correlation = 'json-eval($.n)') =>
  `<aggregate><correlateOn expression="${correlation}"/>${condition}
     <onComplete expression="json-eval($.n)">${mediators}</onComplete></aggregate>`;
const upTo = (count, seconds = 20) =>
  `<completeCondition timeout="${seconds}"><messageCount min="${count}"/></completeCondition>`;
const sendTo = (url) => `${OUT_ONLY}<send>${address(url)}</send>`;

describe.each(['as written', 'imported'])('state, %s', (form) => {
  it('keeps a system property for later calls of every service, and of no other bridge', async () => {
    const count = "get-property('system', 'shop.count')";
    const xml =
      proxy(inSequence(`${set('shop.count', `concat(${count}, 'i')`, 'system')}${text('$1', count)}<respond/>`)) +
      proxy(inSequence(`${text('$1', "get-property('system', concat('shop.', $url:n))")}<respond/>`), { name: 'Q' });
    const { post, http } = await run(form, xml);
    await post('text', '').expect(200, 'i');
    await post('text', '').expect(200, 'ii');
    await http.get('/services/Q?n=count').expect(200, 'ii');
    await (await run(form, xml)).post('text', '').expect(200, 'i');
  });

  it("starts a registry value as the project's file, under any spelling of its key", async () => {
    const write = (name) => `<filter xpath="$url:set">${set(name, '$trp:Value', 'registry')}</filter>`;
    const shown = text(
      '$1|$2|$3|$4',
      "get-property('registry', 'gov:/shop/token')",
      "get-property('registry', 'conf:shop/state@mode')",
      "get-property('registry', concat('gov:cache/', $url:id))",
      "${registry('/_system/governance/cache/' + params.queryParams.id)}",
    );
    const writes = ['/_system/governance/shop/token', 'conf:/shop/state@mode', "{concat('gov:/cache/', $url:id)}"];
    const folder = await projectWith({
      'registry/gov/shop/token': 'first',
      'p.xml': definitions(proxy(inSequence(`${writes.map(write).join('')}${shown}<respond/>`))),
    });
    const { http } = await runAt(form, folder);
    await http.get('/services/P?id=a').expect(200, 'first|||');
    await http.get('/services/P?id=a&set=1').set('Value', '{{ x }}').expect(200, '{{ x }}|{{ x }}|{{ x }}|{{ x }}');
    await http.get('/services/P?id=b').expect(200, '{{ x }}|{{ x }}||');
    await http.get('/services/P?id=a&set=1').expect(200, '|||');
  });

  it('sends the messages of separate calls as one, and answers each only after that', async () => {
    const service = await backend(() => '');
    const { post } = await run(form, proxy(inSequence(batching(upTo(3), sendTo(service.url)))));
    const call = async (n) => {
      const { status, text } = await post('json', { n }).set('Authorization', `Bearer ${n}`);
      return [status, text, service.requests.length > 0];
    };
    expect(await Promise.all([1, 2, 3, 4, 5, 6].map(call))).toEqual(Array(6).fill([202, '', true]));
    const batches = service.requests.map(({ text }) => JSON.parse(text));
    expect(batches.map(({ length }) => length)).toEqual([3, 3]);
    expect(batches.flat().sort()).toEqual([1, 2, 3, 4, 5, 6]);
    expect(service.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
  });

  it("tells every caller that its batch failed, and shows none another's message", async () => {
    const service = await backend(({ text }, response) => ((response.statusCode = 500), text));
    const { post } = await run(
      form,
      proxy(
        inSequence(batching(upTo(2), `<call>${address(service.url)}</call><drop/>`)) +
          `<faultSequence>${text('$1: $2', 'json-eval($.n)', '$ctx:ERROR_MESSAGE')}<respond/></faultSequence>`,
      ),
    );
    const replies = await Promise.all(['a', 'b'].map((n) => post('json', { n })));
    expect(replies.map(({ text }) => text)).toEqual(
      ['a', 'b'].map((n) => `${n}: the batch that took this message failed`),
    );
  });
});

it('sends a batch that is not full at its timeout, without a caller that has left, and lets others pass', async () => {
  const service = await backend(() => '');
  const { post } = await run(
    'as written',
    proxy(inSequence(`${batching(upTo(9, 1), `${sendTo(service.url)}<drop/>`, '//n > 0')}${text('passed')}<respond/>`)),
  );
  const left = post('json', { n: 1 })
    .timeout(200)
    .catch(() => 'left');
  await Promise.all([post('json', { n: 2 }).expect(202), post('json', { n: 0 }).expect(200, 'passed'), left]);
  expect(service.requests).toMatchObject([{ text: '[2]' }]);
});

describeOn([ACTIVEMQ], 'a batch from a queue', (site) => {
  it('is sent again whole after a kill', async () => {
    const [name, peer] = [unique('batch'), await site.peer()];
    const service = await backend(() => (service.requests.length > 1 ? '' : undefined));
    const file = await fileOf(
      proxy(inSequence(batching(upTo(70), sendTo(service.url))), {
        name,
        transports: 'jms',
        more: parameter('transport.jms.ContentType', 'application/json'),
      }),
    );
    const start = () => bridgeProcess(file, { args: ['--broker', site.url, '--port', '0', '--admin-port', '0'] });
    const numbers = times(70, (n) => n);
    for (const n of numbers) await peer.send(name, { text: `{"n": ${n}}` });
    const first = await start();
    await until(() => service.requests[0]);
    await first.stop('SIGKILL');
    await start();
    const { text } = await until(() => service.requests[1]);
    expect(JSON.parse(text).sort((one, other) => one - other)).toEqual(numbers);
  });
});

it('lets a listener take a whole batch at once, and gives each message the time for it', async () => {
  const xml = proxy(inSequence(batching(upTo(500, 60), sendTo('http://127.0.0.1:1/'))), { transports: 'jms' });
  expect((await checked(await fileOf(xml))).proxies.P).toMatchObject({ from: { concurrency: 1000 }, timeout: 90_000 });
});

it('keeps a value that it has only read out of a stored message', async () => {
  const login = set('Authorization', "get-property('registry', 'gov:token')", 'transport');
  const xml = proxy(inSequence(`${property('gov:token', 'a', 'registry')}${login}<store messageStore="s"/>`));
  const { request } = (await checked(await fileOf(`${xml}<messageStore name="s"/>`))).proxies.P;
  const { into } = request.find((step) => step.recall);
  expect(request[request.findIndex((step) => step.store) - 1]).toEqual({ removeVariable: [into] });
});

it('remembers only so much, also over a reload, and makes room when a name is forgotten', async () => {
  const request = [
    {
      if: '$query.recall',
      then: [{ recall: '{{ $query.name }}', into: 'v' }, { payload: '{{ string-length($var.v) }}' }, 'respond'],
    },
    { if: '$query.forget', then: [{ remember: '{{ $query.name }}' }, 'respond'] },
    { remember: '{{ $query.name }}', value: '{{ $message.body }}' },
    { payload: 'kept' },
    'respond',
  ];
  const folder = await folderWith({ 'a.yaml': JSON.stringify({ proxies: { p: { from: { http: '/' }, request } } }) });
  const bridge = await bridgeFor(`${folder}/a.yaml`, { port: 0, adminPort: 0 });
  const { http } = bridge;
  const keep = (name) =>
    http
      .post(`/?name=${name}`)
      .type('text')
      .send('x'.repeat(6 * 2 ** 20));
  for (const name of ['a', 'b', 'b']) await keep(name).expect(200);
  await bridge.reload(`${folder}/a.yaml`);
  const lengthOf = async (name) => (await http.post(`/?name=${name}&recall=1`)).text;
  await keep('c').expect(200);
  expect([await lengthOf('a'), await lengthOf('b')]).toEqual(['0', String(6 * 2 ** 20)]);
  await http.post('/?name=b&forget=1');
  expect(await lengthOf('b')).toBe('0');
});

it.each([
  [batching(upTo(2), '<respond/>'), 'one caller would get the messages of the others'],
  [batching(upTo(2), `<send>${address('http://127.0.0.1:1/')}</send>`), 'cannot reply'],
  [batching('', '<drop/>'), 'needs a limit'],
  [property('javax.net.ssl.trustStore', 'a.jks', 'system'), 'configures Java'],
  [`${property('gov:/a.xml', 'x', 'registry')}<drop/><xslt key="gov:a.xml"/>`, 'reads it only once'],
  [
    `${set('shop.url', '$url:to', 'system')}${set('uri.var.to', "get-property('system', 'shop.url')")}
     <call><endpoint><http uri-template="{+uri.var.to}"/></endpoint></call>`,
    'does not supply this host',
  ],
])('refuses %s', async (mediators, reason) => {
  const { problems } = await checked(await fileOf(proxy(inSequence(mediators))));
  expect(problems).toEqual([expect.stringContaining(reason)]);
});
