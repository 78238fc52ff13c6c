import { backend, bridgeOn, times } from '../support/bridges.js';
import { unique } from '../support/sites.js';

/**
 * The proxies `orders` and `bills`, which share a dead-letter queue. Their service refuses any body with "bad" in it.
 * `park` puts letters straight onto that queue, as a bridge would have.
 */
export async function sharedQueue(site, { deadLetter = unique('DLQ'), url = site.url, retry } = {}) {
  const peer = await site.peer();
  const queues = { orders: unique('orders'), bills: unique('bills') };
  const service = await backend(({ text }, response) => {
    response.statusCode = text.includes('bad') ? 422 : text.includes('crash') ? 500 : 200;
    return response.statusCode === 200 ? 'ok' : 'no such article';
  });
  const proxy = (queue) => ({ from: { queue, deadLetter }, to: { http: service.url }, retry });
  const bridge = await bridgeOn(url, { orders: proxy(queues.orders), bills: proxy(queues.bills) });
  await peer.declare(deadLetter);
  const letter = (name, requestId, message) => {
    const note = {
      replywayFormat: '1',
      replywaySource: `queue:${queues[name]}`,
      replywayProxy: name,
      replywayKind: 'refused',
      replywayReason: 'the backend answered 422',
      replywayRequestId: requestId,
      replywayTime: '2026-12-31T12:00:00.000Z',
    };
    return peer.send(deadLetter, { ...message, properties: { ...note, ...message.properties } });
  };
  const park = (name, count, messageOf = (index) => ({ text: `${name} ${index}` })) =>
    Promise.all(times(count, (index) => letter(name, `${name}-${index}`, messageOf(index))));
  const path = (name, rest = '') => `/api/proxies/${name}/dead-letters${rest}`;
  const list = async (name, query = {}) => (await bridge.admin.get(path(name)).query(query).expect(200)).body;
  const post = async (name, action, body) =>
    (
      await bridge.admin
        .post(path(name, `/${action}`))
        .send(body)
        .expect(200)
    ).body;
  return { peer, queues, deadLetter, service, bridge, letter, park, path, list, post };
}
