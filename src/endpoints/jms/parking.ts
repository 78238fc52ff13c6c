// Parks a dead letter or a stray reply on a queue, with the reason, and opens it again.
import type { QueueOptions } from '../../config/messaging/destinations.js';
import { Fault } from '../../proxy/fault.js';
import { emptyRecord, TypedNumber } from '../../proxy/message.js';
import type { BrokerMessage, Connection, ReceivedMessage, Destination, PropertyValue } from './connection.js';

/** The version of the `replyway*` properties and the envelope. Stored messages outlive a release. */
export const PARKED_FORMAT = 1;

/** Why a message was parked. Each field is stored as a property: `reason` as `replywayReason`, and so on. */
export interface ParkingNote {
  /** Where it was taken from, as `queue:Orders`, `topic:Prices` or `temporary-queue:`. */
  readonly source: string;
  /** The queue or topic that it was sent to, where `source` is a wildcard. */
  readonly origin?: string;
  /** A fault kind for a dead letter; for a reply, what kind of stray it is. */
  readonly kind: string;
  readonly reason: string;
  readonly proxy?: string;
  readonly requestId?: string;
  /** Ties a dead letter to the record of its own failure. Letters of 0.2.0 and earlier have none. */
  readonly letterId?: string;
  readonly delivery?: string;
  readonly attempts?: number;
}

export interface Parked {
  readonly format: number;
  readonly note: ParkingNote & { readonly time?: string; readonly messageId?: string };
  /** The message as it was first received, less its time to live. */
  readonly original: BrokerMessage;
}

const NOTE_PROPERTY =
  /^replyway(Format|Source|Origin|Kind|Reason|Proxy|RequestId|LetterId|Delivery|Attempts|Time|MessageId|Persistent|Envelope)$/;

export const sourceLabel = ({ type, name }: Destination): string => `${type}:${type.startsWith('temp') ? '' : name}`;

/**
 * Stores a persistent copy of `delivery` on `queue`, and resolves once the broker confirms. It does not acknowledge.
 */
export async function park(
  connection: Connection,
  queue: string,
  received: ReceivedMessage,
  note: ParkingNote,
  declare: QueueOptions = {},
): Promise<void> {
  const noted: Record<string, PropertyValue> = { replywayFormat: PARKED_FORMAT };
  const facts = {
    ...note,
    reason: note.reason.replace(/\p{Cc}+/gu, ' ').slice(0, 1000),
    time: new Date().toISOString(),
    messageId: received.messageId?.replaceAll('\0', '').slice(0, 250),
    persistent: received.persistent,
  };
  for (const [key, value] of Object.entries(facts)) {
    if (value !== undefined) noted[`replyway${key.charAt(0).toUpperCase()}${key.slice(1)}`] = value;
  }
  const destination = { type: 'queue', name: queue, declare, holdsLetters: true } as const;
  const original = copyOf(received);
  try {
    const properties = Object.assign(emptyRecord<PropertyValue>(), original.properties, noted);
    await connection.send(destination, { ...original, properties, persistent: true }).confirmed;
  } catch (error) {
    // A client of another protocol can write headers that ours cannot, so those travel inside the body.
    if (!(error instanceof Fault) || error.status >= 500 || error.kind === 'too-large') throw error;
    const body = Buffer.from(
      JSON.stringify({ ...original, native: undefined, body: original.body.toString('base64') }),
    );
    const properties = { ...noted, replywayEnvelope: true };
    await connection.send(destination, { body, kind: 'text', properties, persistent: true }).confirmed;
  }
}

/** Like `park`. Of a message that is too large to copy, it parks only the note if the broker will keep the original. */
export async function parkOrReport(
  connection: Connection,
  queue: string,
  received: ReceivedMessage,
  note: ParkingNote,
  declare?: QueueOptions,
) {
  try {
    await park(connection, queue, received, note, declare);
  } catch (error) {
    if (!(error instanceof Fault) || error.kind !== 'too-large' || !received.leaveToBroker) throw error;
    const bare = { ...received, body: Buffer.alloc(0), kind: 'bytes', native: undefined, properties: {} } as const;
    const keptIn = connection.traits?.ownDeadLetterQueue ?? "the broker's own dead-letter queue";
    const reason = `it is too large to copy, and is kept whole in ${keptIn}. It failed as ${note.kind}: ${note.reason}`;
    await park(connection, queue, bare, { ...note, kind: 'unreadable', reason }, declare);
    received.leaveToBroker();
  }
}

/** The parts of a message that a copy keeps. */
export function copyOf(message: BrokerMessage): BrokerMessage {
  const { body, kind, native, contentType, properties, correlationId, replyTo, persistent, priority, type } = message;
  const { group, groupSequence } = message;
  return {
    body,
    kind,
    native,
    contentType,
    properties,
    correlationId,
    replyTo,
    persistent,
    priority,
    type,
    group,
    groupSequence,
  };
}

/** Opens what `park` stored. Undefined for any other message. */
export function readParked(received: ReceivedMessage): Parked | undefined {
  const text = (key: string) => received.properties[`replyway${key}`]?.toString();
  if (text('Format') === undefined) return undefined;
  const note = {
    source: text('Source') ?? '',
    origin: text('Origin'),
    kind: text('Kind') ?? '',
    reason: text('Reason') ?? '',
    proxy: text('Proxy'),
    requestId: text('RequestId'),
    letterId: text('LetterId'),
    delivery: text('Delivery'),
    attempts: text('Attempts') === undefined ? undefined : Number(text('Attempts')),
    time: text('Time'),
    messageId: text('MessageId'),
  };
  const stored = text('Envelope') === 'true' ? openEnvelope(received.body) : copyOf(received);
  const properties = Object.fromEntries(
    Object.entries(stored.properties).filter(([name]) => !NOTE_PROPERTY.test(name)),
  );
  return {
    format: Number(text('Format')),
    note,
    original: { ...stored, properties, persistent: text('Persistent') === 'true' },
  };
}

function openEnvelope(envelope: Buffer): BrokerMessage {
  const stored = JSON.parse(envelope.toString()) as Omit<BrokerMessage, 'body'> & { body: string };
  const properties = Object.entries(stored.properties).map(([name, value]): [string, PropertyValue] => [
    name,
    typeof value === 'object' && 'digits' in value ? new TypedNumber(value.type, value.digits) : value,
  ]);
  return { ...stored, body: Buffer.from(stored.body, 'base64'), properties: Object.fromEntries(properties) };
}
