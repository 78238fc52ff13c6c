// The compressed bodies of RabbitMQ's messages. One whose label is also HTTP's, such as `gzip`, is passed on as it is.
// One that Spring AMQP has labelled in its own way is read as its plain body, and stays compressed only on RabbitMQ.
import { inflateRawSync } from 'node:zlib';
import { CONTENT_ENCODING } from '../../../../config/messaging/property-names.js';
import { inflate } from '../../../../formats/compression.js';
import { Fault, reasonOf, tooLarge } from '../../../../proxy/fault.js';
import type { BrokerMessage, PropertyValue, ReceivedMessage } from '../../connection.js';
import { readContentEncoding } from '../content-encoding.js';

/** While a message has this header, Spring's GUnzipPostProcessor and its kin decompress it, whatever its label. */
export const AUTO_DECOMPRESS = 'springAutoDecompress';

/** The property that says that a body is compressed, as each style of `headerNames` writes it. */
const ENCODING_PROPERTIES = [CONTENT_ENCODING, 'Content-Encoding'];
const CAN_BE_UNDONE = /^(x-gzip|gzip|deflate|br|zip)$/i;

/** A body as it is published, with its content encoding. */
class LabelledBody {
  constructor(
    readonly body: Buffer,
    readonly label: string | undefined,
  ) {}
}

type Compression = Pick<ReceivedMessage, 'kind' | 'native' | 'readBody'>;

/** What a message's content encoding makes of its body. Undefined if it is not compressed. It updates `properties`. */
export function readCompression(
  body: Buffer,
  label: string,
  properties: Record<string, PropertyValue>,
): Compression | undefined {
  const { compressions, header } = readContentEncoding(label);
  if (header === undefined) return undefined;
  for (const name of ENCODING_PROPERTIES) Reflect.deleteProperty(properties, name);
  const native = new LabelledBody(body, label);
  const isSpringsOwn = header !== label || compressions.length > 1 || /^zip$/i.test(label);
  if (isSpringsOwn && compressions.every((name) => CAN_BE_UNDONE.test(name))) {
    return { native, readBody: (limit) => compressions.reduce((packed, name) => undo(name, packed, limit), body) };
  }
  properties[CONTENT_ENCODING] = header;
  return { kind: 'bytes', native: header === label ? undefined : native };
}

/** The body to publish, which is the compressed one that came if no step has changed it. */
export function labelledBodyOf({ body, native, properties }: BrokerMessage, keepsNative: boolean): LabelledBody {
  if (keepsNative && native instanceof LabelledBody) return native;
  return new LabelledBody(body, (properties[CONTENT_ENCODING] ?? properties['Content-Encoding'])?.toString());
}

function undo(compression: string, packed: Buffer, limit: number): Buffer {
  return compression.toLowerCase() === 'zip' ? unzip(packed, limit) : inflate(packed, compression, limit);
}

const ZIP_ENTRY = { signature: 0x04034b50, nameLengthAt: 26, extraLengthAt: 28, nameAt: 30 };

/** Spring's `zip` is an archive of one deflated entry. */
function unzip(archive: Buffer, limit: number): Buffer {
  try {
    if (archive.readUInt32LE(0) !== ZIP_ENTRY.signature) throw new Error('it does not start with an entry');
    const skipped = archive.readUInt16LE(ZIP_ENTRY.nameLengthAt) + archive.readUInt16LE(ZIP_ENTRY.extraLengthAt);
    return inflateRawSync(archive.subarray(ZIP_ENTRY.nameAt + skipped), { maxOutputLength: limit });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw tooLarge(limit);
    throw new Fault('bad-request', 'not-sent', `the body is not valid zip: ${reasonOf(error)}`);
  }
}
