import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, OPENWIRE, RABBITMQ, STOMP, unique } from '../support/sites.js';

const properties = {
  text: 'a\0😀',
  yes: true,
  byte: { Byte: '-3' },
  short: { Short: '300' },
  int: 7,
  long: { Long: '9007199254740993' },
  float: { Float: '0.1' },
  double: { Double: '10.0' },
  char: { Character: 'é' },
  list: [1, 'two'],
  // STOMP reads these names as commands, and OpenWire does not.
  priority: 'high',
  'reply-to': 'ada',
  JMSLookalike: 'not a header of JMS',
};
const items = [...Object.values(properties).slice(0, 9), null, { Bytes: 'AAH/' }];
const ITEMS_AS_JSON = '["a\\u0000😀",true,-3,300,7,9007199254740993,0.1,10.0,"é",null,"AAH/"]';

const KINDS = {
  text: { text: '<?xml version="1.0" encoding="ISO-8859-1"?><größe/>' },
  'empty text': { text: '' },
  'null text': { text: null },
  'text with NUL and emoji': { text: 'a\0\nb 😀' },
  bytes: { bytes: Buffer.from([0, 255, 10]) },
  'empty bytes': { bytes: Buffer.alloc(0) },
  // Java's client cannot read its own NUL or emoji in a map.
  map: { map: { ...items, 0: '株' } },
  'empty map': { map: {} },
  stream: { stream: items },
  object: { object: 'serialized' },
  'no body': { bodiless: true },
};
const EVERY_MESSAGE = Object.values(KINDS).flatMap((body) => [body, { ...body, compressed: true }]);
const FIELDS = { correlationId: 'c-1', type: 'order', priority: 7, persistent: true };

/** Sends each message, and expects `arrive` to bring them to `to` as they were. */
async function expectUnchanged(peer, from, to, arrive) {
  const { messages } = await peer.collect(to);
  for (const [index, message] of EVERY_MESSAGE.entries()) {
    await peer.send(from, { compressed: false, ...message, ...FIELDS, properties: { ...properties, index } });
  }
  await arrive();
  await until(() => messages.length === EVERY_MESSAGE.length, `every message ${peer.errors}`);
  for (const message of messages) {
    const [[kind, content]] = Object.entries(EVERY_MESSAGE[message.properties.index]);
    expect(message[kind]).toEqual(content);
    expect(message).toMatchObject({ ...FIELDS, properties });
  }
}

describeOn(OPENWIRE, 'every kind of message', (site) => {
  it('crosses from queue to queue unchanged', async () => {
    const [from, to] = [unique('in'), unique('out')];
    const start = () => bridgeOn(site, { proxy: { from: { queue: from }, to: { queue: to } } });
    await expectUnchanged(await site.peer(), from, to, start);
  });

  it('crosses unchanged as a request and as its reply', async () => {
    const [from, to, peer] = [unique('in'), unique('service'), await site.peer()];
    await peer.serve(to, ({ text, bytes, map, stream, object, bodiless }) => ({
      text,
      bytes,
      map,
      stream,
      object,
      bodiless,
    }));
    await bridgeOn(site, { proxy: { from: { queue: from }, to: { queue: to } } });
    const { call } = await peer.requester();
    for (const body of Object.values(KINDS)) expect(await call(from, body)).toMatchObject(body);
  });

  it('is parked, listed without being taken, and replayed unchanged', async () => {
    const [queue, to, peer] = [unique('in'), unique('out'), await site.peer()];
    const command = (...args) => replyway(['dead-letters', ...args, `${queue}.DLQ`, '--broker', site.url]);
    await expectUnchanged(peer, queue, to, async () => {
      const { seen } = await bridgeOn(site, { proxy: { from: { queue }, request: [{ fail: 'no' }] } });
      await until(() => seen.deadLetter.length === EVERY_MESSAGE.length);
      const letters = (await command('list', '--json')).stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect(letters.filter(({ body }) => body === ITEMS_AS_JSON)).toHaveLength(2);
      expect(letters).toHaveLength(EVERY_MESSAGE.length);
      expect((await command('replay', '--to', to)).code).toBe(0);
    });
  });

  it.each([false, true])('reaches HTTP in a form that it can read (compressed: %s)', async (compressed) => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    await bridgeOn(site, { proxy: { from: { queue, concurrency: 1 }, to: { http: service.url } } });
    const bodies = [
      { map: { price: properties.double } },
      KINDS.stream,
      KINDS['null text'],
      KINDS['no body'],
      KINDS.object,
    ];
    for (const body of bodies) await peer.send(queue, { ...body, compressed, properties });
    await until(() => service.requests.length === bodies.length);
    expect(service.requests.map(({ headers, body }) => [headers['content-type'], body.toString('latin1')])).toEqual([
      ['application/json', '{"price":10.0}'],
      ['application/json', Buffer.from(ITEMS_AS_JSON).toString('latin1')],
      ['text/plain', ''],
      ['text/plain', ''],
      ['application/x-java-serialized-object', '\xac\xed\0\x05t\0\x0aserializedy'],
    ]);
    expect(service.requests[0].headers).toMatchObject({ long: '9007199254740993', float: '0.1', list: '[1,"two"]' });
  });

  it('but a step that changes the body makes plain text of it, and no caller can make an ObjectMessage', async () => {
    const [from, queue, peer] = [unique('in'), unique('out'), await site.peer()];
    const { next } = await peer.collect(queue);
    const { http } = await bridgeOn(site, {
      changes: { from: { queue: from }, request: [{ payload: 'second: {{ $[1] }}' }], to: { queue } },
      front: { from: { http: '/' }, to: { queue, oneWay: true } },
    });
    await peer.send(from, { stream: ['a', 'b'], compressed: true });
    expect((await next()).text).toBe('second: b');
    const bytes = Buffer.from('aced000574000161', 'hex');
    await http.post('/').type('application/x-java-serialized-object').send(bytes).expect(202);
    expect((await next()).bytes).toEqual(bytes);
  });

  it('but a compressed body that expands past the limit is parked as it is, and the next is served', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    const proxy = { from: { queue }, to: { http: service.url }, limits: { maxBody: '1KiB' } };
    await bridgeOn(site, { proxy });
    for (const length of [2_000_000, 1024]) await peer.send(queue, { text: 'x'.repeat(length), compressed: true });
    const letter = await (await peer.collect(`${queue}.DLQ`)).next();
    expect(letter.properties.replywayReason).toBe('the body expands past the limit of 1024 bytes');
    expect(letter.text).toHaveLength(2_000_000);
    expect((await until(() => service.requests[0])).text).toHaveLength(1024);
  });
});

