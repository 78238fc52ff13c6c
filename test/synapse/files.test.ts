import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, it } from 'vitest';
import { CLOSED } from '../mediation/support.js';
import { replyway } from '../support/bridge-process.js';
import { folderWith } from '../support/bridges.js';
import { root, run as runCommand } from '../support/processes.js';
import {
  address,
  checked,
  definitions,
  fileOf,
  inSequence,
  OUT_ONLY,
  parameter,
  projectWith,
  property,
  proxy,
  run,
} from './support.js';

const check = async (xml, options?, files?) => checked(await fileOf(xml, files), options);
const via = (url, more = '') => proxy(address(`jms:/Q?java.naming.provider.url=${url}${more}`));
const listener = (more = '', name = 'L') => proxy(address(CLOSED), { name, transports: 'jms', more });

describe('files as people save them', () => {
  const body = definitions(
    proxy(
      inSequence(`<log><property name="Grüße" value="à é"/></log>`) +
        address('jms:/Q?a=1&amp;transport.jms.DestinationType=topic'),
    ),
  );
  const declared = (encoding) => `<?xml version="1.0" encoding="${encoding}"?>\n${body}`;
  const read = async (content) => {
    const { notes, ...config } = await checked(join(await folderWith({ 'a.xml': content }), 'a.xml'));
    return { ...config, noteCount: notes?.length };
  };

  it.each([
    ['a byte order mark and CRLF', `\ufeff${declared('UTF-8').replaceAll('\n', '\r\n')}`],
    ['UTF-16LE', iconv.encode(declared('UTF-16'), 'utf-16le', { addBOM: true })],
    ['UTF-16BE', iconv.encode(declared('UTF-16'), 'utf-16be', { addBOM: true })],
    ['UTF-16 with no mark', iconv.encode(declared('UTF-16LE'), 'utf-16le')],
    ['Latin-1', iconv.encode(declared('ISO-8859-1'), 'latin1')],
    ['blank lines first', `\n\n  ${declared('UTF-8')}`],
    ['a prefix', body.replace(/<(\/?)(?=\w)/g, '<$1syn:').replace('xmlns=', 'xmlns:syn=')],
    ['comments', body.replaceAll('><', '><!-- <drop/> & -->\n<')],
    ['a bare ampersand', body.replace('&amp;', '&')],
    ['a doubly escaped ampersand', body.replace('&amp;', '&amp;amp;')],
    ['a line break in the address', body.replace('&amp;', '\n    &amp;\r\n  ')],
  ])('%s', async (_how, content) => {
    const clean = await read(body);
    expect(clean.proxies.P).toMatchObject({
      to: { topic: 'Q' },
      request: [{ log: expect.stringContaining('Grüße = à é') }],
    });
    expect(await read(content)).toEqual(clean);
  });

  it.each([
    ['<proxy>\n  <target>\n</proxy>', /^a.xml:\d:\d+: the XML is not well-formed: Opening and ending tag mismatch/],
    ['<!DOCTYPE proxy [<!ENTITY a "b">]><proxy/>', /^a.xml:1:1: the XML has a DOCTYPE/],
    ['<project/>', /^a.xml:1:1: <project> is not the root of a Synapse configuration/],
    ['', /^a.xml:1:1: .*missing root element/],
    [iconv.encode(body, 'latin1'), /^a.xml:2:\d+: .*not valid UTF-8/],
  ])('names what is wrong with one that cannot be read (%#)', async (content, reason) => {
    expect((await read(content)).problems).toEqual([expect.stringMatching(reason)]);
  });
});

