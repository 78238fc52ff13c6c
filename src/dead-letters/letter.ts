// A dead letter: what it holds, and whether it can be replayed.
import { headerNameOf } from '../config/messaging/property-names.js';
import { CHANGES_ON_QUEUE } from '../config/messaging/reserved-names.js';
import { destinationName } from '../config/schema/jms-endpoints.js';
import { openedIfSound, type BrokerMessage, type ReceivedMessage } from '../endpoints/jms/connection.js';
import { REPLAY_MARK } from '../endpoints/jms/letter-ids.js';
import { contentTypePropertyOf } from '../endpoints/jms/message-mapping.js';
import { PARKED_FORMAT, readParked, type Parked } from '../endpoints/jms/parking.js';
import { digestOf } from '../proxy/digest.js';
import { faultKinds } from '../proxy/fault.js';
import { HIDDEN, isSecretName } from '../proxy/secrets.js';
import { textOf } from '../formats/text.js';

/** A compressed or encoded body that is damaged, or would grow past this, is shown as it is stored. */
const LARGEST_OPENED = 128 * 2 ** 20;

/** A message on a dead-letter queue as JSON. One that Replyway did not park has no note. */
export type DeadLetter = Partial<Parked['note']> & {
  /** Its message id on the dead-letter queue. */
  readonly id: string | undefined;
  /** What chooses this letter and no other. For one that Replyway parked, it is the id. */
  readonly key: string;
  readonly correlationId: string | undefined;
  /** Its message group, which on some brokers is called its key. */
  readonly group: string | undefined;
  readonly contentType: string | undefined;
  readonly properties: Record<string, string>;
  /** The size of the whole body. */
  readonly bytes: number;
  readonly body: string;
  readonly encoding: 'utf8' | 'base64';
  /** `body` is only the start. */
  readonly isCut: boolean;
  /** It was replayed before, and failed again. */
  readonly wasReplayed: boolean;
  /** Why it cannot be replayed at all. */
  readonly obstacle: string | undefined;
  /** Why it can be replayed only to a queue that is named. */
  readonly needsQueue: string | undefined;
};

/** Undefined for a message that Replyway did not park, or whose envelope is damaged. */
function tryReadParked(received: ReceivedMessage): Parked | undefined {
  try {
    return readParked(received);
  } catch {
    return undefined;
  }
}

/** One message of a dead-letter queue, while it is being read. */
export class Letter {
  readonly parked: Parked | undefined;
  #opened: BrokerMessage | undefined;

  constructor(readonly received: ReceivedMessage) {
    this.parked = tryReadParked(received);
  }

  /** Another system's messages may have no id, or all the same one. */
  get key(): string {
    const { messageId, correlationId, body, properties } = this.received;
    if (this.parked && messageId !== undefined) return messageId;
    const own = Object.entries(properties).filter(([name]) => !CHANGES_ON_QUEUE.test(name));
    return digestOf(JSON.stringify([messageId, correlationId, digestOf(body), own.map(String).sort()])).slice(0, 22);
  }

  /** The message that failed, with its body uncompressed. */
  get message(): BrokerMessage {
    if (this.#opened) return this.#opened;
    const received = openedIfSound(this.received, LARGEST_OPENED);
    const parked = received === this.received ? this.parked : tryReadParked(received);
    return (this.#opened = parked?.original ?? received);
  }

  get contentType(): string | undefined {
    const { message } = this;
    return message.contentType ?? message.properties[contentTypePropertyOf(message) ?? '']?.toString();
  }

  /** The body's characters, or undefined if it is not text in its charset. */
  get text(): string | undefined {
    const { body, kind } = this.message;
    try {
      const isUtf8 = kind === 'text' || kind === 'map';
      const text = textOf({
        body,
        kind: 'bytes',
        contentType: isUtf8 ? 'text/plain; charset=utf-8' : this.contentType,
      });
      return isUtf8 || !text.includes('\0') ? text : undefined;
    } catch {
      return undefined;
    }
  }

  /** The queue that it came from, where it can go back there. */
  get sourceQueue(): string | undefined {
    const name = /^queue:(.*)$/s.exec(this.#origin)?.[1];
    return destinationName.safeParse(name).success ? name : undefined;
  }

  get obstacle(): string | undefined {
    if (!this.parked) return 'Replyway did not park it';
    const { format, note, original } = this.parked;
    if (format !== PARKED_FORMAT) return 'a later release of Replyway parked it';
    if (note.kind === 'unreadable' && original.body.length === 0)
      return 'its body could not be read when it was parked';
    return original.body.length > 0 ? this.received.unreadable : undefined;
  }

  get needsQueue(): string | undefined {
    if (!this.parked) return undefined;
    if (!(faultKinds as string[]).includes(this.parked.note.kind)) return 'it is a reply that no call waits for';
    if (this.#origin.startsWith('topic:')) return 'every subscriber of its topic would get it again';
    return this.sourceQueue === undefined ? 'its source is not a queue' : undefined;
  }

  /** Whether its ids, its note, its properties or its whole body hold `text`, in any case. Secrets are not searched. */
  holds(text: string): boolean {
    const wanted = text.toLowerCase();
    const has = (part: unknown) => typeof part === 'string' && part.toLowerCase().includes(wanted);
    const facts = [
      this.received.messageId,
      this.message.correlationId,
      this.message.group,
      ...Object.values<unknown>({ ...this.parked?.note }),
    ];
    return facts.some(has) || Object.entries(this.#shownProperties).flat().some(has) || has(this.text);
  }

  /** `bodyLength` is the most characters, or bytes, of the body to give. */
  describe(bodyLength: number): DeadLetter {
    const { message, text } = this;
    const { body, correlationId, group, properties } = message;
    // A slice would keep the whole text in memory.
    const start = text === undefined ? body.subarray(0, bodyLength) : Buffer.from(text.slice(0, bodyLength));
    const encoding = text === undefined ? 'base64' : 'utf8';
    return {
      id: this.received.messageId,
      key: this.key,
      ...this.parked?.note,
      correlationId,
      group,
      contentType: this.contentType,
      properties: this.#shownProperties,
      bytes: body.length,
      body: start.toString(encoding),
      encoding,
      isCut: (text ?? body).length > bodyLength,
      wasReplayed: REPLAY_MARK in properties,
      obstacle: this.obstacle,
      needsQueue: this.needsQueue,
    };
  }

  get #origin(): string {
    return this.parked?.note.origin ?? this.parked?.note.source ?? '';
  }

  get #shownProperties(): Record<string, string> {
    const entries = Object.entries(this.message.properties).filter(([name]) => name !== REPLAY_MARK);
    return Object.fromEntries(
      entries.map(([name, value]) => [name, isSecretName(headerNameOf(name)) ? HIDDEN : String(value)]),
    );
  }
}
