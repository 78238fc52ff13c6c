// Compiles XPath for libxml2, which calls back for each look-up and for each function that it lacks.
import { Fault, reasonOf } from '../../proxy/fault.js';
import { SOAP_NAMESPACES } from '../../formats/soap.js';
import { partOf } from '../../formats/envelope.js';
import { tooMuchOutput, unfit } from '../../formats/limits.js';
import { textOfBase64 } from '../../formats/text.js';
import { loadLibxml2 } from '../../formats/xml/libxml2.js';
import { childElement, documentAbove, isElement, textIn, TYPE, typeOf, type Node } from '../../formats/xml/nodes.js';
import { parseXml } from '../../formats/xml/parse.js';
import { CompiledXPath, type XPathValue } from '../../formats/xml/xpath-engine.js';
import { asEnvelope, asXml } from '../readings.js';
import type { Scene } from '../scene.js';
import type { Expression, ExpressionOptions } from '../expression.js';
import { isOfCopies, NodeFragment, nodesOf } from '../fragments.js';
import { compileLookup } from '../lookups.js';
import { print } from '../print.js';
import { holesIn, literalIn, type Lookup, type TreeOf, type XPath, type XPathPart, type XPathPiece } from '../tree.js';
import { jsonTextIn, stringOf, type Value } from '../values.js';
import { PATTERN_FUNCTIONS, pick, STANDARD_FUNCTIONS, takesText, TEXT_FUNCTIONS } from './functions.js';
import { assertNotRounded, assertNumber, mistakeIn, numericLookupsIn } from './lookalikes.js';

/** What an expression calls for a look-up, or for a function that XPath 1.0 lacks. */
type HostFunction = (scene: Scene, texts: string[], values: XPathValue[]) => XPathValue;

/** The context of an expression that reads no node. */
let noPayload: Node | undefined;

