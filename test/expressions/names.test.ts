import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/load.ts';
import { problemsOf, proxyWith } from '../mediation/support.js';
import { backend, bridgeOn, configWith } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { checked, fileOf, inSequence, property, proxy, run, text } from '../synapse/support.js';

const SETTING = { setVariable: { customer: '{{ $.customer }}' } };
const withSteps = (request, from = { http: '/orders/{orderId}' }) => ({ from, request });
const problemsWith = (proxies, more?) => problemsOf(configWith('memory:', proxies, more));

describe('check', () => {
  it.each([
    [{ payload: '{{ $var.custmer.name }}' }, 'reads $var.custmer.name, which no step sets; did you mean "customer"?'],
    [{ if: "$var.custmer/a = 'b'" }, 'reads $var.custmer, which no step sets; did you mean "customer"?'],
    [{ log: "{{ = wso2($.a[?(@ > lookup('var.limit'))]) }}" }, 'reads $var.limit, which no step sets'],
    [{ forEach: '$var.lines', steps: [] }, 'reads $var.lines, which no step sets'],
    [{ transform: '$var.custmer.name' }, 'which no step sets; did you mean "customer"?'],
    [
      { enrich: { from: '$path.orderid', to: '$.id' } },
      'reads $path.orderid, which the route lacks; did you mean "orderId"?',
    ],
    [{ restoreMessage: 'orginal' }, 'names "orginal", which no step saves; did you mean "original"?'],
    [
      { forEach: '$', steps: [SETTING], share: ['custmer'] },
      'names "custmer", which no step sets; did you mean "customer"?',
    ],
    [{ enrich: { value: 1, to: '$var.custmer.a' } }, 'which no other step sets or reads; did you mean "customer"?'],
  ])('refuses %j', async (step, expected) => {
    const request = [SETTING, { saveMessage: 'original' }, step];
    expect(await problemsWith({ p: withSteps(request) })).toEqual([expect.stringContaining(expected)]);
  });

  const READING = { log: '{{ $var.customer }}' };
  const GATHERING = { parallel: { a: [] }, gather: { as: 'json' } };
  const looping = (more?) => ({ forEach: '$', steps: [SETTING, READING], ...more });

  it.each([
    [{ request: [looping(), READING] }, 'in a branch that does not "share" it'],
    [{ request: [READING], response: [SETTING] }, 'is set only in later response or fault steps'],
    [
      { request: [{ setVariable: { gathered: 1 } }, GATHERING, { log: '{{ $var.gathered }}' }] },
      'which parallel sets too',
    ],
  ])('refuses a variable whose value cannot arrive, in %j', async (lists, expected) => {
    expect(await problemsWith({ p: { from: { http: '/' }, ...lists } })).toEqual([expect.stringContaining(expected)]);
  });

  it.each([
    { request: [looping({ share: ['customer', 'unused'] }), READING] },
    { request: [looping({ share: true }), READING] },
    { request: [looping({ gather: { as: 'json', from: 'last' } }), READING] },
    { request: [SETTING], response: [READING] },
    { request: [{ onFault: [READING] }], response: [SETTING], fault: [READING] },
    { request: [SETTING, { enrich: { value: 1, to: '$var.customers.a' } }, { log: '{{ $var.customers.a }}' }] },
    { request: [GATHERING, { setVariable: { gathered: 1 } }, { log: '{{ $var.gathered }}' }] },
    {
      request: [{ validate: { text: '{}' }, onInvalid: [{ setVariable: { violations: '{{ $var.violations.0 }}' } }] }],
    },
  ])('takes %j', async (lists) => {
    expect(await problemsWith({ p: { from: { http: '/' }, ...lists } })).toEqual([]);
  });

  it.each(['written', 'imported'])('takes Synapse XML, as %s, that reads a property before it is set', async (form) => {
    const reading = '<log level="custom"><property name="a" expression="$ctx:late"/></log><loopback/>';
    const xml = proxy(`${inSequence(reading)}<outSequence>${property('late', 'x')}<respond/></outSequence>`);
    await (await run(form, xml)).post('json', {}).expect(200);
  });

  it('takes what a script may set, what a message may bring, and what one user of a sequence has', async () => {
    const reading = { log: '{{ $var.customer }} {{ $path.id }}' };
    const proxies = {
      script: withSteps([{ script: { text: 'export default () => {}' } }, { log: '{{ $var.any }}' }]),
      queue: withSteps([{ log: '{{ $path.id }}' }], { queue: 'Orders' }),
      with: withSteps([SETTING, { sequence: 'audit' }], { http: '/with/{id}' }),
      without: withSteps([{ sequence: 'audit' }], { http: '/without' }),
    };
    expect(await problemsWith(proxies, { sequences: { audit: [reading] } })).toEqual([]);
    expect(await problemsWith({ without: proxies.without }, { sequences: { audit: [reading] } })).toHaveLength(2);
  });

  it('notes the same in Synapse XML', async () => {
    const xml = proxy(inSequence(`${text('$1 $2', '${vars.total}', '$ctx:tier')}<respond/>`));
    const other = proxy(inSequence(`${property('tier', 'gold')}<respond/>`), { name: 'Other' });
    const { notes } = await checked(await fileOf(xml + other));
    expect(notes.map((note) => note.replace(/^\S+ /, ''))).toEqual([
      'nothing sets total, so it is empty',
      'nothing in this service sets tier, so it is empty',
    ]);
    await (await run('imported', xml + other)).post('json', {}).expect(200, ' ');
  });

  it("notes the formulas that differ in a file which 0.2.0's import wrote, and in no other", async () => {
    const request = [{ setVariable: { a: '{{ = body() }}', b: '{{ = $.cents / 100.0 }}' } }];
    const notesFor = async (more) => (await loadConfig(configWith(undefined, { p: withSteps(request) }, more))).notes;
    expect(await notesFor({ xpath: { root: 'envelope' } })).toMatchObject([
      { message: expect.stringContaining('import again, or write = wso2($.cents / 100.0)') },
    ]);
    expect(await notesFor({})).toEqual([]);
  });
});

