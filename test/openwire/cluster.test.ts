import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, latch, times } from '../support/bridges.js';
import { freePorts, until } from '../support/processes.js';
import { front, losses, post } from '../support/sending.js';
import { ACTIVEMQ, describeOnNetwork, linkTo, unique } from '../support/sites.js';

const said = (logs, start) => logs.filter(({ msg }) => msg.startsWith(start)).map(({ msg }) => msg);
const sorted = (texts) => [...texts].sort();

/** Runs `step` over and over with rising numbers. The returned function stops it, and resolves with the numbers. */
function keepDoing(step) {
  let isStopped = false;
  const running = (async () => {
    const done = [];
    while (!isStopped) {
      await step(String(done.length));
      done.push(String(done.length));
    }
    return done;
  })();
  running.catch(() => undefined);
  return () => ((isStopped = true), running);
}

describeOnNetwork(
  ACTIVEMQ,
  'a failover: URL on a network with updateClusterClients',
  (east, west, network) => {
    const url = `failover:(${east.url})`;
    const askToMove = async (from, to) => (await from.peer()).send('MOVE', { text: to.url });
    async function move({ logs }, from, to) {
      const before = said(logs, 'moved').length;
      await askToMove(from, to);
      expect(await until(() => said(logs, 'moved')[before])).toContain(`:${to.port}`);
    }

    it('goes on at a broker that it has only been told of, which a plain URL does not', async () => {
      const [queue, link] = [unique('service'), await linkTo(east)];
      await (await west.peer()).echo(queue);
      const proxies = { call: front('/', queue) };
      const learning = await bridgeOn(`failover:(${link.url})`, proxies);
      const others = await Promise.all(
        [link.url, `failover:(${link.url})?updateURIsSupported=false`].map((one) => bridgeOn(one, proxies)),
      );
      link.down();
      await until(() => said(learning.logs, 'connected').length === 2);
      expect((await post(learning.http, '/', 'again')).text).toBe('again');
      for (const { logs } of others) {
        await until(() => said(logs, 'cannot connect').length > 0);
        expect(said(logs, 'connected')).toHaveLength(1);
      }
    });

    it('moves under load, and loses and repeats no call, queued message or published one', async () => {
      const [service, replies, jobs, topic] = ['service', 'replies', 'jobs', 'news'].map(unique);
      const [near, far, link] = [await east.peer(), await west.peer(), await linkTo(east)];
      const [worker, reader] = [await backend(), await backend()];
      await far.echo(service);
      const brisk = { timeout: '3s' };
      const bridge = await bridgeOn(`failover:(${link.url})`, {
        temporary: front('/temporary', service, {}, brisk),
        named: front('/named', service, { reply: { queue: replies, correlation: 'message-id' } }, brisk),
        perCall: front('/perCall', service, { reply: { correlation: 'none' } }, brisk),
        send: front('/send', jobs, { oneWay: true }),
        work: { from: { queue: jobs }, to: { http: worker.url } },
        read: { from: { topic }, to: { http: reader.url } },
      });
      await until(async () => (await far.send({ topic }, { text: 'first' }), reader.requests.length > 0));
      const call = (path) => async (text) => expect((await post(bridge.http, path, text)).text).toBe(text);
      const stops = [
        keepDoing(async (n) => expect((await post(bridge.http, '/send', `own ${n}`)).status).toBe(202)),
        keepDoing((n) => far.send(jobs, { text: `far ${n}`, persistent: true })),
        keepDoing(async (n) => {
          await near.send({ topic }, { text: `near ${n}` });
          await far.send({ topic }, { text: `far ${n}` });
          await call('/temporary')(n);
        }),
        ...['/named', '/perCall'].map((path) => keepDoing(call(path))),
      ];
      await move(bridge, east, west);
      await until(() => link.openConnections() === 0);
      const [own, sent, published] = await Promise.all(stops.map((stop) => stop()));

      const named = (who, numbers) => numbers.map((n) => `${who} ${n}`);
      const textsAt = ({ requests }) => requests.map(({ text }) => text).filter((text) => text !== 'first');
      for (const [target, expected] of [
        [worker, [...named('own', own), ...named('far', sent)]],
        [reader, [...named('near', published), ...named('far', published)]],
      ]) {
        await until(() => new Set(textsAt(target)).size >= expected.length);
        expect(sorted(textsAt(target))).toEqual(sorted(expected));
      }
      expect([losses(bridge.logs), bridge.seen.deadLetter, bridge.seen.retry]).toEqual([[], [], []]);
    });

    it('gets the reply to a call from before two moves', async () => {
      const [service, release, replyQueues] = [unique('service'), latch(), new Set()];
      await (
        await east.peer()
      ).serve(service, async ({ text, replyTo }) => {
        replyQueues.add(JSON.stringify(replyTo));
        if (text === 'before') await release.opened;
        return { text };
      });
      const bridge = await bridgeOn(url, { call: front('/', service) });
      const callUntilReplyQueue = (number) =>
        until(async () => (await post(bridge.http, '/', 'later')).text === 'later' && replyQueues.size === number);
      const waiting = post(bridge.http, '/', 'before');
      await until(() => replyQueues.size === 1);
      await move(bridge, east, west);
      await callUntilReplyQueue(2);
      await move(bridge, west, east);
      await callUntilReplyQueue(3);
      release.open();
      expect((await waiting).text).toBe('before');
    });

    it('finishes a backlog that the network would not forward back, within its concurrency', async () => {
      const [jobs, near, far, release] = [unique('jobs'), await east.peer(), await west.peer(), latch()];
      const busy = { now: 0, most: 0 };
      const worker = await backend(async () => {
        busy.most = Math.max(busy.most, ++busy.now);
        await release.opened;
        busy.now--;
        return 'done';
      });
      const bridge = await bridgeOn(url, { work: { from: { queue: jobs, concurrency: 2 }, to: { http: worker.url } } });
      for (const text of times(30, String)) await far.send(jobs, { text, persistent: true });
      await until(async () => (await near.stats(jobs)).messages === 30);
      await move(bridge, east, west);
      // The first subscription, the one that stays behind, and the network's for the new one.
      await until(async () => (await near.stats(jobs)).consumers === 3);
      release.open();
      await until(async () => (await near.stats(jobs)).consumers === 1);
      expect([sorted(worker.requests.map(({ text }) => text)), busy.most]).toEqual([sorted(times(30, String)), 2]);
    });

    it('stays, and says why, where a move would break an order or the other broker cannot be reached', async () => {
      const [jobs, worker, [unused]] = [unique('jobs'), await backend(), await freePorts(1)];
      const { logs } = await bridgeOn(url, {
        work: { from: { queue: jobs, concurrency: 1 }, to: { http: worker.url } },
      });
      await askToMove(east, west);
      expect(await until(() => said(logs, 'stays')[0])).toContain(`takes the messages of ${jobs} in order`);
      await askToMove(east, { url: `tcp://127.0.0.1:${unused}` });
      expect(await until(() => said(logs, 'stays')[1])).toContain('ECONNREFUSED');
      await (await east.peer()).send(jobs, { text: 'still' });
      expect([(await until(() => worker.requests[0])).text, losses(logs)]).toEqual(['still', []]);
    });

    it('spreads over the brokers with rebalanceClusterClients, at first and when one joins', async () => {
      await (await east.peer()).send('REBALANCE', { text: '' });
      const connectMany = (count) =>
        bridgeFor(configWith(undefined, {}, { brokers: Object.fromEntries(times(count, (n) => [`b${n}`, { url }])) }));
      const first = await connectMany(4);
      await until(() => said(first.logs, 'moved').length === 2);

      await network.west.kill();
      await until(() => said(first.logs, 'connected').length >= 6);
      const later = await connectMany(20);
      await network.west.relaunch();
      expect(await until(() => said(later.logs, 'moved')[0])).toContain(`:${west.port}`);
      expect(losses(later.logs)).toEqual([]);
    });
  },
  {
    setups: ['ConnectorFlags', 'Rebalancer'],
    properties: { connectorFlags: 'updateClusterClients,updateClusterClientsOnRemove' },
  },
);
