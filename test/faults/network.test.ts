import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { bridgeOn, bridgeProcess, configWith, folderWith, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ_STOMP, describeOnNetwork, linkTo, siteAt, unique } from '../support/sites.js';

const post = (url, body) => fetch(url, { method: 'POST', body, headers: { 'content-type': 'text/plain' } });
const answerOf = async (url, body) => (await post(url, body)).text();

async function doctor(config) {
  const folder = await folderWith({ 'config.json': JSON.stringify(config) });
  return (await replyway(['doctor', join(folder, 'config.json')])).stdout;
}

function inANetwork(eastSite, westSite) {
  describe.each(['openwire', 'stomp', 'amqp10'])('over %s', (protocol) => {
    const east = siteAt(eastSite.address, protocol);
    const west = siteAt(westSite.address, protocol);

    /** A queue whose messages wait on the east broker. `expectUnmoved` checks that they still do. */
    async function waitingInTheEast(queue, count = 20) {
      const eastPeer = await east.peer();
      const westPeer = await west.peer();
      await Promise.all(times(count, () => eastPeer.send(queue, { text: 'waiting', persistent: false })));
      return async function expectUnmoved() {
        // A broker acts on the other's consumers in order, so this message crosses after any that a look drew.
        const marker = unique('marker');
        const { next } = await westPeer.collect(marker);
        await eastPeer.send(marker, { text: 'last' });
        await next();
        expect(await eastPeer.stats(queue)).toMatchObject({ messages: count });
      };
    }

    it('moves no message for the metrics', async () => {
      const queue = unique('orders');
      const expectUnmoved = await waitingInTheEast(queue);
      const { admin } = await bridgeOn(west, { orders: { from: { http: '/' }, to: { queue, oneWay: true } } });
      const noConsumer = `replyway_queue_consumers{broker="default",queue="${queue}"} 0`;
      await until(async () => (await admin.get('/metrics')).text.includes(noConsumer));
      await expectUnmoved();
    });

    it('moves no message to explain a timeout', async () => {
      const queue = unique('orders');
      const expectUnmoved = await waitingInTheEast(queue);
      const bridge = await bridgeOn(west, { orders: { from: { http: '/' }, to: { queue }, timeout: '500ms' } });
      const explained = new Promise((resolve) => bridge.events.on('explained', resolve));
      await bridge.http.post('/').expect(504);
      expect(await explained).toMatchObject({ explanation: `queue ${queue} has no consumer` });
      await expectUnmoved();
    });

    it('moves no message for doctor', async () => {
      const [source, target, replies] = ['source', 'target', 'replies'].map(unique);
      const checks = [];
      for (const queue of [source, `${source}.DLQ`, target, replies]) checks.push(await waitingInTheEast(queue));
      const proxy = { from: { queue: source, selector: 'a = 1' }, to: { queue: target, reply: { queue: replies } } };
      const report = await doctor(configWith(west, { proxy }));
      expect(report).toContain(`can read queue ${source}`);
      expect(report).toContain(`queue ${target} has no consumer`);
      for (const expectUnmoved of checks) await expectUnmoved();
    });

    it('moves no dead letter to list more than a browser shows', async () => {
      // This queue has a policy, and with any policy a browse ends after 400 messages.
      const [queue, peer] = [unique('RANKED.letters'), await west.peer()];
      const expectUnmoved = await waitingInTheEast(queue);
      await Promise.all(times(450, () => peer.send(queue, { text: 'here', persistent: false })));
      const list = ['dead-letters', 'list', queue, '--broker', west.url, '--json', '--limit', '1000'];
      const { stdout, stderr } = await replyway(list);
      await expectUnmoved();
      if (protocol === 'openwire') expect(stdout.trim().split('\n')).toHaveLength(450);
      else expect(stderr).toContain('only its first 400 letters');
    });

    describe('a shared reply queue', () => {
      const sharing = (queue, reply) => ({ proxy: { from: { http: '/' }, to: { queue, reply }, timeout: '20s' } });

      async function expectAllAnswered(bridges) {
        const answers = await Promise.all(
          times(100, (index) => answerOf(bridges[index % bridges.length].url, `${index}`)),
        );
        expect(answers).toEqual(times(100, String));
        expect(bridges.flatMap(({ seen }) => seen.strayReply)).toEqual([]);
      }

      it('answers the calls of instances on both brokers', async () => {
        const [queue, replies] = [unique('service'), unique('replies')];
        await (await east.peer()).echo(queue);
        const proxies = sharing(queue, { queue: replies });
        await expectAllAnswered(await Promise.all([east, west, west].map((site) => bridgeOn(site, proxies))));
      });

      it('answers them where another requester made the network forward half of the replies', async () => {
        const [queue, replies, eastPeer] = [unique('service'), unique('replies'), await east.peer()];
        await eastPeer.echo(queue, { correlation: 'message-id' });
        await (await west.peer()).collect(replies, { selector: "JMSCorrelationID = 'theirs'" });
        const proxies = sharing(queue, { queue: replies, correlation: 'message-id' });
        await expectAllAnswered(await Promise.all([east, west].map((site) => bridgeOn(site, proxies))));
      });

      it("answers calls with callers' own ids", async () => {
        const [queue, replies] = [unique('service'), unique('replies')];
        await (await east.peer()).echo(queue);
        const proxies = sharing(queue, { queue: replies, passCorrelationId: true, uniqueIds: true });
        const bridges = await Promise.all([east, west].map((site) => bridgeOn(site, proxies)));
        const call = (index) =>
          bridges[index % 2].http.post('/').set('X-Correlation-Id', `order-${index}`).type('text').send(`${index}`);
        expect((await Promise.all(times(100, call))).map(({ text }) => text)).toEqual(times(100, String));
      });

      it('keeps a reply that the other broker drew while its instance was away', async () => {
        const [queue, replies, link] = [unique('service'), unique('replies'), await linkTo(east)];
        const [eastPeer, westPeer] = [await east.peer(), await west.peer()];
        const { next } = await eastPeer.collect(queue);
        const proxies = sharing(queue, { queue: replies });
        const [away] = await Promise.all([bridgeOn(link.url, proxies), bridgeOn(west, proxies)]);
        const answer = answerOf(away.url, 'question');
        const { correlationId } = await next();
        link.down();
        await until(async () => (await eastPeer.stats(replies)).consumers === 1);
        await eastPeer.send(replies, { text: 'kept', correlationId });
        await until(async () => (await westPeer.stats(replies)).messages === 1);
        link.up();
        expect(await answer).toBe('kept');
      });
    });
  });

  it('has doctor name the settings that the bridge cannot make safe', async () => {
    const reply = { queue: unique('replies'), passCorrelationId: true, uniqueIds: true };
    const report = await doctor(
      configWith(westSite, {
        selecting: { from: { queue: unique('orders'), selector: 'a = 1' }, to: { queue: unique('service'), reply } },
        grouping: { from: { http: '/' }, to: { queue: unique('orders'), oneWay: true, group: 'a' } },
        alone: { from: { queue: unique('orders'), exclusive: true }, request: ['drop'] },
      }),
    );
    expect(report).toMatch(/warning +it is in a network.*\n +→ .*replayWhenNoConsumers="true"/);
    expect(report).toMatch(/→ leave auditNetworkProducers off/);
    expect(report).toMatch(/→ .*sendFailIfNoSpaceAfterTimeout/);
    expect(report).toMatch(/warning .*ignores the selector.*\n +→ set conduitSubscriptions="false"/);
    expect(report).toMatch(/warning .*a caller's own id.*\n +→ set conduitSubscriptions="false"/);
    expect(report).toMatch(/warning .*assigns groups by itself/);
    expect(report).toMatch(/warning .*its own exclusive consumer/);
  });

  it("parks a dead instance's reply once, though each broker hands it to the other", async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await eastSite.peer()];
    const { next } = await peer.collect(queue);
    const proxies = { proxy: { from: { http: '/' }, to: { queue, reply: { queue: replies } }, timeout: '2s' } };
    const dead = await bridgeProcess(configWith(eastSite, proxies));
    const bridges = await Promise.all([eastSite, westSite].map((site) => bridgeOn(site, proxies)));
    const calling = post(dead.url, 'question').catch(() => undefined);
    const { correlationId } = await next();
    await Promise.all([dead.stop(), calling]);
    await peer.send(replies, { text: 'orphan', correlationId });
    const parked = await peer.collect(`${replies}.LATE`);
    expect(await parked.next()).toMatchObject({ text: 'orphan', properties: { replywayKind: 'orphan' } });
    await Promise.all(bridges.map((bridge) => bridge.close()));
    const left = await Promise.all([peer, await westSite.peer()].map((one) => one.stats(replies)));
    expect(left).toMatchObject([{ messages: 0 }, { messages: 0 }]);
    expect(parked.messages).toHaveLength(1);
  });
}

// The east broker shares replies between its own consumers and the network, as ActiveMQ 5.17 does by default.
describeOnNetwork(ACTIVEMQ_STOMP, 'a network of two brokers', inANetwork, {
  east: { properties: { networkSettings: 'decreaseNetworkConsumerPriority=false' } },
});
