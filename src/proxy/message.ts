// The message that passes through a proxy, and its headers.
import { isUtf8 } from 'node:buffer';

/** A number that keeps its JMS type and every digit, so that a forwarded `long` or `double` stays one. */
export class TypedNumber {
  constructor(
    readonly type: 'byte' | 'short' | 'int' | 'long' | 'float' | 'double',
    readonly digits: string,
  ) {}

  toString(): string {
    return this.digits;
  }
}

/** A property that is a char, bytes, a list or a map. It shows as text, and keeps its type on the protocol that it came by. */
export class NativeValue {
  constructor(
    private readonly text: string,
    readonly encoded?: Buffer,
  ) {}

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    return this.toString();
  }
}

/** The value of a broker property that the configuration set. No caller can make one, so a broker may act on it. */
export class ConfiguredValue {
  constructor(private readonly text: string) {}

  toString(): string {
    return this.text;
  }
}

/** Several values are `Set-Cookie` lines, which cannot be joined. `String(value)` serves wherever text is needed. */
export type HeaderValue = string | number | boolean | TypedNumber | NativeValue | ConfiguredValue | readonly string[];
export type Headers = Readonly<Record<string, HeaderValue>>;

export const isSeveral = (value: HeaderValue): value is readonly string[] => Array.isArray(value);

/** What fills a variable of a URL template: text, a list or a map. */
export type UrlValue = string | string[] | Record<string, string>;

/** Who sent an HTTP request. Only the listener makes one, and no header, property or step can. */
export interface Caller {
  /** The other end of the connection, or the address that trusted proxies report. */
  readonly remoteAddress: string | undefined;
  /** The scheme, host and port that it called. */
  readonly origin?: string;
  readonly user?: string;
  /** The payload of a verified token, as JSON text, so that a long number keeps its digits. */
  readonly claims?: string;
}

export interface HttpDetails {
  readonly method: string;
  /** The whole path as the caller sent it, still percent-encoded. */
  readonly path: string;
  /** The path that a trusted proxy has taken off the front of the caller's URL. */
  readonly prefix?: string;
  /** What a route's `/*` matched, with its leading slash and still percent-encoded; otherwise empty. */
  readonly subPath: string;
  /** Without the question mark, still percent-encoded. */
  readonly query: string;
  /** Decoded values of the route's `{name}` segments. */
  readonly params: Readonly<Record<string, string>>;
  /** Those of the variables in `params` that are lists or maps. */
  readonly structured?: Readonly<Record<string, UrlValue>>;
  /** Set for a proxy with steps, which may look it up. */
  readonly caller?: Caller;
}

/** For a message that did not come over HTTP. */
export const NO_HTTP_DETAILS: HttpDetails = { method: 'POST', path: '', subPath: '', query: '', params: {} };

export interface JmsDetails {
  readonly messageId?: string;
  readonly correlationId?: string;
  readonly persistent?: boolean;
  readonly priority?: number;
  readonly type?: string;
  readonly group?: string;
  readonly groupSequence?: number;
  /** Milliseconds that the message had left when it arrived. */
  readonly timeToLive?: number;
  /** Milliseconds that a step gave the message. Unlike `timeToLive`, they start when the delay is over. */
  readonly lifetime?: number;
  /** Milliseconds for which the broker holds the message back. Only the configuration sets it. */
  readonly delay?: number;
  /** 1 for a first delivery, where the broker counts. */
  readonly deliveryCount?: number;
  /** The body as it arrived. While it is still the body, the message is sent on as the kind that it was. */
  readonly received?: { readonly body: Buffer; readonly isMap: boolean; readonly native: object | undefined };
  /** Header name to the property name it arrived under, so that queue to queue renames nothing. */
  readonly spellings?: ReadonlyMap<string, string>;
}

/** The value of each template of a target, by `name: template`. The members of a group may each have their own. */
export type TargetValues = Readonly<Record<string, string | number | boolean | undefined>>;

/** A backend's address, which has been rewritten as a path of ours. */
export interface Relocation {
  readonly path: string;
  /** The backend wrote a whole URL, so the caller gets one too. */
  readonly wasUrl: boolean;
}

