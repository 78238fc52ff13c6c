// Keeps dead letters on Kafka, where reading removes nothing. A letter is removed by a tombstone with its key.
import { randomUUID } from 'node:crypto';
import type { BrokerMessage, ConsumeOptions, Receiver, Sending, Subscription } from '../../../connection.js';
import { toRecord } from '../mapping.js';
import { isMissingTopic } from '../refusals.js';
import { Catalogue, type Shelf } from './catalogue.js';
import { TopicLock } from './lock.js';
import { LetterReader, type LetterTools } from './reader.js';
import { letterRecordOf } from './records.js';
import { assertKeepsLetters, ensureLetterTopic } from './topic.js';

/** However many a topic has, letters go to one partition, so that they are replayed in the order in which they came. */
const PARTITION = 0;

/** The topics of letters that one connection uses. */
export class Letters {
  /** The checks of topics that have passed, or are under way. */
  readonly #checks = new Map<string, Promise<void>>();
  readonly #catalogues = new Map<string, Catalogue>();

  constructor(private readonly tools: LetterTools) {}

  send(topic: string, message: BrokerMessage): Sending {
    const { cluster, producer, convention } = this.tools;
    // A letter that is written twice, since Kafka did not confirm it at first, is then still one.
    const messageId = String(message.properties.replywayLetterId ?? randomUUID());
    const record = letterRecordOf(messageId, toRecord(message, convention));
    const lookUp = () => ensureLetterTopic(cluster, topic);
    const store = () => producer.send(topic, record, { partition: PARTITION, lookUp }).confirmed;
    return { messageId, confirmed: this.#checked(topic).then(store) };
  }

  /** A topic that cannot be created stops no proxy. Parking says so, if it comes to that. */
  async prepare(topic: string): Promise<void> {
    await ensureLetterTopic(this.tools.cluster, topic).catch(() => undefined);
    await assertKeepsLetters(this.tools.cluster, topic);
  }

  async count(topic: string): Promise<number> {
    let count = 0;
    for (const { offsets, uncatalogued } of (await this.#shelvesOf(topic)).values())
      count += offsets.size + uncatalogued;
    return count;
  }

  async read(options: ConsumeOptions, receiver: Receiver): Promise<Subscription> {
    const topic = options.source.name;
    const shelves = await this.#shelvesOf(topic);
    if (options.browse || shelves.size === 0) return new LetterReader(this.tools, shelves, options, receiver);
    const lock = new TopicLock(this.tools.cluster, topic);
    try {
      await lock.acquired();
      // Whoever had the lock before may have removed letters.
      return new LetterReader(this.tools, await this.#shelvesOf(topic), options, receiver, lock);
    } catch (error) {
      await lock.release();
      throw error;
    }
  }

  /** A missing topic has no letters, and looking does not create it. */
  async #shelvesOf(topic: string): Promise<ReadonlyMap<number, Shelf>> {
    const { cluster } = this.tools;
    try {
      await cluster.leadersOf(topic);
    } catch (error) {
      if (isMissingTopic(error)) return new Map();
      throw error;
    }
    await this.#checked(topic);
    const catalogue = this.#catalogues.get(topic) ?? new Catalogue(cluster, topic);
    this.#catalogues.set(topic, catalogue);
    return catalogue.update();
  }

  /** Creates the topic if it is missing. One that fails is checked again, since an operator may have mended it. */
  #checked(topic: string): Promise<void> {
    const { cluster } = this.tools;
    let check = this.#checks.get(topic);
    if (!check) {
      check = ensureLetterTopic(cluster, topic).then(() => assertKeepsLetters(cluster, topic));
      check.catch(() => this.#checks.delete(topic));
      this.#checks.set(topic, check);
    }
    return check;
  }
}
