// The `mc` of a WSO2 script, and what the script has changed through it.
import { isHopByHop } from '../../../proxy/end-to-end.js';
import type { Payload } from '../../../proxy/message.js';
import { soapActionOf } from '../../../formats/soap.js';
import { wholeNumber } from '../../../proxy/whole-number.js';
import { inSameEnvelope } from '../../../mediation/steps/transform/conversions.js';
import { NodeFragment, stored } from '../../../expressions/fragments.js';
import type { Assigned } from '../../../expressions/template.js';
import { ifKind, jsonTextIn, jsonValue, stringOf, type Fragment, type Value } from '../../../expressions/values.js';
import { spellsJson } from '../../../expressions/variables.js';
import { contentElementsOf, versionOf } from '../../../formats/envelope.js';
import { ifValid, tooMuchOutput } from '../../../formats/limits.js';
import { childElements } from '../../../formats/xml/nodes.js';
import { writeXml } from '../../../formats/xml/write.js';
import { textPayload } from '../../../mediation/runtime/payloads.js';
import { asEnvelope, asJson, content, jsonDocumentOf } from '../../../expressions/readings.js';
import { Scene } from '../../../expressions/scene.js';
import { workload, type LogLevel } from '../../../formats/workload.js';
import { jsonTextOf, longNumbersFor } from '../../../mediation/engines/plain-values.js';
import type { Changes } from '../../../mediation/engines/script-view.js';
import { doubleText, javaValueOf, unwrapped, type Rhino } from './rhino.js';
import { MESSAGE_TYPE, SETTLED, variableName, variableOfVariable } from '../names.js';

export interface Surroundings {
  /** The values of properties and entries that are in no variable of their name, or are there with another type. */
  readonly known: ReadonlyMap<string, Value>;
  /** The variable that holds each of WSO2's variables, where it has another name. */
  readonly renamed: Readonly<Record<string, string>>;
  /** Makes JSON the script's own. */
  readonly parse: (json: string) => unknown;
  /** Set for a script that sees values as Rhino does. */
  readonly rhino: Rhino | undefined;
}

export interface ContextChanges extends Changes {
  readonly soapAction: string | undefined;
}

const writer = (level: LogLevel) => (line: unknown) => workload.log(level, String(line));
const isEnabled = () => true;

export const serviceLog = () => ({
  trace: writer('debug'),
  debug: writer('debug'),
  info: writer('info'),
  warn: writer('warn'),
  error: writer('error'),
  fatal: writer('error'),
  isTraceEnabled: isEnabled,
  isDebugEnabled: isEnabled,
  isInfoEnabled: isEnabled,
  isWarnEnabled: isEnabled,
  isErrorEnabled: isEnabled,
});

export class MessageContext {
  readonly #scene: Scene;
  readonly #around: Surroundings;
  readonly #numbers;
  /** What the script has set, as it gave it, so that it gets the same back. */
  readonly #set = new Map<string, unknown>();
  readonly #headers = new Map<string, Assigned | undefined>();
  #payload: Payload | undefined;
  #json: unknown;
  #status: number | undefined;
  #soapAction: string | undefined;