/** What the call to a backend knows of a reply, and only the caller's side can act on. A queue may lie between them. */
export interface ReplyNotes {
  /** The length of the body that a reply to HEAD stands for. */
  readonly headLength?: string;
  /** The headers in which it says the same as its request did. They would otherwise be taken for a replier's copies. */
  readonly repeatedHeaders?: readonly string[];
  readonly location?: Relocation;
  readonly contentLocation?: Relocation;
  /** Those of the addresses in `Link` that were the backend's own. */
  readonly links?: readonly Relocation[];
  /** The body must cross a queue as it is and not as UTF-8, since ranges and the length in a HEAD count its bytes. */
  readonly keepsBytes?: boolean;
}

/** A request or a reply, whatever carried it. Never mutated. */
export interface Message {
  /** UTF-8 when `kind` is `text`; otherwise exactly the bytes that were sent. */
  readonly body: Buffer;
  readonly kind: 'text' | 'bytes';
  readonly contentType?: string;
  /** End-to-end headers or JMS properties, in the sender's own case. Never the content type or a length. */
  readonly headers: Headers;
  /** The headers of the hop that it came by, such as `Host`, as names and values in turn. Steps can only read them. */
  readonly hopHeaders?: readonly string[];
  /** The HTTP status of a reply, where its sender gave one. */
  readonly status?: number;
  readonly notes?: ReplyNotes;
  readonly http?: HttpDetails;
  readonly jms?: JmsDetails;
  /** Set on its way to a target whose headers or properties are templates. */
  readonly targetValues?: TargetValues;
}

export type Payload = Pick<Message, 'body' | 'kind' | 'contentType'>;

/**
 * The content type for an HTTP backend. Bytes that a queue's client left without one get a guess only here, so that no
 * step or other queue takes them for text. A request that began as HTTP stays as its caller sent it.
 */
export function backendContentType({ contentType, body, jms, http }: Message): string | undefined {
  if (contentType || !jms?.received || http?.path || body.length === 0) return contentType;
  return isUtf8(body) && !body.includes(0) ? 'text/plain; charset=utf-8' : 'application/octet-stream';
}

// Unlike Object.create(null), instances of this keep V8's fast property layout.
const Bare = function () {} as unknown as new () => object;
Bare.prototype = Object.create(null) as object;

/** An object in which `__proto__` and `constructor` are names like any other. */
export function emptyRecord<Value>(): Record<string, Value> {
  return new Bare() as Record<string, Value>;
}

const isSameName = (one: string, other: string) =>
  one.length === other.length && (one === other || one.toLowerCase() === other.toLowerCase());

/** Looks a header up as HTTP does, ignoring case. */
export function headerOf(headers: Headers, name: string): string | undefined {
  for (const key in headers) {
    if (isSameName(key, name)) return String(headers[key]);
  }
  return undefined;
}

/** A header of a message, or else of the hop that it came by. */
export function readableHeader({ headers, hopHeaders = [] }: Message, name: string): string | undefined {
  const own = headerOf(headers, name);
  if (own !== undefined) return own;
  for (let at = 0; at < hopHeaders.length; at += 2) {
    if (isSameName(hopHeaders[at] as string, name)) return hopHeaders[at + 1];
  }
  return undefined;
}

/**
 * A copy of `headers` in which each of `changes` replaces the header of that name in any case; undefined removes it.
 */
export function withHeaders(headers: Headers, changes: Readonly<Record<string, HeaderValue | undefined>>): Headers {
  const changed = Object.keys(changes);
  const result = emptyRecord<HeaderValue>();
  for (const name in headers) {
    if (!changed.some((other) => isSameName(name, other))) result[name] = headers[name] as HeaderValue;
  }
  for (const name of changed) {
    const value = changes[name];
    if (value !== undefined) result[name] = value;
  }
  return result;
}

export function withoutBody(message: Message): Message {
  const headers = withHeaders(message.headers, { 'Content-Encoding': undefined });
  return { ...message, body: Buffer.alloc(0), contentType: undefined, headers };
}