describe('brokers', () => {
  it.each([
    ['tcp://mq:61616', ['tcp://mq:61616']],
    [
      'failover:(tcp://a:61616,nio://b:7000)?randomize=false',
      [
        'tcp://a:61616?randomize=false&updateURIsSupported=true',
        'nio://b:7000?randomize=false&updateURIsSupported=true',
      ],
    ],
    ['ssl://mq:61617', ['ssl://mq:61617']],
  ])('connects to %s as it is written', async (written, url) => {
    const { brokers, notes } = await check(via(written));
    expect([brokers.default.url, notes]).toEqual([url, []]);
  });

  it("reaches Artemis's port by AMQP, and says so", async () => {
    const factory = '&amp;java.naming.factory.initial=org.apache.activemq.artemis.jndi.Factory';
    const { brokers, notes } = await check(via('(tcp://a:61616,tcp://b:7000)', factory));
    expect(brokers.default.url).toEqual(['amqp10://a:61616', 'amqp10://b:7000']);
    expect(notes).toContainEqual(expect.stringMatching(/^synapse.xml:2:\d+: Artemis at .* is reached as amqp10:/));
  });

  it('notes an option that has no effect, and refuses a URL that is not OpenWire', async () => {
    const { notes } = await check(via('tcp://mq:61616?soTimeout=1'));
    expect(notes).toEqual([expect.stringMatching(/^synapse.xml:2:\d+: the option soTimeout has no effect here$/)]);
    const { problems } = await check(via('vm://embedded'));
    expect(problems).toEqual([expect.stringMatching(/^synapse.xml:2:.*is not tcp:\/\/host:port/)]);
  });

  it('gives a listener localhost, or the one broker that the file names', async () => {
    expect((await check(listener())).brokers).toMatchObject({ default: { url: ['tcp://localhost:61616'] } });
    expect(Object.values((await check(listener() + via('tcp://mq:61616'))).brokers)).toMatchObject([
      { url: ['tcp://mq:61616'] },
    ]);
  });

  it('builds a MapMessage, unless the broker is reached by STOMP', async () => {
    const map = '<JMSMap xmlns="http://axis.apache.org/axis2/java/transports/jms/map-payload"><a>1</a></JMSMap>';
    const target = inSequence(`<payloadFactory><format>${map}</format></payloadFactory>`);
    const xml = proxy(target + address('jms:/Q?java.naming.provider.url=tcp://mq:61616'));
    const { brokers, proxies } = await check(xml);
    expect([brokers.default.url, proxies.P.to.body]).toEqual([['tcp://mq:61616'], 'map']);
    expect((await check(xml, { broker: 'stomp://mq' })).problems).toEqual([
      expect.stringMatching(/^synapse.xml:2:.*AMQP/),
    ]);
  });

  it('takes a configurable from the environment', async () => {
    const xml = proxy(inSequence('<log><message>${configs.site}</message></log>') + address('jms:/${configs.queue}'));
    const { proxies } = await check(xml, { environment: { queue: 'Orders' } });
    expect(proxies.P).toMatchObject({ request: [{ log: '{{ $env.site }}' }], to: { queue: 'Orders' } });
  });

  it("takes another vendor's JNDI only with --broker", async () => {
    const xml = via('t3://app:7001', '&amp;java.naming.factory.initial=weblogic.jndi.Factory');
    expect((await check(xml)).problems).toEqual([expect.stringMatching(/^synapse.xml:2:.*weblogic.*pass --broker/)]);
    expect((await check(xml, { broker: 'amqp10://mq' })).brokers.default.url).toEqual(['amqp10://mq']);
  });

  it('reads factories from axis2.xml, and aliases from jndi.properties', async () => {
    const factory = (name, inner) =>
      parameter(name, inner + parameter('java.naming.provider.url', `tcp://${name}:61616`));
    const files = {
      'axis2.xml': `<axisconfig><transportReceiver name="http">${parameter('port', 8300)}</transportReceiver>
        <transportReceiver name="jms">${factory('default', '')}${factory('news', parameter('transport.jms.ConnectionFactoryType', 'topic'))}</transportReceiver>
        <transportSender name="jms">${factory('out', parameter('transport.jms.UserName', 'ada') + parameter('transport.jms.ReplyDestination', 'R'))}</transportSender></axisconfig>`,
      'jndi.properties': '# aliases\r\nqueue.L = real.\\\r\n  in\r\nqueue.R:real.replies\r\n',
    };
    const durable =
      parameter('transport.jms.ConnectionFactory', 'news') + parameter('transport.jms.SubscriptionDurable', true);
    const xml = listener() + listener(durable, 'N') + proxy(address('jms:/Q?transport.jms.ConnectionFactory=out'));
    const { http, brokers, proxies } = await check(xml, {}, files);
    expect([http.port, brokers.default.url, proxies.L.from.queue]).toEqual([8300, ['tcp://default:61616'], 'real.in']);
    expect(proxies.N.from).toMatchObject({ topic: 'N', durable: 'N' });
    expect(brokers[proxies.P.to.broker]).toMatchObject({ url: ['tcp://out:61616'], username: 'ada' });
    expect(proxies.P.to.reply.queue).toBe('real.replies');
    const missing = await check(listener(parameter('transport.jms.ConnectionFactory', 'none')), {}, files);
    expect(missing.problems).toEqual([expect.stringContaining('"none" is not in axis2.xml or deployment.toml')]);
  });

  it('reads deployment.toml, and does not quote one that is broken', async () => {
    const { http, brokers, proxies } = await checked(join(root, 'samples/synapse/shop'));
    expect([http.port, brokers.default.url]).toEqual([8290, ['tcp://localhost:61616']]);
    expect([proxies.Picking.from.queue, proxies.Picking.from.concurrency]).toEqual(['shop.orders', 1]);
    const { problems } = await check(listener(), {}, { 'deployment.toml': '[server]\npassword = s3cret"' });
    expect(problems).toEqual([expect.stringMatching(/^deployment.toml:2:\d+: (?!.*s3cret)/s)]);
  });
});

