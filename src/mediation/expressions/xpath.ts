import { Fault, reasonOf } from '../../proxy/fault.js';
import { SOAP_NAMESPACES } from '../../proxy/soap.js';
import { partOf } from '../formats/envelope.js';
import { tooMuchOutput } from '../formats/limits.js';
import { loadLibxml2 } from '../formats/xml/libxml2.js';
import { childElement, documentAbove, isElement, textIn, TYPE, typeOf, type Node } from '../formats/xml/nodes.js';
import { parseXml } from '../formats/xml/parse.js';
import { CompiledXPath, type XPathValue } from '../formats/xml/xpath-engine.js';
import { asEnvelope, asXml } from '../readings.js';
import type { Scene } from '../scene.js';
import { NEEDS_WORKER, NeedsLibrary } from '../workers/workload.js';
import type { Expression, ExpressionOptions } from './expression.js';
import { isOfCopies, NodeFragment, nodesOf } from './fragments.js';
import { compileLookup } from './lookups.js';
import { stringOf, type Value } from './values.js';
import { PATTERN_FUNCTIONS, pick, STANDARD_FUNCTIONS, takesText, TEXT_FUNCTIONS } from './xpath-functions.js';
import { rewriteXPath, type Part } from './xpath-syntax.js';

/** What an expression calls for a look-up, or for a function that XPath 1.0 lacks. */
type HostFunction = (scene: Scene, texts: string[], values: XPathValue[]) => XPathValue;

const READS_CONTEXT = /^(local-name|namespace-uri|name|string|string-length|normalize-space|number)$/;

const OPEN_ENDED = new Map([
  ['lookup', [1, 2]],
  ['pick', [1, Infinity]],
]);

/** The context of an expression that reads no node. */
let noPayload: Node | undefined;

/** XPath 1.0. Its names are checked here, and an expression that reads no node leaves the payload unparsed. */
export async function compileXPath(source: string, options: ExpressionOptions): Promise<Expression> {
  const [jsonPath] = await Promise.all([/json/.test(source) ? import('./jsonpath.js') : undefined, loadLibxml2()]);
  const namespaces = { soap11: SOAP_NAMESPACES['1.1'], soap12: SOAP_NAMESPACES['1.2'], ...options.namespaces };
  const isWrapped = options.root === 'envelope';
  const documentOf = (scene: Scene) => scene.read(isWrapped ? asEnvelope : asXml);
  const hosted: HostFunction[] = [];
  const host = (call: HostFunction, ...given: Part[]) =>
    `host(${[hosted.push(call) - 1, ...given.map(({ text }) => text)].join()})`;
  // A predicate asks again for each node.
  const constant = (compute: (scene: Scene) => XPathValue) =>
    host((scene) => scene.remember(compute, () => compute(scene)));
  let readsPayload = false;

  function variable(name: string, startsPath: boolean): string {
    if (name === 'body') return constant((scene) => [partOf(documentOf(scene), 'Body') ?? documentOf(scene)]);
    const lookup = compileLookup(name, options.isLogged ?? false);
    return constant((scene) => (startsPath ? toNodes : toXPath)(lookup(scene), scene));
  }

  function call(name: string, given: readonly Part[], isAtRoot: boolean): string {
    checkArgumentCount(name, given.length);
    readsPayload ||= isAtRoot && (name === 'id' || name === 'lang' || (READS_CONTEXT.test(name) && given.length === 0));
    if (STANDARD_FUNCTIONS.has(name)) {
      // libxml2 would write a number above 2,147,483,647 with an exponent.
      const written = given.map((part, at) =>
        part.mayBeNumber && takesText(name, at) ? host((_, [text = '']) => text, part) : part.text,
      );
      return `${name}(${written.join()})`;
    }
    if (name === 'pick') return host((_, texts) => pick(texts), ...given);
    if (name === 'trimmed') return host((_, _texts, [value = '']) => trimmed(value), ...given);
    const textFunction = TEXT_FUNCTIONS.get(name);
    if (textFunction) return host((_, texts) => textFunction(...texts), ...given);
    const at = PATTERN_FUNCTIONS.has(name) ? 1 : 0;
    const literal = given[at]?.literal;
    if (literal === undefined) throw new Error(`argument ${at + 1} of ${name}() must be text in quotes`);
    if (name === 'lookup' && given.length === 2) {
      const named = (key: string) => compileLookup(`${literal}.${key}`, options.isLogged ?? false);
      named('name');
      return host((scene, [, key]) => (key ? toXPath(named(key)(scene), scene) : ''), ...given);
    }
    const ofPattern = PATTERN_FUNCTIONS.get(name)?.[1](literal);
    if (ofPattern) {
      return host(
        (scene, [text = '', , replacement = '']) => ofPattern(text, replacement, scene.run.maxBody),
        ...given,
      );
    }
    const read =
      name === 'lookup' || !jsonPath
        ? compileLookup(literal, options.isLogged ?? false)
        : jsonPath.compileJsonPath(literal, options);
    return constant((scene) => (name === 'json-length' ? lengthOf(read(scene)) : toXPath(read(scene), scene)));
  }

  // In a predicate on a variable's nodes, `/` is still the payload that they were selected from.
  function root(): string {
    if (!source.includes('$var.')) return '';
    const context = { text: '.', literal: undefined, mayBeNumber: false };
    return host((scene, _texts, [nodes]) => {
      const own = documentAbove((nodes as Node[])[0] as Node);
      return [isOfCopies(own) ? documentOf(scene) : own];
    }, context);
  }

  function prefix(name: string): void {
    if (name !== 'xml' && !Object.hasOwn(namespaces, name))
      throw new Error(`${source} uses the prefix "${name}", which is not declared`);
  }

  const rewritten = rewriteXPath(source, { variable, call, root, prefix, pathFromRoot: () => (readsPayload = true) });
  const compiled = rewritten === undefined ? undefined : new CompiledXPath(rewritten, namespaces);
  if (!compiled?.isValid) throw new Error(`${source} is not XPath 1.0`);

  const keepsTags = source.startsWith('trimmed(');

  return (scene) => {
    const document = readsPayload ? documentOf(scene) : (noPayload ??= parseXml(Buffer.from('<none/>')));
    const context = isWrapped ? (childElement(document) as Node) : document;
    const callHost = (index: number, values: XPathValue[]) =>
      (hosted[index] as HostFunction)(scene, values.map(textOf), values);
    try {
      return compiled.evaluate(document, context, callHost, (value) => fromXPath(value, scene.run.maxBody, keepsTags));
    } catch (error) {
      if (
        error instanceof Fault ||
        error === NEEDS_WORKER ||
        error instanceof NeedsLibrary ||
        error instanceof RangeError
      )
        throw error;
      throw new Fault('internal', 'not-sent', 'an expression failed; see the log', `${source}: ${reasonOf(error)}`);
    }
  };
}

