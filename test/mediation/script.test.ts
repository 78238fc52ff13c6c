import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { backend, reversingBarrier, times } from '../support/bridges.js';
import { root, run } from '../support/processes.js';
import { problemOf, stepsBeside } from './support.js';

const scripted = (body, after = [], proxy?) =>
  stepsBeside(
    { 'a.js': `export default async (message, context) => {\n${body}\n};` },
    [{ script: 'a.js' }, ...after],
    proxy,
  );

it('changes the body, headers, status and variables, with its own modules and packages', async () => {
  const files = {
    'a.js': `import { taxed } from './lib/tax.js';
      import round from 'round';
      import { basename } from 'node:path';
      export default async (message, { variables, evaluate, log }) => {
        message.body.total = round(taxed(message.body.total));
        message.headers.Shop = basename(message.headers['x-shop']) + (await evaluate('$query.n'));
        message.status = 201;
        variables.seen = { by: variables.user.name };
        log.warn('priced');
      };`,
    'lib/tax.js':
      "import rates from './rates.json' with { type: 'json' }; export const taxed = (net) => net * rates.vat;",
    'lib/rates.json': '{ "vat": 1.25 }',
    'node_modules/round/index.js': 'module.exports = Math.round;',
  };
  const steps = [
    { setVariable: { user: '{{ $.user }}' } },
    { script: 'a.js' },
    { setHeader: { By: '{{ $var.seen.by }}' } },
  ];
  const { post, logs } = await stepsBeside(files, steps);
  await post('json', '{"id":12345678901234567890,"total":10.50,"user":{"name":"a"}}', '/?n=2')
    .set('X-Shop', 'uk/north')
    .expect('Shop', 'north2')
    .expect('By', 'a')
    .expect(201, '{"id":12345678901234567890,"total":13,"user":{"name":"a"}}');
  expect(logs).toContainEqual(expect.objectContaining({ msg: 'priced', level: 40, proxy: 'proxy' }));
});

it('keeps what it imports through a garbage collection before its first call', async () => {
  const program = `
    import { setImmediate } from 'node:timers/promises';
    import { linkScript } from './dist/mediation/engines/modules.js';
    const text = "import { basename } from 'node:path'; export default basename('uk/north');";
    const script = await linkScript({ main: 'file:///a.js', texts: {}, names: {} }, () => text);
    for (let round = 0; round < 3; round++) await setImmediate().then(() => gc());
    await script.evaluate();
    console.log(script.namespace.default);`;
  const flags = ['--expose-gc', '--experimental-vm-modules', '--experimental-import-meta-resolve'];
  const { stdout } = await run(process.execPath, [...flags, '--input-type=module', '-e', program], { cwd: root });
  expect(stdout).toBe('north\n');
});

it.each([
  ['return { n: message.body.n + 1 };', 'json', '{ "n": 1.0 }', 'application/json', '{"n":2}'],
  ['message.body.n;', 'json', '{ "n": 1.0 }', 'application/json', '{ "n": 1.0 }'],
  ['return { ...message, body: [message.body.n] };', 'json', '{"n":1}', 'application/json', '[1]'],
  ['return `<n>${message.body.n}</n>`;', 'json', '{"n":1}', 'application/xml', '<n>1</n>'],
  ['return { id: await context.evaluate("/a/@id") };', 'xml', '<a id="7"/>', 'application/json', '{"id":"7"}'],
  ['message.body += "!"; message.contentType = "text/x-loud";', 'text', 'a', 'text/x-loud', 'a!'],
  ['message.body.reverse(); message.contentType = "text/plain";', 'application/octet-stream', 'ab', 'text/plain', 'ba'],
])('%s', async (script, type, body, expectedType, expected) => {
  const { text, type: gotType } = await (await scripted(script)).post(type, body).expect(200);
  expect([gotType, text]).toEqual([expectedType, expected]);
});

const SPACED = '{ "a": [1.0, { "b": null }], "__proto__": { "c": {} } }';

