// What every adapter implements: a connection to a broker, and the messages that pass over it.
import type { ConnectionOptions } from 'node:tls';
import type { Logger } from 'pino';
import type { Destination } from '../../config/messaging/destinations.js';
import type { BrokerSettings } from '../../config/schema/brokers.js';
import type { MessageFormat } from '../../config/schema/jms-endpoints.js';
import type { Fault } from '../../proxy/fault.js';
import type { NativeValue, TypedNumber } from '../../proxy/message.js';
import type { LogInspector } from './log-inspector.js';
import type { BrokerTraits } from './traits.js';

export type { Destination };

export type PropertyValue = string | number | boolean | TypedNumber | NativeValue;

export interface BrokerMessage {
  /** UTF-8 when `kind` is `text` or `map`; a map is a JSON object. */
  readonly body: Buffer;
  /** Absent where the protocol does not tell text from bytes. */
  readonly kind?: 'text' | 'bytes' | 'map';
  /** The body as its protocol encoded it. An adapter sends its own kind in place of `body`, and ignores others. */
  readonly native?: object;
  /**
   * How it is written, where a broker's clients have several ways. An adapter names the dialect of what it receives, and
   * a reply takes its request's. Where it is absent, a `native` body keeps the dialect that it came in.
   */
  readonly dialect?: string;
  /** The settings of the endpoint that sends it, from which an adapter reads those that only its broker has. */
  readonly format?: Partial<MessageFormat>;
  /** The protocol's own field, where it has one. */
  readonly contentType?: string;
  /** An adapter escapes any name that its broker would read as a command. */
  readonly properties: Readonly<Record<string, PropertyValue>>;
  readonly correlationId?: string;
  readonly replyTo?: Destination;
  readonly persistent: boolean;
  readonly priority?: number;
  readonly type?: string;
  readonly group?: string;
  readonly groupSequence?: number;
  /** Milliseconds for which the broker holds the message back. They count towards its time to live. */
  readonly delay?: number;
  /** Properties that the broker is meant to act on. Unlike `properties`, they keep their names. */
  readonly instructions?: Readonly<Record<string, string | number>>;
  /** Milliseconds from now, so that no clock but the broker's matters. A received one may be 0 or less. */
  readonly timeToLive?: number;
}

/** The `dialect` of a message that is written as its protocol has it. */
export const PLAIN_DIALECT = 'plain';

/** A message that says nothing, for asking the broker something. */
export const EMPTY_MESSAGE = { body: Buffer.alloc(0), kind: 'bytes', properties: {}, persistent: false } as const;

/** A message that its sender can still complete. */
export type Draft = { -readonly [Key in keyof BrokerMessage]: BrokerMessage[Key] } & {
  properties: Record<string, PropertyValue>;
};

/** Notes of the attempts at a message that never ended. A count is undefined where no notes can be kept. */
export interface NotesOfAttempts {
  /** How many other processes began on the message and did not finish. */
  count(key: string): Promise<number | undefined>;
  /** Notes that this process begins on it, and resolves as `count` does. */
  write(key: string): Promise<number | undefined>;
  /** Removes every process's notes for it. */
  erase(key: string): void;
}

