// The codes of OpenWire version 12.

export const VERSION = 12;
export const MAGIC = Buffer.from('ActiveMQ');

export const COMMAND = {
  wireFormatInfo: 1,
  brokerInfo: 2,
  connectionInfo: 3,
  sessionInfo: 4,
  consumerInfo: 5,
  producerInfo: 6,
  transactionInfo: 7,
  destinationInfo: 8,
  keepAlive: 10,
  shutdown: 11,
  removeInfo: 12,
  connectionError: 16,
  consumerControl: 17,
  connectionControl: 18,
  producerAck: 19,
  messageDispatch: 21,
  messageAck: 22,
  response: 30,
  exceptionResponse: 31,
} as const;

export const MESSAGE = { none: 23, bytes: 24, map: 25, object: 26, stream: 27, text: 28, blob: 29 } as const;

export const DESTINATION = { queue: 100, topic: 101, 'temporary-queue': 102, 'temporary-topic': 103 } as const;

export const ID = {
  message: 110,
  localTransaction: 111,
  xaTransaction: 112,
  connection: 120,
  session: 121,
  consumer: 122,
  producer: 123,
  broker: 124,
} as const;

export const ACK = { delivered: 0, poison: 1, range: 2, individual: 4 } as const;

/** The tags of values in properties, maps and streams. */
export const TAG = {
  null: 0,
  boolean: 1,
  byte: 2,
  char: 3,
  short: 4,
  int: 5,
  long: 6,
  double: 7,
  float: 8,
  string: 9,
  bytes: 10,
  map: 11,
  list: 12,
  longString: 13,
} as const;
