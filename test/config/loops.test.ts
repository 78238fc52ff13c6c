import { expect, it } from 'vitest';
import { bridgeOn } from '../support/bridges.js';

const to = { http: 'http://127.0.0.1:9000' };

it.each([
  [{ from: { topic: 'A' }, to: { topic: 'A' } }, /from\.topic.*every message would loop/],
  [{ from: { queue: 'A', reply: { queue: 'A' } }, to }, /from\.reply\.queue.*every reply would loop/],
  [{ from: { topic: 'A', reply: { topic: 'A' } }, to }, /from\.reply\.topic.*every reply would loop/],
  [{ from: { http: '/' }, to: { queue: 'A', reply: { lateQueue: 'A' } } }, /lateQueue.*would pass for a request/],
])('refuses the loop in %j', async (proxy, reason) => {
  await expect(bridgeOn('memory:', { proxy })).rejects.toThrow(reason);
});

it('takes a queue and a topic of one name for two destinations', async () => {
  const proxy = { from: { topic: 'A', reply: { queue: 'A' } }, to: { queue: 'A' } };
  expect((await bridgeOn('memory:', { proxy })).problems()).toEqual([]);
});
