import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { bodyOf, Content } from '../../src/endpoints/jms/brokers/openwire/bodies.js';
import * as commands from '../../src/endpoints/jms/brokers/openwire/commands.js';
import { readDispatch } from '../../src/endpoints/jms/brokers/openwire/decode.js';
import { writeMessage } from '../../src/endpoints/jms/brokers/openwire/encode.js';
import { FrameReader, LARGEST_FRAME } from '../../src/endpoints/jms/brokers/openwire/frames.js';
import { Malformed, Reader } from '../../src/endpoints/jms/brokers/openwire/reader.js';
import { MESSAGE, TAG } from '../../src/endpoints/jms/brokers/openwire/types.js';
import { Writer } from '../../src/endpoints/jms/brokers/openwire/writer.js';
import { opened } from '../../src/endpoints/jms/connection.js';
import { Fault } from '../../src/proxy/fault.js';
import { TypedNumber } from '../../src/proxy/message.js';
import { describeOn, OPENWIRE } from '../support/sites.js';

const RUNS = { seed: 12, numRuns: 150 };
const ids = new commands.Ids('ID:bridge');
const envelope = {
  destination: { type: 'queue', name: 'Out' },
  idProducer: ids.producer,
  sequence: 5,
  timestamp: 1e12,
};

function frameOf(command) {
  const writer = new Writer();
  command(writer, 7);
  return Buffer.concat(writer.frame());
}

const encode = (message) => frameOf((writer, id) => writeMessage(writer, id, ids.producer, { ...envelope, message }));

function decode(frame) {
  // The size, the type, the command id and its flag, and then the consumer id.
  const reader = new Reader(frame, 10);
  reader.skipNested();
  return readDispatch(reader, { now: 0, ack: () => undefined })?.received;
}

const short = fc.string({
  unit: fc.oneof(
    fc.constantFrom('\0', '😀', 'é', '株', '\n'),
    fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
  ),
});
/** Some are long enough for OpenWire's second form of string, and for a body that is not copied. */
const text = fc.oneof(
  { weight: 9, arbitrary: short },
  { weight: 1, arbitrary: short.map((part) => `a${part}`.repeat(9000)) },
);
const bytes = fc.uint8Array({ maxLength: 300 }).map((array) => Buffer.from(array));
const recordOf = (value) =>
  fc.dictionary(fc.stringMatching(/^p[a-z株]{0,6}$/), value, { maxKeys: 5, noNullPrototype: true });

/** A value as the Java peer writes it. The floating ones are spelt as Java spells them. */
const halves = fc.integer({ min: -9999, max: 9999 }).map((number) => (number / 2).toFixed(1));
const primitive = fc.oneof(
  text,
  fc.boolean(),
  fc.integer(),
  fc.record({ Byte: fc.integer({ min: -128, max: 127 }).map(String) }),
  fc.record({ Short: fc.integer({ min: -32_768, max: 32_767 }).map(String) }),
  fc.record({ Long: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(String) }),
  fc.record({ Float: fc.oneof(halves, fc.constantFrom('0.1', '-0.0')) }),
  fc.record({ Double: fc.oneof(halves, fc.constantFrom('0.1', '-0.0')) }),
);
const item = fc.oneof(
  primitive,
  fc.record({ Character: fc.constantFrom('a', '株') }),
  fc.record({ Bytes: bytes.map((buffer) => buffer.toString('base64')) }),
);
const headers = {
  correlationId: short.map((part) => `c${part}`),
  type: short,
  persistent: fc.boolean(),
  priority: fc.integer({ min: 0, max: 9 }),
};

const isNumber = (value) => typeof value === 'object' && value && !('Character' in value || 'Bytes' in value);
const ownForm = (value) =>
  isNumber(value) ? new TypedNumber(Object.keys(value)[0].toLowerCase(), Object.values(value)[0]) : value;
const mapValues = (record, change) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
const withoutJmsx = (all) => Object.fromEntries(Object.entries(all).filter(([name]) => !name.startsWith('JMSX')));
/** Java's client garbles a NUL or an emoji in a map that it wrote itself, with or without a bridge between. */
const asJavaReads = (value) =>
  typeof value === 'string' && /[\0\u{10000}-\u{10ffff}]/u.test(value) ? expect.any(String) : value;
/** What JSON.parse makes of a value. */
const parsed = (value) =>
  isNumber(value) ? Number(Object.values(value)[0]) : (value?.Character ?? value?.Bytes ?? value);

