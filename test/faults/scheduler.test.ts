import { describe, expect, it } from 'vitest';
import { bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { front, losses, post } from '../support/sending.js';
import { ACTIVEMQ_STOMP, describeOn, describeOnOwn, JMS, siteAt, unique } from '../support/sites.js';

describeOnOwn(
  ACTIVEMQ_STOMP,
  'a broker with no scheduler',
  ({ address }) =>
    describe.each(['openwire', 'stomp', 'amqp10'])('over %s', (protocol) => {
      const site = siteAt(address, protocol);
      const repeat = { setHeader: { AMQ_SCHEDULED_PERIOD: '1000', AMQ_SCHEDULED_REPEAT: '2' } };

      it('is sent no delayed or repeated message, and the caller is told why', async () => {
        const queue = unique('later');
        const proxies = {
          target: front('/target', queue, { oneWay: true, delay: '1m' }),
          call: front('/call', queue, { delay: '5s' }),
          step: front('/step', queue, { oneWay: true }, { request: [{ set: { delay: '60000' } }] }),
          ...(protocol !== 'amqp10' && { repeat: front('/repeat', queue, { oneWay: true }, { request: [repeat] }) }),
        };
        const { http, logs } = await bridgeOn(site, { ...proxies, plain: front('/plain', queue, { oneWay: true }) });
        for (const path of Object.keys(proxies)) {
          const { body } = await post(http, `/${path}`, 'early');
          expect(body).toMatchObject({ status: 502, kind: 'refused', delivery: 'not-sent' });
          expect(body.detail).toMatch(/no scheduler.*schedulerSupport="true"/);
        }
        expect((await post(http, '/plain', 'plain')).status).toBe(202);
        expect([(await (await site.peer()).stats(queue)).messages, losses(logs)]).toEqual([1, []]);
      });

      it('gets a message from a queue as a dead letter, with the cause', async () => {
        const [from, to, peer] = [unique('in'), unique('later'), await site.peer()];
        await bridgeOn(site, { relay: { from: { queue: from }, to: { queue: to, oneWay: true, delay: '1m' } } });
        await peer.send(from, { text: 'kept', persistent: true });
        const letter = await (await peer.collect(`${from}.DLQ`)).next();
        expect([letter.text, letter.properties.replywayReason]).toEqual([
          'kept',
          expect.stringMatching(/no scheduler/),
        ]);
        expect((await peer.stats(to)).messages).toBe(0);
      });
    }),
  { hasScheduler: false },
);

describeOn(
  JMS.filter((name) => !name.includes('5.17 over STOMP')),
  'a broker with a scheduler',
  (site) => {
    it('takes the first delayed messages, which come together, and holds them back', async () => {
      const [queue, peer] = [unique('later'), await site.peer()];
      const { messages } = await peer.collect(queue);
      const { http } = await bridgeOn(site, {
        later: front('/later', queue, { oneWay: true, delay: '1h' }),
        now: front('/now', queue, { oneWay: true }),
      });
      const accepted = await Promise.all(['a', 'b', 'c'].map((text) => post(http, '/later', text)));
      expect(accepted.map(({ status }) => status)).toEqual([202, 202, 202]);
      await post(http, '/now', 'now');
      expect((await until(() => messages[0])).text).toBe('now');
    });
  },
);
