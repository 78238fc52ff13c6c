import { describe, expect, it, vi } from 'vitest';
import { escapeXml } from '../../src/formats/xml-text.ts';
import { backend } from '../support/bridges.js';
import { address, inSequence, property, proxy, run, text } from './support.js';

const ORDER = `{ "id": 12345678901234567890, "name": "Ada Lovelace", "age": 36, "none": null, "flag": "false", "in": 1,
  "lines": [{ "sku": "a", "price": 1.10, "tags": ["x"] }, { "sku": "b", "price": 20 }, { "sku": "C", "price": 3.5 }] }`;

const set = (tag, name, expression, more = '') =>
  `<${tag} name="${name}" expression="${escapeXml(expression)}" ${more}/>`;
const factory = (type, format, args = '') =>
  `<payloadFactory media-type="${type}"><format>${format}</format><args>${args}</args></payloadFactory>`;

describe.each(['written', 'imported'])('as %s', (form) => {
  const answering = (mediators, more = '') => run(form, proxy(inSequence(`${mediators}<respond/>`)) + more);

  /** Each expression beside its value, as a table of the same shape. */
  async function valuesOf(table, before = '', [type, body] = ['json', ORDER]) {
    const format = table.map((_, at) => `$${at + 1}`).join('¦');
    const { http } = await answering(before + text(format, ...table.map(([expression]) => escapeXml(expression))));
    const reply = await http.post('/services/P?n=7&zip=007').set('X-N', '41').type(type).send(body);
    return reply.text.split('¦').map((value, at) => [table[at][0], value]);
  }

  it('computes ${…} with its operators, functions and paths', async () => {
    const table = [
      ['payload.age + 1', '37'],
      ['payload.id', '12345678901234567890'],
      ['9007199254740993 + 2', '9007199254740995'],
      ['0.1 + 0.2', '0.3'],
      ['2.5 * 2', '5.0'],
      ['7 / 2', '3.5'],
      ['10.0 / 3', '3.3'],
      ['-7 % 3', '-1'],
      ['1 / 0', ''],
      ["payload.name + '!'", 'Ada Lovelace!'],
      ['payload.name + 1', ''],
      ['payload.missing + 1', ''],
      ['payload.none == null', 'true'],
      ["payload.age >= 18 ? 'adult' : \"isn't\"", 'adult'],
      ['(payload.age > 1) && not(exists(payload.missing))', 'true'],
      ['false and true or true', 'false'],
      ["headers['X-N'] + params.queryParams.n", '48'],
      ['params.queryParams.zip', '007'],
      ['props.synapse.limit * 2', '6'],
      ['vars.limit', 'own'],
      ["vars.age + 'y'", '36y'],
      ['vars.lines[vars.at].sku', 'b'],
      ['payload.in', '1'],
      ['payload.lines[-1].sku', 'C'],
      ['payload.lines[0:2].sku', '["a","b"]'],
      ['payload..price', '[1.10,20,3.5]'],
      ['payload.lines[?(@.price > properties.synapse.limit && @.sku != "b")].sku', '["C"]'],
      ["payload.lines[?(@.sku in ['a', 'b'])].price", '[1.10,20]'],
      ['payload.lines[?(@.sku =~ /c/i)].sku', '["C"]'],
      ['payload.lines[?(@.tags)].sku', '["a"]'],
      ['payload.lines.length()', '3'],
      ['payload.lines[*].price.max()', '20.0'],
      ['length(payload.lines) + length(payload.name)', '15'],
      ['toUpper(subString(payload.name, 0, 3)) + toLower(charAt(payload.name, 4))', 'ADAl'],
      ['subString(payload.name, 99)', ''],
      ["replace(trim(' a.b '), '.', '$&')", 'a$&b'],
      ["split('a1b22c3', '\\p{Digit}+')", '["a","b","c"]'],
      ["indexOf(payload.name, 'a', 3)", '9'],
      ["startsWith(payload.name, 'Ada') and endsWith(payload.name, 'ce') and contains(payload.name, ' ')", 'true'],
      ['round(2.345, 2) + abs(-1) + ceil(0.2) + floor(0.9) + round(0.5)', '5.35'],
      ['pow(10, 7)', '1.0E7'],
      ['sqrt(16) + log(100)', '6.0'],
      ["base64decode(base64encode('é')) + base64encode('é', 'ISO-8859-1')", 'é6Q=='],
      ["urlEncode('a b*/') + urlDecode('a+b%21')", 'a%20b%2A%2Fa b!'],
      ["integer('5') + float('1')", '6.0'],
      ["boolean('TRUE') and isString('a') and isNumber(1) and isArray([1]) and isObject(payload)", 'true'],
      ['object(\'{"a": 2}\').a', '2'],
      ["formatDateTime('29/02/2024 13:05', 'dd/MM/yyyy HH:mm', 'EEE d MMMM yy h:mm a')", 'Thu 29 February 24 1:05 PM'],
      ["formatDateTime('2023-02-30', 'yyyy-MM-dd', 'd')", ''],
      ["formatDateTime(1720000000000, 'yyyy-MM')", '2024-07'],
      ['now() > 1720000000000', 'true'],
      ["xpath('//lines[2]/sku')", 'b'],
      ["xpath('/b', 'doc')", 'bee'],
      ["xpath('//absent') == ''", 'true'],
      ['payload.none', ''],
      ["contains(payload.lines, 'sku')", ''],
      ["contains(vars.text, 'sku') ? vars.text[1].sku : 'no'", 'b'],
      ['20000000000 / 10', '2.0E9'],
    ].map(([expression, value]) => [`\${${expression}}`, value]);
    const before =
      property('limit', 3) +
      '<variable name="limit" value="own"/><variable name="at" value="1" type="INTEGER"/>' +
      '<variable name="doc" value="&lt;a>&lt;b>bee&lt;/b>&lt;/a>" type="XML"/>' +
      set('variable', 'age', '${payload.age}', 'type="STRING"') +
      set('variable', 'text', '${payload.lines}', 'type="STRING"') +
      set('variable', 'lines', '${payload.lines}', 'type="JSON"');
    expect(await valuesOf(table, before)).toEqual(table);
  });

  it('reads json-eval() on a property, typed properties, scopes and built-in properties', async () => {
    vi.stubEnv('REPLYWAY_TEST_SITE', 'north');
    const table = [
      ['json-eval($ctx:order.lines[1].sku)', 'b'],
      ['json-eval($ctx:written.a)', '1'],
      ['json-eval($ctx:order.none)', 'null'],
      ['$ctx:absent', ''],
      ['$ctx:leaf', 'x'],
      ['json-eval($.lines[{$ctx:at}].sku)', 'C'],
      ["json-eval($.lines[?(@.sku == '{$ctx:sku}')].price)", '[20]'],
      ['$ctx:at', '2'],
      ['$ctx:cut', '3'],
      ['$ctx:real', '36.0'],
      ['$ctx:long', '9007199254740993'],
      ['$ctx:yes', 'true'],
      ["$ctx:om/*[local-name() = 'b']", 'bee'],
      ['$ctx:part', 'Lovelace'],
      ["get-property(concat('s', 'ku'))", 'b'],
      ["get-property('env', 'REPLYWAY_TEST_SITE')", 'north'],
      ["get-property('system', 'REPLYWAY.TEST.SITE')", 'north'],
      ["get-property('MESSAGE_FORMAT')", 'pox'],
      ["get-property('RESPONSE')", 'true'],
      ["get-property('OperationName')", 'mediate'],
      ['json-eval($.age) > count(//lines)', 'true'],
      ['$axis2:REMOTE_ADDR', '127.0.0.1'],
      ["substring-before(get-property('MessageID'), 'uuid:')", 'urn:'],
      ["get-property('SYSTEM_DATE', 'yyyy G')", `${new Date().getFullYear()} AD`],
    ];
    const before =
      set('property', 'order', 'json-eval($)') +
      `<property name="written" value='{"a": 1}' type="JSON"/><property name="at" value="002" type="INTEGER"/>` +
      '<property name="long" value="9007199254740993" type="LONG"/><property name="om"><a><b> bee </b></a></property>' +
      set('property', 'absent', 'json-eval($.absent)', 'type="JSON"') +
      '<property name="leaf"><a>x</a></property>' +
      set('property', 'cut', 'json-eval($.lines[2].price)', 'type="INTEGER"') +
      set('property', 'real', 'json-eval($.age)', 'type="DOUBLE"') +
      set('property', 'yes', "'Yes'", 'type="BOOLEAN"') +
      set('property', 'part', 'json-eval($.name)', 'pattern="(\\w)++ (.*)" group="2"') +
      property('sku', 'b') +
      property('RESPONSE', true);
    expect(await valuesOf(table, before)).toEqual(table);
    vi.unstubAllEnvs();
  });

  it('works on a payload that is large enough for a worker', async () => {
    const lines = Array.from({ length: 5000 }, (_, price) => ({ price }));
    const table = [
      ['${payload.lines[?(@.price >= vars.least)].price.sum()}', '9997.0'],
      ["${xpath('/b', 'doc') + string(length(payload.lines))}", 'bee5000'],
    ];
    const before =
      '<variable name="least" value="4998" type="INTEGER"/><variable name="doc" value="&lt;a>&lt;b>bee&lt;/b>&lt;/a>" type="XML"/>';
    expect(await valuesOf(table, before, ['json', { lines }])).toEqual(table);
  });

  it('fails a call whose value is not of the type of its property', async () => {
    const { post } = await answering(set('property', 'n', 'json-eval($.name)', 'type="INTEGER"'));
    expect(await post('json', ORDER)).toMatchObject({ status: 400, text: expect.stringContaining('type integer') });
  });

  it('trims the text of an element, but not that of a text node or of string()', async () => {
    const table = [
      ['//a', 'x y'],
      ['//a/text()', ' x\u00a0y\n'],
      ['string(//a)', ' x\u00a0y\n'],
      ['//b', '<b>1</b><b>2</b>'],
    ];
    expect(await valuesOf(table, '', ['application/xml', '<r><a> x\u00a0y\n</a><b>1</b><b>2</b></r>'])).toEqual(table);
  });

  const verdicts = async (conditions, body, headers = {}) => {
    const filters = conditions.map(
      (condition, at) =>
        `<filter ${condition}><then>${property(`v${at}`, 'y')}</then><else>${property(`v${at}`, 'n')}</else></filter>`,
    );
    const { post } = await answering(
      filters.join('') +
        text(conditions.map((_, at) => `$${at + 1}`).join(' '), ...conditions.map((_, at) => `$ctx:v${at}`)),
    );
    return (await post('json', body).set(headers)).text.replaceAll(' ', '');
  };

  it('finds by a computed name whatever it finds by a written one', async () => {
    const table = [
      ["get-property(concat('uri.var.', 'id'))", 'seven'],
      ["get-property(concat('query.param.', 'zip'))", '007'],
      ["get-property(concat('proxy.', 'name'))", 'P'],
      ["get-property(concat('REST_', 'METHOD'))", 'POST'],
      ["get-property(concat('o', 'wn'))", 'mine'],
      ["get-property(concat('no', 'ne'))", ''],
      ["get-property('system', concat('file.', 'separator'))", '/'],
      ["get-property('transport', concat('X-', 'N'))", '41'],
    ];
    expect(await valuesOf(table, property('uri.var.id', 'seven') + property('own', 'mine'))).toEqual(table);
  });

  it('takes a JSON value as true only if it spells that, and an unset header as matching nothing', async () => {
    const conditions = [
      ...['a', 'b', 'c', 'd', 'e'].map((name) => `xpath="json-eval($.${name})"`),
      'xpath="${payload.b}"',
      'source="$trp:Unset" regex=".*"',
      'source="$trp:Empty" regex=".*"',
      `source="get-property('unset')" regex=".*"`,
    ];
    expect(await verdicts(conditions, { a: 'false', b: 'no', c: 1, d: 'TRUE', e: true }, { Empty: '' })).toBe(
      'nnnyynnyn',
    );
    const { post } = await answering(
      `<switch source="$trp:A"><case regex=".*">${text('case')}</case><default>${text('default')}</default></switch>`,
    );
    expect([(await post('json', {})).text, (await post('json', {}).set('A', 'a')).text]).toEqual(['default', 'case']);
  });

  it("matches Java's regular expressions", async () => {
    const cases = [
      ['\\Qa.b\\E+', 'a.bb', 'axb'],
      ['a*+a|b', 'b', 'aa'],
      ['(?>ab|a)(b)\\1', 'abbb', 'abb'],
      ['[a-z&&[^aeiou]]+', 'xyz', 'xaz'],
      ['[^a[0-9]]', 'b', '1'],
      ['a(?i)b[c-d](?-i)e', 'aBDe', 'aBDE'],
      ['\\p{InGreek}\\P{InBasicLatin}[\\p{block=Latin-1 Supplement}a]', 'αéü', 'αeü'],
      ['(?U)\\w+\\b\\W\\d', 'Zoë ٣', 'Zoëë٣'],
      ['\\p{Lu}\\p{IsGreek}\\p{Punct}', 'Éα]', 'éα]'],
      ['(?x) a \\h b # comment', 'a b', 'ab'],
      ['\\Aa\\R(?s:.)\\z', 'a\r\n\n', 'a'],
      ['a\\s[\\w-]', 'a -', 'a\u00a0-'],
      ['[]\\x41]\\0101', ']A', 'BA'],
    ];
    const conditions = cases.flatMap(([pattern], at) =>
      [1, 2].map((which) => `source="json-eval($[${at}][${which}])" regex="${escapeXml(pattern)}"`),
    );
    expect(await verdicts(conditions, cases)).toBe('yn'.repeat(cases.length));
  });

  it('fills ${…} into formats and log messages, and keeps text as text', async () => {
    const json = await answering(
      '<log logMessageID="true"><message>next is ${payload.age + 1}, ${headers.Authorization}</message></log>' +
        factory('json', '{ "n": "${payload.name + \'}\'}", "l": ${payload.lines[0]}, "a": ${payload.age * 2} }'),
    );
    const reply = await json.post('json', ORDER.replace('Ada', 'A\\"')).set('Authorization', 'Basic s3cret');
    expect(reply.text).toBe('{ "n": "A\\" Lovelace}", "l": {"sku":"a","price":1.10,"tags":["x"]}, "a": 72 }');
    expect(json.logs.map(({ msg }) => msg)).toContainEqual(
      expect.stringMatching(/^MessageID: .+, next is 37, \[hidden]$/),
    );
    const xml = await answering(factory('xml', '<r xmlns="">${payload.age &lt; 40 ? "&lt;b>" : "old"}</r>'));
    expect((await xml.post('json', ORDER)).text).toBe('<r xmlns="">&lt;b&gt;</r>');
  });

  it('converts an argument to the kind of its format', async () => {
    const args = '<arg evaluator="json" expression="$.a"/><arg evaluator="json" expression="$.a" literal="true"/>';
    const xml = await answering(factory('xml', '<r xmlns=""><c>$1</c><t>$2</t></r>', args));
    expect((await xml.post('json', { a: { $rank: 1, '4wd': '<' } })).text.replaceAll('&quot;', '"')).toBe(
      '<r xmlns=""><c><_JsonReader_PS_rank>1</_JsonReader_PS_rank><_JsonReader_PD_4wd>&lt;</_JsonReader_PD_4wd></c>' +
        '<t>{"$rank":1,"4wd":"&lt;"}</t></r>',
    );
    expect((await xml.post('json', { a: null })).text).toContain('<c>null</c>');
    const json = await answering(factory('json', '{ "got": $1 }', '<arg expression="//shelf"/>'));
    expect((await json.post('application/xml', '<none/>')).body).toEqual({ got: null });
    const shelf = '<shelf><?xml-multiple jar?><jar>plum</jar><_JsonReader_PD_4wd>1</_JsonReader_PD_4wd></shelf>';
    expect((await json.post('application/xml', shelf)).body).toEqual({ got: { shelf: { jar: ['plum'], '4wd': 1 } } });
  });

  it('runs the fault sequence when a blocking call gets an error status', async () => {
    const { url } = await backend(({ text: status }, response) => ((response.statusCode = Number(status)), 'page'));
    const { post } = await run(
      form,
      proxy(
        inSequence(
          `${property('non.error.http.status.codes', '404,500', 'axis2')}<call blocking="true">${address(url)}</call>${text('went on: $1', '$axis2:HTTP_SC_DESC')}<respond/>`,
        ) + `<faultSequence>${text('fault $1 $2', '$ctx:ERROR_CODE', '$axis2:HTTP_SC')}<respond/></faultSequence>`,
      ),
    );
    expect(await post('text', '500')).toMatchObject({ status: 500, text: 'fault 401002 500' });
    expect(await post('text', '404')).toMatchObject({ status: 404, text: 'went on: Not Found' });
    expect(await post('text', '200')).toMatchObject({ status: 200, text: 'went on: OK' });
  });

  it('knows where a request came in', async () => {
    const facts = ['$axis2:SERVICE_PREFIX', '$ctx:TRANSPORT_IN_NAME', '$axis2:CHARACTER_SET_ENCODING'];
    const shown = text('$1 $2 $3 $4', ...facts, '$ctx:rest.url.pattern');
    const { http } = await answering(
      shown,
      `<api name="A" context="/a"><resource uri-template="/{id}">${inSequence(`${shown}<respond/>`)}</resource></api>`,
    );
    const post = (path, type = 'text/plain') => http.post(path).set('Host', 'shop:1').type(type).send('x');
    await post('/services/P').expect('http://shop:1 http UTF-8 ');
    await post('/services/P/x', 'text/plain; charset="latin1"').expect('http://shop:1/services/P http latin1 ');
    await post('/a/7').expect('http://shop:1/ http UTF-8 /{id}');
  });

  it("finds the operation in a proxy's WSDL by the action, the URL or the body", async () => {
    const operation = (name, action) => `<operation name="${name}"><s:operation soapAction="${action}"/></operation>`;
    const wsdl = `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/">
      <message name="in"><part element="order"/></message>
      <portType><operation name="buy"><input message="in"/></operation></portType>
      <binding>${operation('quote', 'urn:q')}${operation('buy', 'urn:both')}${operation('sell', 'urn:both')}</binding></definitions>`;
    const mediators = `<header name="Action" value="urn:q"/>${text('$1', "get-property('OperationName')")}<respond/>`;
    const { http } = await run(form, proxy(inSequence(mediators), { more: `<publishWSDL>${wsdl}</publishWSDL>` }));
    const post = (path, action, body) =>
      http.post(`/services/P${path}`).type('xml').set('SOAPAction', action).send(body);
    await post('', '"urn:q"', '<order/>').expect('quote');
    await post('/sell?a', '', '<order/>').expect('sell');
    await post('', 'urn:both', '<order/>').expect('buy');
    await post('', 'urn:both', '<other/>').expect('mediate');
  });

  it('sets a property or a header by a computed name, which reaches no variable', async () => {
    const { http } = await answering(
      `<variable name="admin" value="no"/><property name="{$url:p}" value="set"/>
       <property name="{\${params.queryParams.h}}" scope="transport" value="set"/>` +
        text('$1|$2|$3|$4', '$ctx:colour', '$ctx:uri.var.a-b', '${vars.admin}', 'get-property($url:p)'),
    );
    await http.get('/services/P?p=colour&h=X-A').expect('set||no|set').expect('X-A', 'set');
    await http.get('/services/P?p=uri.var.a-b&h=X-A').expect('|set|no|set');
    await http.get('/services/P?p=admin&h=X-A').expect('||no|set');
    for (const name of ['a%0d%0ab', 'Transfer-Encoding', 'AMQ_SCHEDULED_DELAY'])
      await http.get(`/services/P?p=a&h=${name}`).expect(400);
  });

  it('enriches JSON at a place that an expression gives, and takes its value for one key', async () => {
    const enrich = (path) => `<enrich><source type="inline">true</source><target xpath="json-eval(${path})"/></enrich>`;
    const { http } = await answering(
      enrich('$.list[{$url:at}].seen') +
        enrich("$.list[?(@.id == '{$url:id}')].id") +
        enrich('$.has_{$url:id}') +
        '<enrich><source xpath="json-eval($.{$url:id})"/><target type="body" action="remove"/></enrich>',
    );
    const post = (query) =>
      http
        .post('/services/P')
        .query(query)
        .send({ list: [{ id: 'a' }, { id: 'b' }], b: 1 });
    await post({ at: 0, id: 'b' }).expect(200, {
      list: [{ id: 'a', seen: true }, { id: true }],
      has_b: true,
    });
    const id = "' || @.id != '";
    await post({ at: 1, id }).expect(200, { list: [{ id: 'a' }, { id: 'b', seen: true }], b: 1, [`has_${id}`]: true });
    await post({ id: 'b' }).expect(400, /missing/);
  });

  it('fills in inline XML that enrich puts in a property', async () => {
    const { post } = await answering(
      `<enrich><source type="inline"><![CDATA[<a><b>{$trp:Given}</b></a>]]></source><target type="property" property="x"/></enrich>` +
        text('$1', '$ctx:x/b'),
    );
    await post('text', '').set('Given', '1 < 2').expect(200, '1 < 2');
  });

  it('takes the messageType from an expression, and a request with none for XML', async () => {
    const { http } = await answering(
      `<enrich><source type="inline">{"a": 1}</source><target type="body"/></enrich>
       <filter xpath="$url:type"><property name="messageType" scope="axis2" expression="$url:type"/></filter>`,
    );
    await http.get('/services/P?type=application/json').expect(200, { a: 1 });
    await http.get('/services/P').buffer().expect(200, '<a>1</a>');
    await http.get('/services/P?type=application/hal%2Bjson').expect('Content-Type', /hal/);
  });

  it('goes on after 500 without ClientApiNonBlocking', async () => {
    const { url } = await backend(({ text: status }, response) => ((response.statusCode = Number(status)), 'page'));
    const removal = '<property name="ClientApiNonBlocking" scope="axis2" action="remove"/>';
    const { post } = await answering(`${removal}<call blocking="true">${address(url)}</call>${text('went on')}`);
    expect([(await post('text', '500')).text, (await post('text', '503')).status]).toEqual(['went on', 502]);
  });

  it('goes on after a send, without changing what was sent', async () => {
    const { url, requests } = await backend();
    const send = `<send>${address(url)}</send>`;
    expect((await (await answering(send + text('early'))).post('text', 'one')).text).toBe('early');
    const waiting = await run(
      form,
      proxy(
        inSequence(
          `${send}${text('unseen')}<property name="{'X-Late'}" scope="transport" value="1"/><drop/><respond/>`,
        ),
      ),
    );
    expect((await waiting.post('text', 'two')).text).toBe('two');
    expect(requests.map((request) => request.text)).toEqual(['one', 'two']);
    expect(requests[1].headers['x-late']).toBeUndefined();
  });
});
