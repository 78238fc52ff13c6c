import { expect, it } from 'vitest';
import { bridgeOn, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, describeOnOwn, EACH_PROTOCOL, linkTo, QUORUM, unique } from '../support/sites.js';

/** A proxy to a queue that holds `count` messages and has no consumer, and one that consumes another. */
async function backedUp(site, count, url = site.url) {
  const [peer, idle, served] = [await site.peer(), unique('idle'), unique('served')];
  await peer.declare(idle);
  await Promise.all(times(count, () => peer.send(idle, { text: 'waiting' })));
  const bridge = await bridgeOn(url, {
    front: { from: { http: '/' }, to: { queue: idle, oneWay: true } },
    back: { from: { queue: served }, request: ['drop'] },
  });
  const queues = () =>
    until(async () => {
      const { body } = await bridge.admin.get('/api/queues').expect(200);
      return body.queues[0].messages !== undefined && body.queues;
    });
  return { bridge, peer, idle, served, queues };
}

describeOn([...EACH_PROTOCOL, QUORUM], 'queues', (site) => {
  it('show their backlog and consumers, in the metrics too, and lose nothing by it', async () => {
    const { bridge, peer, idle, served, queues } = await backedUp(site, 30);
    expect(await queues()).toMatchObject([
      { name: served, role: 'source', messages: 0, consumers: 1 },
      { name: `${served}.DLQ`, role: 'dead-letters', messages: 0, consumers: 0 },
      { name: idle, role: 'target', messages: 30, consumers: 0 },
    ]);
    const { text } = await bridge.admin.get('/metrics');
    expect(text).toContain(`replyway_queue_messages{broker="default",queue="${idle}"} 30\n`);
    expect(text).toContain(`replyway_queue_consumers{broker="default",queue="${served}"} 1\n`);
    expect(await peer.stats(idle)).toMatchObject({ messages: 30, consumers: 0 });
  });
});

describeOn([ACTIVEMQ], 'a broker that does not count messages', (site) => {
  it('is browsed only so far, and only once somebody reads', async () => {
    const link = await linkTo(site);
    let wasAsked = false;
    link.onData = (chunk) => ((wasAsked ||= chunk.includes('.DLQ')), chunk);
    const { bridge, queues } = await backedUp(site, 450, link.url);
    await bridge.http.post('/').expect(202);
    await bridge.admin.get('/api/status').expect(200);
    expect(wasAsked).toBe(false);
    expect((await queues())[2]).toMatchObject({ messages: 400, isAtLeast: true });
    expect(wasAsked).toBe(true);
    link.down();
    await until(async () => !(await bridge.admin.get('/metrics')).text.includes('replyway_queue_messages{'));
  });
});

describeOnOwn(
  ACTIVEMQ,
  'the statistics plugin',
  (site) => {
    it('gives the whole backlog', async () => {
      const [served, letters, idle] = await (await backedUp(site, 450)).queues();
      expect([served.messages, letters.messages, idle.messages, idle.isAtLeast]).toEqual([0, 0, 450, undefined]);
    });
  },
  { jvm: ['-XX:TieredStopAtLevel=1', '-Dstatistics=true'] },
);
