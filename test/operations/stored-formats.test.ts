import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';

// Users have these on their brokers. They are never edited: a new format gets entries of its own.
const NOTE_1 = {
  replywayFormat: '1',
  replywayKind: 'refused',
  replywayReason: 'the backend answered 400',
  replywayProxy: 'orders',
  replywayRequestId: 'r-7',
  replywayDelivery: 'sent',
  replywayAttempts: '1',
  replywayTime: '2026-12-31T12:00:00.000Z',
  replywayMessageId: 'ID:shop-1:1:1:1:7',
  replywayPersistent: 'true',
};
const STORED = {
  'format 1': { text: 'größe', correlationId: 'c-7', type: 'order', properties: { ...NOTE_1, count: '7' } },
  'format 1, in an envelope': {
    text:
      '{"body":"Z3LDtsOfZQ==","kind":"text","properties":{"count":{"type":"long","digits":"7"}},' +
      '"correlationId":"c-7","persistent":true,"type":"order"}',
    properties: { ...NOTE_1, replywayEnvelope: 'true' },
  },
};

describeOn([ACTIVEMQ], 'a stored dead letter', (site) => {
  it.each(Object.entries(STORED))('of %s is listed and replayed whole', async (_format, { properties, ...message }) => {
    const [peer, queue, deadLetters] = [await site.peer(), unique('orders'), unique('orders.DLQ')];
    await peer.send(deadLetters, { ...message, properties: { ...properties, replywaySource: `queue:${queue}` } });
    const { stdout } = await replyway(['dead-letters', 'list', deadLetters, '--json', '--broker', site.url]);
    for (const fact of ['größe', 'the backend answered 400', 'r-7', NOTE_1.replywayTime])
      expect(stdout).toContain(fact);
    await replyway(['dead-letters', 'replay', deadLetters, '--broker', site.url]);
    const replayed = await (await peer.collect(queue)).next();
    const count = properties.count ?? { Long: '7' };
    expect(replayed).toMatchObject({ text: 'größe', correlationId: 'c-7', type: 'order', properties: { count } });
  });
});
