import { rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { importSynapse } from '../../src/commands/import.ts';
import { readSource } from '../../src/load.ts';
import { printYaml } from '../../src/wso2/import/print.ts';
import { CLOSED } from '../mediation/support.js';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeProcess } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { address, checked, definitions, inSequence, OUT_ONLY, projectWith, proxy, runAt, text } from './support.js';
import { zipOf } from './zip.js';

const own = (xml) => xml.replace(/^<\w+/, '$& xmlns="http://ws.apache.org/ns/synapse"');
const endpoint = (url) => own(address(url).replace('<endpoint', '<endpoint name="E"'));
const answering = (mediators, name = 'P') => own(proxy(inSequence(`${mediators}<respond/>`), { name }));
const byKey = (key) => own(proxy(`<endpoint key="${key}"/>`));
const item = (file, path, more = '') => `<item><file>${file}</file><path>/_system/${path}</path>${more}</item>`;
const manifest = (...items) => `<artifacts><artifact type="registry/resource">${items.join('')}</artifact></artifacts>`;
const check = async (files, options?) => checked(await projectWith(files), options);

/** Expressions read the environment of the process, and references the one in the options. */
function withEnvironment(environment) {
  for (const [name, value] of Object.entries(environment)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { environment };
}

describe('choosing services', () => {
  const files = {
    'Good.xml': answering('<sequence key="greet"/>', 'Good'),
    'Other.xml': answering(text('other'), 'Other'),
    'Java.xml': answering('<class name="a.B"/>', 'Java'),
    'greet.xml': own(`<sequence name="greet">${text('hello')}</sequence>`),
    'Rows.dbs': '<data name="Rows"/>',
  };

  it('reports each by itself, and runs none of them unasked', async () => {
    const folder = await projectWith(files);
    const { code, stdout, stderr } = await replyway(['check', folder]);
    expect([code, stderr.trim().split('\n').length]).toEqual([1, 2]);
    expect(stdout).toMatch(
      /^ok +proxy Good\nrefused +proxy Java\n +\S+Java.xml:1:\d+: Java is not.*\nok +proxy Other\nrefused +data service Rows\n.*\n2 of 4 services/,
    );
    expect((await replyway(['run', folder, '--port', '0'])).code).toBe(1);
    expect((await replyway(['check', folder, '--only', 'Good', 'Other'])).stdout).toContain('is valid: 2 proxies');
    expect((await replyway(['import', folder, '--only', 'God'])).stderr).toContain('did you mean "Good"?');
  });

  it.each(['written', 'imported'])('serves only those that are named, as %s', async (form) => {
    const { http } = await runAt(form, await projectWith({ ...files, 'Torn.xml': own('<proxy>') }), { only: ['Good'] });
    expect([(await http.get('/services/Good')).text, (await http.get('/services/Other')).status]).toEqual([
      'hello',
      404,
    ]);
  });

  it('takes proxies of YAML by name too, and its unset variables as there', async () => {
    const yaml = `proxies:\n  a: { from: { http: /a }, to: { http: '${CLOSED}' } }\n  b: { from: { http: /b }, to: { http: '\${UNSET_URL}' } }`;
    const file = join(await projectWith({ 'a.yaml': yaml }), 'a.yaml');
    expect((await checked(file)).problems).toHaveLength(1);
    expect(Object.keys((await checked(file, { only: ['a'] })).proxies)).toEqual(['a']);
    expect((await replyway(['check', file, '--no-secrets'])).code).toBe(0);
  });

  it('does not blame the mediators of an onError sequence that never runs', async () => {
    const xml =
      proxy(`${address(CLOSED)}<faultSequence onError="last"><log/></faultSequence>`) +
      '<sequence name="last"><log/></sequence>';
    expect((await check({ 'a.xml': definitions(xml) })).problems).toBeUndefined();
  });
});

describe('registry keys', () => {
  const both = { 'r/dev/ep.xml': endpoint('http://dev'), 'r/prod/ep.xml': endpoint('http://prod') };

  it.each([
    [
      'gov:live/ep.xml',
      {
        ...both,
        'r/artifact.xml': manifest(item('dev/ep.xml', 'governance/test'), item('prod/ep.xml', 'governance/live')),
      },
    ],
    [
      'conf:/all/prod/ep.xml',
      {
        ...both,
        'artifact.xml': manifest('<collection><directory>r</directory><path>/_system/config/all</path></collection>'),
      },
    ],
    ['gov:r/prod/ep.xml', both],
    [
      'conf:a/ep.xml',
      {
        'src/main/wso2mi/resources/registry/conf/a/ep.xml': endpoint('http://prod'),
        'src/main/wso2mi/resources/registry/gov/a/ep.xml': endpoint('http://dev'),
      },
    ],
    ['resources:endpoints/ep.xml', { 'src/main/wso2mi/resources/endpoints/ep.xml': endpoint('http://prod') }],
  ])('finds the one file of %s', async (key, files) => {
    expect((await check({ 'P.xml': byKey(key), ...files })).proxies.P.to.http).toBe('http://prod');
  });

  it.each([
    ['gov:prod/ep.xml', { 'dev/ep.xml': endpoint('http://dev') }, /is not defined/],
    ['gov:ep.xml', { 'dev/ep.xml': endpoint('http://dev') }, /is not defined/],
    ['conf:ep.xml', { 'registry/gov/ep.xml': endpoint('http://dev') }, /is not defined/],
    [
      'gov:ep.xml',
      { 'a/registry/gov/ep.xml': endpoint('http://a'), 'b/registry/gov/ep.xml': endpoint('http://b') },
      /b\/registry.*give a folder/,
    ],
    ['E', both, /already defined/],
  ])('never guesses the file of %s', async (key, files, reason) => {
    const folder = await projectWith({ 'P.xml': byKey(key), ...files });
    expect(await replyway(['check', folder])).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
  });
});

describe('archives', () => {
  const resources = (name, content, more) => [
    [`${name}_1/registry-info.xml`, `<resources>${item(name, 'governance/x', more)}</resources>`],
    [`${name}_1/resources/${name}`, content],
  ];
  const expressions = [
    "get-property('registry', 'gov:/x/a.json')",
    "get-property('registry', 'gov:x/a.json@colour')",
    "get-property('registry', concat('gov:/x/', $url:file))",
    "${registry('gov:/x/a.json').n + 1}",
  ];
  const car = zipOf([
    ['P_1/P-1.xml', answering(text('$1 $2 $3 $4', ...expressions))],
    ...resources('a.json', '{"n": 1}', '<properties><property key="colour" value="red"/></properties>'),
    ...resources('b.txt', `it's "b"`, ''),
  ]);

  it.each([
    ['written', 'app.car'],
    ['imported', ''],
  ])('runs one with its resources, as %s', async (form, file) => {
    const { http } = await runAt(form, join(await projectWith({ 'app.car': car }), file));
    expect((await http.get('/services/P?file=b.txt')).text).toBe(`{"n": 1} red it's "b" 2`);
  });

  it('leaves one out that was built from the sources beside it', async () => {
    const { notes, proxies } = await check({ 'carbonapps/app.car': car, 'P.xml': answering(text('source')) });
    expect([notes, proxies.P.request[0].payload]).toEqual([
      expect.arrayContaining([expect.stringContaining('is not read')]),
      'source',
    ]);
  });

  it.each([
    ['invalid relative path', [['../a.xml', 'a']]],
    ['absolute path', [['/a.xml', 'a']]],
    [
      'twice',
      [
        ['a.xml', 'a'],
        ['a.xml', 'b'],
      ],
    ],
    ['over 512 characters', [['a'.repeat(513), 'a']]],
    ['over 16 MiB', [['a.xml', 'a', 2 ** 24 + 1]]],
    ['over 128 MiB', Array.from({ length: 9 }, (_, at) => [`${at}.xml`, 'a', 2 ** 24])],
    ['too many bytes', [['a.xml', 'a'.repeat(100_000), 10]]],
    ['more than 10000 entries', Array.from({ length: 10_001 }, (_, at) => [`${at}`, ''])],
  ])('refuses one: %s', async (reason, entries) => {
    const file = join(await projectWith({ 'a.car': zipOf(entries) }), 'a.car');
    await expect(runAt('written', file)).rejects.toThrow(
      new RegExp(`a.car:1:1: the archive cannot be used: .*${reason}`),
    );
  });
});

describe('settings and secrets', () => {
  it.each(['written', 'imported'])('come from properties files and the environment, as %s', async (form) => {
    const { url, requests } = await backend();
    const login = `<authentication><basicAuth><username>\${configs.user}</username><password>{wso2:vault-lookup('shop.key')}</password></basicAuth></authentication>`;
    const mediators = text('$1 $2', "get-property('file', 'greeting')", '${configs.size + 1}');
    const folder = await projectWith({
      'src/main/wso2mi/artifacts/P.xml': own(proxy(inSequence(mediators) + address('$FILE:shop', '', login))),
      'src/main/wso2mi/resources/conf/config.properties': 'user:string\nsize:string',
      '.env': 'user=overridden\nsize=2',
      'conf/file.properties': `shop=${url}\r\ngreeting = gr\\u00fc\\u00df`,
    });
    const inFiles = form === 'imported' ? { shop: url, greeting: 'grüß', size: '2' } : {};
    const { post } = await runAt(form, folder, withEnvironment({ user: 'ada', shop_key: 's3cret', ...inFiles }));
    expect((await post('text', '')).text).toBe('grüß 3');
    expect(requests[0].headers.authorization).toBe(`Basic ${btoa('ada:s3cret')}`);
  });

  const files = {
    'P.xml': own(
      proxy(
        inSequence(
          `<header name="X-Key" scope="transport" expression="wso2:vault-lookup('key')"/><log><property name="k" expression="wso2:vault-lookup('key')"/></log>`,
        ) + address('http://${configs.site}/a?k=$secret{key}'),
      ),
    ),
  };

  it('must be set, unless the check is told otherwise', async () => {
    expect((await check(files, { environment: {} })).problems).toEqual([
      expect.stringContaining('key is needed for the secret key'),
      expect.stringContaining('site is needed'),
    ]);
    expect((await replyway(['check', await projectWith(files), '--no-secrets'])).code).toBe(0);
  });

  it('says how a declared certificate is trusted', async () => {
    const { notes } = await check({ 'P.xml': answering(''), 'config.properties': 'shop:cert' });
    expect(notes).toEqual([expect.stringMatching(/^config.properties:1:1: .*NODE_EXTRA_CA_CERTS/)]);
  });

  it('keeps a secret out of the import and the log', async () => {
    const { stdout } = await replyway(['import', await projectWith(files)], { env: { key: 's3cret', site: 'shop' } });
    expect(stdout).toMatch(/\{\{ \$env.key }}[^]*\[hidden][^]*http:\/\/\$\{site}\/a\?k=\$\{key}/);
    expect(stdout).not.toContain('s3cret');
  });

  it("makes references of the settings in a project's files, and of nothing that only looks like them", async () => {
    const { url, requests } = await backend();
    const login = `<authentication><basicAuth><username>ada</username><password>$FILE:login</password></basicAuth></authentication>`;
    const mediators = text(
      '$1 $2 $3',
      "get-property('file', 'db.password')",
      "get-property('file', $url:n)",
      '${configs.apiKey}',
    );
    const folder = await projectWith({
      'P.xml': own(proxy(inSequence(mediators) + address(`${url}/admin?t=\${configs.token}`, '', login))),
      'config.properties': 'apiKey:string\ntoken:string',
      '.env': 'apiKey=hush1\ntoken=admin',
      'file.properties': `login=hush2\ndb.password=hush'"3\nshown=plain`,
    });
    const { stdout } = await replyway(['import', folder]);
    expect(stdout).toMatch(/^# Set these .*: db_password, login, shown, apiKey, token\n/);
    expect(stdout).toContain('/admin?t=${token}');
    expect(stdout).not.toContain('hush');
    const options = withEnvironment({
      login: 'new',
      token: 'rotated',
      db_password: 'one',
      apiKey: 'two',
      shown: 'plain',
    });
    const imported = join(await projectWith({ 'imported.yaml': stdout }), 'imported.yaml');
    const { http } = await runAt('written', imported, options);
    await http.post('/services/P?n=shown').type('text').send('');
    expect(requests[0]).toMatchObject({
      url: expect.stringContaining('/admin?t=rotated'),
      text: 'one plain two',
      headers: { authorization: `Basic ${btoa('ada:new')}` },
    });
  });

  const sending = (uri, inner = '') => inSequence(OUT_ONLY) + address(uri, '', inner);
  const header = (expression) => `<header name="X-Lot" scope="transport" expression="${expression}"/>`;
  const toHost = `<property name="uri.var.at" expression="get-property('file', 'a')"/>`;
  const ARTEMIS = 'java.naming.factory.initial=org.apache.activemq.artemis.jndi.ActiveMQInitialContextFactory';
  const imported = async (target, value) => {
    const files = { 'P.xml': own(proxy(target)), 'file.properties': `a=${value}`, 'config.properties': 'b:string' };
    const folder = await projectWith({
      ...files,
      '.env': `b="${value}"`,
      'deployment.toml': '[system.parameter]\n"d.e" = "$env{c}"',
    });
    const notes = [];
    const yaml = printYaml(await readSource(folder, { environment: { c: value } }), {
      onNote: ({ message }) => notes.push(message),
    });
    return { yaml, notes };
  };

  it.each([
    [inSequence(header("get-property('file', 'a')")), 'hush', "X-Lot: '{{ $env.a }}'"],
    [inSequence(header('${configs.b}')), 'hush', 'env.b'],
    [inSequence(header("get-property('system', 'd.e')")), 'hush', '$env.c'],
    [sending('$SYSTEM:c'), 'https://hooks.example.com/hush', 'http: "${c}"'],
    [sending('http://shop/v1$env{c}/a'), '4711', 'http://shop/v1${c}/a'],
    [sending('http://shop', '<timeout><duration>$SYSTEM:c</duration></timeout>'), '4711', '${c}ms'],
    [inSequence(toHost) + '<endpoint><http uri-template="{uri.var.at}/a"/></endpoint>', 'http://hush/v1', '${a}'],
    [
      '<endpoint><http uri-template="$FILE:a"/></endpoint>',
      'http://hush/{uri.var.id}/hush',
      'http://${a_1}/{uri_id}${a_2}',
    ],
    [
      sending('$SYSTEM:c'),
      'jms:/hush?java.naming.provider.url=tcp://hush:4711&transport.jms.Password=hush,(hush',
      'which is jms:/${c_1}?java.naming.provider.url=tcp://${c_2}:${c_3}&transport.jms.Password=${c_4}\n',
    ],
    [sending(`jms:/Q?${ARTEMIS}&java.naming.provider.url=$SYSTEM:c`), 'tcp://hush:4711', 'amqp10://${c_1}:${c_2}'],
    ['<endpoint><http uri-template="$FILE:a"/></endpoint>', 'http://shop/{uri.var.id}?keyType=hush', 'keyType=${a_2}'],
    ['<endpoint><http uri-template="$FILE:a"/></endpoint>', 'http://shop/{uri.var.id}?hush==', '{uri_id}${a_2}'],
    [sending('http://shop/a?k=$env{c}'), 'hush\nhush', 'which is ${c_1} ${c_2}\n'],
  ])('prints no value of a setting, whatever its name and its use: %s', async (target, value, reference) => {
    const { yaml, notes } = await imported(target, value);
    expect(yaml.replaceAll("'", '"')).toContain(reference.replaceAll("'", '"'));
    expect(yaml + notes.join()).not.toMatch(/hush|4711|masked/);
  });

  it('shows no piece of a secret that is no address', async () => {
    const folder = await projectWith({ 'P.xml': own(proxy(sending('http://shop/a?k=$secret{key}'))) });
    const source = await readSource(folder, { environment: { key: 'a b&hush=c' } });
    expect(() => printYaml(source)).toThrow(/the import would have to print the value of key/);
  });

  it('quotes no value in the error of an import', async () => {
    const folder = await projectWith({ 'P.xml': own(proxy(sending('jms:/Q?java.naming.factory.initial=$SYSTEM:c'))) });
    await expect(importSynapse(folder, { environment: { c: 'hush' } })).rejects.toThrow('the JNDI provider ${c} is');
  });

  it('notes a setting that only chooses, and refuses one that it could only print', async () => {
    const { yaml, notes } = await imported(sending('jms:/Q?transport.jms.DestinationType=$SYSTEM:c'), 'topic');
    expect([yaml, notes.at(-1)]).toEqual([expect.stringContaining('topic: Q'), expect.stringMatching(/^c decides/)]);
    await expect(imported(sending('rabbitmq:/Q?rabbitmq.server.virtual.host=$SYSTEM:c'), 'hush/é')).rejects.toThrow(
      /P.xml:1:\d+: the import would have to print the value of c/,
    );
  });

  it.each([
    ['.env', 'x=1\r  \rb=http://shop/é\r', 'http://shop/é'],
    ['.env', Buffer.from('x=1\nb=http://shop/é', 'latin1'), /^.env:2:1: .*save the file as UTF-8/],
    ['file.properties', 'b="http://shop"', /starts with a quotation mark/],
    ['file.properties', 'b=shop:8080/a', /names no transport/],
  ])('reads the %s %j, or says what is wrong', async (name, content, outcome) => {
    const files = { 'P.xml': own(proxy(address('${configs.b}'))), 'config.properties': 'b:string', [name]: content };
    const { proxies, problems } = await check(files, { environment: {} });
    expect(problems?.[0] ?? proxies.P.to.http).toMatch(outcome);
  });

  it('reads a properties file as Java does, and names a character that is not UTF-8', async () => {
    const service = { 'P.xml': answering(text('[$1]', "get-property('file', 'a')")) };
    const folder = await projectWith({ ...service, 'file.properties': 'a=1\\t2\\n\\\n   3\\ \nb=4' });
    expect((await (await runAt('written', folder)).post('text', '')).text).toBe('[1\t2\n3 ]');
    const { problems } = await check({ ...service, 'file.properties': Buffer.from('#\na=grüß', 'latin1') });
    expect(problems).toEqual([expect.stringMatching(/^file.properties:2:1: .*save the file as UTF-8/)]);
  });
});

it('follows a folder under --watch, as files and linked folders come, are filled and go', async () => {
  const folder = await projectWith({ 'P.xml': answering(text('first')), 'Empty.xml': '' });
  const bridge = await bridgeProcess(folder, { args: ['--watch', '--port', '0', '--admin-port', '0'] });
  const answers = (name, status) => until(async () => (await bridge.http.get(`/services/${name}`)).status === status);
  await symlink(await projectWith({ 'Q.xml': answering(text('linked'), 'Q') }), join(folder, 'more'));
  await answers('Q', 200);
  await writeFile(join(folder, 'Empty.xml'), answering(text('filled'), 'R'));
  await answers('R', 200);
  await rm(join(folder, 'P.xml'));
  await answers('P', 404);
});
