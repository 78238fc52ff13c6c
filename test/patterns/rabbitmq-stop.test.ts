import { expect, it } from 'vitest';
import { backend, bridgeOn, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeOn, QUORUM, unique } from '../support/sites.js';

describeOn([QUORUM], 'a graceful stop', (site) => {
  // Their replies are confirmed together, so their acknowledgements come faster than the queue takes them.
  it('leaves none of many requests that finish together to be delivered again', { repeats: 2 }, async () => {
    const [queue, replyTo, peer, finish, count] = [
      unique('orders'),
      unique('replies'),
      await site.peer(),
      latch(),
      300,
    ];
    const { url, requests } = await backend(() => finish.opened.then(() => 'done'));
    const proxy = { from: { queue, concurrency: count }, to: { http: url } };
    const bridge = await bridgeOn(site, { proxy }, { shutdownGrace: '20s' });
    await peer.collect(replyTo);
    await Promise.all(times(count, (at) => peer.send(queue, { text: String(at), replyTo })));
    await until(() => requests.length === count);
    const closed = bridge.close();
    finish.open();
    await closed;
    await peer.send(queue, { text: 'the next' });
    expect((await (await peer.collect(queue)).next()).text).toBe('the next');
  });
});