describeOn(OPENWIRE, "the Java client's own codec", (site) => {
  it('reads every message that we write, and writes the same bytes for it', async () => {
    const peer = await site.peer();
    const message = fc.record({
      body: fc.oneof(fc.record({ text }), fc.record({ bytes })),
      properties: recordOf(primitive),
      fields: fc.record({ ...headers, group: short.map((part) => `g${part}`) }),
    });
    const property = fc.asyncProperty(message, async ({ body, properties, fields }) => {
      const frame = encode({
        body: body.bytes ?? Buffer.from(body.text),
        kind: body.bytes ? 'bytes' : 'text',
        properties: mapValues(properties, ownForm),
        replyTo: { type: 'topic', name: 'Replies' },
        ...fields,
      });
      const read = await peer.unmarshal(frame);
      expect(read.frame.equals(frame)).toBe(true);
      expect(read.message).toMatchObject({
        ...body,
        ...fields,
        messageId: 'ID:bridge:1:1:5',
        replyTo: { topic: 'Replies' },
      });
      expect(withoutJmsx(read.message.properties)).toEqual(properties);
    });
    await fc.assert(property, RUNS);
  });

  const javaMessage = fc.record({
    body: fc.oneof(
      fc.record({ text: fc.option(text) }),
      fc.record({ bytes }),
      fc.record({ map: recordOf(fc.option(item)) }),
      fc.record({ stream: fc.array(fc.option(item), { maxLength: 6 }) }),
      fc.record({ object: short }),
      fc.constant({ bodiless: true }),
    ),
    properties: recordOf(fc.oneof(primitive, fc.record({ Character: fc.constant('c') }), fc.array(fc.integer()))),
    fields: fc.record(headers),
    more: fc.record({ compressed: fc.boolean(), isForwarded: fc.boolean(), redeliveries: fc.nat(9) }),
  });

  it('writes messages that we read, and reads our copy of each as the original', async () => {
    const peer = await site.peer();
    const property = fc.asyncProperty(javaMessage, async ({ body, properties, fields, more }) => {
      const delivery = decode(await peer.marshal({ ...body, properties, ...fields, ...more }));
      const shown = opened(delivery, 2 ** 24).body;
      expect(delivery).toMatchObject({ ...fields, messageId: 'ID:java-1:7:3:9', deliveryCount: more.redeliveries + 1 });
      if ('text' in body) expect(shown.toString()).toBe(body.text ?? '');
      if (body.bytes) expect(shown).toEqual(body.bytes);
      if (body.map) expect(JSON.parse(shown)).toEqual(mapValues(body.map, parsed));
      if (body.stream) expect(JSON.parse(shown)).toEqual(body.stream.map(parsed));

      const { message } = await peer.unmarshal(encode(delivery));
      const [[kind, content]] = Object.entries(body);
      expect([message[kind], withoutJmsx(message.properties)]).toEqual([
        body.map ? mapValues(content, asJavaReads) : content,
        properties,
      ]);
      expect(message).toMatchObject(fields);
    });
    await fc.assert(property, RUNS);
  });

  it('reads each of our commands, and writes the same bytes for it', async () => {
    const [peer, consumer, source] = [await site.peer(), ids.consumer(3), { type: 'topic', name: 'News' }];
    const messageId = Buffer.concat([Buffer.from([1, 110, 0]), ids.producer, Buffer.alloc(16)]);
    const options = { source, prefetch: 9, selector: 'a = 1', durable: 'kept', exclusive: true, browse: true };
    for (const [command, facts] of [
      [commands.wireFormatInfo(15_000), /version=12.*MaxInactivityDuration=15000/],
      [
        commands.connectionInfo(ids, { clientId: 'me', username: 'ada' }),
        /clientId = me.*userName = ada.*clientMaster = true/,
      ],
      [commands.sessionInfo(ids), /sessionId = ID:bridge:1/],
      [commands.producerInfo(ids.producer), /producerId = ID:bridge:1:1.*windowSize = 0/],
      [
        commands.consumerInfo(consumer, options),
        /ID:bridge:1:3.*prefetchSize = 9.*browser = true.*a = 1.*kept.*exclusive = true/,
      ],
      [commands.destinationInfo(ids, source, 'remove'), /topic:..News, operationType = 1/],
      [commands.messageAck(consumer, source, 'range', messageId, messageId, 4), /ackType = 2.*messageCount = 4/],
      [commands.removeInfo(consumer, 41), /lastDeliveredSequenceId = 41/],
      [commands.transactionInfo(ids, ids.nextTransaction(), 'commit'), /type = 2.*TX:ID:bridge:\d/],
      [commands.keepAlive, /KeepAliveInfo/],
      [commands.shutdown, /ShutdownInfo/],
    ]) {
      const frame = frameOf(command);
      const read = await peer.unmarshal(frame);
      expect([read.command, read.frame]).toEqual([expect.stringMatching(facts), frame]);
    }
  });

  it('writes frames from which, however they are damaged, we get a message or a named error', async () => {
    const peer = await site.peer();
    const frames = [];
    for (const { body, properties, fields, more } of fc.sample(javaMessage, { seed: 3, numRuns: 40 }))
      frames.push(await peer.marshal({ ...body, properties, ...fields, ...more }));
    const edits = fc.array(fc.tuple(fc.nat(600), fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 127, 255))), {
      maxLength: 4,
    });
    const outcomes = new Set();
    const property = fc.property(
      fc.constantFrom(...frames),
      edits,
      fc.option(fc.nat(), { freq: 2 }),
      (frame, changes, cut) => {
        const damaged = Buffer.from(cut === null ? frame : frame.subarray(0, cut % frame.length));
        for (const [at, byte] of changes) damaged[at % damaged.length] = byte;
        try {
          const delivery = decode(damaged);
          if (delivery) encode(delivery);
          outcomes.add(delivery?.unreadable ? 'unreadable' : delivery && opened(delivery, 2 ** 20) && 'read');
        } catch (error) {
          if (!(error instanceof Malformed || error instanceof Fault)) throw error;
          outcomes.add(error.constructor.name);
        }
      },
    );
    fc.assert(property, { seed: 12, numRuns: 20_000 });
    expect([...outcomes]).toEqual(expect.arrayContaining(['read', 'unreadable', 'Malformed', 'Fault']));
  });
});

