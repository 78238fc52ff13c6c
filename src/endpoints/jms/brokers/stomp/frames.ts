import { emptyRecord } from '../../../../proxy/message.js';

export interface Frame {
  readonly command: string;
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: Buffer;
  /** Whether `content-length` framed the body, which is how ActiveMQ marks a BytesMessage. */
  readonly isCounted: boolean;
}

const ESCAPES: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', ':': '\\c' };
const UNESCAPES: Record<string, string> = { '\\': '\\', n: '\n', r: '\r', c: ':' };
const SPECIAL = /[\\\n\r:]/g;

export function escapeHeader(text: string): string {
  return text.replace(SPECIAL, (character) => ESCAPES[character] as string);
}

function unescapeHeader(text: string): string {
  let plain = '';
  let from = 0;
  for (let at = text.indexOf('\\'); at >= 0; at = text.indexOf('\\', from)) {
    const character = UNESCAPES[text.charAt(at + 1)];
    plain += text.slice(from, at) + (character ?? '\\');
    from = at + (character ? 2 : 1);
  }
  return plain + text.slice(from);
}

/** A whole frame with no body. */
export function controlFrame(command: string, headers: Record<string, string | undefined>): string {
  let text = `${command}\n`;
  for (const name in headers) {
    const value = headers[name];
    if (value !== undefined) text += `${name}:${escapeHeader(value)}\n`;
  }
  return `${text}\n\0`;
}

const [NUL, LF] = [0, 10];
const BLANK_LINE = Buffer.from('\n\n');
/** ActiveMQ ends every frame so. A NUL alone may be part of a text body. */
const TERMINATOR = Buffer.from('\0\n');
const COMMAND = /^(MESSAGE|RECEIPT|ERROR)\n/;
const COMMAND_LINES = ['MESSAGE\n', 'RECEIPT\n', 'ERROR\n'].map((line) => Buffer.from(line));

interface Head {
  readonly command: string;
  readonly headers: Record<string, string>;
  /** Undefined when the body runs to the terminator. */
  length: number | undefined;
}

/**
 * Splits ActiveMQ's bytes into frames, wherever the chunks break. It never throws: Java clients can put anything into
 * headers, and one odd message must not end the connection.
 *
 * A Java property named `content-length` shows as that header, right or wrong. A wrong one is known by the missing
 * terminator, or by `token`, a secret that is in the headers of every frame meant for us and so in no body.
 */
export class FrameReader {
  /** Unread bytes lie from #start to #end. What lies before them may belong to a body, and is never overwritten. */
  #buffer: Buffer = Buffer.alloc(0);
  #start = 0;
  #end = 0;
  /** How far past #start the present search has already looked, which keeps the cost linear. */
  #searched = 0;
  #head: Head | undefined;
  readonly #token: Buffer;

  constructor(
    token: string,
    private readonly onFrame: (frame: Frame) => void,
  ) {
    this.#token = Buffer.from(token);
  }

  /** True while a counted body is incomplete. If its count is wrong, only another frame will show that. */
  get awaitsCountedBody(): boolean {
    return this.#head?.length !== undefined;
  }

  push(chunk: Buffer): void {
    this.#append(chunk);
    while (this.#start < this.#end && (this.#head ? this.#readBody(this.#head) : this.#readHead()));
  }

  #append(chunk: Buffer): void {
    const unread = this.#end - this.#start;
    if (unread === 0) {
      this.#buffer = chunk;
      this.#start = 0;
      this.#end = chunk.length;
      return;
    }
    if (this.#end + chunk.length > this.#buffer.length) {
      const needed = unread + chunk.length;
      const grown = Buffer.allocUnsafe(unread < 16_384 ? needed : needed * 2);
      this.#buffer.copy(grown, 0, this.#start, this.#end);
      [this.#buffer, this.#start, this.#end] = [grown, 0, unread];
    }
    this.#end += chunk.copy(this.#buffer, this.#end);
  }

  /** The position of `needle` before `limit`, or -1. */
  #find(needle: Buffer, limit = this.#end): number {
    const bytes = limit === this.#buffer.length ? this.#buffer : this.#buffer.subarray(0, limit);
    const found = bytes.indexOf(needle, this.#start + this.#searched);
    this.#searched = found < 0 ? Math.max(0, limit - this.#start - needle.length + 1) : 0;
    return found;
  }

  #readHead(): boolean {
    while (this.#start < this.#end && this.#buffer[this.#start] === LF) this.#start++;
    const blank = this.#find(BLANK_LINE);
    if (blank < 0) return false;
    const text = this.#buffer.toString('utf8', this.#start, blank);
    if (!COMMAND.test(text)) return this.#skipJunk(blank);
    const lines = text.split('\n');
    const headers = emptyRecord<string>();
    for (let index = 1; index < lines.length; index++) {
      const line = lines[index] as string;
      const colon = line.indexOf(':');
      if (colon > 0) headers[line.slice(0, colon)] ??= unescapeHeader(line.slice(colon + 1));
    }
    const counted = headers['content-length'];
    const length = counted !== undefined && /^\d+$/.test(counted) ? Number(counted) : undefined;
    this.#head = { command: lines[0] as string, headers, length };
    this.#start = blank + 2;
    return true;
  }

  /** Text may hold a whole terminator, which only what follows tells from the real one. */
  #mayStartFrame(from: number): boolean {
    let start = from;
    while (start < this.#end && this.#buffer[start] === LF) start++;
    for (const line of COMMAND_LINES) {
      let at = 0;
      while (at < line.length && start + at < this.#end && this.#buffer[start + at] === line[at]) at++;
      if (at === line.length || start + at === this.#end) return true;
    }
    return false;
  }

  /**
   * Text whose own terminator passed for the real one leaves its tail behind. The next frame starts after the next
   * one.
   */
  #skipJunk(blank: number): boolean {
    const terminator = this.#buffer.subarray(0, blank + 1).indexOf(TERMINATOR, this.#start);
    this.#start = terminator < 0 ? blank + 2 : terminator + 2;
    return true;
  }

  #readBody(head: Head): boolean {
    let bodyEnd: number;
    if (head.length === undefined) {
      bodyEnd = this.#find(TERMINATOR);
      if (bodyEnd < 0) return false;
      if (!this.#mayStartFrame(bodyEnd + 2)) {
        this.#searched = bodyEnd + 2 - this.#start;
        return true;
      }
    } else {
      bodyEnd = this.#start + head.length;
      const holdsAnotherFrame = this.#find(this.#token, Math.min(bodyEnd, this.#end)) >= 0;
      if (!holdsAnotherFrame && bodyEnd + 2 > this.#end) return false;
      this.#searched = 0;
      if (holdsAnotherFrame || this.#buffer[bodyEnd] !== NUL || this.#buffer[bodyEnd + 1] !== LF) {
        head.length = undefined;
        return true;
      }
    }
    const body = this.#buffer.subarray(this.#start, bodyEnd);
    this.#start = bodyEnd + 2;
    this.#head = undefined;
    this.onFrame({ command: head.command, headers: head.headers, body, isCounted: head.length !== undefined });
    return true;
  }
}