/** A message as a consumer gets it from its broker. */
export interface ReceivedMessage extends BrokerMessage {
  readonly messageId?: string;
  /** The actual queue or topic, which a wildcard subscriber cannot work out by itself. Not every broker says. */
  readonly source?: Destination;
  readonly redelivered: boolean;
  /** 1 for a first delivery, where the broker counts. */
  readonly deliveryCount?: number;
  /** Present where the broker's adapter keeps a redelivered message's notes itself, and needs no queue for them. */
  readonly attemptNotes?: NotesOfAttempts;
  /**
   * Epoch milliseconds, by the broker's clock or else its sender's. Present where a broker that restarts forgets what
   * it had delivered.
   */
  readonly sentAt?: number;
  /** Its broker has no kinds of message, and its senders seldom name a content type, so text is known by its looks. */
  readonly mayBeText?: boolean;
  /** Why `body` does not stand for what was sent. */
  readonly unreadable?: string;
  /** Present while `body` is compressed or encoded. Throws a Fault if it is damaged, or would grow past `limit`. */
  readonly readBody?: (limit: number) => Buffer;
  /** Removes the message from the broker. Does nothing the second time, or once its subscription has ended. */
  ack(this: void): void;
  /**
   * Says whether it may have been passed on. Present where a message that is given back is not otherwise `redelivered`.
   */
  markTried?(this: void, wasTried: boolean): void;
  /**
   * True once the broker wants it back for another consumer. No further attempt at it may begin. Present where a broker
   * moves messages between consumers that live on.
   */
  isRecalled?(this: void): boolean;
  /** Says that the work on it has ended, acknowledged or not. It comes with `isRecalled`. */
  release?(this: void): void;
  /** In place of `ack`, has the broker move the message to its own dead-letter queue. Present where it would. */
  leaveToBroker?(this: void): void;
}

export interface Sending {
  /** The id that consumers will see, where it can be known. It is certain once `confirmed` resolves. */
  readonly messageId: string | undefined;
  /** Resolves when the broker has taken the message, and otherwise rejects with a Fault. */
  readonly confirmed: Promise<void>;
}

/** How far a reader has come in each part of a queue that is a log. Only the adapter makes sense of it. */
export type Bookmark = Map<number, number>;

export interface ConsumeOptions {
  readonly source: Destination;
  /** The most messages that may be unacknowledged at once. */
  readonly prefetch: number;
  readonly selector?: string;
  /** Names a durable subscription to a topic. */
  readonly durable?: string;
  /** Where a queue is a log: the consumers that share its messages. By default, `defaultConsumerGroup`. */
  readonly consumerGroup?: string;
  /**
   * Where a queue is a log: reads it beside all other consumers, from where an earlier subscription with this bookmark
   * ended, or else from now on.
   */
  readonly bookmark?: Bookmark;
  /** With an empty bookmark, begins at this time, in epoch milliseconds. `onDrained` then tells of the log's end. */
  readonly since?: number;
  /** No other consumer gets messages while this one lasts. */
  readonly exclusive?: boolean;
  /** In a network of brokers, it draws no message from the others. It needs `hasLocalConsumers`. */
  readonly isLocal?: boolean;
  /**
   * Ranks it among a queue's consumers, where the broker can, from -128 to 127. The default is 0, and higher ones are
   * served first.
   */
  readonly priority?: number;
  /** Shows messages and leaves them on the queue, acknowledged or not. */
  readonly browse?: boolean;
  /** Some messages will only be looked at, which must bring them no closer to a broker's delivery limit. */
  readonly leavesMessages?: boolean;
  /** An exchange and key to bind the queue to. */
  readonly binding?: Destination;
}

/** What is to be counted, where a queue is a log and so has no one length. */
export type CountOptions = Pick<ConsumeOptions, 'consumerGroup'> & Pick<Destination, 'holdsLetters'>;

export interface Receiver {
  /** Never throws. May be called before the subscription is returned. */
  onMessage(received: ReceivedMessage): void;
  /** The broker ended the subscription and the connection lives on. */
  onEnded(reason: Fault): void;
  /** The largest body that it can use, for an adapter that must unpack a message before it can deliver it. */
  maxBody?(this: void): number;
  /** How long an attempt at a message can take, for an adapter that recalls messages and waits for them. */
  longestAttempt?(this: void): number;
  /** All that the queue held has been shown, where the broker says so. A browse then shows no more. */
  onDrained?(): void;
}

/** For a subscription whose messages do not matter. */
export const IGNORING: Receiver = { onMessage: () => undefined, onEnded: () => undefined };

export interface Subscription {
  /** Gives the unacknowledged messages back to the broker. Never rejects. */
  close(): Promise<void>;
  /** Changes how many messages may be unacknowledged at once. Present where the protocol can. */
  setPrefetch?(this: void, prefetch: number): void;
}

export interface TemporaryQueue extends Subscription {
  readonly address: Destination;
}

