// The other party on Kafka: its own Java producer, consumer and admin client.
import { randomUUID } from 'node:crypto';
import { Peer } from './peer.js';
import { until } from './processes.js';

const toBase64 = (value) => (value === undefined || value === null ? null : Buffer.from(value).toString('base64'));
const fromBase64 = (text) => (text === null ? null : Buffer.from(text, 'base64'));
const topicOf = (destination) => destination.queue ?? destination.topic ?? destination;

function toJson({ key, text, bytes, partition, headers = [], properties, correlationId, replyTo }) {
  const named = { ...properties, kafka_correlationId: correlationId, kafka_replyTopic: replyTo && topicOf(replyTo) };
  const all = [...headers, ...Object.entries(named).filter(([, value]) => value !== undefined)];
  return {
    partition,
    key: toBase64(key),
    value: toBase64(bytes ?? text),
    headers: all.map(([name, value]) => [name, toBase64(value)]),
  };
}

function fromJson(record) {
  const keyBytes = fromBase64(record.key);
  const bytes = fromBase64(record.value);
  const headers = record.headers.map(([name, value]) => [name, fromBase64(value)]);
  const properties = Object.fromEntries(headers.map(([name, value]) => [name, value && value.toString()]));
  const { topic, partition, offset, timestamp } = record;
  return {
    ...{ topic, partition, offset, timestamp, keyBytes, bytes, headers, properties },
    key: keyBytes && keyBytes.toString(),
    text: bytes && bytes.toString(),
    correlationId: properties.kafka_correlationId,
    replyTo: properties.kafka_replyTopic && { queue: properties.kafka_replyTopic },
  };
}

/**
 * A record to send has `text` or `bytes`, or neither for a tombstone, and any of `key`, `partition`, `properties` and
 * `headers`. The last is a list of `[name, value]`, which may repeat a name or have null. `correlationId` and `replyTo`
 * are the headers that Spring names so. A record that was read has all of these, and `keyBytes`, `topic` and `offset`.
 *
 * `settings` among any options are those of the Java client, such as `compression.type`.
 */
export class KafkaPeer extends Peer {
  #java;
  /** For each topic that this peer listens to, the next offset of each partition. */
  #positions = new Map();

  constructor(java) {
    super(java.errors);
    this.#java = java;
  }

  /** Creates a topic unless it exists, with `partitions` and `configs`. Resolves once each partition has a leader. */
  async declare(topic, options) {
    await this.#java.ask({ do: 'declare', topic, ...options });
    await until(() => this.partitions(topic), `the leaders of ${topic}`);
  }

  /** Creates a topic whose name starts with `prefix`, and resolves with the name. */
  async newTopic(prefix, options) {
    const topic = `${prefix}.${randomUUID().slice(0, 8)}`;
    await this.declare(topic, options);
    return topic;
  }

  /** Kafka has no temporary queues, so this is a topic of a new name. */
  async temporaryQueue() {
    return { queue: await this.newTopic('replies') };
  }

  /** Resolves with the record's `partition` and `offset`. */
  async send(to, record, options) {
    const [place] = await this.sendAll(to, [record], options);
    return place;
  }

  /** Sends records without waiting in between, so that they share batches. `transaction` is 'commit', 'abort' or 'open'. */
  sendAll(to, records, options) {
    return this.#java.ask({ do: 'send', topic: topicOf(to), records: records.map(toJson), ...options });
  }

  /** Commits the transaction that `sendAll` left open. */
  commit() {
    return this.#java.ask({ do: 'commit' });
  }

  /** Reads a topic from its start, and creates it if need be. With `group`, it reads as a member of that group. */
  listen(from, onRecord, options) {
    const positions = {};
    this.#positions.set(topicOf(from), positions);
    return this.#read('listen', from, options, (record) => {
      positions[record.partition] = record.offset + 1;
      onRecord(fromJson(record));
    });
  }

  /** Sends each key and value back, without leaving Java. */
  echo(from, options) {
    return this.#read('echo', from, options);
  }

  async #read(action, from, options, onRecord) {
    await this.declare(topicOf(from));
    return this.#java.start({ do: action, topic: topicOf(from), ...options }, onRecord);
  }

  /** Starts a `@KafkaListener` with `@SendTo`. It greets a name, or with `json` gives a quote for an order. */
  serveWithSpring(topic, options) {
    return this.#read('springServe', topic, options);
  }

  /** Resolves with what `ReplyingKafkaTemplate` gets for each value. It takes `replyTopic`, `replyPartition` and `json`. */
  callWithSpring(topic, values, options) {
    return this.#java.ask({ do: 'springCall', topic, values, ...options });
  }

  /** The names of all topics. */
  topics() {
    return this.#java.ask({ do: 'topics' });
  }

  /** For each partition, the node that is its `leader`, the nodes that are `inSync`, and its `end` offset. */
  partitions(topic) {
    return this.#java.ask({ do: 'partitions', topic });
  }

  /** A topic's settings, such as `cleanup.policy`. */
  configs(topic) {
    return this.#java.ask({ do: 'configs', topic });
  }

  /** A group's `state`, its `coordinator`, the partitions of each of its `members`, and the offsets `committed` by partition. */
  group(group, topic) {
    return this.#java.ask({ do: 'group', group, topic });
  }

  /** The `messages` that this peer has yet to read if it listens to the topic, and else those that a group has yet to commit. */
  async stats(topic, group = `replyway.${topic}`) {
    const positions = this.#positions.get(topic) ?? (await this.group(group, topic)).committed;
    const partitions = await this.partitions(topic);
    return { messages: partitions.reduce((sum, { end }, index) => sum + end - (positions[index] ?? 0), 0) };
  }

  remove(topic) {
    return this.#java.ask({ do: 'remove', topic });
  }

  /** Raises the number of a topic's partitions. */
  grow(topic, partitions) {
    return this.#java.ask({ do: 'grow', topic, partitions });
  }

  /** Deletes a partition's records before an offset, as retention does. */
  trim(topic, partition, offset) {
    return this.#java.ask({ do: 'trim', topic, partition, offset });
  }

  /** Moves a partition to one node, which then has its only copy. */
  async move(topic, partition, node) {
    await this.#java.ask({ do: 'move', topic, partition, node });
    const hasMoved = async () => (await this.partitions(topic))[partition].inSync.join() === String(node);
    await until(hasMoved, `partition ${partition} to move`);
  }

  /** Denies a user all use of a topic. It needs a secured Kafka. */
  forbid(topic, user) {
    return this.#java.ask({ do: 'forbid', topic, user });
  }

  close() {
    return this.#java.close();
  }
}