describe('nothing is skipped silently', () => {
  const mediators = (xml) => proxy(inSequence(xml) + address(CLOSED));

  it.each([
    [mediators('<ejb/>'), '<ejb> is not supported; there is no Java'],
    [mediators('<class name="a.B"><property name="c" value="d"/></class>'), 'Java is not supported'],
    [mediators('<xquery key="a"/>'), 'use <xslt>'],
    [mediators('<store messageStore="a"/>'), 'the message store "a" is not defined'],
    [mediators('<salesforce.query/>'), 'of the connectors, only http is'],
    [mediators('<makefault version="constructor"/>'), 'must be soap11, soap12 or pox'],
    [mediators('<respnd/>'), 'did you mean "respond"?'],
    [mediators('<sequence key="none"/>'), 'the sequence "none" is not defined'],
    [mediators('<sequence key="a"/>') + '<sequence name="a"><sequence key="a"/></sequence>', 'runs itself'],
    [mediators('<property name="OUT_ONLY" expression="$trp:A"/>'), 'OUT_ONLY must have a fixed value'],
    [mediators('<header name="To" expression="$trp:A"/><call/>'), 'does not supply this host'],
    [mediators('<filter xpath="//a["/>'), 'is not XPath 1.0'],
    [mediators('<filter xpath="//m:a"/>'), 'the prefix "m" is not declared'],
    [mediators('<filter source="/a" regex="a)"/>'), 'a ")" has no "("'],
    [mediators('<property name="a" value="b" type="INTEGER"/>'), '"b" is not of the type INTEGER'],
    [mediators('<variable name="a" expression="${1 +}"/>'), 'it ends too soon'],
    [mediators('<variable name="a" expression="${toUper(vars.b)}"/>'), 'toUper() is not a known function'],
    [mediators(`<call>${address(CLOSED)}<target type="key">a</target></call>`), 'a target must be the body'],
    [mediators('<http.get configKey="a"/>'), 'the connection "a" is not defined'],
    [proxy(address('jms:/?transport.jms.ConnectionFactory=f')), 'the connection factory "f" is not defined'],
    [mediators(`<filter xpath="/a">${OUT_ONLY}</filter><smooks/>`), '<smooks> is not supported'],
    [proxy(address(CLOSED, '', '<enableSec/>')), 'WS-Security is not supported'],
    [proxy(address('vfs:file:///out')), 'the transport "vfs" is not supported'],
    [proxy(address(CLOSED), { transports: 'fix' }), 'the transport "fix" is not supported'],
    [listener(parameter('transport.Transactionality', 'jta')), 'XA transactions are not supported'],
    [listener() + listener(), 'the proxy "L" is already defined at'],
    [listener() + '<messageProcessor name="a" class="b"/>', 'a message processor of the class b is not supported'],
    ['<inboundEndpoint name="a" protocol="file" sequence="b"/>', 'an inbound endpoint for file'],
  ])('refuses, with the place and the reason (%#)', async (xml, reason) => {
    const { problems } = await check(xml);
    expect(problems).toEqual([expect.stringContaining(reason)]);
    expect(problems[0]).toMatch(/^synapse.xml:2:\d+: /);
  });

  it('refuses sequences that multiply without end', async () => {
    const twice = (n) => `<sequence name="s${n}">${`<sequence key="s${n + 1}"/>`.repeat(2)}</sequence>`;
    const sequences =
      Array.from({ length: 40 }, (_, n) => twice(n)).join('') + '<sequence name="s40"><log/></sequence>';
    expect((await check(mediators('<sequence key="s0"/>') + sequences)).problems).toEqual([
      expect.stringContaining('too many ways'),
    ]);
  });

  it.each([
    [listener(parameter('transport.jms.CacheLevel', 'consumer')), 'transport.jms.CacheLevel has no effect here'],
    [proxy(address(CLOSED, '', '<suspendOnFailure><a/></suspendOnFailure>')), '<suspendOnFailure> has no effect'],
    [proxy(address(CLOSED, 'statistics="enable"')), 'the attribute "statistics" of <address> has no effect'],
    [mediators(property('NO_KEEPALIVE', true, 'axis2')), 'NO_KEEPALIVE has no effect'],
    [mediators('<drop/><log/>'), 'no message reaches <log>'],
    [mediators('<drop/>'), 'no message reaches this endpoint'],
    [
      mediators(OUT_ONLY).replace('</target>', '<outSequence><log/></outSequence></target>'),
      'no reply reaches this sequence',
    ],
    [`${listener()}<sequence name="spare"><script/></sequence>`, 'no service uses this sequence'],
    [listener().replace('<proxy', '<proxy startOnLoad="false"'), 'this service is left out'],
    [proxy(address(CLOSED), { more: '<publishWSDL uri="file:a/none.wsdl"/>' }), 'none.wsdl is not found'],
  ])('notes what has no meaning here (%#)', async (xml, note) => {
    expect((await check(xml)).notes).toContainEqual(
      expect.stringMatching(new RegExp(`^synapse.xml:2:\\d+: .*${note}`)),
    );
  });
});

