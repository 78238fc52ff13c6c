// The message and the variables as a script sees them, and what it has changed in them.
import { isHopByHop } from '../../proxy/end-to-end.js';
import { withHeaders, type Payload } from '../../proxy/message.js';
import { mediaTypeOf, textOf } from '../../formats/text.js';
import { wholeNumber } from '../../proxy/whole-number.js';
import type { Assigned } from '../../expressions/template.js';
import { jsonValue, type Value } from '../../expressions/values.js';
import type { Json } from '../../formats/json.js';
import { ifValid, tooMuchOutput } from '../../formats/limits.js';
import { contentTypeByLook, payloadInCharset, textPayload } from '../runtime/payloads.js';
import { asJson, bodyText, plainBody } from '../../expressions/readings.js';
import type { Scene, Snapshot } from '../../expressions/scene.js';
import { defineLazily, isUntouched } from './lazy-members.js';
import { jsonTextOf, longNumbersFor, plainValueOf } from './plain-values.js';
import type { ScriptMessage } from './script-types.js';
import { copyOf, isAsRead } from './value-as-read.js';

/** What a script has changed. Undefined removes a header or a variable. With no `body`, only the content type may have changed. */
export interface Changes extends Partial<Payload> {
  readonly status: number | undefined;
  readonly headers: [string, Assigned | undefined][];
  readonly variables: [string, Value][];
}

/** Marks a message, so that a returned copy of one is not taken for a new body and sent with its headers in it. */
const IS_MESSAGE = Symbol('message');

/** An object whose names match in any case. */
function caseless<Entry>(entries: Record<string, Entry>): Record<string, Entry> {
  const keyFor = (name: string | symbol) =>
    Object.keys(entries).find((key) => key.toLowerCase() === String(name).toLowerCase()) ?? name;
  return new Proxy(entries, {
    get: (_, name) => Reflect.get(entries, keyFor(name)) as unknown,
    has: (_, name) => Reflect.has(entries, keyFor(name)),
    set: (_, name, value) => Reflect.set(entries, keyFor(name), value),
    deleteProperty: (_, name) => Reflect.deleteProperty(entries, keyFor(name)),
  });
}

const isContentType = (name: string) => name.toLowerCase() === 'content-type';

/** A script may set the content type as a header too. */
function contentTypeOf({
  headers = {},
  contentType,
}: Pick<ScriptMessage, 'headers' | 'contentType'>): string | undefined {
  const header = Object.entries(headers).find(([name]) => isContentType(name))?.[1];
  return header === undefined ? contentType : String(header);
}

const VIEW = Symbol('view');
type Viewed = ScriptMessage & { readonly [VIEW]: ScriptView };

/** The members of a message that are worked out at each reading. All messages share them, as they do lazy members. */
const COMPUTED_MEMBERS: PropertyDescriptorMap = {
  text: {
    get(this: Viewed) {
      return this[VIEW].text();
    },
  },
  // It agrees with a header of that name, whichever of the two the script set last.
  contentType: {
    enumerable: true,
    get(this: Viewed) {
      return contentTypeOf({ headers: this.headers, contentType: this[VIEW].contentType });
    },
    set(this: Viewed, contentType: string | undefined) {
      this[VIEW].contentType = contentType;
      for (const name of Object.keys(this.headers).filter(isContentType)) this.headers[name] = contentType;
    },
  },
};

export class ScriptView {
  readonly message: ScriptMessage;
  readonly variables = Object.create(null) as Record<string, unknown>;
  readonly numbers;
  /** What the message's `contentType` was last set to. */
  contentType: string | undefined;
  /** The variables that have been read, and under undefined the body. The script has a copy of each. */
  readonly #asRead = new Map<string | undefined, Json | undefined>();

  constructor(private readonly scene: Scene) {
    const { message, variables } = scene.run;
    const headers = caseless(Object.assign(Object.create(null) as ScriptMessage['headers'], message.headers));
    this.numbers = longNumbersFor(scene);
    this.contentType = message.contentType;
    this.message = { [IS_MESSAGE]: true, status: message.status, headers } as unknown as ScriptMessage;
    Object.defineProperty(this.message, VIEW, { value: this });
    Object.defineProperties(this.message, COMPUTED_MEMBERS);
    defineLazily(this.message, ['body'], () => this.#body());
    defineLazily(this.variables, variables.keys(), (name) =>
      this.#copyForScript(name, plainValueOf(variables.get(name), scene, this.numbers)),
    );
  }

  changesAfter(returned: unknown): Changes {
    const isMessage = typeof returned === 'object' && returned !== null && IS_MESSAGE in returned;
    const message = isMessage ? (returned as unknown as ScriptMessage) : this.message;
    if (!isMessage && returned !== undefined) message.body = returned;
    return this.#changesIn(message);
  }

  /** The call as the script has made it so far, for an expression to read. */
  snapshot(): Snapshot {
    const { run } = this.scene;
    const { status, headers, variables, ...payload } = this.#changesIn(this.message);
    const newBody = payload.body ? { 'Content-Encoding': undefined } : {};
    const changedHeaders = withHeaders(run.message.headers, { ...newBody, ...Object.fromEntries(headers) });
    const message = { ...run.message, ...payload, status, headers: changedHeaders };
    return { ...run, message, variables: new Map([...run.variables, ...variables]) };
  }

  /** The text that goes on if the script ends now, so that a signature over it holds. */
  text(): string {
    const { body, kind = 'text', contentType } = this.#payloadOf(this.message, contentTypeOf(this.message));
    return body ? textOf({ body, kind, contentType }) : this.scene.read(bodyText);
  }

  #changesIn(message: ScriptMessage): Changes {
    const { status, headers = {} } = message;
    return {
      ...this.#payloadOf(message, contentTypeOf(message)),
      status: status === undefined ? undefined : wholeNumber(String(status), 'status', 200, 599),
      headers: this.#changedHeaders(headers),
      variables: this.#changedVariables(),
    };
  }

