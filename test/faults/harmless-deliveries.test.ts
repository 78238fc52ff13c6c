// Messages that are delivered again and again through no fault of their own.
import { expect, it } from 'vitest';
import { bridgeOn, bridgeProcess, configWith } from '../support/bridges.js';
import { numbered, sendAll, statusBackend } from '../support/consuming.js';
import { until } from '../support/processes.js';
import {
  ACTIVEMQ,
  ACTIVEMQ_AMQP,
  ACTIVEMQ_STOMP,
  ARTEMIS,
  describeOn,
  describeOnOwn,
  linkTo,
  QUORUM,
  RABBITMQ,
  unique,
} from '../support/sites.js';

/** A queue with messages, and a backend that answers as `statusOf` says until `recover` is called. */
async function outage(site, count, statusOf = () => 503) {
  const queue = unique('in');
  const peer = await site.peer();
  let isUp = false;
  const service = await statusBackend((text) => (isUp ? 200 : statusOf(text)));
  await peer.declare(queue);
  await sendAll(peer, queue, numbered(count));
  const { messages: parked } = await peer.collect(`${queue}.DLQ`);
  const recover = async () => {
    isUp = true;
    await until(() => new Set(service.taken).size + parked.length >= count);
    return parked;
  };
  const nextTry = () => {
    const before = service.requests.length;
    return until(() => service.requests.length > before || parked.length > 0);
  };
  return { proxy: { from: { queue }, to: { http: service.url } }, recover, nextTry };
}

describeOn([ACTIVEMQ, ACTIVEMQ_AMQP, ARTEMIS, QUORUM], 'a message that waits out an outage', (site) => {
  it('is not parked for lost connections', async () => {
    const { proxy, recover, nextTry } = await outage(site, 8);
    const link = await linkTo(site);
    const bridge = await bridgeOn(link.url, { proxy: { ...proxy, retry: { deliveries: 3 } } });
    for (let cut = 0; cut < 5; cut++) {
      await nextTry();
      link.cut();
      await until(() => bridge.problems().length > 0);
      await bridge.ready();
    }
    expect(await recover()).toEqual([]);
  });
});

describeOn([ACTIVEMQ, ARTEMIS, RABBITMQ, QUORUM], 'a message that one process after another has had', (site) => {
  it.each([
    ['stopped in the middle of its call', 'SIGTERM', () => new Promise(() => undefined)],
    ['killed while it waited', 'SIGKILL', () => 503],
  ])('is not parked if they were %s', async (_how, signal, statusOf) => {
    const { proxy, recover, nextTry } = await outage(site, 1, statusOf);
    const config = configWith(site, { proxy: { ...proxy, retry: { deliveries: 3 } } }, { shutdownGrace: '1ms' });
    for (let run = 0; run < 3; run++) {
      const tried = nextTry();
      const { child } = await bridgeProcess(config);
      await tried;
      if (signal === 'SIGKILL') for (let tries = 0; tries < 3; tries++) await nextTry();
      child.kill(signal);
      await until(() => child.exitCode !== null || child.signalCode);
    }
    await bridgeOn(site, config.proxies);
    expect(await recover()).toEqual([]);
  });
});

describeOn([ARTEMIS, QUORUM], "a message near its broker's own delivery limit", (site) => {
  it('is put back, and neither parked nor dropped', async () => {
    const { proxy, recover, nextTry } = await outage(site, 2);
    const logs = [];
    const putBack = () => logs.flat().filter(({ msg }) => msg.includes('put back at the end')).length;
    for (let run = 0; putBack() < 2; run++) {
      expect(run).toBeLessThan(100);
      const tried = nextTry();
      const link = await linkTo(site);
      const bridge = await bridgeOn(link.url, { proxy });
      logs.push(bridge.logs);
      await tried;
      link.down();
      await bridge.close();
    }
    await bridgeOn(site, { proxy });
    expect(await recover()).toEqual([]);
  });
});

describeOnOwn(
  ACTIVEMQ_STOMP,
  'a login that may not keep notes of attempts',
  (site) => {
    const urls = {
      OpenWire: site.address.nativeUrl,
      STOMP: site.url,
      AMQP: `amqp10://127.0.0.1:${site.address.amqp10}`,
    };

    /** Has `count` OpenWire consumers begin on the queue's message, and stop. */
    async function interrupt({ proxy, nextTry }, count) {
      for (let run = 0; run < count; run++) {
        const tried = nextTry();
        const bridge = await bridgeOn(urls.OpenWire, { proxy });
        await tried;
        await bridge.close();
      }
    }

    it.each(Object.keys(urls))('is told so over %s, and its messages still run', async (protocol) => {
      const waiting = await outage(site, 1);
      await interrupt(waiting, 2);
      const { logs } = await bridgeOn(urls[protocol], { proxy: waiting.proxy });
      await until(() => logs.some(({ msg }) => msg.includes('cannot use the queue replyway.attempts.in.')));
      expect(await waiting.recover()).toEqual([]);
    });

    it("goes by the broker's count", async () => {
      const waiting = await outage(site, 1);
      await interrupt(waiting, 3);
      await bridgeOn(urls.OpenWire, { proxy: { ...waiting.proxy, retry: { deliveries: 3 } } });
      expect(await waiting.recover()).toMatchObject([{ properties: { replywayKind: 'poison' } }]);
    });
  },
  { setups: ['ClosedQueues'], properties: { closedPrefix: 'replyway.' } },
);