function checkArgumentCount(name: string, count: number): void {
  const exact =
    TEXT_FUNCTIONS.get(name)?.length ??
    PATTERN_FUNCTIONS.get(name)?.[0] ??
    (/^(json|json-length|trimmed)$/.test(name) ? 1 : undefined);
  const [least = exact, most = exact] = STANDARD_FUNCTIONS.get(name) ?? OPEN_ENDED.get(name) ?? [];
  if (least === undefined || most === undefined) throw new Error(`${name}() is not a known function`);
  if (count < least || count > most) throw new Error(`${name}() does not take ${count} arguments`);
}

/** The items of a JSON array. Any other value is one, as XML gives an element that is not repeated. */
function lengthOf(value: Value): number {
  if (typeof value !== 'object') return 0;
  return value.json?.startsWith('[') ? (JSON.parse(value.json) as unknown[]).length : 1;
}

/** Digits past the fifteenth are the noise of binary fractions, in which 0.1 + 0.2 is not 0.3. */
const rounded = (number: number) => (Number.isInteger(number) ? number : Number(number.toPrecision(15)));

/** What XPath's `string()` gives. */
function textOf(value: XPathValue): string {
  if (typeof value === 'object') return value[0] === undefined ? '' : textIn(value[0]);
  return String(typeof value === 'number' ? rounded(value) : value);
}

function toXPath(value: Value, scene: Scene): XPathValue {
  if (typeof value !== 'object') return value ?? '';
  if (value.format) return value.text;
  const { json } = value;
  return (
    nodesOf(value, scene) ?? (json === 'true' || json === 'false' ? value.isTrue : json === 'null' ? '' : value.text)
  );
}

/** A path may go on into a value that is XML as text, such as a reply in a variable. */
function toNodes(value: Value, scene: Scene): XPathValue {
  const selected = typeof value === 'object' ? nodesOf(value, scene) : undefined;
  return selected ?? (stringOf(value) === '' ? [] : [scene.parse(stringOf(value))]);
}

/** The text of one element that has no child element, without the space around it. Anything else, or an empty one, stays as it is. */
function trimmed(value: XPathValue): XPathValue {
  const [only] = typeof value === 'object' && value.length === 1 ? value : [];
  const text = only && isElement(only) && !childElement(only) ? textIn(only).replaceAll('\u00a0', ' ').trim() : '';
  return text || value;
}

function fromXPath(value: XPathValue, limit: number, keepsTags: boolean): Value {
  if (typeof value === 'string' && value.length > limit) throw tooMuchOutput(limit);
  if (typeof value !== 'object') return typeof value === 'number' ? rounded(value) : value;
  // Namespace nodes are made up for the result, and go with it.
  if (value.some((node) => typeOf(node) === TYPE.namespace)) return { text: value.map(textIn).join(''), isTrue: true };
  return value.length > 0 ? new NodeFragment(value, limit, keepsTags && value.every(isElement)) : undefined;
}
