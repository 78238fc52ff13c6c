import { copyFile, mkdir, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeFor, bridgeProcess, folderWith } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { until } from '../support/processes.js';

const PORTS = 'http: { port: 0 }\nadmin: { port: 0 }\n';
const mock = (name, text = name) => `  ${name}:\n    from: { http: /${name} }\n    request: [{ payload: ${text} }]\n`;
const proxies = (...names) => `proxies:\n${names.map((name) => mock(name)).join('')}`;

const serve = async (files, options?) => bridgeFor(join(await folderWith(files), 'main.yaml'), options);

async function check(files, ...args) {
  const { code, stdout, stderr } = await replyway(['check', 'main.yaml', ...args], { cwd: await folderWith(files) });
  return { code, lines: (stdout + stderr).trim().split('\n') };
}

describe('include', () => {
  it('joins the files that names and patterns find, each once, and no test file', async () => {
    const bridge = await serve({
      'main.yaml': `${PORTS}include: ['**/*.yaml', teams/a.yaml]\n${proxies('own')}`,
      'teams/a.yaml': `\ufeffinclude: [../shared/steps.yaml, ../main.yaml]\r\nproxies:\r\n  a:\r\n    from: { http: /a }\r\n    request: [{ sequence: greet }]\r\n`,
      'teams/a.test.yaml': 'tests: []',
      'teams/.a.yaml': 'an editor: [left this',
      'teams/empty.yaml': '# Nothing yet.\nproxies:\n',
      'shared/steps.yaml': 'sequences: { greet: [{ payload: hello }] }',
    });
    await bridge.http.get('/a').expect(200, 'hello');
    await bridge.http.get('/own').expect(200, 'own');
  });

  it('reads each name of a file from the folder of the file that it is written in', async () => {
    const { files } = (await authority()).server;
    const wsdl = (name) => `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" name="${name}"/>`;
    const folder = await folderWith({
      'main.yaml': `${PORTS}include: team/p.yaml\ndefaults: { fault: [{ transform: { file: say.jsonata } }, respond] }`,
      'say.jsonata': '{ "from": "main" }',
      key: 'wrong',
      'a.wsdl': wsdl('wrong'),
      'team/say.jsonata': '{ "from": "team" }',
      'team/key': 'right\n',
      'team/a.wsdl': wsdl('right'),
      'team/p.yaml': `proxies:
        a: { from: { http: /a }, wsdl: a.wsdl, request: [{ transform: { file: say.jsonata } }, { setHeader: { key: '\${file:key}' } }] }
        b: { from: { http: /b }, request: [{ fail: no }] }
        c: { from: { http: /c }, to: { http: 'https://127.0.0.1:1', tls: { ca: ca.pem } } }`,
    });
    await copyFile(files.ca, join(folder, 'team/ca.pem'));
    const { http } = await bridgeFor(join(folder, 'main.yaml'));
    await http.post('/a').send({}).expect('key', 'right').expect({ from: 'team' });
    await http.post('/b').send({}).expect({ from: 'main' });
    expect((await http.get('/a?wsdl')).text).toContain('name="right"');
  });

  it('finds an OpenAPI document beside its file, and gives its operations the defaults', async () => {
    const service = await backend(({ headers }) => headers.site);
    const { http } = await serve({
      'main.yaml': `${PORTS}include: team/p.yaml\ndefaults: { to: { headers: { Site: north } } }`,
      'team/api.yaml': `{ openapi: 3.0.3, info: { title: A, version: '1' }, paths: { /a: { get: { operationId: a, responses: { 200: { description: ok } } } } } }`,
      'team/p.yaml': `proxies: { api: { from: { openapi: api.yaml }, operations: { a: { to: { http: '${service.url}' } } } } }`,
    });
    await http.get('/a').expect(200, 'north');
  });

  it('reports each mistake in the file and on the line where it is written', async () => {
    const { code, lines } = await check({
      'main.yaml': `include: p/*.yaml\nlog: { level: warn }\ndefaults:\n  to: { broker: nobody }\nbrokers: { one: { url: 'memory:' } }`,
      'p/a.yaml': `${proxies('a')}    timout: 1s\n  q: { from: { http: /q }, to: { queue: Q } }`,
      'p/b.yaml': `log: { level: info }\n${proxies('a')}  s:\n    from: { http: /s }\n    request: [{ script: gone.js }]\n    timeout: \${WAIT}`,
      'p/c.yaml': 'xpath: { root: envelope }\ndefaults:\n  retry: { attemps: 2 }',
    });
    expect(code).toBe(1);
    expect(lines).toEqual([
      expect.stringMatching(/^main.yaml:4:9: proxies.q.to.broker /),
      'p/a.yaml:5:5: proxies.a.timout is not a known key; did you mean "timeout"?',
      'p/b.yaml:1:1: log is already defined at main.yaml:2',
      'p/b.yaml:3:3: proxies.a is already defined at p/a.yaml:2',
      'p/b.yaml:8:15: proxies.s.request[0] cannot be used: gone.js cannot be read (ENOENT)',
      'p/b.yaml:9:5: proxies.s.timeout needs the environment variable WAIT, which is not set',
      expect.stringMatching(/^p\/c.yaml:1:10: xpath.root changes the meaning of XPath in every file/),
      'p/c.yaml:3:12: defaults.retry.attemps is not a known key; did you mean "attempts"?',
    ]);
  });

  it.each([
    ['a.yaml', 'main.yaml:1:1: include names a.yaml, which does not exist'],
    ['[proxys/*.yaml]', 'main.yaml:1:11: include[0] looks in proxys/, which does not exist'],
    ["['!p/*.yaml']", 'main.yaml:1:11: include[0] cannot leave files out'],
    ['p/list.yaml', 'p/list.yaml:1:1: an included file must be a mapping'],
    ['p/broken.yaml', 'p/broken.yaml:2:'],
    ['p', 'p:1:1: the file cannot be read (EISDIR)'],
    ['{ a: b }', 'main.yaml:1:1: include must be text'],
  ])('refuses include: %s', async (written, message) => {
    const files = { 'main.yaml': `include: ${written}`, 'p/list.yaml': '- a', 'p/broken.yaml': 'a: 1\na: 2' };
    expect(await check(files)).toEqual({ code: 1, lines: [expect.stringContaining(message)] });
  });

  it('notes an empty file, and blames only the tabs in one that is indented with them', async () => {
    const withPart = async (text) => (await check({ 'main.yaml': 'include: a.yaml', 'a.yaml': text })).lines;
    expect(await withPart('')).toContain('a.yaml:1:1: note: this included file is empty');
    expect(await withPart('proxies:\n\ta: 1\n\t\tb: 2')).toSatisfy((lines) =>
      lines.every((line) => line.includes('Tabs')),
    );
  });

  it('notes a pattern that matches nothing', async () => {
    expect(await check({ 'main.yaml': 'include: p/*.yaml', 'p/a.yml': proxies('a') })).toEqual({
      code: 0,
      lines: ['main.yaml:1:1: note: include matches no file', 'main.yaml is valid: 0 proxies'],
    });
  });

  it('refuses a file that would get other defaults by another way', async () => {
    const { lines } = await check({
      'main.yaml': 'include: [p/*.yaml, guarded.yaml]',
      'guarded.yaml': 'include: p/a.yaml\ndefaults: { from: { auth: { apiKey: { keys: k } } } }',
      'p/a.yaml': proxies('a'),
    });
    expect(lines).toEqual([expect.stringMatching(/^guarded.yaml:1:1: include names p\/a.yaml, which is already/)]);
  });

  it('works with --only and --no-secrets', async () => {
    const files = {
      'main.yaml': `include: p.yaml\ndefaults: { timeout: '\${WAIT}' }`,
      'p.yaml': `${proxies('a')}  b: { from: { http: /b }, to: { http: '\${file:nowhere}' } }`,
    };
    expect((await check(files, '--no-secrets')).lines).toEqual(['main.yaml is valid: 2 proxies']);
    expect((await check(files, '--only', 'a')).lines).toEqual([expect.stringMatching(/^main.yaml:2:13: .* WAIT/)]);
  });
});

