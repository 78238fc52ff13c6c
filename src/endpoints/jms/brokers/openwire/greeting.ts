import { UnsupportedBroker } from '../../connection.js';
import { Malformed, type Reader } from './reader.js';
import { MAGIC, VERSION } from './types.js';
import { ValueReader } from './values.js';

/** What a broker says of itself before anything else. */
export interface Greeting {
  readonly server: string;
  /** The broker closes the connection over a larger frame. */
  readonly largestFrame: number;
  /** It drops a peer that is silent for this many milliseconds. With 0 it never does, and sends no heartbeat. */
  readonly patience: number;
}

/** Reads a WireFormatInfo, after its type. */
export function readGreeting(reader: Reader): Greeting {
  if (!reader.bytes(MAGIC.length).equals(MAGIC)) throw new Malformed('its greeting is not that of ActiveMQ');
  const version = reader.int();
  if (version < VERSION) {
    throw new UnsupportedBroker(
      `it speaks OpenWire ${version}, and ${VERSION} is needed; upgrade ActiveMQ, or use its stomp:// port`,
    );
  }
  const bytes = reader.optionalBytes();
  const options = bytes ? new ValueReader(bytes).properties() : {};
  const { ProviderName = 'ActiveMQ', ProviderVersion = '', MaxFrameSize, MaxInactivityDuration } = options;
  const largestFrame = Number(MaxFrameSize?.toString());
  return {
    server: `${String(ProviderName)} ${String(ProviderVersion)}`.trim(),
    largestFrame: largestFrame > 0 ? largestFrame : Infinity,
    patience: Math.max(0, Number(MaxInactivityDuration?.toString()) || 0),
  };
}

/**
 * Reads a BrokerInfo, and throws for Artemis, whose greeting says "ActiveMQ". It gives its node's UUID as its id, and
 * a bare socket address as its URL. Its core clients would not see our message ids, so replies could go unmatched.
 */
export function assertIsNotArtemis(reader: Reader, { host }: URL): void {
  const id = reader.nested() === undefined ? undefined : reader.optionalText();
  const url = reader.optionalText();
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/.test(id ?? '') && !/^[\w+]+:\/\/[^/]/.test(url ?? '')) {
    throw new UnsupportedBroker(
      `it is Artemis; use amqp10://${host}, or the port of its AMQP acceptor if that is another`,
    );
  }
}
