import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { envelope, SOAP11 } from '../mediation/support.js';
import { replyway } from '../support/bridge-process.js';
import { backend } from '../support/bridges.js';
import {
  address,
  checked,
  definitions,
  fileOf,
  inSequence,
  projectWith,
  property,
  proxy,
  runAt,
  text,
} from './support.js';

const script = (source) => `<script language="js"><![CDATA[${source}]]></script>`;
const service = (mediators) => definitions(proxy(inSequence(`${mediators}<respond/>`)));
const mapper = (name, types = '') =>
  `<datamapper config="${name}.dmc" inputSchema="${name}_inputSchema.json" outputSchema="${name}_outputSchema.json" ${types}/>`;

describe.each(['as written', 'imported'])('scripts, %s', (form) => {
  const serve = async (mediators, files, options) =>
    runAt(form, await projectWith({ 'p.xml': service(mediators), ...files }), options);

  it('gives a script the payload, properties, variables and the log', async () => {
    const { post, logs } = await serve(
      `${property('who', 'Ada')}<variable name="who" value="variable"/>
       ${script(`var order = mc.getPayloadJSON();
         order.isList = order.lines instanceof Array;
         order.by = [mc.getProperty('who').equals('Ada'), mc.getVariable('who'), mc.getProperty('query.param.q'), mc.getProperty('proxy.name')];
         order.leaked = typeof earlier; earlier = 1;
         mc.setPayloadJSON(order);
         mc.setProperty('X-Set', 'yes', 'transport'); mc.setProperty('HTTP_SC', '201', 'axis2');
         mc.setProperty('xml', '<a><b>in</b></a>'); mc.setVariable('who', 'changed');
         mc.getServiceLog().warn('seen ' + mc.getPayloadText().length);`)}
       <property name="X-Read" scope="transport" expression="concat($ctx:xml/b, $var:who, $ctx:who)"/>`,
    );
    for (const q of ['one', 'two']) {
      await post('json', '{"id":12345678901234567890,"lines":[]}')
        .query({ q })
        .expect(
          201,
          `{"id":12345678901234567890,"lines":[],"isList":true,"by":[true,"variable","${q}","P"],"leaked":"undefined"}`,
        )
        .expect('X-Set', 'yes')
        .expect('X-Read', 'inchangedAda');
    }
    expect(logs).toContainEqual(expect.objectContaining({ level: 40, msg: expect.stringMatching(/^seen \d+$/) }));
  });

  it("keeps the envelope and the message's type, unless the script sets that", async () => {
    const { post } = await serve(
      script(`mc.setPayloadXML(mc.getPayloadXML().replace(/old/g, 'new'));
        if (mc.getProperty('query.param.json')) mc.setProperty('messageType', 'application/json', 'axis2');`),
    );
    await post('text/xml', envelope(SOAP11, '<old>1</old>')).expect(200, /Body><new>1<\/new>/);
    await post('text/xml', envelope(SOAP11, '<old>1</old>')).query('json=1').expect(200, { new: 1 });
    await post('json', { old: 1 }).expect(200, { new: 1 });
  });

  it('passes arguments to a function by its key, and keeps its result', async () => {
    const { post } = await serve(
      `<script language="js" key="gov:js/sum.js" function="sum" target="variable" target-variable="total"><include key="gov:js/add.js"/>
         <inputs><argument name="list" type="JSON" expression="\${payload.n}"/><argument name="start" type="INTEGER" value="10"/></inputs></script>
       ${text('${vars.total.sum}')}`,
      {
        'registry/gov/js/sum.js':
          '\ufefffunction sum(context, list, start) {\r\n return { sum: list.reduce(add, start) }; }',
        'registry/gov/js/add.js': 'function add(a, b) { return a + b; }',
      },
    );
    await post('json', { n: [1, 2] }).expect(200, '13');
  });

  it('stands a script in for a class', async () => {
    const folder = await projectWith({
      'audit.js': `function mediate(mc, settings) { mc.setProperty('X-By', settings.by + settings.of, 'transport'); return settings.of != 'no'; }`,
    });
    const { post } = await serve(
      '<class name="com.acme.Audit"><property name="by" value="me:"/><property name="of" expression="$trp:Of"/></class>',
      {},
      { class: [`com.acme.Audit=${join(folder, 'audit.js')}`] },
    );
    await post('text', 'x').set('Of', 'you').expect(200, 'x').expect('X-By', 'me:you');
    await post('text', 'x').set('Of', 'no').expect(202);
  });

  it('ends an endless script at the deadline, and logs the line of an error', async () => {
    const { url } = await backend();
    const { post, logs } = await serve(
      `${script(`var kind = mc.getPayloadJSON().kind;\nwhile (kind == 'endless');\nif (kind == 'wrong') null.x;`)}
       <call>${address(url, '', '<timeout><duration>2500</duration></timeout>')}</call>`,
    );
    await post('json', { kind: 'wrong' }).expect(500, /see the log/);
    expect(JSON.stringify(logs)).toContain('line 3 of its text');
    await post('json', { kind: 'endless' }).expect(504);
  });

  it('maps XML to XML by the schemas of a .dmc', async () => {
    const line = { type: 'object', attributes: { id: { type: 'number' } }, value: { type: 'string' } };
    const { post } = await serve(property('shop', 'S') + mapper('gov:m', 'inputType="XML" outputType="XML"'), {
      'registry/gov/m.dmc': `map_S_order_S_out = function () {
        return { attr_shop: DM_PROPERTIES.DEFAULT['shop'], t_keys: Object.keys(inputo_order).length, none: null,
          t_item: inputo_order.o_line.map(function (one) { return { attr_n: one.attr_id + 1, _ELEMVAL: one._ELEMVAL }; }),
          is_EnC0DeCHaRHyPh3n_paid: inputo_order.is_EnC0DeCHaRHyPh3n_paid === true };
      };`,
      'registry/gov/m_inputSchema.json': JSON.stringify({
        title: 'o:order',
        namespaces: [{ prefix: 'o', url: 'urn:o' }],
        properties: { 'o:line': { type: 'array', items: [line] }, 'is-paid': { type: 'boolean' } },
      }),
      'registry/gov/m_outputSchema.json': '{"title":"t:out","namespaces":[{"prefix":"t","url":"urn:t"}]}',
    });
    await post('application/xml', '<x:order xmlns:x="urn:o"><x:line id="1">a&lt;</x:line><other/></x:order>').expect(
      200,
      '<t:out xmlns:t="urn:t" shop="S"><t:keys>1</t:keys><t:item n="2">a&lt;</t:item><is-paid>false</is-paid></t:out>',
    );
    await post('application/xml', '<x:order xmlns:x="urn:o"><x:line id="x"/></x:order>').expect(400, /number in id/);
  });

  it('maps CSV to CSV', async () => {
    const { post } = await serve(
      mapper('gov:m', 'inputType="CSV" outputType="CSV"') + property('messageType', 'text/plain', 'axis2'),
      {
        'registry/gov/m.dmc':
          'map_S_root_S_root = function () { return inputroot.map((row) => ({ n: row.n + 1, s: row.s })); };',
        'registry/gov/m_inputSchema.json':
          '{"title":"root","type":"array","items":[{"properties":{"s":{"type":"string"},"n":{"type":"number"}}}]}',
        'registry/gov/m_outputSchema.json': '{"title":"root"}',
      },
    );
    await post('text', '"a,b",1\r\nc,2').expect(200, '2,"a,b"\n3,c');
  });

  it('runs a mapping in TypeScript that has not been built', async () => {
    const folder = 'src/main/wso2mi/resources/datamapper/m';
    const { post } = await serve(mapper('resources:datamapper/m/m'), {
      [`${folder}/dm-utils.ts`]: 'export function twice(n: number): number { return n * 2; }',
      [`${folder}/m.ts`]: `import * as dmUtils from "./dm-utils";
        /* title : "order", inputType : "XML", */
        interface Order { attr_id: string; line: Line[]; note?: string }
        interface Line { count: number }
        /* title : "root", outputType : "JSON", */
        interface Root { id: string; counts: Array<number> }
        export function mapFunction(input: Order): Root {
          return { id: input.attr_id, counts: input.line.map((line) => dmUtils.twice(line.count)) };
        }`,
    });
    await post('application/xml', '<order id="07"><line><count>2</count></line></order>').expect(200, {
      id: '07',
      counts: [4],
    });
  });

  it('gives a mapping with a target the variables, and puts its result in one', async () => {
    const mapping = mapper('resources:datamapper/m/m').replace('<datamapper', '$& target="variable" variable="priced"');
    const shown = text('$1 $2', '${vars.priced.total}', '${payload.count}');
    const { post } = await serve(`<variable name="price" type="INTEGER" value="3"/>${mapping}${shown}`, {
      'src/main/wso2mi/resources/datamapper/m/m.ts': `/* title : "root", inputType : "JSON", */
        interface Order { count: number }
        /* title : "root", outputType : "JSON", */
        interface Priced { total: number }
        export function mapFunction(input: Order, variables: any): Priced {
          return { total: input.count * variables.price };
        }`,
    });
    await post('json', { count: 2 }).expect(200, '6 2');
  });

  it("takes the namespaces of a mapping in TypeScript from its interfaces' comments", async () => {
    const { post } = await serve(mapper('resources:datamapper/m/m'), {
      'src/main/wso2mi/resources/datamapper/m/m.ts': `/*
        * title : "o:order",
        * inputType : "XML",
        * namespaces :[{"prefix": "o","url": "urn:o"}]
        */
        interface Order { "o_line": { "o_count": number }[] }
        /*
        * title : "t:total",
        * outputType : "XML",
        * namespaces :[{"prefix": "t","url": "urn:t"}]
        */
        interface Total { "t_next": number[] }
        export function mapFunction(input: Order): Total {
          return { t_next: input.o_line.map((line) => line.o_count + 1) };
        }`,
    });
    await post('application/xml', '<order xmlns="urn:o"><line><count>2</count></line></order>').expect(
      200,
      '<t:total xmlns:t="urn:t"><t:next>3</t:next></t:total>',
    );
  });
});

