// How many messages of a queue fit one `batch`.
import { expect, it } from 'vitest';
import { loadConfig } from '../../src/load.ts';
import { backend, bridgeOn, configWith, times } from '../support/bridges.js';
import { sendAll } from '../support/consuming.js';
import { until } from '../support/processes.js';
import { describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';

it.each([
  [{ batches: { schedule: '1h' } }, {}, 2000],
  [{ batches: { schedule: '1h', size: 500 } }, { first: '{{ $header.n }}' }, 500],
  [{}, { first: 100 }, 100],
  [{}, { first: 5000 }, 2000],
  [{}, { first: 10 }, 64],
  [{}, {}, 64],
  [{ concurrency: 64 }, { first: 100 }, 64],
])('gives a consumer with %j and a batch with %j a concurrency of %d', async (from, rules, expected) => {
  const request = [{ batch: { as: 'json', wait: '1s', ...rules }, steps: [] }];
  const { config } = await loadConfig(
    configWith('tcp://localhost:1', { p: { from: { queue: 'Q', ...from }, request } }),
  );
  expect(config.proxies.p.from.concurrency).toBe(expected);
});

describeOn(EACH_PROTOCOL, 'a scheduled batch of 200 messages', (site) => {
  it('gives one file', async () => {
    const [queue, peer, files] = [unique('rows'), await site.peer(), await backend(() => 'ok')];
    const rows = times(200, (n) => `{"n":${n}}`);
    await peer.declare(queue);
    await sendAll(peer, queue, rows);
    const steps = [{ convert: 'csv' }, { call: { http: files.url } }];
    const from = { queue, contentType: 'application/json', batches: { schedule: '1h' } };
    const request = [{ batch: { as: 'json', first: 200, wait: '20s' }, steps }];
    const { seen } = await bridgeOn(site, { p: { from, request } });
    await until(() => seen.ended.length === 200);
    expect(files.requests.map(({ text }) => text.trim().split(/\r?\n/))).toEqual([['n', ...times(200, String)]]);
  });
});
