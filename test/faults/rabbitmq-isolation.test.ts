import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { describeOnOwn, linkTo, QUORUM, unique } from '../support/sites.js';

const lostConnections = ({ logs }) => logs.filter(({ msg }) => msg.includes('lost the connection'));
const oneWay = (path, to) => ({ from: { http: path }, to: { ...to, oneWay: true } });
const message = { body: Buffer.from('x'), kind: 'text', properties: {}, persistent: true };

/** RabbitMQ 4.3 does this by default. */
const ONLY_DURABLE_QUEUES = 'deprecated_features.permit.transient_nonexcl_queues = false';

describeOnOwn(
  QUORUM,
  'one queue in trouble',
  (site, broker) => {
    const memberOf = (queue) => `{'%2F_${queue}', node()}`;
    const stopLeader = (queue) => broker.control('eval', `ra:stop_server(quorum_queues, ${memberOf(queue)}).`);
    const startLeader = (queue) => broker.control('eval', `ra:restart_server(quorum_queues, ${memberOf(queue)}).`);

    /** A proxy whose calls go through the broker and back, which shows that both shared connections work. */
    async function bystander() {
      const queue = unique('echo');
      await (await site.peer()).echo(queue);
      return { from: { http: '/echo' }, to: { queue }, timeout: '10s' };
    }
    const expectEcho = ({ http }) => http.post('/echo').type('text').send('hello').expect(200, 'hello');

    it.each(['queue', 'exchange'])(
      'holds up no other proxy when it has no leader, and is sent to by %s',
      async (way) => {
        const [queue, peer, service] = [unique('orders'), await site.peer(), await bystander()];
        await peer.declare(queue);
        for (const name of [queue, service.to.queue]) await peer.channel.bindQueue(name, 'amq.direct', name);
        const addressOf = (name) => (way === 'queue' ? { queue: name } : { exchange: 'amq.direct', routingKey: name });
        const bridge = await bridgeOn(site, {
          orders: { ...oneWay('/orders', addressOf(queue)), timeout: '2s' },
          echo: { ...service, to: addressOf(service.to.queue) },
        });
        const order = async () => (await fetch(`${bridge.url}/orders`, { method: 'POST', body: 'x' })).status;
        expect(await order()).toBe(202);
        await stopLeader(queue);
        expect(await Promise.all(times(1000, order))).not.toContain(202);
        await expectEcho(bridge);
        const refusal = await until(async () => {
          const { status, body } = await bridge.http.post('/orders');
          return status === 503 && body;
        });
        expect(refusal).toMatchObject({ delivery: 'not-sent', detail: expect.stringContaining('no leader') });
        await startLeader(queue);
        await until(async () => (await order()) === 202);
        expect(lostConnections(bridge)).toEqual([]);
      },
    );

    it('ends the shared connection only once when it has no leader and is consumed', async () => {
      const [queue, peer, service] = [unique('orders'), await site.peer(), await backend()];
      await peer.declare(queue);
      await peer.send(queue, { text: 'kept', persistent: true });
      await stopLeader(queue);
      const proxies = { orders: { from: { queue }, to: { http: service.url } }, echo: await bystander() };
      const bridge = await bridgeFor(configWith(site, proxies), { waitUntilReady: false });
      await until(() => bridge.logs.filter(({ msg }) => /not subscribed.*failed consuming/.test(msg)).length >= 3);
      await expectEcho(bridge);
      await startLeader(queue);
      expect((await until(() => service.requests[0])).text).toBe('kept');
      expect(lostConnections(bridge)).toHaveLength(1);
      await bridge.close();
      await until(async () => (await peer.stats(queue)).consumers === 0);
    });

    it('harms no other proxy when its declaration is refused, and says what to change', async () => {
      const declare = { durable: false, type: 'classic' };
      const proxies = {
        source: { from: { queue: unique('tasks'), declare }, request: ['drop'] },
        target: oneWay('/target', { queue: unique('results'), declare }),
        exchange: oneWay('/exchange', { exchange: unique('events'), declareExchange: { type: 'x-no-such-plugin' } }),
        echo: await bystander(),
      };
      const bridge = await bridgeFor(configWith(site, proxies), { waitUntilReady: false });
      await until(() => bridge.problems().join().includes('remove "durable: false"'));
      expect((await bridge.http.post('/target').expect(502)).text).toContain('allows only durable queues');
      expect((await bridge.http.post('/exchange').expect(502)).text).toContain('x-no-such-plugin');
      await expectEcho(bridge);
      expect(lostConnections(bridge)).toEqual([]);
    });

    it('is one of more destinations than there are channels, and each keeps its order', async () => {
      const [peer, connection] = [await site.peer(), await connectTo(site.url)];
      const queues = times(30, () => unique('till'));
      for (const queue of queues) await peer.channel.assertQueue(queue, { arguments: { 'x-queue-type': 'classic' } });
      const send = (name, index) =>
        connection.send({ type: 'queue', name }, { ...message, body: Buffer.from(`${index}`) }).confirmed;
      await Promise.all(times(250, (index) => queues.map((name) => send(name, index))).flat());
      const { messages } = await peer.collect({ queue: queues.at(-1), address: true });
      await until(() => messages.length === 250);
      expect(messages.map(({ bytes, text }) => text ?? bytes.toString())).toEqual(times(250, String));
    });

    it('is given the longest consumer timeout by a broker that calls itself 4.3, unless it is classic', async () => {
      const [link, peer, service] = [await linkTo(site), await site.peer(), await backend()];
      const [quorum, classic] = [unique('quorum'), unique('classic')];
      await peer.declare(quorum);
      await peer.channel.assertQueue(classic, { arguments: { 'x-queue-type': 'classic' } });
      // A classic queue of 4.3 refuses the timeout as one of 4.2 refuses this argument, which takes as many bytes.
      // One chunk may hold both consumers' frames, so it must be the timeout that follows this queue's name.
      const timeout = new RegExp(`(?<=${classic}.{0,30})\x12x-consumer-timeout.{9}`, 's');
      const refusedArgument = '\x0fx-stream-offsetS\0\0\0\x07refused';
      link.onData = (chunk, direction) => {
        const bytes = chunk.toString('latin1');
        if (direction === 'in') return Buffer.from(bytes.replace('4.2.5', '4.3.0'), 'latin1');
        return Buffer.from(bytes.replace(timeout, refusedArgument), 'latin1');
      };
      const consuming = (queue) => ({ from: { queue }, to: { http: service.url } });
      await bridgeOn(link.url, { quorum: consuming(quorum), classic: consuming(classic) });
      const consumers = (await broker.control('list_consumers', 'queue_name', 'arguments')).split('\n');
      expect(consumers.find((line) => line.includes(quorum))).toMatch(/x-consumer-timeout.*4294967295/);
      expect(consumers.find((line) => line.includes(classic))).not.toMatch(/x-consumer-timeout/);
      await peer.send(classic, { text: 'one', properties: { 'x-acquired-count': 1, 'x-till': '4' } });
      const { headers } = await until(() => service.requests[0]);
      expect(headers['x-till']).toBe('4');
      expect(headers).not.toHaveProperty('x-acquired-count');
    });
  },
  { settings: [ONLY_DURABLE_QUEUES, 'channel_max = 20'] },
);