it.each([
  [script('var a = 1;\nmc.setPayloadXML(<a/>);'), ':3:1: E4X is not supported'],
  [script('\n\nvar xml = mc.getPayloadXML();\nxml.order;'), ':5:1: E4X is not supported'],
  [script('mc.getPayloadXML()..*::a'), 'E4X is not supported'],
  [script('java.util.UUID.randomUUID()'), ':2:1: Java is not supported'],
  [script('mc.getEnvironment()'), 'mc.getEnvironment() is not supported'],
  [script('mc.setProperty("OUT_ONLY", "true")'), 'set it with a property mediator'],
  [script('var = 1'), 'Unexpected token'],
  ['<script language="groovy">1</script>', 'write it in JavaScript'],
  ['<class name="a.B"/>', 'give --class a.B=<file>'],
  ['<dblookup/>', 'put the query in a service'],
])('refuses %s', async (mediator, reason) => {
  const { problems } = await checked(await fileOf(proxy(inSequence(mediator))));
  expect(problems).toEqual([expect.stringContaining(reason)]);
});

it.each([
  ['a.B', 'must be a class and a file'],
  ['a.B=missing.js', 'missing.js cannot be read (ENOENT)'],
])('refuses --class %s', async (pair, reason) => {
  const { problems } = await checked(await fileOf(proxy(inSequence('<respond/>'))), { class: [pair] });
  expect(problems).toEqual([expect.stringContaining(reason)]);
});

it('takes --class more than once on the command line', async () => {
  const file = await fileOf(proxy(inSequence('<class name="a.B"/><class name="a.C"/>')), {
    'b.js': 'function mediate() {}',
  });
  const options = ['a.B', 'a.C'].flatMap((name) => ['--class', `${name}=${join(file, '../b.js')}`]);
  expect(await replyway(['check', ...options, file])).toMatchObject({ code: 0 });
  expect((await replyway(['import', file, ...options])).stdout.match(/wso2Script: .*b\.js/g)).toHaveLength(2);
});