describe('defaults', () => {
  it('fill in proxies, sources and every target, the nearest file first', async () => {
    const service = await backend(({ headers }) => `${headers.team} ${headers.site} ${headers.authorization}`);
    const { http } = await serve({
      'main.yaml': `${PORTS}include: team.yaml
defaults:
  limits: { maxBody: 1KiB }
  from: { auth: { apiKey: { keys: main-key } }, concurrency: 2 }
  to: { headers: { Team: none, Site: north }, auth: { bearer: shared }, persistent: true }
proxies:
  plain: { from: { http: /plain }, to: { http: '${service.url}' }, limits: { maxInFlight: 5 } }
  open: { from: { http: /open }, to: { http: '${service.url}' }, skipDefaults: [from.auth, to.auth, to.headers.Site] }
  own: { from: { http: /own, auth: { basic: { users: { ann: pw } } } }, to: { http: '${service.url}', headers: { site: south } } }`,
      'team.yaml': `defaults: { to: { headers: { Team: blue } } }
sequences: { ask: [{ call: { failover: [{ http: '${service.url}' }] } }] }
proxies: { team: { from: { http: /team }, request: [{ sequence: ask }] } }`,
    });
    const withKey = (path) => http.post(path).set('X-API-Key', 'main-key');
    await http.get('/plain').expect(401);
    await withKey('/plain').expect(200, 'none north Bearer shared');
    await withKey('/plain').send('x'.repeat(2000)).expect(413);
    await withKey('/team').expect(200, 'blue north Bearer shared');
    await http.get('/open').expect(200, 'none undefined undefined');
    await withKey('/own').expect(401);
    await http.get('/own').auth('ann', 'pw').expect(200, 'none south Bearer shared');
  });

  it.each([
    ['to.auth', 'auth: { bearer: hush }'],
    ['to.headers.X-API-Key', 'headers: { X-API-Key: hush }'],
  ])('keep the login in %s to one backend', async (login, written) => {
    const { lines } = await check({
      'main.yaml': `include: team.yaml
defaults: { to: { ${written} } }
proxies:
  a: { from: { http: /a }, to: { http: 'https://erp.test/a' } }
  b: { from: { http: /b }, to: { failover: [{ http: 'https://spare.test' }, { http: 'https://ERP.test:443/b' }] } }
  c: { from: { http: /c }, to: { http: 'https://partner.test' }, skipDefaults: ${login} }`,
      'team.yaml': `proxies:
  d: { from: { http: /d }, request: [{ tap: { http: 'https://partner.test' } }], to: { http: 'http://erp.test' } }
  e: { from: { http: '/e/{site}' }, to: { http: 'https://{site}.test', allow: 'https://*.test' } }`,
    });
    const refusal = ` would get defaults.${login}, which is also the login for https://erp.test;`;
    expect(lines.filter((line) => line.includes(refusal)).map((line) => line.split(' ')[1])).toEqual([
      'proxies.d.request[0].tap',
      'proxies.d.to',
      'proxies.e.to',
    ]);
  });

  it("leave a target's own login as it is, in any form", async () => {
    const { url } = await backend(({ headers }) => headers.authorization);
    const { http } = await serve({
      'main.yaml': `${PORTS}defaults: { to: { auth: { bearer: shared } } }
proxies:
  header: { from: { http: /header }, to: { http: '${url}', headers: { authorization: Token own } } }
  url: { from: { http: /url }, to: { http: '${url.replace('//', '//ann:pw@')}' } }`,
    });
    await http.get('/header').expect(200, 'Token own');
    await http.get('/url').expect(200, `Basic ${btoa('ann:pw')}`);
  });

  it("work in a program's object, which is left as it was", async () => {
    const config = {
      ...{ http: { port: 0 }, admin: { port: 0 }, defaults: { from: { methods: 'PUT' } } },
      proxies: { a: { from: { http: '/a' }, request: [{ payload: 'a' }] } },
    };
    const before = structuredClone(config);
    await (await bridgeFor(config)).http.get('/a').expect(405);
    expect(config).toEqual(before);
  });

  it('refuse what cannot be a default, and the skipping of one that is not there', async () => {
    const files = (text) => ({ 'main.yaml': `${text}\n${proxies('a')}    skipDefaults: from.aut` });
    expect((await check(files('defaults: { from: { http: /a } }'))).lines[0]).toMatch(
      /^main.yaml:1:21: defaults.from.http is not/,
    );
    expect((await check(files('defaults: { from: { auth: { apiKey: { keys: k } } } }'))).lines).toEqual([
      'main.yaml:6:5: proxies.a.skipDefaults names "from.aut", which has no default; did you mean "from.auth"?',
    ]);
  });
});