it('publishes an inline WSDL, with an import from a local entry', async () => {
  const [wsdl, schema] = ['wsdl', 'xsd'].map((type) =>
    readFileSync(join(root, `samples/mediation/wsdl/quotes.${type}`), 'utf8').replace(/^<\?.*/, ''),
  );
  const more = `<publishWSDL>${wsdl}<resource location="quotes.xsd" key="types"/></publishWSDL>`;
  const { http, url } = await run(
    'imported',
    `${proxy(address(CLOSED), { more })}<localEntry key="types">${schema}</localEntry>`,
  );
  expect((await http.get('/services/P?wsdl')).text).toContain(`<soap:address location="${url}/services/P"/>`);
  expect((await http.get('/services/P?xsd=1')).text).toContain('name="getQuoteResponse"');
});

describe('import', () => {
  it('prints tidy YAML, keeps a password in the environment, and puts its notes apart', async () => {
    const uri =
      'jms:/Q?java.naming.provider.url=tcp://mq:61616&transport.jms.Password=$SYSTEM:MQ_PASSWORD&transport.jms.CacheLevel=producer';
    const file = await fileOf(
      proxy(inSequence(OUT_ONLY + property('A', 1, 'transport') + property('B', 2, 'transport')) + address(uri)),
    );
    const { stdout, stderr } = await replyway(['import', file], { env: { MQ_PASSWORD: 's3cret' } });
    expect(stdout).toBe(`brokers:
  default:
    url: tcp://mq:61616
    password: \${MQ_PASSWORD}

proxies:
  P:
    from: { http: /services/P/*, axis2Ports: true }
    request:
      - setHeader: { A: '1', B: '2' }
    to: { queue: Q, oneWay: true, headerNames: verbatim }
`);
    expect(stderr).toMatch(/^\S+synapse.xml:2:\d+: note: .*CacheLevel/);
  });

  it('names files from the folder in which it runs', async () => {
    const mediators = '<script language="graalJs" key="gov:a.js" function="mediate"/><respond/>';
    const cwd = await projectWith({
      'shop/P.xml': definitions(proxy(inSequence(mediators), { more: '<publishWSDL key="gov:shop.wsdl"/>' })),
      'shop/registry/gov/a.js': 'function mediate(mc) {}',
    });
    const { stdout } = await replyway(['import', 'shop'], { cwd });
    expect(stdout).toContain('wso2Script: shop/registry/gov/a.js');
    expect(stdout).toContain('wsdl: shop/registry/gov/shop.wsdl');
    expect(stdout).not.toContain(cwd);
  });

  it('notes a variable of a URL that nothing sets, once', async () => {
    const endpoint = '<endpoint><http uri-template="http://shop/find/{uri.var.id}" method="GET"/></endpoint>';
    const { notes } = await checked(await fileOf(proxy(endpoint)));
    expect(notes.map((note) => note.replace(/^\S+ /, ''))).toEqual([
      'nothing sets the property uri.var.id, so it is empty',
    ]);
  });

  it('prints nothing for a file that it must refuse', async () => {
    const result = await replyway(['import', await fileOf(proxy(inSequence('<dblookup/>')))]);
    expect(result).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('<dblookup> is not supported'),
    });
  });

  it('is counted by the report script', async () => {
    const files = {
      'a.xml': listener(),
      'b.xml': proxy(inSequence('<dblookup/>')),
      'c.xml': proxy('<endpoint key="e"/>'),
    };
    const { stdout } = await runCommand(process.execPath, [
      join(root, 'scripts/synapse-report.js'),
      await folderWith(files),
    ]);
    expect(stdout).toMatch(/1 runs\s+0 part of a project\s+1 unresolved\s+1 refused\s+0 import differs/);
  });
});
