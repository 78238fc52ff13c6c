// test/fixtures has what each release stored when it was run on real servers. Users have the like of it, so it is never
// edited. Release 0.1.0 had no message stores.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { describeWith, privateBroker, REDIS, redisServer, throughQueue } from '../operations/support.js';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeFor, bridgeOn, folderWith } from '../support/bridges.js';
import { root, until } from '../support/processes.js';
import { ACTIVEMQ, ACTIVEMQ_STOMP, describeOn, QUORUM, RABBITMQ, unique } from '../support/sites.js';

const fixture = (release, name) => readFileSync(join(root, 'test/fixtures', release, name), 'utf8');
const stored = (release, name) => JSON.parse(fixture(release, `${name}.json`));

/** A stored message as a peer sends it. The broker counts deliveries itself. */
const asSent = ({ bytes, properties, ...message }, moreProperties?) => ({
  ...message,
  bytes: bytes && Buffer.from(bytes, 'base64'),
  properties: { ...properties, JMSXDeliveryCount: undefined, ...moreProperties },
});

describe.each([
  { release: '0.1.0', toActiveMq: 'stomp' },
  { release: '0.2.0', toActiveMq: 'openwire' },
])('release $release', ({ release, toActiveMq }) => {
  describeOn([ACTIVEMQ, ACTIVEMQ_STOMP, RABBITMQ, QUORUM], 'its dead letters', (site) => {
    it('are listed and replayed whole', async () => {
      const [peer, queue] = [await site.peer(), unique('orders')];
      const deadLetters = `${queue}.DLQ`;
      await Promise.all([queue, deadLetters].map((name) => peer.declare(name)));
      const letters = stored(release, `dead-letters-${site.protocol === 'amqp091' ? 'amqp091' : toActiveMq}`);
      for (const letter of letters) await peer.send(deadLetters, asSent(letter, { replywaySource: `queue:${queue}` }));
      const { stdout } = await replyway(['dead-letters', 'list', deadLetters, '--json', '--broker', site.url]);
      for (const fact of ['größe €', 'the backend answered 400', letters[0].properties.replywayTime])
        expect(stdout).toContain(fact);
      await replyway(['dead-letters', 'replay', deadLetters, '--broker', site.url]);
      const replayed = await peer.collect(queue);
      const both = [await replayed.next(), await replayed.next()];
      const text = { text: 'größe €', type: 'order', priority: 7, persistent: true, properties: { shop: 'north' } };
      expect(both.find(({ correlationId }) => correlationId === 'c-7')).toMatchObject(text);
      expect(both.find(({ correlationId }) => correlationId === 'c-8').bytes).toEqual(Buffer.from([0, 255, 10]));
    });
  });

  describeWith(REDIS, 'its async results', () => {
    it('are collected, and answer a repeated key', async () => {
      const [{ url, ask }, service] = [await redisServer(), await backend()];
      const { locations, records } = stored(release, 'results');
      for (const [key, record] of Object.entries(records)) {
        await ask('HSET', key, 'record', record, 'writer', '');
        await ask('PEXPIRE', key, 60_000);
      }
      const { http } = await bridgeOn(privateBroker(), throughQueue(service), { redis: { url } });
      await http.get(locations.Grüße).expect('X-Order', '7').expect(201, 'stored: Grüße');
      await http.get(locations.slow).expect(504, /"delivery":"sent"/);
      await http.post('/call').set('Idempotency-Key', 'key-5').type('text').send('Grüße').expect(201, 'stored: Grüße');
      expect(service.requests).toEqual([]);
    });
  });
});

describeOn([ACTIVEMQ], 'a message that release 0.2.0 stored', (site) => {
  const { yaml, wso2 } = stored('0.2.0', 'stored-messages');

  it('is opened with its body, its variables and its JMS headers', async () => {
    const [peer, store, target] = [await site.peer(), unique('store'), unique('target')];
    await peer.send(store, asSent(yaml));
    const request = ['openStored', { setHeader: { seen: '{{ $var.shop }} {{ $var.count }} {{ $var.lines }}' } }];
    await bridgeOn(site, { open: { from: { queue: store }, request, to: { queue: target, oneWay: true } } });
    expect(await (await peer.collect(target)).next()).toMatchObject({
      text: '{"item":"Grüße","count":2,"lines":[{"sku":"a"}]}',
      correlationId: 'c-9',
      type: 'order',
      priority: 7,
      properties: { shop: 'north', contentType: 'application/json', seen: 'north 2 [{"sku":"a"}]' },
    });
  });

  it('is taken by the processor of the WSO2 project that stored it', async () => {
    const [peer, store] = [await site.peer(), unique('Orders')];
    await peer.send(`${store}_Queue`, asSent(wso2));
    const folder = await folderWith({
      'store.xml': fixture('0.2.0', 'store.xml').replaceAll('"Orders"', `"${store}"`),
    });
    const { logs } = await bridgeFor(join(folder, 'store.xml'), { port: 0, adminPort: 0, broker: site.url });
    const { msg } = await until(() => logs.find(({ msg }) => msg.startsWith('pick')));
    expect(msg).toBe('pick = 2 × north for 7, item = Grüße');
  });
});
