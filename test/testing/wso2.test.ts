import { expect, it } from 'vitest';
import { backend } from '../support/bridges.js';
import { testIn } from './support.js';

const NS = 'xmlns="http://ws.apache.org/ns/synapse"';
const MAIN = 'src/main/wso2mi/artifacts';
const tag = (name, content) => (content === undefined ? '' : `<${name}>${content}</${name}>`);
const cdata = (text) => text && `<![CDATA[${text}]]>`;

const equals = (actual, expected) =>
  tag('assertEquals', tag('actual', actual) + tag('expected', cdata(expected)) + tag('message', 'told so'));
const isSet = (actual) => tag('assertNotNull', tag('actual', actual) + tag('message', 'told so'));
const testCase = (name, { method, path, payload, properties = '' }: Record<string, string>, ...assertions) =>
  `\n<test-case name="${name}">${tag('input', tag('request-path', path) + tag('request-method', method) + tag('payload', cdata(payload)) + tag('properties', properties))}${tag('assertions', assertions.join(''))}</test-case>`;
const suite = ([tested, ...supporting], cases, { mocks = [], resources = '' } = {}) =>
  `\ufeff<?xml version="1.0"?>\r\n<!-- A suite. --><unit-test>${tag(
    'artifacts',
    tag('test-artifact', tag('artifact', tested)) +
      tag('supportive-artifacts', supporting.map((one) => tag('artifact', one)).join('')) +
      tag('registry-resources', resources),
  )}${tag('test-cases', cases.join(''))}${tag('mock-services', mocks.map((one) => tag('mock-service', one)).join(''))}</unit-test>`;
const mock = (name, ...resources) =>
  `${tag('service-name', name)}<port>9090</port><context>/v1</context>${tag('resources', resources.join(''))}`;
const resource = (method, path, payload, request = '') =>
  tag(
    'resource',
    `${tag('sub-context', path)}${tag('method', method)}${tag('request', request)}<response><status-code>201</status-code>${tag('payload', cdata(payload))}<headers><header name="Content-Type" value="application/json"/><header name="Shelf" value="7"/></headers></response>`,
  );
const endpoint = (name, url) => `<endpoint ${NS} name="${name}"><address uri="${url}"/></endpoint>`;

it("runs an API's suite against its mock services, and calls no real backend", async () => {
  const real = await backend();
  const json = '<property name="Content-Type" scope="transport" value="application/json"/>';
  const cases = [
    testCase(
      'get',
      { method: 'GET', path: '/tea?size=2' },
      equals('$body', '{ "b": 2.0, "a": "x y" }'),
      equals('$statusCode', '201'),
      equals('$trp:Shelf', '7'),
      equals('$httpVersion', 'HTTP/1.1'),
      isSet('$body'),
    ),
    testCase(
      'by payload',
      { method: 'POST', path: 'tea', payload: '{"n": 2}', properties: json },
      equals('$body', '["two"]'),
    ),
    testCase(
      'other payload',
      { method: 'POST', path: '/tea', payload: '{"n": 3}', properties: json },
      equals('$statusCode', '404'),
    ),
    testCase(
      'wrong',
      { method: 'GET', path: '/tea?size=2' },
      equals('$body', '{"a":"x y","b":3}'),
      isSet('$trp:Other'),
    ),
    testCase('not mocked', { method: 'GET', path: '/tea?size=3' }, equals('$statusCode', '502')),
    testCase('no property', { method: 'GET', path: '/tea' }, isSet('$ctx:a')),
  ];
  const { passed, failed, code } = await testIn({
    [`${MAIN}/apis/Shop.xml`]: `<api ${NS} name="Shop" context="/shop"><resource methods="GET POST" url-mapping="/*"><inSequence><call><endpoint key="Stock"/></call><respond/></inSequence></resource></api>`,
    [`${MAIN}/endpoints/Stock.xml`]: endpoint('Stock', `${real.url}/v1`),
    [`${MAIN}/proxy-services/Unlisted.xml`]: `<proxy ${NS} name="Unlisted"><target><inSequence><dbreport/></inSequence></target></proxy>`,
    'src/test/resources/mock-services/Stock.xml': tag(
      'mock-service',
      mock(
        'Stock',
        resource('GET', '/tea?size=2', '{"a":"x y","b":2}'),
        ...['one', 'two'].map((word, at) => resource('POST', '/tea', `["${word}"]`, tag('payload', `{"n":${at + 1}}`))),
      ),
    ),
    'src/test/wso2mi/Shop.xml': suite([`${MAIN}/apis/Shop.xml`, `${MAIN}/endpoints/Stock.xml`], cases, {
      mocks: [mock('Other', resource('GET', '/tea?size=3', '[]')), 'src/test/resources/mock-services/Stock.xml'],
    }),
  });
  expect(failed).toEqual({
    wrong: expect.stringMatching(
      /Shop\.xml:6:\d+: \$body differs: told so[^]*- {3}"b": 3\n.*\+ {3}"b": 2[^]*\$trp:Other is not set/,
    ),
    'not mocked': expect.stringContaining('add a mock service named Stock'),
    'no property': expect.stringContaining('$ctx:a cannot be asserted on'),
  });
  expect({ passed, code }).toEqual({ passed: ['get', 'by payload', 'other payload'], code: 2 });
  expect(real.requests).toEqual([]);
});