it.each([
  ['return { ...message.body };', SPACED],
  ['return { ...message };', SPACED],
  ['message.body.a = [1, { b: null }];', SPACED],
  ['message.body.d = message.headers.Missing;', SPACED],
  ['message.body.a[1].b = 0;', '{"a":[1,{"b":0}],"__proto__":{"c":{}}}'],
  ['message.body.a[1].b = undefined;', '{"a":[1,{}],"__proto__":{"c":{}}}'],
  ['message.body.a.pop();', '{"a":[1],"__proto__":{"c":{}}}'],
  ['message.body.__proto__.c = [];', '{"a":[1,{"b":null}],"__proto__":{"c":[]}}'],
  ['message.body.__proto__.c = new Date(0);', '{"a":[1,{"b":null}],"__proto__":{"c":"1970-01-01T00:00:00.000Z"}}'],
  ['const { a, ...rest } = message.body; return { ...rest, a };', '{"__proto__":{"c":{}},"a":[1,{"b":null}]}'],
])('writes the body again only if it has changed: %s', async (script, expected) => {
  await (await scripted(script)).post('json', SPACED).expect(200, expected);
});

it('leaves the body as it was for the steps that catch its fault', async () => {
  const files = { 'a.js': 'export default ({ body }, { fail }) => { body.order.n = 2; fail("no"); };' };
  const steps = [{ try: [{ script: 'a.js' }], catch: [{ payload: '{"n":{{ $.order.n }}}' }] }];
  // A body of this size keeps the later steps in the script's worker, which has parsed it already.
  const body = JSON.stringify({ order: { n: 1 }, padding: 'x'.repeat(50_000) });
  await (await stepsBeside(files, steps)).post('json', body).expect(200, '{"n":1}');
});

it('removes a variable that it has read as null', async () => {
  const files = { 'a.js': 'export default (_, { variables }) => { if (variables.n === null) delete variables.n; };' };
  const steps = [{ setVariable: { n: '{{ $.n }}' } }, { script: 'a.js' }, { payload: 'n={{ $var.n }}' }];
  await (await stepsBeside(files, steps)).post('json', '{"n":null}').expect(200, 'n=');
});

it('shows its own changes in message.text, in the content type and to expressions', async () => {
  const { post, logs } = await scripted(`
    const before = message.text;
    message.body.total = 2;
    message.headers.Signed = message.text;
    message.headers.Step = 'two';
    message.status = 201;
    context.variables.user = { name: 'a' };
    message.headers['Content-Type'] = 'application/problem+json';
    const typeByHeader = message.contentType;
    message.contentType = 'application/vnd.order+json';
    const expressions = ['$.total', '$header.Step', '$message.status', '$var.user.name', '$message.contentType'];
    message.headers.Seen = [before, typeByHeader, ...(await Promise.all(expressions.map(context.evaluate)))].join(' ');
    context.log.warn('order ' + message.body.id);`);
  const sent = '{"id":12345678901234567891,"total":1.50}';
  const { text, type, headers } = await post('json', gzipSync(sent))
    .serialize((bytes) => bytes)
    .set('Content-Encoding', 'gzip')
    .expect(201);
  expect([text, type]).toEqual(['{"id":12345678901234567891,"total":2}', 'application/vnd.order+json']);
  expect(headers.signed).toBe(text);
  expect(headers.seen).toBe(`${sent} application/problem+json 2 two 201 a application/vnd.order+json`);
  expect(logs).toContainEqual(expect.objectContaining({ msg: 'order 12345678901234567891' }));
});

