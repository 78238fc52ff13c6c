// Content types and charsets: what a body is, and its bytes as characters.
import { isAscii, isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import { MIMEType } from 'node:util';
import { getEncoding } from 'encoding-sniffer/sniffer';
import type Iconv from 'iconv-lite';
import { Fault } from '../proxy/fault.js';
import { memoize } from '../proxy/memoize.js';
import type { Payload } from '../proxy/message.js';

export interface MediaType {
  readonly essence: string;
  readonly charset: string | undefined;
  readonly isText: boolean;
  readonly isXml: boolean;
  readonly isJson: boolean;
  readonly isForm: boolean;
  /** The content type with its charset, if it names one, changed to UTF-8. */
  readonly asUtf8: string;
  /** The same, naming UTF-8 wherever a reader could assume another charset. */
  readonly namingUtf8: string;
}

const TEXT_TYPES =
  /^text\/|[/+](xml|json|yaml)$|^application\/(x-www-form-urlencoded|javascript|graphql|sql|x-ndjson|x-yaml|edifact|edi-x12|hl7-v2)$/;
/** The start of an XML declaration, as far as the name of an encoding other than UTF-8. */
const XML_ENCODING = /^(<\?xml\s[^>]{0,100}?encoding\s*=\s*["'])(?!utf-8["'])[\w.:-]+/i;

export const mediaTypeOf = memoize(parseMediaType);

function parseMediaType(contentType: string): MediaType {
  let essence = '';
  let charset: string | undefined;
  try {
    const type = new MIMEType(contentType);
    essence = type.essence;
    charset = type.params.get('charset')?.toLowerCase();
  } catch {
    // What is not a media type says nothing of the body, which then travels as bytes.
  }
  const isJson = /[/+]json$/.test(essence);
  const asUtf8 = charset === 'utf-8' ? contentType : contentType.replace(/(;\s*charset=)("[^"]*"|[^;]*)/i, '$1utf-8');
  const isForm = essence === 'application/x-www-form-urlencoded';
  const isClear = charset !== undefined || isJson || isForm;
  return {
    essence,
    charset,
    isText: TEXT_TYPES.test(essence),
    isXml: /[/+]xml$/.test(essence),
    isJson,
    isForm,
    asUtf8,
    namingUtf8: isClear ? asUtf8 : `${contentType}; charset=utf-8`,
  };
}

// iconv-lite is loaded on first use. Its tables are a tenth of the start-up time, and ASCII never needs them.
let loaded: typeof Iconv | undefined;
const charsets = () => (loaded ??= createRequire(import.meta.url)('iconv-lite') as typeof Iconv);

/** The charset of a body: by its content type, or else by its byte order mark or XML declaration, or else UTF-8. */
export function encodingOf({ body, contentType }: Payload): string {
  const { charset, isXml } = mediaTypeOf(contentType ?? '');
  // The label `utf-16` leaves the byte order to the mark.
  if (charset && charset !== 'utf-16') return charset;
  if (!charset && !mayNameItsCharset(body, isXml)) return 'utf-8';
  return getEncoding(body, { defaultEncoding: charset ?? 'utf-8', maxBytes: isXml ? DECLARATION_BYTES : 3 });
}

const DECLARATION_BYTES = 128;
const QUESTION_MARK = 0x3f;
const LEAST_FIRST_BYTE_OF_MARK = 0xef;

/** False for the usual start of UTF-8, which spares most bodies the sniffer. */
function mayNameItsCharset(body: Buffer, isXml: boolean): boolean {
  const first = body[0] ?? 0;
  if (first >= LEAST_FIRST_BYTE_OF_MARK) return true;
  if (!isXml) return false;
  const isUtf16 = first === 0 || body[1] === 0;
  return isUtf16 || declaresOtherCharset(body);
}

const declaresOtherCharset = (xml: Buffer) =>
  xml[1] === QUESTION_MARK && XML_ENCODING.test(xml.toString('latin1', 0, 160));

/** The body without a byte order mark, if it is in UTF-8 already. */
function ifUtf8(payload: Payload): Buffer | undefined {
  const { body, kind } = payload;
  if (kind === 'text') return body;
  if (encodingOf(payload).toLowerCase() !== 'utf-8' || !isUtf8(body)) return undefined;
  return body[0] === 0xef && body[1] === 0xbb && body[2] === 0xbf ? body.subarray(3) : body;
}

/** The characters of a body. Throws a Fault if they are not in its charset. */
export const textOf = (payload: Payload): string => ifUtf8(payload)?.toString() ?? decoded(payload);

/** The same, as UTF-8. */
export const utf8Of = (payload: Payload): Buffer => ifUtf8(payload) ?? Buffer.from(decoded(payload));

function decoded(payload: Payload): string {
  const encoding = encodingOf(payload);
  const iconv = charsets();
  try {
    return iconv.decode(payload.body, encoding, { fatal: true });
  } catch {
    throw iconv.encodingExists(encoding)
      ? new Fault(
          'bad-request',
          'not-sent',
          `the body is not valid ${encoding.toUpperCase()}; name its charset in Content-Type`,
        )
      : new Fault('unsupported-media', 'not-sent', `the charset ${JSON.stringify(encoding)} is unknown`);
  }
}

const ASCII = /^((us-?)?ascii|ansi_x3\.4-1968)$/i;
/** ISO 8859-1, -9 and -11, by their usual names. */
const EXTENDED_BY_WINDOWS = /^(iso[-_]?8859[-_]?(1|9|11)(:\d+)?|(csiso)?l(atin)?-?[15]|(cp|ibm)819|tis-?620)$/i;

/**
 * As browsers do, iconv-lite takes some charsets for the code pages of Windows that extend them. That suits reading.
 * But a strict reader, such as Java, would take the further characters for others, so those are not written.
 */
function areAllIn(charset: string, bytes: Buffer): boolean {
  if (ASCII.test(charset)) return isAscii(bytes);
  return !EXTENDED_BY_WINDOWS.test(charset) || !/[\x80-\x9f]/.test(bytes.toString('latin1'));
}

/**
 * Throws a Fault for an unknown charset, or for text that it cannot hold. `original` is the body that the text was
 * read from. If that went beyond the charset already, the text may too.
 */
export function encodeText(text: string, charset: string, original?: Buffer): Buffer {
  const iconv = charsets();
  if (!iconv.encodingExists(charset)) {
    throw new Fault('unsupported-media', 'not-sent', `the charset ${JSON.stringify(charset)} is unknown`);
  }
  const bytes = iconv.encode(text, charset);
  const isAllowed = areAllIn(charset, bytes) || (original !== undefined && !areAllIn(charset, original));
  if (isAllowed && iconv.decode(bytes, charset) === text) return bytes;
  throw new Fault('bad-request', 'not-sent', `the text has a character that ${String(charset)} does not have`);
}

/** Each byte that matches as `%XX`. */
export function percentEncoded(bytes: Buffer, unsafe: RegExp): string {
  return bytes
    .toString('latin1')
    .replace(unsafe, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`);
}

/** The bytes with each `%XX` undone. */
export function percentDecoded(bytes: Buffer): Buffer {
  const byteOf = (_: string, hex: string) => String.fromCharCode(parseInt(hex, 16));
  return Buffer.from(bytes.toString('latin1').replace(/%([\da-f]{2})/gi, byteOf), 'latin1');
}

/** Undefined for text that is not base64, which Node would read as far as it can. White space and the URL alphabet are allowed. */
export function bytesOfBase64(text: string): Buffer | undefined {
  const padding = text.indexOf('=');
  const isValid = !/[^\w\s+/=-]/.test(text) && (padding < 0 || !/[^=\s]/.test(text.slice(padding)));
  return isValid ? Buffer.from(text, 'base64') : undefined;
}

/** Undefined unless the text is base64 of UTF-8. */
export function textOfBase64(base64: string): string | undefined {
  const bytes = bytesOfBase64(base64);
  return bytes && isUtf8(bytes) ? bytes.toString() : undefined;
}

/** A form's charset is that of its `%XX` bytes, which no conversion of the text around them changes. */
function asFormText({ body, kind, contentType }: Payload, charset: string): Payload {
  const bytes = kind === 'text' && !isAscii(body) ? encodeText(body.toString(), charset) : body;
  return {
    body: isAscii(bytes) ? bytes : Buffer.from(percentEncoded(bytes, /[\x80-\xff]/g)),
    kind: 'text',
    contentType,
  };
}

/** The body as UTF-8 text, with its content type and XML declaration changed to say so. */
export function asText(payload: Payload): Payload {
  const { asUtf8, namingUtf8, charset, isXml, isForm } = mediaTypeOf(payload.contentType ?? '');
  if (isForm && charset && charset !== 'utf-8') return asFormText(payload, charset);
  let { body } = payload;
  const isPlain = isAscii(body);
  const isUtf8Already = payload.kind === 'text' || (isPlain && (charset === 'utf-8' || (!charset && !isXml)));
  if (!isUtf8Already) body = utf8Of(payload);
  if (declaresOtherCharset(body)) {
    body = Buffer.from(body.toString().replace(XML_ENCODING, '$1UTF-8'));
  }
  return { body, kind: 'text', contentType: payload.contentType && (isPlain ? asUtf8 : namingUtf8) };
}

/** Text where the content type is textual, and otherwise the same bytes. */
export function asDeclared(payload: Payload): Payload {
  return payload.contentType !== undefined && mediaTypeOf(payload.contentType).isText ? asText(payload) : payload;
}