describeOn([[ACTIVEMQ, RABBITMQ]], 'a message for another kind of broker', (site, rabbit) => {
  it('goes as JSON, with its properties as text where their type does not exist', async () => {
    const [from, queue, peer, rabbitPeer] = [unique('in'), unique('out'), await site.peer(), await rabbit.peer()];
    const { next } = await rabbitPeer.collect(queue);
    const proxies = { proxy: { from: { queue: from }, to: { queue, broker: 'rabbit' } } };
    await bridgeOn(site, proxies, { brokers: { rabbit: { url: rabbit.url } } });
    await peer.send(from, { ...KINDS.stream, compressed: true, properties });
    expect(await next()).toMatchObject({ text: ITEMS_AS_JSON, properties: { int: 7, char: 'é', list: '[1,"two"]' } });
  });
});

describeOn(STOMP, 'dead letters that were written over STOMP', (site) => {
  it('are listed and replayed over OpenWire', async () => {
    const [queue, to, peer] = [unique('in'), unique('out'), await site.peer()];
    const bodies = [{ text: 'größe 😀' }, { text: 'a\0b' }, { text: '' }, { bytes: Buffer.from([0, 255]) }];
    const proxy = { from: { queue, concurrency: 1 }, request: [{ fail: 'no' }] };
    const { seen } = await bridgeOn({ url: site.url, emptyMessages: 'accept' }, { proxy });
    for (const body of bodies) await peer.send(queue, { ...body, ...FIELDS, properties: { count: 7 } });
    await until(() => seen.deadLetter.length === bodies.length);
    const command = (...args) =>
      replyway(['dead-letters', ...args, `${queue}.DLQ`, '--broker', site.address.nativeUrl]);
    const letters = (await command('list', '--json')).stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(letters.map(({ body }) => body)).toEqual(['größe 😀', 'a\0b', '', 'AP8=']);
    for (const letter of letters) expect([letter.reason, letter.properties]).toEqual(['no', { count: '7' }]);
    await command('replay', '--to', to);
    const { next } = await peer.collect(to);
    for (const body of bodies) expect(await next()).toMatchObject({ ...body, ...FIELDS, properties: { count: '7' } });
  });
});

describeOn(OPENWIRE, 'message groups', (site) => {
  it('cross two proxies in order, side by side, with their sequence numbers', async () => {
    const [from, middle, to, peer] = [unique('in'), unique('middle'), unique('out'), await site.peer()];
    const [order, running] = [{}, new Set()];
    let most = 0;
    const service = await backend(async ({ text }) => {
      const [group, number] = text.split(' ');
      most = Math.max(most, running.add(group).size);
      // Later messages are quicker, so that any that could overtake would.
      for (let turn = 50 - number; turn > 0; turn--) await new Promise(setImmediate);
      running.delete(group);
      (order[group] ??= []).push(Number(number));
      return text;
    });
    for (const index of times(200, Number)) {
      const [JMSXGroupID, JMSXGroupSeq] = [`g${index % 4}`, (index >> 2) + 1];
      await peer.send(from, { text: `${JMSXGroupID} ${JMSXGroupSeq}`, properties: { JMSXGroupID, JMSXGroupSeq } });
    }
    const { messages } = await peer.collect(to);
    const call = { call: { http: service.url }, into: 'answer' };
    await bridgeOn(site, {
      first: { from: { queue: from }, to: { queue: middle } },
      second: { from: { queue: middle }, request: [call], to: { queue: to } },
    });
    await until(() => messages.length === 200);
    expect(Object.values(order)).toEqual(times(4, () => times(50, (index) => index + 1)));
    expect(most).toBeGreaterThan(1);
    expect(messages.map(({ group, groupSequence }) => `${group} ${groupSequence}`)).toEqual(
      messages.map(({ text }) => text),
    );
  });
});
