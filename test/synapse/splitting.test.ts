import { describe, expect, it } from 'vitest';
import { CLOSED, envelope, SOAP11 } from '../mediation/support.js';
import { backend } from '../support/bridges.js';
import { address, checked, fileOf, inSequence, OUT_ONLY, property, proxy, run, text } from './support.js';

const target = (mediators) => `<target><sequence>${mediators}</sequence></target>`;
const call = (url) => `<call>${address(url)}</call>`;
const json = (format) => `<payloadFactory media-type="json"><format>${format}</format></payloadFactory>`;
const xml = (format) => `<payloadFactory media-type="xml"><format>${format}</format></payloadFactory>`;
const aggregate = (attributes, mediators = '<respond/>', condition = '') =>
  `<aggregate>${condition}<onComplete ${attributes}>${mediators}</onComplete></aggregate>`;
const ALL_JSON = 'expression="json-eval($)"';
const ITEMS = 'expression="json-eval($.items)"';

describe.each(['as written', 'imported'])('splitting, %s', (form) => {
  const serve = (mediators, rest = '', others = '') => run(form, proxy(inSequence(mediators) + rest) + others);

  it('iterates over JSON, calls for each item, and aggregates after the mediator', async () => {
    const service = await backend();
    const { post } = await serve(
      `<property name="all"><all/></property><iterate ${ITEMS}>${target(call(service.url))}</iterate>
       ${json('{"got": ${payload.n}}')}${aggregate(`${ALL_JSON} enclosingElementProperty="all"`)}`,
    );
    await post('json', '{"items":[{"n":1},{"n":12345678901234567890}]}').expect(
      200,
      '{"all":[{"got":1},{"got":12345678901234567890}]}',
    );
    await post('json', '{"items":[]}').expect(202);
    await post('json', '{"items":{}}').expect(400, /no array/);
  });

  it('keeps the rest of a JSON payload around each item, and merges objects', async () => {
    const { post } = await serve(
      `<iterate ${ITEMS} preservePayload="true" attachPath="json-eval($.items)">
         ${target(aggregate(`${ALL_JSON} aggregateElementType="child"`))}</iterate>`,
    );
    await post('json', { id: 7, items: [{ a: 1 }, { b: [2] }] }).expect(200, { id: [7, 7], items: { a: 1, b: [2] } });
  });

  it('sends each item, and aggregates the replies in the outSequence', async () => {
    const service = await backend();
    const { post } = await serve(
      `<iterate expression="//line"><target>${address(service.url)}</target></iterate>`,
      `<outSequence><property name="all"><all xmlns="urn:all"/></property>
         ${aggregate('expression="//line" enclosingElementProperty="all"', '<send/>')}</outSequence>`,
    );
    await post('text/xml', envelope(SOAP11, '<o><line>1</line><line>2</line></o>')).expect(
      200,
      /Body><all xmlns="urn:all"><line xmlns="">1<\/line><line xmlns="">2<\/line><\/all><\//,
    );
    expect(service.requests.map(({ text }) => /Body><line>(\d)/.exec(text)[1]).sort()).toEqual(['1', '2']);
  });

  it('keeps plain XML plain after gathering several roots', async () => {
    const gathered = aggregate('expression="//n"', `${xml('<sum xmlns="">${xpath("sum(//n)")}</sum>')}<respond/>`);
    const { post } = await serve(`<iterate expression="//n">${target(gathered)}</iterate>`);
    await post('application/xml', '<l><n>1</n><n>2</n></l>').expect(200, '<sum xmlns="">3.0</sum>');
  });

  it("gathers a backend's error status, and goes on without a copy that is late", async () => {
    const [missing, silent] = [
      await backend(
        (_request, response) => void response.writeHead(404, { 'content-type': 'application/json' }).end('{"no":1}'),
      ),
      await backend(() => undefined),
    ];
    const { post } = await serve(
      `<clone>${target(call(silent.url))}${target(call(missing.url))}</clone>
       ${aggregate(ALL_JSON, '<respond/>', '<completeCondition timeout="1"/>')}`,
    );
    await post('json', {}).expect(404, [{ no: 1 }]);
  });

  it("runs a failed copy's fault sequence with its own properties, and lets the others finish", async () => {
    const service = await backend();
    const { post } = await serve(
      `<clone sequential="true">${target(property('who', 'first') + call(CLOSED))}${target(OUT_ONLY + call(service.url))}</clone>`,
      `<faultSequence>${text('$1 $2', '$ctx:who', '$ctx:ERROR_CODE')}<respond/></faultSequence>`,
    );
    await post('text', 'x').expect(200, 'first 101503');
    expect(service.requests).toHaveLength(1);
  });

  it('gathers what a fault sequence makes of a failed copy', async () => {
    const service = await backend();
    const { post } = await serve(
      `<clone><target sequence="risky"/>${target(call(service.url))}</clone><sequence key="gather"/>`,
      '',
      `<sequence name="gather">${aggregate(ALL_JSON, `${property('HTTP_SC', 200, 'axis2')}<respond/>`)}</sequence>
       <sequence name="risky" onError="instead">${call(CLOSED)}</sequence>
       <sequence name="instead">${json('{"down": true}')}<sequence key="gather"/></sequence>`,
    );
    await post('json', { a: 1 }).expect(200, [{ down: true }, { a: 1 }]);
  });

  it('tells the caller of a copy that failed, where WSO2 would lose it', async () => {
    const { post } = await serve(`<clone continueParent="true">${target(OUT_ONLY + call(CLOSED))}</clone><respond/>`);
    await post('text', 'x').expect(/unreachable/);
  });

  it('lets the parent answer while its copies are sent', async () => {
    const [audit, service] = [await backend(), await backend(({ text }) => `main(${text})`)];
    const { post } = await serve(
      `<clone continueParent="true">${target(`${text('copy')}${OUT_ONLY}<send>${address(audit.url)}</send>`)}</clone>`,
      address(service.url),
    );
    await post('text', 'x').expect(200, 'main(x)');
    expect(audit.requests).toMatchObject([{ text: 'copy' }]);
  });

  it('shares the operation scope, and nothing else', async () => {
    const add = `<property name="all" scope="operation" expression="concat(get-property('operation', 'all'), $ctx:CLONED_ITERATION_INDEX)"/>`;
    const { post } = await serve(
      `<clone continueParent="true" sequential="true" iterations="3">${target(add + property('own', 'x'))}</clone>
       ${text('$1/$2', "get-property('operation', 'all')", '$ctx:own')}<respond/>`,
    );
    await post('text', '').expect(200, '123/');
  });

  it('clones as often as an expression says, up to a limit', async () => {
    const { post } = await serve(
      `<clone iterations="{json-eval($.n)}">${target(json('{"at": ${props.synapse.CLONED_ITERATION_INDEX}}') + aggregate(ALL_JSON))}</clone>`,
    );
    await post('json', { n: 3 }).expect(200, [{ at: 1 }, { at: 2 }, { at: 3 }]);
    await post('json', { n: 0 }).expect(202);
    await post('json', { n: 'x' }).expect(400, /whole number/);
    await post('json', { n: 1e9 }).expect(413, /at most 10000/);
  });

  it('lets a copy pass an aggregate whose correlateOn is false for it', async () => {
    const service = await backend(() => '');
    const gathered = aggregate('expression="//n"', '<respond/>', '<correlateOn expression="//n > 1"/>');
    const { post } = await serve(
      `<iterate expression="//n">${target(gathered + OUT_ONLY + call(service.url))}</iterate>`,
    );
    await post('application/xml', '<l><n>1</n><n>2</n></l>').expect(200, '<n>2</n>');
    expect(service.requests).toMatchObject([{ text: '<n>1</n>' }]);
  });

  it('goes on after a send that waits, and gives the caller the first reply', async () => {
    const second = await backend(({ text }) => `second(${text})`);
    const first = await backend(({ text }) => `first(${text})`);
    const { post } = await serve(
      `<send>${address(first.url)}</send>${text('changed')}<sequence key="more"/>`,
      `<outSequence><filter source="$body/*" regex="first.*"><drop/></filter><send/></outSequence>`,
      `<sequence name="more"><send>${address(second.url)}</send></sequence>`,
    );
    await post('text', 'x').expect(200, 'second(changed)');
    expect(first.requests).toMatchObject([{ text: 'x' }]);
  });

  it.each([
    ['', [{ n: 1, seen: true }, { n: 0 }]],
    ['continueLoopOnFailure="true"', [{ n: 1, seen: true }, { n: 0 }, { n: 2, seen: true }]],
  ])('the older foreach %s sends one-way, and keeps an item that it drops', async (attributes, items) => {
    const service = await backend(() => '');
    const { post } = await serve(
      `<foreach ${ITEMS} ${attributes}><sequence><filter xpath="\${payload.n == 0}"><sequence key="stop"/></filter>
         <filter xpath="true()">${OUT_ONLY}<send>${address(service.url)}</send></filter>
         ${json('{"n": ${payload.n}, "seen": true}')}</sequence></foreach><respond/>`,
      '',
      '<sequence name="stop"><drop/></sequence>',
    );
    await post('json', { items: [{ n: 1 }, { n: 0 }, { n: 2 }] }).expect(200, { items });
    expect(service.requests).toHaveLength(items.length - 1);
  });

  it('foreach, in its older form', async () => {
    const { post } = await serve(
      `<foreach ${ITEMS} continueLoopOnFailure="true"><sequence>
         <filter xpath="\${payload.n == 0}"><throwError type="ZERO"/></filter>
         <property name="seen" expression="concat($ctx:seen, $ctx:FOREACH_COUNTER)"/>${json('{"twice": ${payload.n * 2}}')}
       </sequence></foreach><property name="X-Seen" scope="transport" expression="$ctx:seen"/><respond/>`,
    );
    await post('json', { items: [{ n: 1 }, { n: 2 }, { n: 0 }], id: 7 })
      .expect(200, { items: [{ twice: 2 }, { twice: 4 }], id: 7 })
      .expect('X-Seen', '01');
  });

  it.each(['expression="//n"', `collection="\${xpath('//n')}"`])('foreach over XML, with %s', async (items) => {
    const { post } = await serve(
      `<foreach ${items}><sequence>${xml('<n xmlns="">${xpath("//n")}!</n>')}</sequence></foreach><respond/>`,
    );
    await post('application/xml', '<l><n>1</n><n>2</n><end/></l>').expect(
      200,
      '<l><end/><n xmlns="">1!</n><n xmlns="">2!</n></l>',
    );
    await post('application/xml', '<l/>').expect(200, '<l/>');
  });

  it('foreach, in its newer form', async () => {
    const service = await backend();
    const { post } = await serve(
      `<variable name="list" type="JSON" value="[5, 6]"/>
       <foreach collection="\${payload.items}"><sequence>${json('{"n": ${payload}}')}${call(service.url)}</sequence></foreach>
       <foreach collection="\${vars.list}"><sequence>${json('[${payload}]')}</sequence></foreach>
       <foreach collection="\${payload.items}" parallel-execution="false" counter-variable="i" update-original="false"
                result-content-type="JSON" target-variable="places"><sequence>${json('{"at": ${vars.i}}')}</sequence></foreach>
       ${json('{"items": ${payload.items}, "list": ${vars.list}, "places": ${vars.places}}')}<respond/>`,
    );
    await post('json', { items: [1, 2] }).expect(200, {
      items: [{ n: 1 }, { n: 2 }],
      list: [[5], [6]],
      places: [{ at: 0 }, { at: 1 }],
    });
  });

  it('scatter-gather', async () => {
    const service = await backend();
    const { post } = await serve(
      `<scatter-gather target="Variable" target-variable="found" result-content-type="XML" result-enclosing-element="all">
         <aggregation expression="$body/*"/><sequence>${xml('<a xmlns="">1</a>')}</sequence><sequence>${xml('<b xmlns="">2</b>')}</sequence>
       </scatter-gather>
       <scatter-gather target="Body" result-content-type="JSON" parallel-execution="false">
         <aggregation expression="\${payload}" condition="\${payload.n != 0}" max-messages="2"/>
         <sequence>${json('{"n": 0}')}</sequence><sequence>${call(service.url)}</sequence>
         <sequence>${json(`{"n": \${xpath('/b', 'found')}}`)}</sequence><sequence>${json('{"n": 9}')}</sequence>
       </scatter-gather><respond/>`,
    );
    await post('json', { n: 1 }).expect(200, [{ n: 1 }, { n: 2 }]);
  });
});

it.each([
  [`<foreach ${ITEMS}><sequence><loopback/></sequence></foreach>`, 'put it after the loop'],
  [`<foreach ${ITEMS}><sequence><send>${address(CLOSED)}</send></sequence></foreach>`, 'use <call>'],
  [`<iterate expression="//a" preservePayload="true">${target('<log/>')}</iterate>`, 'needs an attachPath'],
  [`<clone iterations="many">${target('<log/>')}</clone>`, 'iterations must be a number'],
  [`<clone>${target(aggregate(ALL_JSON)).repeat(2)}</clone>`, 'a second <aggregate>'],
])('refuses %s', async (mediators, reason) => {
  const { problems } = await checked(await fileOf(proxy(inSequence(mediators))));
  expect(problems).toEqual([expect.stringContaining(reason)]);
});
