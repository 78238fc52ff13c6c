import { describe, expect, it } from 'vitest';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { proxyWith } from './support.js';

const batchOf = (count, steps, more?) => ({ batch: { as: 'json', first: count, wait: '1m', ...more }, steps });
const sorted = (text) => JSON.parse(text).sort();

describe('the calls that share a batch', () => {
  const auth = { basic: { users: { a: 'pw', b: 'pw' } } };

  /** Posts four calls, two for each of two callers, and gives what the backend saw of each batch. */
  async function batchesOf(requestFor, callers, shown) {
    const service = await backend();
    const { http } = await proxyWith({ from: { http: '/bat/{tenant}', auth }, request: requestFor(service.url) });
    const post = ({ user = 'a', path = 'acme', headers = {} }, text) =>
      http.post(`/bat/${path}`).auth(user, 'pw').set(headers).type('json').send(`"${text}"`).expect(202);
    await Promise.all(
      [1, 2].flatMap((round) => callers.map((caller, index) => post(caller, `${'xy'[index]}${round}`))),
    );
    return service.requests.map((request) => [sorted(request.text).join(), shown(request)]).sort();
  }

  const tenants = [{ path: 'acme' }, { path: 'globex' }];
  const users = [{ user: 'a' }, { user: 'b' }];
  const labelled = [{ headers: { 'X-Label': 'a' } }, { headers: { 'X-Label': 'b' } }];
  const calling = (url, ...before) => [...before, { call: { http: url } }];
  const header = ({ headers }) => headers['x-of'];
  const setting = (template) => ({ setHeader: { 'X-Of': template } });
  const url = (request) => request.url;

  it.each([
    [
      'a path parameter in the URL',
      (to) => [batchOf(2, calling(`${to}/{tenant}`))],
      tenants,
      url,
      ['/acme', '/globex'],
    ],
    ['the query', (to) => [batchOf(2, calling(to))], [{ path: 'c?t=a' }, { path: 'c?t=b' }], url, ['/?t=a', '/?t=b']],
    [
      'the headers of a saved message',
      (to) => [{ saveMessage: 'm' }, batchOf(2, calling(to, { restoreMessage: 'm', keepPayload: true }))],
      labelled,
      ({ headers }) => headers['x-label'],
      ['a', 'b'],
    ],
    ['the user', (to) => [batchOf(2, calling(to, setting('{{ $auth.user }}')))], users, header, ['a', 'b']],
    [
      'a header that a step set before',
      (to) => [setting('{{ $auth.user }}'), batchOf(2, calling(to))],
      users,
      header,
      ['a', 'b'],
    ],
    [
      'a header',
      (to) => [batchOf(2, calling(to, setting("{{ lookup('header.X-Label') }}")))],
      labelled,
      header,
      ['a', 'b'],
    ],
    [
      'a computed look-up',
      (to) => [batchOf(2, calling(to, setting("{{ lookup('header', concat('X-', 'Label')) }}")))],
      labelled,
      header,
      ['a', 'b'],
    ],
    [
      'a variable',
      (to) => [
        { setVariable: { who: '{{ $auth.user }}' } },
        batchOf(2, calling(to, setting('{{ = toUpper($var.who) }}'))),
      ],
      users,
      header,
      ['A', 'B'],
    ],
    [
      'a key',
      (to) => [batchOf(2, calling(to), { key: '{{ $header.X-Label }}' })],
      labelled,
      ({ headers }) => headers['x-label'],
      ['a', 'b'],
    ],
  ])('agree on %s', async (_what, requestFor, callers, shown, [one, other]) => {
    expect(await batchesOf(requestFor, callers, shown)).toEqual([
      ['x1,x2', one],
      ['y1,y2', other],
    ]);
  });

  it('may differ in what no step reads, and the batch then has only the headers that all sent', async () => {
    const callers = ['a', 'b'].map((user) => ({ user, path: user, headers: { 'X-Label': user, 'X-Shop': 'tea' } }));
    const shown = ({ headers }) => [headers['x-label'], headers['x-shop']];
    expect(await batchesOf((to) => [batchOf(4, calling(to))], callers, shown)).toEqual([
      ['x1,x2,y1,y2', [undefined, 'tea']],
    ]);
  });
});