describe('frames', () => {
  const int = (value) => frameOf((writer) => writer.reset().int(0).int(value)).subarray(4);

  /** Feeds bytes as a socket would, in reads of at most these sizes. Returns the largest buffer that was asked for. */
  function feed(reader, bytes, sizes = [Infinity]) {
    let largest = 0;
    for (let at = 0, turn = 0; at < bytes.length; turn++) {
      const room = reader.room();
      const length = bytes.copy(room, 0, at, Math.min(bytes.length, at + sizes[turn % sizes.length]));
      largest = Math.max(largest, room.buffer.byteLength);
      reader.filled(length);
      at += length;
    }
    return largest;
  }

  function collector() {
    const frames = [];
    const reader = new FrameReader((buffer, start, end, oversize) =>
      frames.push(oversize ?? buffer.subarray(start, end)),
    );
    reader.limit = Infinity;
    return { frames, reader };
  }

  it('are the same wherever the reads break, and stay so after later reads', () => {
    const length = fc.oneof(fc.integer({ min: 1, max: 3000 }), fc.integer({ min: 30_000, max: 140_000 }));
    const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1000, max: 200_000 })), {
      maxLength: 5,
    });
    const property = fc.property(fc.array(length, { maxLength: 30 }), sizes, (lengths, reads) => {
      const [{ frames, reader }, sent] = [collector(), lengths.map((size, index) => Buffer.alloc(size, `${index}.`))];
      feed(reader, Buffer.concat(sent.flatMap((frame) => [int(frame.length), frame])), [...reads, 70_000]);
      expect(frames.map((frame, index) => frame.equals(sent[index]))).toEqual(sent.map(() => true));
      expect(reader.isMidFrame).toBe(false);
    });
    fc.assert(property, RUNS);
  });

  it('that are too large cost a megabyte, and the next one is read', () => {
    const [{ frames, reader }, filler] = [collector(), Buffer.alloc(2 ** 20)];
    let largest = feed(reader, int(LARGEST_FRAME + filler.length));
    for (let fed = 0; fed <= LARGEST_FRAME; fed += filler.length) largest = Math.max(largest, feed(reader, filler));
    feed(reader, Buffer.concat([int(4), Buffer.from('next')]));
    expect(frames.map(String)).toEqual([String(LARGEST_FRAME + filler.length), 'next']);
    expect(largest).toBeLessThan(2 ** 21);
  });

  it.each([0, -1])('of %i bytes are refused', (size) => {
    expect(() => feed(collector().reader, int(size))).toThrow(`a frame claims to have ${size} bytes`);
  });
});

describe('bodies that grow as they are read', () => {
  const read = (type, bytes, isCompressed) => () => bodyOf(new Content(type, bytes, isCompressed)).readBody(2 ** 20);

  it.each([
    ['expands past the limit of 1048576', read(MESSAGE.object, deflateSync(Buffer.alloc(2 ** 26)), true)],
    ['over 500000 values', read(MESSAGE.stream, Buffer.alloc(600_000, TAG.null), false)],
    ['nested over 200 deep', read(MESSAGE.stream, Buffer.alloc(50_000, Buffer.from([TAG.list, 0, 0, 0, 1])), false)],
    ['runs past its end', read(MESSAGE.map, Buffer.from([127, 255, 255, 255]), false)],
    ['incorrect header check', read(MESSAGE.text, Buffer.from('not zlib'), true)],
  ])('are refused: %s', (reason, reading) => expect(reading).toThrow(reason));
});