it("runs a proxy's suite in Integration Studio's layout, with a supporting service and a registry resource", async () => {
  const proxy = (name, steps) =>
    `<proxy ${NS} name="${name}" transports="http"><target><inSequence>${steps}<respond/></inSequence></target></proxy>`;
  const answer = (text) =>
    `<sequence ${NS} name="answer"><payloadFactory media-type="xml"><format><a xmlns="">${text} $1</a></format><args><arg expression="//name"/></args></payloadFactory></sequence>`;
  const resources = tag(
    'registry-resource',
    '<file-name>answer.xml</file-name><artifact>/Shop/test/answer.xml</artifact><registry-path>/_system/governance/steps</registry-path><media-type>application/xml</media-type>',
  );
  const input = {
    payload: '<name>Ann</name>',
    properties: '<property name="Content-Type" scope="transport" value="application/xml"/>',
  };
  const { passed, failed } = await testIn(
    {
      'Shop/src/main/synapse-config/proxy-services/Front.xml': proxy(
        'Front',
        `<call>${endpoint('Back', 'http://localhost:8290/services/Back')}</call>`,
      ),
      'Shop/registry/gov/steps/answer.xml': answer('real'),
      'Shop/test/answer.xml': answer('hello'),
      'Shop/test/Front.xml': suite(
        [
          '\\Shop\\src\\main\\synapse-config\\proxy-services\\Front.xml',
          proxy('Back', '<sequence key="gov:steps/answer.xml"/>'),
        ],
        [testCase('greets', input, equals('$body', '<?xml version="1.0"?>\n<a>hello Ann</a>'))],
        { resources },
      ),
    },
    { args: ['Shop'] },
  );
  expect({ passed, failed }).toEqual({ passed: ['greets'], failed: {} });
});

it("runs a sequence's suite, with its input properties and assertions on each scope", async () => {
  const steps = `<property name="greeting" expression="concat('Grüß ', $ctx:who, ' ', $trp:Mood, ' ', $axis2:zone)"/>
    <property name="blank" value=""/><property name="count" value="2" type="INTEGER"/><variable name="total" expression="\${1 + 2}" type="INTEGER"/>
    <property name="part" type="OM"><p xmlns="">1</p></property>
    <property name="Out" scope="transport" value="yes"/><property name="HTTP_SC" scope="axis2" value="201"/>
    <property name="messageType" scope="axis2" value="application/json"/>
    <switch source="$ctx:who"><case regex="nobody"><drop/></case>
      <case regex="caller"><call><endpoint name="Stock"><http method="get" uri-template="http://stock.example.test/v1/tea"/></endpoint></call></case></switch>`;
  const who = (name) =>
    `<property name="who" value="${name}"/><property name="Mood" scope="transport" value="well"/><property name="zone" scope="axis2" value="9"/>`;
  const cases = [
    testCase(
      'scopes',
      { properties: who('Ann &amp; {{Bo}}') },
      equals('$ctx:greeting', 'Grüß Ann & {{Bo}} well 9'),
      equals('$ctx:count', '2'),
      equals('$ctx:part', '<p>1</p>'),
      isSet('$ctx:blank'),
      equals('$trp:Out', 'yes'),
      equals('$axis2:HTTP_SC', '201'),
      equals('${vars.total}', '3'),
    ),
    testCase('xml', { properties: who('Ann'), payload: '<a><b>1</b></a>' }, equals('$body', '<a> <b>1</b> </a>')),
    testCase('type', { properties: who('Ann'), payload: '<a/>' }, equals('$axis2:messageType', 'application/json')),
    testCase('json', { properties: who('Ann'), payload: '{"a":1}' }, equals('${payload.a}', '1')),
    testCase('mocked', { properties: who('caller') }, equals('$body', '{"left":3}')),
    testCase(
      'unset',
      { properties: who('Ann') },
      isSet('$ctx:other'),
      isSet('$trp:Other'),
      isSet('$body'),
      equals('$ctx:count', '3'),
    ),
    testCase('dropped', { properties: who('nobody') }, isSet('$ctx:greeting')),
  ];
  const { passed, failed, output } = await testIn({
    [`${MAIN}/sequences/greet.xml`]: `<sequence ${NS} name="greet">${steps}</sequence>`,
    'src/test/wso2mi/greet.xml': suite([`${MAIN}/sequences/greet.xml`], cases, {
      mocks: [mock('Stock', resource('GET', '/tea', '{"left":3}'))],
    }),
  });
  expect(passed, output).toEqual(['scopes', 'xml', 'type', 'json', 'mocked']);
  expect(failed).toEqual({
    unset: expect.stringMatching(
      /\$ctx:other is not set[^]*\$trp:Other is not set[^]*\$body is not set[^]*- 3\n.*\+ 2/,
    ),
    dropped: expect.stringContaining('the sequence responded or dropped the message'),
  });
});

it('says why a suite cannot run', async () => {
  const cases = [testCase('one', {}, isSet('$body'))];
  const { output, code } = await testIn({
    'a.xml': `<sequence ${NS} name="a">\n<dbreport/></sequence>`,
    'b.xml': endpoint('b', 'http://b.example.test'),
    'test/1.xml': suite(['a.xml'], cases),
    'test/2.xml': suite(['b.xml'], cases),
    'test/3.xml': suite(['no/such/artifact.xml'], cases),
    'test/4.xml': suite(['a.xml', 'c.xml'], cases),
    'test/5.xml': '<unit-test><artifacts>',
  });
  expect(code).toBe(2);
  expect(output).toMatch(
    /a\.xml:2:1: <dbreport>[^]*this is <endpoint>[^]*no folder above this file has no\/such[^]*c\.xml does not exist[^]*5\.xml:1:\d+: .*not well-formed/,
  );
});
