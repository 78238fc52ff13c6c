import { expect, it } from 'vitest';
import { backend } from '../support/bridges.js';
import { CLOSED, proxyWith } from './support.js';

const hangingUp = () => backend((_request, response) => void response.destroy());

async function answers(post, count) {
  const texts = [];
  while (texts.length < count) texts.push((await post('text', 'x')).text);
  return texts.join(' ');
}

it('fails over to the first member that can be reached', async () => {
  const [second, third] = [await backend(() => 'b'), await backend(() => 'c')];
  const { post } = await proxyWith({ to: { failover: [CLOSED, second.url, third.url].map((http) => ({ http })) } });
  expect(await answers(post, 2)).toBe('b b');
  expect(third.requests).toEqual([]);
});

it('takes turns, and shares out the turns of a member that is down', async () => {
  const [one, two] = [await backend(() => 'a'), await backend(() => 'b')];
  const { post } = await proxyWith({ to: { roundRobin: [CLOSED, one.url, two.url].map((http) => ({ http })) } });
  expect(await answers(post, 6)).toBe('a b a b a b');
});

it.each([
  [false, 502, 0],
  [true, 200, 1],
])('repeats a request that is in doubt only if idempotent (%s)', async (idempotent, status, repeats) => {
  const [first, second] = [await hangingUp(), await backend()];
  const { post } = await proxyWith({ idempotent, to: { failover: [{ http: first.url }, { http: second.url }] } });
  await post('text', 'x').expect(status);
  expect(second.requests).toHaveLength(repeats);
});

it('reports doubt, although the last member was never reached', async () => {
  const to = { failover: [{ http: (await hangingUp()).url }, { http: CLOSED }] };
  const { post } = await proxyWith({ idempotent: true, retry: { attempts: 1 }, to });
  expect((await post('text', 'x').expect(502)).body).toMatchObject({ kind: 'unreachable', delivery: 'unknown' });
});

it("keeps everyone on a healthy primary after one caller's short deadline", async () => {
  const [primary, standby] = [
    await backend(({ text }) => (text === 'slow' ? undefined : 'primary')),
    await backend(() => 'standby'),
  ];
  const { post } = await proxyWith({ to: { failover: [{ http: primary.url }, { http: standby.url }] } });
  await post('text', 'slow').set('Replyway-Timeout', '200ms').expect(504);
  expect(await answers(post, 1)).toBe('primary');
});
