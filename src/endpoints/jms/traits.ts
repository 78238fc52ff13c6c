// How one broker product behaves. Each adapter declares this, so that no other code needs the product's name.
import type { JmsSource } from '../../config/schema/jms-endpoints.js';

/**
 * What a client must allow for on one product, whichever protocol reaches it. A trait that is absent needs no allowance.
 * What a configuration may ask of a protocol is known before connecting, and is in `Capabilities` instead.
 */
export interface BrokerTraits {
  /** It may drop the messages that wait for a slow subscriber of a plain topic. */
  readonly dropsTopicBacklog?: boolean;
  /** Its store may take a durable subscription's acknowledgement to cover every earlier message. */
  readonly storesOnlyLastAck?: boolean;
  /** It accepts several exclusive consumers of a queue, and serves one at a time. */
  readonly keepsStandbys?: boolean;
  /** It reads `address::queue` as a queue on an address, where other queues get the same messages. */
  readonly sharesAddresses?: boolean;
  /** A message's group is its key, which a reply needs too. Unless it has its own, it gets its request's. */
  readonly keysReplies?: boolean;
  readonly deliveryLimit?: DeliveryLimit;
  /** Where `leaveToBroker` puts a message. */
  readonly ownDeadLetterQueue?: string;
  /** Present if it can be one of a network of brokers, which forward messages to wherever there is a consumer. */
  readonly network?: NetworkTraits;
  readonly scanning?: ScanningTraits;
  /** What an operator can do so that the broker tells how many consumers a queue has. */
  readonly countingAdvice?: string;
  /** What an operator can do so that the broker holds delayed messages back. */
  readonly schedulerAdvice?: string;
}

/** How often a broker delivers a message before it takes the message away. */
export interface DeliveryLimit {
  readonly byDefault: number;
  /** The setting that changes it, as an operator knows it. */
  readonly setting: string;
  /** The limit that a source declares its queue with, if any. A negative one means no limit. */
  declaredBy?(source: JmsSource): number | undefined;
}

export interface NetworkTraits {
  /** Selects the messages that have come from another broker. */
  readonly forwardedSelector: string;
  /** Whether a topic is one on which each broker reports about itself. */
  isAboutBroker(topic: string): boolean;
}

/** What a reader must allow for when it goes through a whole queue, and gives most of the messages back. */
export interface ScanningTraits {
  /** A browse ends after a number of messages that a policy sets, and looks the same as one that showed them all. */
  readonly cutsBrowse?: boolean;
  /** Present if it shows only the messages that fit in its memory. So many bytes of them can be relied on to fit. */
  readonly bytesSureToFit?: number;
  /** It loads a queue's next messages only when something happens there, such as a consumer coming or going. */
  readonly loadsOnActivity?: boolean;
  /** What is given back goes behind what was given back before. */
  readonly reordersReturns?: boolean;
  /** Giving back what a reader has not read is far slower than reading on. */
  readonly returnsSlowly?: boolean;
  /** Milliseconds for which it may deliver nothing, though it has counted more messages. */
  readonly longestPause?: number;
  /** It neither counts nor shows the messages that a consumer holds. */
  readonly hidesHeldMessages?: boolean;
}