describe('a batch that fails', () => {
  /** Posts eight calls, of which number 5 is bad. Gives their statuses, and the batches that the ledger accepted. */
  async function outcomeOf(status, stepsFor = (ledger) => [{ call: { http: ledger } }], more?) {
    const accepted = [];
    const service = await backend(({ url, text }, response) => {
      if (url === '/ledger' && JSON.parse(text).includes(5)) response.statusCode = status;
      else if (url === '/ledger') accepted.push(...JSON.parse(text));
      return 'answered';
    });
    const steps = stepsFor(`${service.url}/ledger`, `${service.url}/other`);
    const { post } = await proxyWith({ from: { http: '/' }, request: [batchOf(8, steps, more)] });
    const statuses = (await Promise.all(times(8, (n) => post('json', String(n))))).map((answer) => answer.status);
    return { statuses, accepted: accepted.sort(), requests: service.requests };
  }

  const ALONE = { accepted: [0, 1, 2, 3, 4, 6, 7], statuses: times(8, (n) => (n === 5 ? 502 : 202)) };

  it.each([400, 413, 422])('lets the good calls through, each once, after a %d', async (status) => {
    expect(await outcomeOf(status)).toMatchObject(ALONE);
  });

  it('does so after a look-up that only read', async () => {
    const steps = (ledger, other) => [
      { call: { http: other, method: 'GET' }, into: 'rate' },
      { call: { http: ledger } },
    ];
    expect(await outcomeOf(400, steps)).toMatchObject(ALONE);
  });

  it('does so where a step refuses', async () => {
    const validate = { text: '{ "items": { "not": { "const": 5 } } }' };
    const { accepted, statuses } = await outcomeOf(400, (ledger) => [{ validate }, { call: { http: ledger } }]);
    expect([accepted, statuses[5]]).toEqual([ALONE.accepted, 400]);
  });

  it.each([
    ['a 500, after which the backend may have acted', 500],
    ['a 401, which no smaller batch would mend', 401],
    ['a refusal in a single batch', 400, undefined, { single: true }],
    [
      'a call that succeeded',
      400,
      (ledger, other) => [{ call: { http: other, oneWay: true } }, { call: { http: ledger } }],
    ],
    [
      'a branch that succeeded',
      400,
      (ledger, other) => [{ parallel: { a: [{ call: { http: other } }] } }, { call: { http: ledger } }],
    ],
  ])('is not sent again after %s', async (_what, status, steps?, more?) => {
    const { statuses, requests } = await outcomeOf(status, steps, more);
    expect(statuses).toEqual(times(8, () => 502));
    expect(requests.filter(({ url }) => url === '/ledger')).toHaveLength(1);
  });
});

it('files no message under a root that another message gave', async () => {
  const service = await backend();
  const request = [batchOf(2, [{ call: { http: service.url } }], { root: '{{ $.t }}' })];
  const { post } = await proxyWith({ from: { http: '/' }, request });
  await Promise.all(['a', 'b', 'a', 'b'].map((t) => post('json', { t }).expect(202)));
  expect(service.requests.map(({ text }) => text).sort()).toEqual([
    '{"a":[{"t":"a"},{"t":"a"}]}',
    '{"b":[{"t":"b"},{"t":"b"}]}',
  ]);
});

describeOn([ACTIVEMQ], 'a batch from a queue', (site) => {
  it('parks only the one bad message of 20, whatever properties each has', async () => {
    const [queue, peer, accepted] = [unique('entries'), await site.peer(), []];
    for (const n of times(20, (index) => index))
      await peer.send(queue, { text: `{"n":${n}}`, persistent: true, properties: { entryId: `e-${n}` } });
    const ledger = await backend(({ text }, response) => {
      const numbers = JSON.parse(text).map(({ n }) => n);
      if (numbers.includes(13)) response.statusCode = 422;
      else accepted.push(...numbers);
      return 'answered';
    });
    const request = [batchOf(20, [{ call: { http: ledger.url } }])];
    const { seen } = await bridgeOn(site, { entries: { from: { queue }, request } });
    await until(async () => (await peer.stats(queue)).messages === 0);
    expect(accepted.sort((one, other) => one - other)).toEqual(times(20, (n) => n).filter((n) => n !== 13));
    expect(seen.deadLetter).toMatchObject([{ fault: { message: 'the backend answered 422' } }]);
  });
});