  #jsonOf(value: unknown): string {
    return jsonTextOf(value, this.scene.run.maxBody, this.numbers);
  }

  #body(): unknown {
    const { body, kind, contentType = '' } = this.scene.read(plainBody);
    const { isJson, isText } = mediaTypeOf(contentType);
    if (body.length === 0) return this.#copyForScript(undefined, undefined);
    if (isJson) return this.#copyForScript(undefined, this.numbers.valueOf(this.scene.read(asJson)));
    return isText || kind === 'text' ? this.#copyForScript(undefined, this.scene.read(bodyText)) : Buffer.from(body);
  }

  #copyForScript(name: string | undefined, value: Json | undefined): Json | undefined {
    this.#asRead.set(name, value);
    return copyOf(value);
  }

  #isAsRead(name: string | undefined, value: unknown): boolean {
    return this.#asRead.has(name) && isAsRead(this.#asRead.get(name), value);
  }

  /** A new body whose type the script left alone keeps that type, if it can be of it. */
  #payloadOf(message: ScriptMessage, contentType: string | undefined): Partial<Payload> {
    if (isUntouched(message, 'body')) return { contentType };
    // `fetch` gives an ArrayBuffer, which as JSON would be an empty object.
    const body = message.body instanceof ArrayBuffer ? new Uint8Array(message.body) : message.body;
    const chosen = contentType === this.scene.run.message.contentType ? undefined : contentType;
    const { isJson, isXml, isText } = mediaTypeOf(contentType ?? '');
    if (body instanceof Uint8Array) {
      const isSame = this.scene.read(plainBody).body.equals(body);
      return isSame ? { contentType } : { body: Buffer.from(body), kind: 'bytes', contentType };
    }
    if (this.#isAsRead(undefined, body)) return { contentType };
    if (body === undefined) return { body: Buffer.alloc(0), kind: 'text', contentType: chosen };
    // Text that the message's own charset cannot hold goes on in UTF-8, unless the script chose that charset.
    const written = (text: string, type: string) =>
      chosen === undefined
        ? (ifValid(() => payloadInCharset(text, type)) ?? textPayload(text, type))
        : payloadInCharset(text, chosen);
    if (typeof body !== 'string')
      return written(this.#jsonOf(body), isJson && contentType ? contentType : 'application/json');
    if (body.length > this.scene.run.maxBody) throw tooMuchOutput(this.scene.run.maxBody);
    const look = contentTypeByLook(body.trimStart());
    const isLike = isJson || isXml ? mediaTypeOf(look).isJson === isJson && mediaTypeOf(look).isXml === isXml : isText;
    return written(this.numbers.restore(body), isLike && contentType ? contentType : look);
  }

  #changedHeaders(headers: ScriptMessage['headers']): Changes['headers'] {
    const before = this.scene.run.message.headers;
    const removed = Object.keys(before).filter((name) => !Object.hasOwn(headers, name));
    const set = Object.entries(headers).filter(([name, value]) => value !== before[name] && !isContentType(name));
    return [
      ...removed.map((name): [string, undefined] => [name, undefined]),
      ...set.map(([name, value]): [string, Assigned | undefined] => {
        if (isHopByHop(name.toLowerCase()))
          throw new Error(`${name} belongs to one connection, and is set by the bridge`);
        const kept = this.#variableOf(value ?? undefined);
        return [name, typeof kept === 'object' ? kept.text : kept];
      }),
    ];
  }

  #changedVariables(): Changes['variables'] {
    const { variables } = this;
    const names = new Set([...this.scene.run.variables.keys(), ...Object.keys(variables)]);
    return [...names]
      .filter((name) => !isUntouched(variables, name) && !this.#isAsRead(name, variables[name]))
      .map((name) => [name, this.#variableOf(variables[name])]);
  }

  #variableOf(value: unknown): Value {
    if (value === undefined || typeof value === 'boolean') return value;
    if (typeof value === 'string') {
      if (value.length > this.scene.run.maxBody) throw tooMuchOutput(this.scene.run.maxBody);
      return this.numbers.restore(value);
    }
    const json = this.#jsonOf(value);
    return typeof value === 'number' && json === String(value) ? value : jsonValue(json, value !== null);
  }
}
