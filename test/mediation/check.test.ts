import { join } from 'node:path';
import { expect, it } from 'vitest';
import { folderWith } from '../support/bridges.js';
import { CLOSED, problemsOf } from './support.js';

const configOf = (proxy, more?) => ({ proxies: { p: { from: { http: '/' }, ...proxy } }, ...more });

it.each([
  [{ if: '//a[' }, 'is not XPath 1.0'],
  [{ if: '//m:a' }, 'the prefix "m", which is not declared'],
  [{ if: 'shout(/a)' }, 'shout() is not a known function'],
  [{ if: 'contains(/a)' }, 'contains() does not take 1 arguments'],
  [{ if: 'matches(/a, /b)' }, 'argument 2 of matches() must be text in quotes'],
  [{ if: '$.total = 100' }, 'to compare, write =='],
  [{ if: '$message.colour' }, 'expected one of $message.body'],
  [{ if: '/a', matches: 'a)(b' }, 'Invalid regular expression'],
  [{ log: '{{ $.a' }, 'a "{{" is not closed'],
  [{ payload: '<a><b></a>' }, 'not well-formed'],
  [{ payload: '<a {{ $.a }}/>' }, 'must be in text or in a quoted attribute'],
  [{ payload: '{"a": {{ $.a }},}' }, 'not valid JSON'],
  [{ set: { status: 99 } }, 'status must be a whole number from 200 to 599'],
  [{ setHeader: { 'Content-Length': 5 } }, 'is set by the bridge'],
  [{ setHeadr: { a: 'b' } }, 'did you mean "setHeader"?'],
  ['respnd', 'did you mean "respond"?'],
  [{ sequence: 'none' }, 'is not defined under "sequences"'],
  [{ call: { queue: 'Q' } }, 'request[0].call.broker means the broker "default"'],
  [{ send: { failover: [{ http: `${CLOSED}/{id}` }] } }, 'send.failover[0].http uses {id}'],
  [{ send: { failover: [{ http: CLOSED }, { http: CLOSED, oneWay: true }] } }, 'must be all one-way, or none'],
])('refuses %j', async (step, reason) => {
  expect(await problemsOf(configOf({ request: [step] }))).toEqual([expect.stringContaining(reason)]);
});

it('refuses sequences that run each other, a send after the request, and a proxy that does nothing', async () => {
  const sequences = { a: [{ sequence: 'b' }], b: [{ if: '/a', then: [{ sequence: 'a' }] }] };
  expect(await problemsOf(configOf({ request: [{ sequence: 'a' }] }, { sequences }))).toContain(
    'sequences.b[0].then[0].sequence leads back to "a", so it would never end',
  );
  expect(await problemsOf(configOf({ response: [{ send: { http: CLOSED } }] }))).toEqual([
    'proxies.p.response[0] is only for request steps; use "call"',
  ]);
  expect(await problemsOf(configOf({}))).toEqual(['proxies.p.to is required']);
});

it('names the line of each unsound step', async () => {
  const yaml = [
    'proxies:',
    '  p:',
    '    from: { http: / }',
    '    request:',
    '      - if: /a[',
    '      - log: "{{ $x }}"',
  ];
  const file = join(await folderWith({ 'c.yaml': yaml.join('\n') }), 'c.yaml');
  expect((await problemsOf(file)).map((line) => line.split(' ')[0])).toEqual([`${file}:5:9:`, `${file}:6:9:`]);
});