  constructor(scene: Scene, around: Surroundings) {
    [this.#scene, this.#around, this.#status] = [scene, around, scene.run.message.status];
    this.#numbers = longNumbersFor(scene);
  }

  /** A static method, so that a script does not find it on `mc`. */
  static changesIn(mc: MessageContext): ContextChanges {
    return {
      contentType: mc.#scene.run.message.contentType,
      ...mc.#payload,
      status: mc.#status,
      soapAction: mc.#soapAction,
      headers: [...mc.#headers],
      variables: [...mc.#set].map(([name, value]) => [name, mc.#valueOf(value)]),
    };
  }

  /** A value as an argument of the script's function, with JSON parsed. */
  static argumentFor(mc: MessageContext, value: Value): unknown {
    const json = ifKind(value, 'json')?.isText ? undefined : jsonTextIn(value);
    return json === undefined ? plain(value) : mc.#parsed(json);
  }

  getProperty(given: unknown): unknown {
    const name = String(given);
    const variable = variableName(name);
    const { http, variables } = this.#scene.run;
    const { known } = this.#around;
    if (variables.has(variable))
      return this.#read(variable, known.has(name) ? known.get(name) : variables.get(variable));
    const [, scope, key = ''] = /^(uri\.var|query\.param)\.(.*)$/s.exec(name) ?? [];
    const inUrl = scope === 'uri.var' ? http?.params[key] : scope && new URLSearchParams(http?.query).get(key);
    return this.#read(variable, known.get(name) || (inUrl ?? undefined));
  }

  setProperty(name: unknown, value: unknown, scope?: unknown): void {
    this.#setProperty(String(name), this.#asGiven(value), scope);
  }

  removeProperty(name: unknown, scope?: unknown): void {
    this.#setProperty(String(name), null, scope);
  }

  getVariable(name: unknown): unknown {
    const variable = this.#variableFor(String(name));
    return this.#read(variable, this.#scene.run.variables.get(variable));
  }

  setVariable(name: unknown, value: unknown): void {
    this.#set.set(this.#variableFor(String(name)), this.#asGiven(value));
  }

  getEntry(key: unknown): unknown {
    return this.#shown(plain(this.#around.known.get(String(key))));
  }

  getLocalEntry(key: unknown): unknown {
    return this.getEntry(key);
  }

  /** An empty object where the payload is not JSON. */
  getPayloadJSON(): unknown {
    const isJson = this.#scene.read(content).format === 'json';
    return (this.#json ??= this.#parsed(isJson ? this.#scene.read(asJson).text : '{}'));
  }

  setPayloadJSON(given: unknown): void {
    const value = unwrapped(given);
    const isSpelled = typeof value === 'string' && spellsJson(value, this.#scene);
    const json = isSpelled ? this.#numbers.restore(value) : jsonTextOf(value, this.#scene.run.maxBody, this.#numbers);
    this.#payload = textPayload(json, 'application/json');
    this.#json = isSpelled ? this.#parsed(json) : value;
  }

  getPayloadXML(): string | null {
    return this.#look((scene) => contentElementsOf(scene.read(asEnvelope)).map(writeXml)[0] ?? null);
  }

  setPayloadXML(xml: unknown): void {
    const document = this.#scene.parse(this.#numbers.restore(String(xml).trim()));
    const text = writeXml(document);
    const enveloped = versionOf(document) ? undefined : inSameEnvelope(this.#scene, text);
    this.#payload = enveloped ?? textPayload(text, 'application/xml');
  }

  getEnvelopeXML(): string {
    return this.#look((scene) => writeXml(scene.read(asEnvelope)));
  }

  getPayloadText(): unknown {
    const json = this.#look((scene) => (scene.read(content).format === 'json' ? scene.read(asJson).text : undefined));
    return this.#shown(json ?? this.getEnvelopeXML());
  }

  getMessageID(): unknown {
    return this.#shown(this.#scene.run.message.jms?.messageId ?? `urn:uuid:${this.#scene.run.requestId}`);
  }

  getSoapAction(): unknown {
    return this.#shown(this.#soapAction ?? soapActionOf(this.#scene.run.message) ?? null);
  }

  setSoapAction(action: unknown): void {
    this.#soapAction = String(action);
  }

  getWSAAction(): unknown {
    return this.getSoapAction();
  }

  setWSAAction(action: unknown): void {
    this.setSoapAction(action);
  }

  isSOAP11(): boolean {
    return versionOf(this.#scene.read(asEnvelope)) === '1.1';
  }

  isResponse(): boolean {
    return this.#scene.run.isReply;
  }

  getServiceLog(): ReturnType<typeof serviceLog> {
    return serviceLog();
  }

  #setProperty(name: string, value: unknown, givenScope: unknown): void {
    if (SETTLED.test(name)) throw new Error(`${name} cannot be set by a script; use the property mediator`);
    const scope = (unwrapped(givenScope) ?? 'default') as string;
    const text = value === null || value === undefined ? undefined : stringOf(this.#valueOf(value));
    if (scope === 'default') this.#set.set(variableName(name), value);
    else if (scope === 'transport') {
      if (!isHopByHop(name.toLowerCase())) this.#headers.set(name, text);
    } else if (scope === 'axis2' && name === 'HTTP_SC')
      this.#status = text === undefined ? undefined : wholeNumber(text.replace(/\.0$/, ''), name, 200, 599);
    else this.#set.set(scope === 'axis2' && name === 'messageType' ? MESSAGE_TYPE : `${scope}.${name}`, value);
  }

  /** Rhino hands Java a number as a Double, and `undefined` as that word. A long number keeps its digits all the same. */
  #asGiven(value: unknown): unknown {
    const { rhino } = this.#around;
    if (!rhino) return value;
    if (typeof value !== 'number') return value === undefined ? 'undefined' : value;
    return this.#numbers.restore(String(value)) === String(value) ? rhino.wrap(value, doubleText(value)) : value;
  }

  #shown(value: unknown): unknown {
    return this.#around.rhino?.wrap(value) ?? value;
  }

  #variableFor(name: string): string {
    const { renamed } = this.#around;
    return Object.hasOwn(renamed, name) ? (renamed[name] as string) : variableOfVariable(name, false);
  }

  /** What the script has set, or else the value from `before` it. */
  #read(variable: string, before: Value): unknown {
    if (this.#set.has(variable)) return this.#shown(this.#set.get(variable) ?? null);
    const { rhino } = this.#around;
    return rhino && isDouble(before) ? rhino.wrap(Number(before.text), before.text) : this.#shown(plain(before));
  }

  #parsed(json: string): unknown {
    return this.#around.parse(JSON.stringify(this.#numbers.valueOf(jsonDocumentOf(json))));
  }

  /** Reads the payload as the script has left it so far. */
  #look<Result>(read: (scene: Scene) => Result): Result {
    const { run } = this.#scene;
    return this.#payload
      ? Scene.runSync(read, { ...run, message: { ...this.#payload, headers: {} } })
      : read(this.#scene);
  }

  /** Text that is XML becomes an element, as in WSO2, and text that is JSON can be copied as that. */
  #valueOf(given: unknown): Value {
    const java = javaValueOf(given);
    if (typeof java?.value === 'number') {
      const { value: number, text } = java;
      if (!Number.isFinite(number)) return text;
      if (text !== String(number)) return { ...jsonValue(text, number !== 0), number };
    }
    const value = unwrapped(given);
    const scene = this.#scene;
    const { maxBody } = this.#scene.run;
    if (value === undefined || value === null || typeof value === 'boolean') return value ?? undefined;
    if (typeof value !== 'string') {
      const json = jsonTextOf(value, maxBody, this.#numbers);
      return typeof value === 'number' && json === String(value) ? value : jsonValue(json);
    }
    if (value.length > maxBody) throw tooMuchOutput(maxBody);
    const text = this.#numbers.restore(value);
    if (spellsJson(text, scene)) return { ...jsonValue(text.trim()), text, isText: true };
    const document = /^\s*</.test(text) ? ifValid(() => scene.parse(text)) : undefined;
    if (!document) return text;
    const element = stored(new NodeFragment(childElements(document), maxBody), scene) as Fragment;
    // Under Rhino it stays a string, which a payloadFactory pastes as XML.
    return this.#around.rhino ? { ...element, text } : element;
  }
}

/** JSON and XML are their text, which is what a script makes of WSO2's Java objects. */
const plain = (value: Value) => (typeof value === 'object' ? value.text : (value ?? null));

const isDouble = (value: Value): value is Fragment =>
  !ifKind(value, 'json')?.isText && /^-?\d+\.\d+(E-?\d+)?$/.test(jsonTextIn(value) ?? '');
