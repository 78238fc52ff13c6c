import { expect, it } from 'vitest';
import { backend, bridgeOn, reversingBarrier, times } from '../support/bridges.js';
import { ACTIVEMQ, ALL, ARTEMIS, describeOn, RABBITMQ, unique } from '../support/sites.js';

const CALLS = 200;
const text = (index) => `call ${index}: Grüße, 株価, Ελλάδα, 😀`;

/** A service that answers none until it has every request, and then answers the last first. */
function serveInReverse(peer, queue) {
  const allHaveCome = reversingBarrier(CALLS);
  return peer.serve(queue, async (request) => {
    await allHaveCome();
    return { text: `re ${request.text}` };
  });
}

async function callAllOverQueue(peer, queue) {
  const { call, replies } = await peer.requester();
  const answers = await Promise.all(times(CALLS, (index) => call(queue, { text: text(index) })));
  expect(answers.map((reply) => reply.text)).toEqual(times(CALLS, (index) => `re ${text(index)}`));
  expect(replies).toHaveLength(CALLS);
}

describeOn(ALL, '200 concurrent calls, answered out of order', (site) => {
  it('queue to HTTP', async () => {
    const allHaveCome = reversingBarrier(CALLS);
    const service = await backend(async (request) => {
      await allHaveCome();
      return `re ${request.text}`;
    });
    const queue = unique('in');
    await bridgeOn(site, { proxy: { from: { queue, concurrency: CALLS }, to: { http: service.url } } });
    await callAllOverQueue(await site.peer(), queue);
  });

  it('HTTP to queue', async () => {
    const queue = unique('service');
    await serveInReverse(await site.peer(), queue);
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/quote' }, to: { queue } } });
    const responses = await Promise.all(times(CALLS, (index) => http.post('/quote').type('text').send(text(index))));
    expect(responses.map((response) => response.text)).toEqual(times(CALLS, (index) => `re ${text(index)}`));
  });

  it('queue to queue', async () => {
    const [from, to] = [unique('in'), unique('service')];
    await serveInReverse(await site.peer(), to);
    await bridgeOn(site, { proxy: { from: { queue: from, concurrency: CALLS }, to: { queue: to } } });
    await callAllOverQueue(await site.peer(), from);
  });
});

const PAIRS = [
  [ACTIVEMQ, RABBITMQ],
  [RABBITMQ, ACTIVEMQ],
  [ARTEMIS, ACTIVEMQ],
];

describeOn(PAIRS, 'queue to queue across brokers', (near, far) => {
  it('answers 200 concurrent calls out of order', async () => {
    const [from, to] = [unique('in'), unique('service')];
    await serveInReverse(await far.peer(), to);
    const proxy = { from: { queue: from, concurrency: CALLS }, to: { queue: to, broker: 'far' } };
    await bridgeOn(near, { proxy }, { brokers: { far: { url: far.url } } });
    await callAllOverQueue(await near.peer(), from);
  });
});
