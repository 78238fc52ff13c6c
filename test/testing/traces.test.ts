import { expect, it } from 'vitest';
import { testIn } from './support.js';

const CONFIG = `brokers: { default: { url: 'tcp://localhost:61616' } }
proxies:
  orders:
    from: { http: /orders }
    request:
      - log: 'order {{ $.id }}'
      - { log: 'key \${file:key}', level: debug }
      - if: $.isRush
        then: [{ setHeader: { X-Rush: 'yes' } }]
      - { payload: "{{ $.note }}", contentType: text/plain }
    to: { queue: Orders }
  picking:
    from: { queue: Orders }
    to: { http: 'http://warehouse.test/pick' }
`;
const request = { http: 'POST /orders', body: { id: 7, isRush: true, note: 'two\n  ok    lines\u001b[2J' } };
const stubs = [{ http: 'POST /pick', reply: { body: 'picked' } }];
const files = (...tests) => ({ 'shop.yaml': CONFIG, key: 'sesame-7', 'shop.test.yaml': { tests } });

it('shows the lines of log steps for a test that fails, and for no other', async () => {
  const { failed, output } = await testIn(
    files(
      { name: 'passes', request, stubs, expect: { status: 200 } },
      { name: 'fails', request, stubs, expect: { status: 201 } },
      { name: 'lacks a stub', request },
    ),
  );
  for (const name of ['fails', 'lacks a stub']) {
    expect(failed[name].match(/^log:.*/gm)).toEqual(['log: orders: order 7', 'log: orders: key (hidden)']);
  }
  expect(output).toContain('  ok    passes\n  FAIL  fails\n');
  expect(output).not.toContain('trace of');
});

it('with --trace, shows what every proxy did in each test, with its secrets hidden and its text quoted', async () => {
  const { code, output, passed } = await testIn(
    files(
      { name: 'picks', request, stubs, expect: { body: 'picked' } },
      { name: 'has no route', request: { http: 'GET /nothing' }, expect: { status: 404 } },
    ),
    { args: ['--trace'] },
  );
  expect([code, passed]).toEqual([0, ['picks', 'has no route']]);
  const lines = output.split('\n').map((line) => line.slice(8).replace(/ {2}[\d.]+ ms$/, ' (time)'));
  const first = lines.indexOf('  request steps: (time)');
  expect(lines.slice(first + 1, first + 16)).toEqual([
    '    log  shop.yaml:6 (time)',
    '      log: order 7',
    '    log  shop.yaml:7 (time)',
    '      log: key (hidden)',
    '    if $.isRush  shop.yaml:8 (time)',
    '      then: (time)',
    '        setHeader  shop.yaml:9 (time)',
    '          header X-Rush = yes',
    '    payload  shop.yaml:10 (time)',
    '      body =',
    '        | two',
    String.raw`        |   ok    lines\u{1b}[2J`,
    '      contentType = text/plain  (was application/json)',
    '  to  shop.yaml:11 (time)',
    '    → queue Orders (time)',
  ]);
  expect(output).toMatch(/trace of picking[^]*sent: POST http:\/\/warehouse.test\/pick\n[^]*answer: status 200/);
  expect(output).toContain('there is no trace, since no proxy took a request');
  expect(output).not.toContain('sesame');
});

it('with --trace, shows where a test that ran out of time is waiting', async () => {
  const slow = [{ ...stubs[0], delay: '20s' }];
  const { failed } = await testIn(files({ name: 'hangs', request, stubs: slow, timeout: '3s' }), { args: ['--trace'] });
  expect(failed.hangs).toContain('→ http://warehouse.test/pick  still running');
});
