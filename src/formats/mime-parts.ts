// The parts of a multipart body, read where they lie.
import { isUtf8 } from 'node:buffer';
import { MIMEType } from 'node:util';
import { Fault } from '../proxy/fault.js';
import type { Payload } from '../proxy/message.js';

export class Part {
  constructor(
    /** Its header lines. */
    readonly head: string,
    private readonly content: Buffer,
    /** Where it lies in the whole body, from its first header to the line break before the next boundary. */
    readonly start: number,
    readonly end: number,
  ) {}

  /** Its content, with any base64 undone. */
  get payload(): Payload {
    return {
      body: decoded(this.content, valueIn(this.head, ENCODING)?.toLowerCase()),
      kind: 'bytes',
      contentType: valueIn(this.head, TYPE),
    };
  }
}

const MOST_PARTS = 10_000;
const LONGEST_HEAD = 16_384;

/** A pattern for one header of a part, with the lines that continue it. */
export const headerLine = (name: string): RegExp =>
  new RegExp(String.raw`(?<=^|\n)${name}[ \t]*:[ \t]*([^\r\n]*(?:\r?\n[ \t][^\r\n]*)*)(\r?\n)?`, 'i');

/** The value of the header that `line` finds, on one line. */
export const valueIn = (head: string, line: RegExp): string | undefined =>
  line
    .exec(head)?.[1]
    ?.replace(/\r?\n[ \t]+/g, ' ')
    .trim();

export const TYPE = headerLine('Content-Type');
export const ENCODING = headerLine('Content-Transfer-Encoding');
const ID = headerLine('Content-ID');

const malformed = (what: string) => new Fault('bad-request', 'not-sent', `the multipart body ${what}`);

export const isRelated = (contentType = ''): boolean => /^\s*multipart\/related\s*;/i.test(contentType);

/** Throws a Fault for a body that is malformed. If it `mayBeCut`, its last part is whatever is there. */
export function* partsOf(body: Buffer, type: MIMEType, mayBeCut = false): Generator<Part> {
  const boundary = type.params.get('boundary');
  if (!boundary) throw malformed('has no boundary in its Content-Type');
  const nextBoundary = (from: number) => {
    const line = boundaryLine(body, `--${boundary}`, from);
    if (line || mayBeCut) return line ?? { start: body.length, next: body.length, isLast: true };
    throw malformed('ends before its last boundary');
  };
  for (let line = nextBoundary(0), count = 1; !line.isLast; count++) {
    if (count > MOST_PARTS) throw malformed(`has more than ${MOST_PARTS} parts`);
    const start = line.next;
    line = nextBoundary(start);
    yield partAt(body, start, Math.max(start, line.start));
  }
}

/** The part of a `related` body that its type names as the start, or else the first. */
export function rootAmong(parts: Iterable<Part>, type: MIMEType): Part | undefined {
  const start = type.params.get('start')?.replace(/[<>]/g, '');
  let first: Part | undefined;
  for (const part of parts) {
    if (start === undefined || valueIn(part.head, ID)?.replace(/[<>]/g, '') === start) return part;
    first ??= part;
  }
  return first;
}

/** The root part of a `related` body, or of the start of one. Any other payload, or a malformed one, is its own root. */
export function rootOf<Whole extends Pick<Payload, 'body' | 'contentType'>>(whole: Whole): Whole | Payload {
  if (!isRelated(whole.contentType)) return whole;
  try {
    const type = new MIMEType(whole.contentType ?? '');
    return rootAmong(partsOf(whole.body, type, true), type)?.payload ?? whole;
  } catch {
    return whole;
  }
}

/** The next boundary line: where the line break before it starts, and where the line after it does. */
function boundaryLine(body: Buffer, delimiter: string, from: number) {
  for (let at = body.indexOf(delimiter, from); at >= 0; at = body.indexOf(delimiter, at + 1)) {
    const after = at + delimiter.length;
    const [rest] = /^(--|[ \t]*\r?\n)/.exec(body.toString('latin1', after, after + 80)) ?? [];
    if (rest === undefined || (at > 0 && body[at - 1] !== 0x0a)) continue;
    return { start: at - (body[at - 2] === 0x0d ? 2 : 1), next: after + rest.length, isLast: rest === '--' };
  }
  return undefined;
}

function partAt(body: Buffer, start: number, end: number): Part {
  const bytes = body.subarray(start, end);
  const blank = /(?<=^|\n)\r?\n/.exec(bytes.toString('latin1', 0, LONGEST_HEAD));
  const headBytes = bytes.subarray(0, blank?.index ?? LONGEST_HEAD);
  // Browsers write a file's name in UTF-8, and many Java clients in Latin-1.
  const head = headBytes.toString(isUtf8(headBytes) ? 'utf8' : 'latin1');
  const content = bytes.subarray(blank ? blank.index + blank[0].length : bytes.length);
  return new Part(head, content, start, end);
}

function decoded(content: Buffer, encoding: string | undefined): Buffer {
  if (encoding === 'base64') return Buffer.from(content.toString('latin1'), 'base64');
  if (encoding !== 'quoted-printable') return content;
  return bytesOfQuotedPrintable(content.toString('latin1'));
}

/** `=E4` is a byte, and a `=` at the end of a line joins it to the next. */
export function bytesOfQuotedPrintable(text: string): Buffer {
  const byteOf = (_: string, hex?: string) => (hex ? String.fromCharCode(parseInt(hex, 16)) : '');
  return Buffer.from(text.replace(/=(?:([\dA-F]{2})|\r?\n)/gi, byteOf), 'latin1');
}
