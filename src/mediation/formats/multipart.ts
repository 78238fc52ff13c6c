import { MIMEType } from 'node:util';
import type { Payload } from '../../proxy/message.js';
import { mediaTypeOf } from '../../proxy/text.js';
import { malformed } from './limits.js';

export interface Part {
  /** Its content, with any base64 undone. */
  readonly payload: Payload;
  /** Its header lines. */
  readonly head: string;
  /** Where it lies in the whole body, from its first header to the line break before the next boundary. */
  readonly start: number;
  readonly end: number;
}

const MOST_PARTS = 10_000;
const XOP = 'application/xop+xml';

const headerLine = (name: string) => new RegExp(`^${name}:[ \\t]*(.*(?:\\r?\\n[ \\t].*)*)(\\r?\\n)?`, 'im');
const [TYPE, ID, DISPOSITION] = ['Content-Type', 'Content-ID', 'Content-Disposition'].map(headerLine) as [
  RegExp,
  RegExp,
  RegExp,
];
const [ENCODING, LENGTH] = [headerLine('Content-Transfer-Encoding'), headerLine('Content-Length')];
const valueIn = (head: string, line: RegExp) => line.exec(head)?.[1]?.replace(/\s+/g, ' ').trim();

/** A parameter of a part's Content-Disposition, such as `name` or `filename`. */
export function dispositionOf({ head }: Part, parameter: string): string | undefined {
  const [, quoted, bare] =
    new RegExp(`;\\s*${parameter}=(?:"([^"]*)"|([^;\\s]*))`, 'i').exec(valueIn(head, DISPOSITION) ?? '') ?? [];
  return quoted ?? bare;
}

/** A multipart body. Its parts are read where they lie, so that one can be replaced and the others stay byte for byte. */
export class Multipart {
  readonly parts: Part[] = [];
  readonly #type: MIMEType;
  readonly #delimiter: string;

  constructor(private readonly whole: Payload) {
    this.#type = new MIMEType(whole.contentType ?? '');
    this.#delimiter = `--${this.#type.params.get('boundary') ?? ''}`;
    if (this.#delimiter === '--') throw malformed('the multipart body has no boundary in its Content-Type');
    for (let line = this.#nextBoundary(0); !line.isLast;) {
      const start = line.next;
      line = this.#nextBoundary(start);
      if (this.parts.push(this.#partAt(start, Math.max(start, line.start))) > MOST_PARTS) {
        throw malformed(`the multipart body has more than ${MOST_PARTS} parts`);
      }
    }
  }

  /** The part that steps read: the root of a `related` body, and of any other the first that is XML or JSON. */
  get main(): Part | undefined {
    const start = this.#type.params.get('start')?.replace(/[<>]/g, '');
    if (this.#type.subtype === 'related') {
      return this.parts.find(({ head }) => valueIn(head, ID)?.replace(/[<>]/g, '') === start) ?? this.parts[0];
    }
    return this.parts.find(({ payload }) => {
      const { isXml, isJson } = mediaTypeOf(payload.contentType ?? '');
      return isXml || isJson;
    });
  }

  /** The whole body, with other content in one part. */
  replacing({ head, start, end, payload: old }: Part, { body, contentType = 'text/plain' }: Payload): Payload {
    if (body.includes(this.#delimiter)) throw malformed("the new part holds the multipart body's boundary");
    const { essence, isXml } = mediaTypeOf(contentType);
    const isXop = isXml && mediaTypeOf(old.contentType ?? '').essence === XOP;
    const partType = isXop ? `${XOP}; charset=utf-8; type="${essence}"` : contentType;
    const others = [TYPE, ENCODING, LENGTH].reduce((lines, line) => lines.replace(line, ''), head);
    const newHead = `Content-Type: ${partType.replace(/[\r\n]/g, ' ')}\r\nContent-Transfer-Encoding: binary\r\n${others}\r\n`;
    const type = new MIMEType(this.#type.toString());
    if (type.params.has('type') && !isXop) type.params.set('type', essence);
    if (type.params.has('start-info') && !type.params.get('start-info')?.startsWith(essence))
      type.params.set('start-info', essence);
    const isSameType = type.toString() === this.#type.toString();
    return {
      body: Buffer.concat([
        this.whole.body.subarray(0, start),
        Buffer.from(newHead),
        body,
        this.whole.body.subarray(end),
      ]),
      kind: 'bytes',
      contentType: isSameType ? this.whole.contentType : type.toString(),
    };
  }

  /** The next boundary line: where the line break before it starts, and where the line after it does. */
  #nextBoundary(from: number): { start: number; next: number; isLast: boolean } {
    const { body } = this.whole;
    for (let at = body.indexOf(this.#delimiter, from); at >= 0; at = body.indexOf(this.#delimiter, at + 1)) {
      const after = at + this.#delimiter.length;
      const [rest] = /^(--|[ \t]*\r?\n)/.exec(body.toString('latin1', after, after + 80)) ?? [];
      if (rest === undefined || (at > 0 && body[at - 1] !== 0x0a)) continue;
      return { start: at - (body[at - 2] === 0x0d ? 2 : 1), next: after + rest.length, isLast: rest === '--' };
    }
    throw malformed('the multipart body ends before its last boundary');
  }

  #partAt(start: number, end: number): Part {
    const bytes = this.whole.body.subarray(start, end);
    const blank = /(?<=^|\n)\r?\n/.exec(bytes.toString('latin1', 0, 16_384));
    const head = bytes.toString('utf8', 0, blank?.index ?? 16_384);
    const content = bytes.subarray(blank ? blank.index + blank[0].length : bytes.length);
    return {
      head,
      start,
      end,
      get payload(): Payload {
        return {
          body: decoded(content, valueIn(head, ENCODING)?.toLowerCase()),
          kind: 'bytes',
          contentType: valueIn(head, TYPE),
        };
      },
    };
  }
}

function decoded(content: Buffer, encoding: string | undefined): Buffer {
  if (encoding === 'base64') return Buffer.from(content.toString('latin1'), 'base64');
  if (encoding !== 'quoted-printable') return content;
  const byteOf = (_: string, hex?: string) => (hex ? String.fromCharCode(parseInt(hex, 16)) : '');
  return Buffer.from(content.toString('latin1').replace(/=(?:([\dA-F]{2})|\r?\n)/gi, byteOf), 'latin1');
}