describe('--watch', () => {
  async function watching(files, prepare = async (folder) => void folder) {
    const folder = await folderWith(files);
    await prepare(folder);
    const bridge = await bridgeProcess(join(folder, 'main.yaml'), { args: ['--watch'] });
    const answers = (path, text) =>
      until(async () => (await bridge.http.get(path)).text.includes(text), `${path}: ${text}`);
    return { bridge, folder, answers, write: (name, text) => writeFile(join(folder, name), text) };
  }

  it('follows included files as they come, are mended, change and go', async () => {
    const { bridge, folder, answers, write } = await watching({
      'main.yaml': `${PORTS}include: p/*.yaml`,
      'p/a.yaml': proxies('a'),
    });
    await write('p/b.yaml', 'proxies: [');
    await bridge.printed(/kept the running configuration.*b\.yaml:1/);
    await write('p/b.yaml', 'proxies: { b: { from: { http: /b }, request: [{ transform: { file: b.jsonata } }] } }');
    await bridge.printed(/b\.jsonata cannot be read/);
    await write('p/b.jsonata', '"new"');
    await until(async () => (await bridge.http.post('/b').send({})).text === '"new"', 'the new proxy');
    await write('p/a.yaml', `proxies:\n${mock('a', 'changed')}`);
    await answers('/a', 'changed');
    await rm(join(folder, 'p/a.yaml'));
    await answers('/a', 'not-found');
  });

  it('follows secrets and included files that are rotated as Kubernetes does it', async () => {
    const version = async (folder, name) => {
      await mkdir(join(folder, 'mount', `..${name}`), { recursive: true });
      await writeFile(join(folder, 'mount', `..${name}`, 'key'), `key-${name}`);
      await writeFile(join(folder, 'mount', `..${name}`, 'p.yaml'), proxies('a'));
      await symlink(`..${name}`, join(folder, 'mount/..next'));
      await rename(join(folder, 'mount/..next'), join(folder, 'mount/..data'));
    };
    const { bridge, folder } = await watching(
      {
        'main.yaml': `${PORTS}include: mount/*.yaml\ndefaults: { from: { auth: { apiKey: { keys: '\${file:mount/key}' } } } }`,
      },
      async (folder) => {
        await version(folder, 'one');
        for (const name of ['key', 'p.yaml']) await symlink(`..data/${name}`, join(folder, 'mount', name));
      },
    );
    const statusWith = async (key) => (await bridge.http.get('/a').set('X-API-Key', key)).status;
    expect(await statusWith('key-one')).toBe(200);
    await version(folder, 'two');
    await until(async () => (await statusWith('key-two')) === 200, 'the new key');
    expect(await statusWith('key-one')).toBe(401);
    expect(bridge.output).not.toMatch(/key-(one|two)/);
  });

  it('follows a certificate', async () => {
    const [old, fresh] = await Promise.all([0, 1].map(async () => (await authority()).server));
    const service = await backend(() => 'trusted', { tls: { cert: fresh.pem.cert, key: fresh.pem.key } });
    const { answers, write } = await watching({
      'main.yaml': `${PORTS}proxies: { a: { from: { http: /a }, to: { http: '${service.url}', tls: { ca: ca.pem } }, retry: { attempts: 1 } } }`,
      'ca.pem': old.pem.ca,
    });
    await answers('/a', 'unreachable');
    await write('ca.pem', fresh.pem.ca);
    await answers('/a', 'trusted');
  });
});