/**
 * One session with a broker. It never reconnects. When it is lost, everything that is pending rejects with a
 * `broker-down` Fault, and the broker redelivers what was not acknowledged.
 */
export interface Connection {
  /** The broker's own name and version. */
  readonly server: string;
  /** Resolves with the reason once the connection has ended, however that came about. */
  readonly lost: Promise<Error>;
  readonly isOpen: boolean;
  /** What every message id of this connection contains, where those can be known. */
  readonly messageIdPrefix: string | undefined;
  /** Milliseconds by which the broker's clock is ahead of ours, where it shows. */
  readonly clockSkew?: number;
  /** True while `send` cannot tell the id that a message gets. */
  readonly hidesMessageIds?: boolean;
  /** A message may come again without being marked `redelivered`. */
  readonly hidesRedeliveries?: boolean;
  /** It honours a consumer's `isLocal`. */
  readonly hasLocalConsumers?: boolean;
  /** Absent for a broker inside this process. */
  readonly traits?: BrokerTraits;
  /** Present where queues are logs. */
  readonly logs?: LogInspector;
  /** Never throws, and a message that is refused harms no other. */
  send(destination: Destination, message: BrokerMessage): Sending;
  /** Resolves once the broker has accepted the subscription. */
  consume(options: ConsumeOptions, receiver: Receiver): Promise<Subscription>;
  /**
   * A queue that only this connection reads. Its messages need no acknowledgement. `burst` is how many may come at
   * once.
   */
  openTemporaryQueue(receiver: Receiver, burst?: number): Promise<TemporaryQueue>;
  /** How many consumers a queue has, or undefined where the broker does not say. It sends nothing to the queue. */
  countConsumers(queue: string, options?: CountOptions): Promise<number | undefined>;
  /** How many messages a queue holds, where the broker says. See also the trait `hidesHeldMessages`. */
  countMessages?(queue: string, options?: CountOptions): Promise<number | undefined>;
  /** Creates a queue for dead letters if it can, and rejects if that queue would lose them. Present where one might. */
  prepareForLetters?(queue: string): Promise<void>;
  /** Whether the broker forwards to another, or undefined if it does not say. It comes with the trait `network`. */
  isInNetwork?(): Promise<boolean | undefined>;
  /** Flushes acknowledgements, then ends the session. Never rejects. */
  close(): Promise<void>;
}

export interface ConnectOptions {
  /** The URL with no credentials, fit for a log. */
  readonly url: URL;
  readonly host: string;
  readonly port: number;
  readonly tls?: ConnectionOptions;
  readonly username?: string;
  readonly password?: string;
  /** Gives a valid token, where the broker has `oauth2`. */
  readonly accessToken?: () => Promise<string>;
  readonly heartbeat: number;
  readonly clientId?: string;
  /** A limit of the URL's own, beside the broker's. */
  readonly largestFrame?: number;
  /** How long one attempt to connect may take. */
  readonly connectTimeout: number;
  /** All of the broker's settings, from which an adapter reads those that only it has. */
  readonly settings: BrokerSettings;
  readonly log: Logger;
  /** Aborts the attempt. It has no effect on a connection that was returned. */
  readonly signal: AbortSignal;
}

export type Connector = (options: ConnectOptions) => Promise<Connection>;

/** The server can never serve this configuration, so trying again is pointless. */
export class UnsupportedBroker extends Error {}

/** The message with its body read. Throws as `readBody` does. */
export function opened(received: ReceivedMessage, limit: number): ReceivedMessage {
  return received.readBody ? { ...received, body: received.readBody(limit), readBody: undefined } : received;
}

/**
 * Like `opened`, but never throws. A message that cannot be read keeps its body, and its `readBody` repeats the error.
 */
export function openedIfSound(received: ReceivedMessage, limit: number): ReceivedMessage {
  try {
    return opened(received, limit);
  } catch (error) {
    const readBody = () => {
      throw error;
    };
    return { ...received, readBody };
  }
}

export function refusedSending(fault: Fault): Sending {
  return { messageId: undefined, confirmed: Promise.reject(fault) };
}
