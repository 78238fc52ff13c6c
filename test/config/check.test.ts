import { join } from 'node:path';
import iconv from 'iconv-lite';
import { expect, it } from 'vitest';
import { loadConfig } from '../../src/load.js';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeProcess, folderWith } from '../support/bridges.js';
import { freePorts } from '../support/processes.js';

const GOOD = `# Quotes
brokers:
  default: { url: "tcp://localhost:61616", password: \${PASSWORD:-geheim} }
proxies:
  quotes:
    from: { http: /größe/{id} }
    to:
      queue: Quotes
    timeout: 5s
`;

const fileWith = async (content, name = 'replyway.yaml') => join(await folderWith({ [name]: content }), name);
const load = async (content, environment = {}) => {
  const { config } = await loadConfig(await fileWith(content), { environment });
  return { ...config, directory: undefined };
};
const check = async (content) => replyway(['check', 'a.yaml'], { cwd: await folderWith({ 'a.yaml': content }) });

it('passes a good file without connecting', async () => {
  expect(await check(GOOD)).toEqual({ code: 0, stdout: 'a.yaml is valid: 1 proxy\n', stderr: '' });
});

it('reports every mistake at once, each with its place and a suggestion', async () => {
  const { code, stderr } = await check(`brokers:
  main: { url: "amqp://me:hush@localhost", password: \${NOT_SET} }
  other: { url: "amqp://localhost" }
proxies:
  one:
    from: { http: /a }
    to: { queue: A, broker: main, reply: { correlation: messageid } }
    timeuot: 5s
  two:
    from: { queue: B, broker: mian }
    to: { queue: C, broker: other, reply: { queue: REPLY } }
  three:
    from: { http: /c }
    to: { http: "localhost:9000" }
    timeout: 30
`);
  expect(code).toBe(1);
  expect(stderr.trim().split('\n')).toEqual(
    [
      /^a.yaml:2:44: .*NOT_SET, which is not set/,
      /^a.yaml:7:44: .*did you mean "message-id"/,
      /^a.yaml:8:5: .*timeuot.*did you mean "timeout"/,
      /^a.yaml:10:23: .*did you mean "main"/,
      /^a.yaml:11:45: .*no selectors.*exclusive: true/,
      /^a.yaml:14:11: .*starts with http/,
      /^a.yaml:15:5: .*with its unit/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(stderr).not.toContain('hush');
});

it.each([
  ['bad syntax', 'proxies:\n  a: [\n', /:3:1: /],
  ['a tab', 'proxies:\n\ta: 1\n', /:2:1: Tabs/],
  ['a repeated key', `${GOOD}    timeout: 6s\n`, /:10:5: .*unique/],
  ['a Markdown fence', `\`\`\`yaml\n${GOOD}\`\`\``, /:1:1: a Markdown fence/],
  ['a no-break space', GOOD.replace('timeout: ', 'timeout:\u00a0'), /:9:13: a no-break space/],
  ['a JavaScript comment', '{\n  // note\n  "proxies": {}\n}', /:2:3: a comment starts with #/],
  ['an empty file', '', /proxies.*required/],
  ['a destination that fans out', GOOD.replace('queue: Quotes', 'queue: A,B'), /:8:7: .*one destination/],
  ['an open admin port', `${GOOD}admin: { host: 0.0.0.0 }`, /:10:\d+: .*token/],
  ['a missing certificate', `${GOOD}http: { tls: { cert: a.pem, key: a.key } }`, /:10:16: .*cannot be read/],
  ['two proxies on one path', `${GOOD}  again: { from: { http: /größe/:n }, to: { queue: A } }`, /:10:\d+: .*quotes/],
  ['a loop', `${GOOD}  loop: { from: { queue: A }, to: { queue: A } }`, /:10:\d+: .*loop/],
  ['an alias bomb', `a: &a [${'1,'.repeat(99)}]\nb: &b [${'*a,'.repeat(99)}]\nc: [${'*b,'.repeat(99)}]`, /alias/],
])('names the cause of %s', async (_what, content, expected) => {
  await expect(load(content)).rejects.toThrow(expected);
});

it.each([
  ['a BOM', `\ufeff${GOOD}`],
  ['CR', GOOD.replaceAll('\n', '\r')],
  ['CRLF', GOOD.replaceAll('\n', '\r\n')],
  ['stray spaces', GOOD.replaceAll('\n', ' \t\n').replace('Quotes \t\n    t', '" Quotes "\n    t')],
  ['UTF-16', iconv.encode(GOOD, 'utf-16le', { addBOM: true })],
])('reads a file with %s as a clean one', async (_what, content) => {
  expect(await load(content)).toEqual(await load(GOOD));
});

it('refuses a file in an unmarked legacy encoding, where a name would change', async () => {
  await expect(load(iconv.encode(GOOD, 'windows-1252'))).rejects.toThrow(/:6:\d+: .*UTF-8/);
});

it('keeps an environment value text, whatever it holds', async () => {
  const PASSWORD = '"}, url: memory: # ${OTHER}';
  expect((await load(GOOD, { PASSWORD })).brokers.default.password).toBe(PASSWORD);
});

it('lets --port, --admin-port and --broker override the file', async () => {
  const [port, adminPort] = await freePorts(2);
  const file = await fileWith(GOOD.replace('queue: Quotes', '{ queue: Quotes, oneWay: true }'));
  const args = ['--port', `${port}`, '--admin-port', `${adminPort}`, '--broker', 'memory:'];
  const { url, adminUrl, http } = await bridgeProcess(file, { args });
  expect([url, adminUrl]).toEqual([`http://127.0.0.1:${port}`, `http://127.0.0.1:${adminPort}`]);
  await http.post(encodeURI('/größe/1')).expect(202);
});

it('says which port is in use, and exits', async () => {
  const { port } = new URL((await backend()).url);
  const args = ['run', await fileWith(GOOD), '--port', port, '--admin-port', '0', '--broker', 'memory:'];
  expect(await replyway(args)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${port}: the port is in use`),
  });
});