it.each([
  [{ setVariable: { index: 'mine' } }, 'mine'],
  [{ forEach: '$.two', steps: [], share: true, gather: false }, '2'],
])("a forEach that shares all leaves a user's $var.index alone, after %j", async (first, expected) => {
  const loop = { forEach: '$.three', steps: [], share: true };
  const { post } = await proxyWith({
    request: [first, loop, { payload: '{{ $var.index }}', contentType: 'text/plain' }],
  });
  await post('json', { two: [1, 2], three: [1, 2, 3] }).expect(200, expected);
});

describe.each(['written', 'imported'])("a WSO2 project's names, as %s,", (form) => {
  const OURS = [
    'message_type',
    'wso2_message_type',
    'came_as_soap',
    'gathered',
    'prepared_1',
    'enrich_moved',
    'before_call',
  ];
  const THEIRS = [
    'uri.var.order-id',
    'uri.var.order_id',
    'uri.var.order.id',
    'uri_order_id',
    'operation.x',
    'vars_v',
    'v',
  ];

  it('meet neither ours nor each other', async () => {
    const names = [...OURS, ...THEIRS];
    const mediators = [
      ...names.map((name, index) => property(name, index)),
      property('x', 'of the operation', 'operation'),
      '<variable name="v" value="a variable"/>',
      '<enrich><source type="inline"><a xmlns=""/></source><target xpath="//b"/></enrich>',
      '<foreach expression="//a"><sequence><log/></sequence></foreach>',
      text(names.map((_, index) => `$${index + 1}`).join(), ...names.map((name) => `get-property('${name}')`)),
    ];
    const { post } = await run(form, proxy(inSequence(`${mediators.join('')}<respond/>`)));
    await post('xml', '<o><b/></o>').expect(200, names.map((_, index) => index).join());
  });

  it('fill the placeholders of a URL apart', async () => {
    const service = await backend();
    const names = ['uri.var.order-id', 'uri.var.order_id', 'order-id', 'order_id'];
    const template = `${service.url}/${names.map((name) => `{${name}}`).join('/')}`;
    const call = `<call><endpoint><http method="get" uri-template="${template}"/></endpoint></call>`;
    const { post } = await run(
      form,
      proxy(inSequence(`${names.map((name, at) => property(name, at)).join('')}${call}<respond/>`)),
    );
    await post('json', {}).expect(200);
    expect(service.requests[0].url).toBe('/0/1/2/3');
  });

  it('do not read a field of one property as another', async () => {
    const customer = `<property name="customer" value='{"id":7}'/>`;
    const reading = text('[$1]', "get-property('customer.id')");
    await (await run(form, proxy(inSequence(`${customer}${reading}<respond/>`)))).post('json', {}).expect(200, '[]');
  });
});

describeOn([ACTIVEMQ], 'a message that 0.2.0 stored', (site) => {
  it('has its variables under the names of both releases', async () => {
    const [queue, peer, service] = [unique('store'), await site.peer(), await backend()];
    const variables = [
      ['message_type', 'text/xml'],
      ['uri_order_id', 7],
      ['vars_total', 12],
      ['gathered', 2],
    ];
    await peer.send(queue, { text: `${JSON.stringify({ format: 1, kind: 'text', variables })}\nbody` });
    const names = [
      'message_type',
      'wso2_message_type',
      'wso2_uri_order_2d_id',
      'wso2_variable_total',
      'wso2_property_gathered',
    ];
    const payload = `${names.map((name) => `{{ $var.${name} }}`).join()} {{ $message.body }}`;
    const request = ['openStored', { payload, contentType: 'text/plain' }];
    await bridgeOn(site, { p: { from: { queue }, request, to: { http: service.url } } });
    await expect.poll(() => service.requests[0]?.text, { timeout: 30_000 }).toBe('text/xml,text/xml,7,12,2 body');
  });
});
