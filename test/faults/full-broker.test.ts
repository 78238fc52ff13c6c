import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { backend, bridgeOn, latch, reversingBarrier, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { until } from '../support/processes.js';
import { front, losses, post } from '../support/sending.js';
import {
  ACTIVEMQ,
  ACTIVEMQ_AMQP,
  ACTIVEMQ_STOMP,
  describeOn,
  describeOnOwn,
  linkTo,
  OPENWIRE,
  siteAt,
  unique,
} from '../support/sites.js';

const PROTOCOLS = ['openwire', 'stomp', 'amqp10'];
const MEBIBYTE = 'x'.repeat(2 ** 20);
const ONE_WAY = { oneWay: true };
const outcomeOf = ({ status, body }) => [status, body.kind, body.delivery].filter(Boolean).join(' ');

for (const [setting, failAfter] of [
  ['sendFailIfNoSpaceAfterTimeout', 200],
  ['sendFailIfNoSpace', 0],
]) {
  describeOnOwn(
    ACTIVEMQ_STOMP,
    `a full queue on a broker with ${setting}`,
    ({ address }) =>
      describe.each(PROTOCOLS)('over %s', (protocol) => {
        const site = siteAt(address, protocol);

        it.each(['TINY', 'FULL'])('gives HTTP callers 503, and stores only what it accepted (%s)', async (prefix) => {
          const queue = unique(prefix);
          const { http } = await bridgeOn(site, { full: front('/', queue, ONE_WAY) });
          const outcomes = (await Promise.all(times(12, () => post(http, '/', 'x'.repeat(4000))))).map(outcomeOf);
          const refusals = outcomes.filter((outcome) => outcome !== '202');
          expect(new Set(refusals)).toEqual(new Set(['503 overloaded not-sent']));
          expect((await (await site.peer()).stats(queue)).messages).toBe(12 - refusals.length);
        });

        it('parks nothing, and gets every message once there is room', async () => {
          const [from, to, peer] = [unique('in'), unique('TINY'), await site.peer()];
          const texts = times(24, (index) => `${index}`.padEnd(2000));
          for (const text of texts) await peer.send(from, { text, persistent: true });
          const retry = { attempts: 1, delay: '20ms', maxDelay: '50ms' };
          const { seen } = await bridgeOn(site, { relay: { from: { queue: from }, to: { queue: to }, retry } });
          await until(() => seen.retry.length + seen.deadLetter.length > 0);
          const { messages } = await peer.collect(to);
          await until(() => messages.length + seen.deadLetter.length >= 24);
          expect(messages.map(({ text }) => text).sort()).toEqual(texts.sort());
        });
      }),
    { setups: ['Cramped'], properties: { failAfter } },
  );
}

describeOn([...OPENWIRE, ACTIVEMQ_STOMP, ACTIVEMQ_AMQP], 'more full queues than there are lanes', (site) => {
  it('hold up no message to another queue', async () => {
    const [full, healthy] = [unique('FULL'), unique('healthy')];
    const { http, logs } = await bridgeOn(site, {
      full: front('/full/{n}', `${full}.{n}`, ONE_WAY, { timeout: '300ms' }),
      healthy: front('/healthy/{n}', `${healthy}.{n}`, ONE_WAY),
    });
    const stuck = await Promise.all(times(20, (n) => post(http, `/full/${n}`, 'x')));
    expect(new Set(stuck.map(({ status }) => status))).toEqual(new Set([504]));
    const served = await Promise.all(times(30, (n) => post(http, `/healthy/${n}`, 'x')));
    expect([new Set(served.map(outcomeOf)), losses(logs)]).toEqual([new Set(['202']), []]);
  });
});

describeOn([ACTIVEMQ], 'full queues on every lane that may be opened', (site) => {
  it('get further messages refused with the cause', async () => {
    const [full, connection] = [unique('FULL'), await connectTo(site.url)];
    const message = { body: Buffer.from('x'), kind: 'text', properties: {}, persistent: true };
    const sent = times(65, (n) => connection.send({ type: 'queue', name: `${full}.${n}` }, message).confirmed);
    const first = await Promise.race(sent).catch((fault) => fault);
    expect(first).toMatchObject({ delivery: 'not-sent', message: '64 destinations at the broker are full' });
  });
});

describeOn([ACTIVEMQ_STOMP, ACTIVEMQ_AMQP], 'the further connections for stored messages', (site) => {
  const message = { body: Buffer.from('x'), kind: 'text', properties: {}, persistent: true };

  it('are bounded however many queues there are, and close with the first', async () => {
    const [base, link, peer] = [unique('many'), await linkTo(site), await site.peer()];
    const connection = await connectTo(link.url);
    const sendToAll = () =>
      Promise.all(times(50, (n) => connection.send({ type: 'queue', name: `${base}.${n}` }, message).confirmed));
    await sendToAll();
    await sendToAll();
    for (const n of times(50, Number)) expect((await peer.stats(`${base}.${n}`)).messages).toBe(2);
    expect(link.connectedAt).toHaveLength(33);
    await connection.close();
    await until(() => link.openConnections() === 0);
  });

  it('are done without where the broker takes no more', async () => {
    const [queue, link] = [unique('out'), await linkTo(site)];
    const connection = await connectTo(link.url);
    link.refuseNew();
    await connection.send({ type: 'queue', name: queue }, message).confirmed;
    expect([(await (await site.peer()).stats(queue)).messages, link.connectedAt.length]).toEqual([1, 2]);
  });
});

describeOnOwn(
  ACTIVEMQ,
  'a broker with a low maximumConnections',
  (site) => {
    /** Takes every connection that is left. Resolves with the function that gives them back. */
    async function takeAllConnections() {
      const sockets = [];
      const giveBack = () => sockets.forEach((socket) => socket.destroy());
      onTestFinished(giveBack);
      for (let isGreeted = true; isGreeted;) {
        const socket = connect(site.port, '127.0.0.1');
        sockets.push(socket);
        const greeted = once(socket, 'data').then(() => true);
        isGreeted = await Promise.race([greeted, once(socket, 'close').then(() => false)]).catch(() => false);
      }
      return giveBack;
    }

    it('frees a queue of a batch that did not fit, though it has no heartbeats by which to miss the socket', async () => {
      const [queue, connection] = [unique('TINY'), await connectTo(site.url)];
      const { messages } = await (await site.peer()).collect(queue);
      const texts = times(20, (n) => `${n}`.padEnd(2000));
      for (const text of texts) {
        const message = { body: Buffer.from(text), kind: 'text', properties: {}, persistent: true };
        connection.send({ type: 'queue', name: queue }, message).confirmed.catch(() => undefined);
      }
      await until(() => messages.length >= texts.length);
      expect(messages.map(({ text }) => text)).toEqual(texts);
    });

    it('fails only the sends that need another socket, and those only until it has room', async () => {
      const [from, relayed, service, stored] = ['in', 'relayed', 'service', 'stored'].map(unique);
      const [peer, release] = [await site.peer(), latch()];
      await peer.serve(service, ({ text }) => release.opened.then(() => ({ text })));
      const { http, logs, seen } = await bridgeOn(site, {
        call: front('/call', service),
        send: front('/send', stored, ONE_WAY),
        relay: { from: { queue: from }, to: { queue: relayed }, retry: { attempts: 1, maxDelay: '100ms' } },
      });
      const waiting = post(http, '/call', 'unharmed');
      const giveBack = await takeAllConnections();
      await peer.send(from, { text: 'kept', persistent: true });
      const refused = await post(http, '/send', 'x');
      expect(outcomeOf(refused)).toBe('503 broker-down not-sent');
      expect(refused.body.detail).toContain('maximumConnections');
      await until(() => seen.retry.some(({ proxy }) => proxy === 'relay'));
      release.open();
      expect((await waiting).text).toBe('unharmed');
      giveBack();
      expect((await (await peer.collect(relayed)).next()).text).toBe('kept');
      expect([losses(logs), seen.deadLetter]).toEqual([[], []]);
    });

    it('lets any number of queues take turns on the one lane that there is', async () => {
      const { http } = await bridgeOn(site, { send: front('/{n}', `${unique('many')}.{n}`, ONE_WAY) });
      await until(async () => (await post(http, '/first', 'x')).status === 202);
      await takeAllConnections();
      const served = await Promise.all(times(30, (n) => post(http, `/${n}`, 'x')));
      expect(new Set(served.map(outcomeOf))).toEqual(new Set(['202']));
    });
  },
  { connectorParameters: { maximumConnections: 8, 'wireFormat.maxInactivityDuration': 0 } },
);

describeOnOwn(
  ACTIVEMQ_STOMP,
  'a broker with a small temporary store',
  ({ address }) => {
    describe.each(PROTOCOLS)('over %s', (protocol) => {
      const site = siteAt(address, protocol);

      it('is not filled by requests that nobody consumes, and those that wait go once a consumer comes', async () => {
        const [silent, service, peer] = [unique('silent'), unique('service'), await site.peer()];
        await peer.echo(service);
        const { http } = await bridgeOn(site, { silent: front('/silent', silent), call: front('/call', service) });
        const hurried = () => http.post('/silent').set('Replyway-Timeout', '500ms').type('text').send(MEBIBYTE);
        for (let unanswered = 0; unanswered < 80;) {
          // On a busy machine a body may not arrive within the timeout. That gives 408, and fills nothing.
          const flood = (await Promise.all(times(20, hurried))).filter(({ status }) => status !== 408);
          expect(flood.map(({ status }) => status)).toEqual(flood.map(() => 504));
          unanswered += flood.length;
          expect((await post(http, '/call', 'unharmed')).text).toBe('unharmed');
        }
        expect((await hurried()).body).toMatchObject({ delivery: 'not-sent', detail: expect.stringContaining(silent) });
        expect((await peer.stats(silent)).messages).toBeLessThanOrEqual(10);
        const waiting = times(5, (n) => post(http, '/silent', `${n}`));
        await peer.echo(silent);
        expect((await Promise.all(waiting)).map(({ text }) => text)).toEqual(times(5, String));
      });
    });

    const site = siteAt(address, 'openwire');

    it('holds back no request from a service that is only slow', async () => {
      const [service, peer, allHaveCome] = [unique('service'), await site.peer(), reversingBarrier(12)];
      await peer.serve(service, () => allHaveCome().then(() => ({ text: 'done' })));
      const { http } = await bridgeOn(site, { call: front('/', service, {}, { timeout: '20s' }) });
      const answers = await Promise.all(times(12, () => post(http, '/', MEBIBYTE)));
      expect(answers.map(({ text }) => text)).toEqual(times(12, () => 'done'));
    });

    it('serves calls and replies while another client has filled it, and goes back afterwards', async () => {
      const [junk, service, peer] = [unique('junk'), unique('service'), await site.peer()];
      const { http, logs } = await bridgeOn(site, {
        call: front('/call', service),
        news: front('/news', unique('news'), { ...ONE_WAY, persistent: false }, { timeout: '500ms' }),
        // The bridge is the service too, so that its replies and acknowledgements are tried as well.
        service: { from: { queue: service }, to: { http: (await backend()).url } },
      });
      const other = await connectTo(site.url);
      const message = { body: Buffer.from(MEBIBYTE), kind: 'bytes', properties: {}, persistent: false };
      const filling = times(80, () => other.send({ type: 'queue', name: junk }, message).confirmed);
      const refusal = await until(async () => {
        const { status, body } = await post(http, '/news', 'x');
        return status === 503 && body;
      });
      expect(refusal).toMatchObject({ delivery: 'not-sent', detail: expect.stringContaining('temporary store') });
      // More replies than the broker sends without an acknowledgement.
      for (let round = 0; round < 11; round++) {
        const answers = await Promise.all(times(100, (n) => post(http, '/call', `${n}`)));
        expect(answers.map(({ text }) => text)).toEqual(times(100, String));
      }
      await other.consume({ source: { type: 'queue', name: junk }, prefetch: 4 }, { onMessage: ({ ack }) => ack() });
      await Promise.all(filling);
      await until(async () => (await post(http, '/news', 'x')).status === 202);
      expect([losses(logs), peer.errors]).toEqual([[], []]);
    });
  },
  { setups: ['Cramped'], properties: { memory: 48, temporaryStore: 16 } },
);

describeOnOwn(
  ACTIVEMQ,
  'a broker that refuses messages while its temporary store is full',
  (site) => {
    it('refuses one call, and is sent the next as persistent messages', async () => {
      const [service, other] = [unique('service'), await connectTo(site.url)];
      await (await site.peer()).echo(service);
      const junk = { type: 'queue', name: unique('junk') };
      const message = { body: Buffer.from(MEBIBYTE), kind: 'bytes', properties: {}, persistent: false };
      await until(() => other.send(junk, message).confirmed.catch(({ cause }) => /Temp Store/.test(cause)));
      const { http } = await bridgeOn(site, { call: front('/', service) });
      expect(outcomeOf(await post(http, '/', 'first'))).toBe('503 overloaded not-sent');
      const answers = await Promise.all(times(10, (n) => post(http, '/', `${n}`)));
      expect(answers.map(({ text }) => text)).toEqual(times(10, String));
    });
  },
  { setups: ['Cramped'], properties: { memory: 48, temporaryStore: 16, failAfter: 200 } },
);