describe('the settings of a stage', () => {
  const GUARD = 'defaults:\n  from: { auth: { apiKey: { keys: secret } } }\n';

  it.each([
    ['only defaults', GUARD, 'prod.yaml:1:1: defaults reach no proxy'],
    ['a sequence', `${GUARD}sequences: { s: [respond] }`, 'prod.yaml:1:1: defaults reach no proxy'],
    [
      'a scheduled proxy',
      `${GUARD}proxies: { tick: { from: { schedule: 1h }, request: [drop] } }`,
      'prod.yaml:2:11: defaults.from.auth reaches no proxy that takes HTTP requests',
    ],
  ])('are a mistake in an included file that holds %s', async (_what, stage, expected) => {
    const { code, lines } = await check({ 'main.yaml': `include: prod.yaml\n${proxies('a')}`, 'prod.yaml': stage });
    expect([code, lines]).toEqual([1, [expect.stringContaining(expected)]]);
  });

  it('are a mistake where the proxies were reached before by another way', async () => {
    const { lines } = await check({
      'main.yaml': 'include: [all.yaml, prod.yaml]',
      'all.yaml': 'include: a.yaml',
      'a.yaml': proxies('a'),
      'prod.yaml': `include: all.yaml\n${GUARD}${proxies('b')}`,
    });
    expect(lines).toEqual([expect.stringContaining('all.yaml, which is already included under other defaults')]);
  });

  it("reach every proxy when the stage's file includes them", async () => {
    const bridge = await serve({ 'main.yaml': `${PORTS}include: shop.yaml\n${GUARD}`, 'shop.yaml': proxies('a') });
    await bridge.http.get('/a').expect(401);
    await bridge.http.get('/a').set('X-API-Key', 'secret').expect(200, 'a');
  });
});
