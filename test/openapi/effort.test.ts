import { expect, it } from 'vitest';
import { bridgeProcess, times } from '../support/bridges.js';
import { documentWith, facadeOf, projectFor, schemaAt, taking, violationsOf } from './support.js';

const WORDS = { type: 'string', pattern: '^(\\w+\\s?)*$' };
const JSON_TYPE = 'application/json';

it('ends an endless check of a small value at its deadline, and serves other calls meanwhile', async () => {
  const Term = { anyOf: times(8, (op) => ({ required: [`op${op}`], properties: { of: schemaAt('Term') } })) };
  const paths = {
    '/words': { get: { parameters: [{ name: 'q', in: 'query', schema: WORDS }] } },
    '/runs': taking(JSON_TYPE, { pattern: 'a*a*a*a*a*b' }),
    '/term': taking(JSON_TYPE, schemaAt('Term')),
    '/step': { post: {} },
  };
  const operations = { 'POST /step': { request: [{ validate: { text: JSON.stringify(WORDS) } }, 'respond'] } };
  for (const name of ['GET /words', 'POST /runs', 'POST /term']) operations[name] = { request: ['respond'] };
  const document = documentWith(paths, { components: { schemas: { Term } } });
  const { http } = await bridgeProcess(await projectFor(document, { operations }));
  const post = (path, value) => http.post(path).type('json').send(JSON.stringify(value));
  const word = `${'a'.repeat(60)}!`;
  const term = times(14, String).reduce((of) => ({ of, op7: 1 }), { op7: 1 });
  const endless = [
    http.get(`/words?q=${word}`),
    post('/runs', 'a'.repeat(9000)),
    post('/term', term),
    post('/step', word),
  ];
  await Promise.all(endless.map((call) => call.set('Prefer', 'wait=1').expect(504)));
  await http.get('/words?q=several+sound+words+in+a+row').expect(200);
  await http.get('/words?q=sound+at+first!').expect(400);
});

it('finds equal items in a long list, whatever the order of their members', async () => {
  const { http } = await facadeOf(documentWith({ '/': taking(JSON_TYPE, { uniqueItems: true }) }));
  const items = [...times(50_000, (id) => ({ id })), 1, '1', [1], null, { a: 1, b: { c: 1, d: 2 } }];
  expect(await violationsOf(http.post('/').send(items))).toEqual([]);
  expect(await violationsOf(http.post('/').send([...items, { b: { d: 2, c: 1 }, a: 1 }]))).toEqual([
    '$ must NOT have duplicate items (items ## 50004 and 50005 are identical)',
  ]);
});