it.each([
  ['message.body = "<né/>";', '<né/>'],
  ['message.body = Buffer.from("bytes");', 'bytes'],
  ['message.body.n;', '{ "n": 1.0 }'],
  ['message.body = undefined;', ''],
])('gives the text that goes on after %s', async (change, expected) => {
  const { post } = await scripted(`${change} message.headers.Signed = encodeURI('=' + message.text);`);
  const readText = (response, done) => response.toArray().then((chunks) => done(null, chunks.join('')));
  const { body, headers } = await post('json', '{ "n": 1.0 }').parse(readText);
  expect([decodeURI(headers.signed), body]).toEqual([`=${expected}`, expected]);
});

it('reads a compressed body, and removes a header on the way to a backend', async () => {
  const { url, requests } = await backend();
  const { post } = await scripted('delete message.headers.secret; return message.body.toUpperCase();', [], {
    to: { http: url },
  });
  await post('text', gzipSync('abc')).set({ 'Content-Encoding': 'gzip', Secret: 'x' }).expect(200, 'ABC');
  expect(requests[0].headers).not.toHaveProperty('secret');
});

it('lets several calls wait at once', async () => {
  const allHaveCome = reversingBarrier(4);
  const { url } = await backend(({ url: path }) => allHaveCome().then(() => path));
  const { post } = await scripted(`return (await fetch('${url}/' + message.body)).text();`);
  await Promise.all(times(4, (n) => post('text', `${n}`).expect(200, `/${n}`)));
});

it.each([
  ['throw new Error("hunter2");', 'a.js:2: hunter2'],
  ['await new Promise(() => setTimeout(() => null.x));', "a.js:2: Cannot read properties of null (reading 'x')"],
  ['message.status = 99;', 'status must be a whole number'],
  ['const all = []; all.push(all); return all;', 'nested more than'],
  ['process.exit(3);', 'exited with status 3'],
  ['message.headers["Content-Length"] = 1;', 'is set by the bridge'],
])('fails its own call with 500, and logs why, on: %s', async (mistake, reason) => {
  const { post, logs } = await scripted(`if (message.body === 'bad') { ${mistake} }`);
  expect((await post('text', 'bad').expect(500)).text).not.toContain('hunter2');
  expect(JSON.stringify(logs)).toContain(reason);
  await post('text', 'good').expect(200, 'good');
});

it('fails on purpose with a kind', async () => {
  await (await scripted('context.fail("not yours", "forbidden");')).post('text', 'a').expect(403, /not yours/);
});

it('changes only with a reload that succeeds, whichever worker runs it', async () => {
  const files = {
    'a.js': "import word from './b.js'; export default ({ body }) => (body === 'exit' ? process.exit() : word);",
    'b.js': 'export default "one";',
  };
  const bridge = await stepsBeside(files, [{ script: 'a.js' }]);
  const imported = join(dirname(bridge.file), 'b.js');
  expect(bridge.files).toContain(imported);
  await writeFile(imported, 'export default "two');
  await expect(bridge.reload()).rejects.toThrow('b.js:1');
  await bridge.post('text', 'exit').expect(500);
  await bridge.post('text', 'a').expect(200, 'one');
  await writeFile(imported, 'export default "two";');
  await bridge.reload();
  await bridge.post('text', 'a').expect(200, 'two');
});

it.each([
  ['const a = 1;\nconst b = ;', "a.js:2: Unexpected token ';'"],
  ['\n\nimport "no-such-package";', "a.js:3: Cannot find package 'no-such-package'"],
  ['import "./none.js";', 'none.js cannot be read'],
  ['export const a = 1;', 'a.js needs "export default'],
])('refuses %j at load', async (text, reason) => {
  expect(await problemOf({ script: 'a.js' }, { 'a.js': text })).toContain(reason);
});

it('takes an ArrayBuffer as the bytes of the body', async () => {
  const { post } = await scripted("return new Response('changed').arrayBuffer();");
  await post('text', 'a').expect(200, 'changed');
});

it("sends text on in UTF-8 if the message's own charset cannot hold it", async () => {
  const { post } = await scripted("message.body += ' €';");
  await post('text/plain; charset=iso-8859-1', '5').expect(200, '5 €').expect('Content-Type', /utf-8/);
});
