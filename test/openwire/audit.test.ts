import { expect, it } from 'vitest';
import { Ids } from '../../src/endpoints/jms/brokers/openwire/commands.js';
import { Producers } from '../../src/endpoints/jms/brokers/openwire/producers.js';
import { bridgeOn, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { front, post } from '../support/sending.js';
import { ACTIVEMQ_STOMP, describeOnNetwork, siteAt, unique } from '../support/sites.js';

const ONE_WAY = { oneWay: true };

describeOnNetwork(
  ACTIVEMQ_STOMP,
  'a network with auditNetworkProducers',
  ({ address }, west) => {
    const east = siteAt(address, 'openwire');
    const protocols = ['openwire', 'stomp', 'amqp10'];

    /** The texts that reach the other broker, once the first has forwarded `count`. */
    async function forwarded(queue, count) {
      const { messages } = await (await west.peer()).collect(queue);
      await until(() => messages.length >= count, `${count} messages on ${queue}`);
      return messages.map(({ text }) => text.trim());
    }

    it.each(protocols)('drops no message for one queue after a later one for another, over %s', async (protocol) => {
      const [first, second] = [unique('first'), unique('second')];
      const { http } = await bridgeOn(siteAt(address, protocol), {
        a: front('/a', first, ONE_WAY),
        b: front('/b', second, ONE_WAY),
      });
      for (const text of times(10, String)) await post(http, '/a', text);
      await post(http, '/b', 'later');
      expect(await forwarded(second, 1)).toEqual(['later']);
      expect(await forwarded(first, 10)).toEqual(times(10, String));
    });

    it.each(protocols)('drops none that a higher priority or a shorter delay overtakes, over %s', async (protocol) => {
      const queue = unique('RANKED');
      const { http } = await bridgeOn(siteAt(address, protocol), {
        delayed: front('/delayed', queue, { ...ONE_WAY, delay: '2s' }),
        low: front('/low', queue, ONE_WAY),
        high: front('/high', queue, { ...ONE_WAY, priority: 9 }),
      });
      for (const name of ['delayed', 'low', 'high']) await post(http, `/${name}`, name);
      expect((await forwarded(queue, 3)).sort()).toEqual(['delayed', 'high', 'low']);
    });

    it('drops none that had to wait for room', async () => {
      const [queue, connection] = [unique('TINY'), await connectTo(east.url)];
      const send = (text) =>
        connection.send(
          { type: 'queue', name: queue },
          { body: Buffer.from(text.padEnd(1000)), kind: 'text', properties: {}, persistent: true },
        );
      const sending = times(60, (n) => send(`${n}`).confirmed);
      const [texts] = await Promise.all([forwarded(queue, 60), ...sending]);
      expect(texts).toEqual(times(60, String));
    });

    it('matches replies by message id whichever producer a request has', async () => {
      const [base, replies, peer] = [unique('service'), unique('replies'), await east.peer()];
      await peer.serve(`${base}.*`, ({ text, messageId }) => ({ text, correlationId: messageId }));
      const reply = { queue: replies, correlation: 'message-id' };
      const { http } = await bridgeOn(east, { call: front('/{n}', `${base}.{n}`, { persistent: true, reply }) });
      const answers = await Promise.all(times(20, (n) => post(http, `/${n % 5}`, `${n}`)));
      expect(answers.map(({ text }) => text)).toEqual(times(20, String));
    });
  },
  { setups: ['ConnectorFlags'], properties: { connectorFlags: 'auditNetworkProducers' } },
);

it('forgets the producers of old destinations, gives none out twice, and keeps none for temporary queues', () => {
  const producers = new Producers(new Ids('ID:a'));
  const startFor = (type, name) => producers.of({ type, name }, { persistent: true }).messageIdStart;
  const starts = times(5000, (n) => startFor('queue', `q${n}`));
  expect(new Set(starts).size).toBe(5000);
  expect(startFor('queue', 'q4999')).toBe(starts.at(-1));
  expect(starts).not.toContain(startFor('queue', 'q0'));
  expect(new Set(times(5000, (n) => startFor('temporary-queue', `t${n}`))).size).toBe(1);
});