/** An expression that reads no node leaves the payload unparsed. */
export async function compileXPath(tree: XPath, options: ExpressionOptions): Promise<Expression> {
  const { source, whole, prefixes, startsAtPayload: readsPayload } = tree;
  const holes = [...holesIn(whole)];
  const readsJson = holes.some(
    (hole) => hole.kind === 'json length' || (hole.kind === 'value' && hole.value.kind === 'jsonpath'),
  );
  const readsVariable = holes.some(
    (hole) => hole.kind === 'value' && hole.value.kind === 'lookup' && /^(var|property)$/.test(hole.value.scope),
  );
  const [jsonPath] = await Promise.all([readsJson ? import('../jsonpath.js') : undefined, loadLibxml2()]);
  const namespaces = { soap11: SOAP_NAMESPACES['1.1'], soap12: SOAP_NAMESPACES['1.2'], ...options.namespaces };
  const undeclared = prefixes.find((prefix) => prefix !== 'xml' && !Object.hasOwn(namespaces, prefix));
  if (undeclared) throw new Error(`${source} uses the prefix "${undeclared}", which is not declared`);
  const isWrapped = options.root === 'envelope';
  const isStrict = !isWrapped && !options.isLogged && !options.isInDialect;
  const mistake = isStrict ? mistakeIn(tree) : undefined;
  if (mistake) throw new Error(mistake);
  const numericLookups = isStrict ? numericLookupsIn(tree) : [];
  const documentOf = (scene: Scene) => scene.read(isWrapped ? asEnvelope : asXml);
  const lookupOf = (scope: string, name: string) => compileLookup(`${scope}.${name}`, options.isLogged ?? false);
  const readerOf = (value: Lookup | TreeOf<'jsonpath'>) =>
    value.kind === 'lookup'
      ? lookupOf(value.scope, value.name)
      : (jsonPath?.compileJsonPath(value.source, options) as Expression);

  // The engine gets text in which each hole is a call of `host`, with the number of a function in this list.
  const hosted: HostFunction[] = [];
  const host = (call: HostFunction, ...given: string[]) => `host(${[hosted.push(call) - 1, ...given].join()})`;
  // A predicate asks again for each node.
  const constant = (compute: (scene: Scene) => XPathValue) =>
    host((scene) => scene.remember(compute, () => compute(scene)));
  const write = ({ pieces }: XPathPart): string =>
    pieces.map((piece) => (typeof piece === 'string' ? piece : writeHole(piece))).join(' ');

  function writeHole(hole: Exclude<XPathPiece, string>): string {
    switch (hole.kind) {
      case 'body':
        return constant((scene) => [partOf(documentOf(scene), 'Body') ?? documentOf(scene)]);
      case 'value': {
        const read = readerOf(hole.value);
        const numeric = numericLookups.find((lookup) => lookup === hole.value);
        return constant((scene) => {
          const value = read(scene);
          if (numeric) assertNumber(value, numeric, tree);
          if (isStrict && hole.startsPath && isJsonContainer(value))
            throw unfit(
              `${source} is read as XPath, but ${print(hole.value)} is JSON; start it with = to make it a formula`,
            );
          return (hole.startsPath ? toNodes : toXPath)(value, scene);
        });
      }
      case 'json length': {
        const read = readerOf(hole.path);
        return constant((scene) => lengthOf(read(scene)));
      }
      case 'computed lookup':
        // This throws now for a scope that has no names of the user's.
        lookupOf(hole.scope, 'name');
        return host((scene, [key]) => (key ? toXPath(lookupOf(hole.scope, key)(scene), scene) : ''), write(hole.name));
      case 'root':
        return readsVariable ? host(rootOfPayload, '.') : '';
      case 'function':
        return writeCall(hole.name, hole.given);
    }
  }

  // In a predicate on a variable's nodes, `/` is still the payload that they were selected from.
  const rootOfPayload: HostFunction = (scene, _texts, [nodes]) => {
    const own = documentAbove((nodes as Node[])[0] as Node);
    return [isOfCopies(own) ? documentOf(scene) : own];
  };

  function writeCall(name: string, given: readonly XPathPart[]): string {
    const written = given.map(write);
    if (STANDARD_FUNCTIONS.has(name)) {
      // libxml2 would write a number above 2,147,483,647 with an exponent.
      const asText = (text: string, at: number) =>
        given[at]?.mayBeNumber && takesText(name, at) ? host((_, [own = '']) => own, text) : text;
      return `${name}(${written.map(asText).join()})`;
    }
    if (name === 'pick') return host((_, texts) => pick(texts), ...written);
    if (name === 'trimmed') return host((_, _texts, [value = '']) => trimmed(value), ...written);
    if (name === 'base64-decode' && isStrict)
      return host((_, [text = '']) => decodedStrictly(text, source), ...written);
    const textFunction = TEXT_FUNCTIONS.get(name);
    if (textFunction) return host((_, texts) => textFunction(...texts), ...written);
    const pattern = given[1] && literalIn(given[1]);
    const ofPattern = pattern === undefined ? undefined : PATTERN_FUNCTIONS.get(name)?.[1](pattern);
    if (!ofPattern) throw new Error(`argument 2 of ${name}() must be text in quotes`);
    return host(
      (scene, [text = '', , replacement = '']) => ofPattern(text, replacement, scene.run.maxBody),
      ...written,
    );
  }

  const compiled = new CompiledXPath(write(whole), namespaces);
  if (!compiled.isValid) throw new Error(`${source} is not XPath 1.0`);

  const keepsTags = source.startsWith('trimmed(');

  /** Names the look-up whose lack of a value made a result NaN, if one did. */
  function assertNoneMissing(scene: Scene): void {
    const missing = numericLookups.find((lookup) => toXPath(readerOf(lookup)(scene), scene) === '');
    if (missing) throw unfit(`${source} cannot be worked out: ${print(missing)} has no value`);
  }

  function callHosted(scene: Scene, index: number, values: XPathValue[]): XPathValue {
    if (isStrict) for (const value of values) assertNotRounded(value, tree);
    return (hosted[index] as HostFunction)(scene, values.map(textOf), values);
  }

  function resultOf(scene: Scene, value: XPathValue): Value {
    if (isStrict) assertNotRounded(value, tree);
    return fromXPath(value, scene.run.maxBody, keepsTags);
  }

  return (scene) => {
    const document = readsPayload ? documentOf(scene) : (noPayload ??= parseXml(Buffer.from('<none/>')));
    const context = isWrapped ? (childElement(document) as Node) : document;
    try {
      const result = compiled.evaluate(
        document,
        context,
        (index, values) => callHosted(scene, index, values),
        (value) => resultOf(scene, value),
      );
      if (Number.isNaN(result)) assertNoneMissing(scene);
      return result;
    } catch (error) {
      if (error instanceof Fault || error instanceof RangeError) throw error;
      throw new Fault('internal', 'not-sent', 'an expression failed; see the log', `${source}: ${reasonOf(error)}`);
    }
  };
}

function decodedStrictly(base64: string, source: string): string {
  const text = textOfBase64(base64);
  if (text === undefined) throw unfit(`${source} cannot be worked out: the text is not base64 of UTF-8 text`);
  return text;
}

const isJsonContainer = (value: Value) => /^[[{]/.test(jsonTextIn(value) ?? '');

/** The items of a JSON array. Any other value is one, as XML gives an element that is not repeated. */
function lengthOf(value: Value): number {
  if (typeof value !== 'object') return 0;
  const json = jsonTextIn(value);
  return json?.startsWith('[') ? (JSON.parse(json) as unknown[]).length : 1;
}

/** Digits past the fifteenth are the noise of binary fractions, in which 0.1 + 0.2 is not 0.3. A large amount keeps its cents. */
function rounded(number: number): number {
  if (Number.isInteger(number)) return number;
  return Number(Math.abs(number) < 1e12 ? number.toPrecision(15) : number.toFixed(3));
}

/** What XPath's `string()` gives. */
function textOf(value: XPathValue): string {
  if (typeof value === 'object') return value[0] === undefined ? '' : textIn(value[0]);
  return String(typeof value === 'number' ? rounded(value) : value);
}

function toXPath(value: Value, scene: Scene): XPathValue {
  if (typeof value !== 'object') return value ?? '';
  if (value.kind === 'payload') return value.text;
  if (value.kind === 'json' && value.number !== undefined) return value.number;
  const json = jsonTextIn(value);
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
  if (value.some((node) => typeOf(node) === TYPE.namespace))
    return { kind: 'xml', text: value.map(textIn).join(''), isTrue: true };
  return value.length > 0 ? new NodeFragment(value, limit, keepsTags && value.every(isElement)) : undefined;
}
