import type { Node } from '@xmldom/xmldom';
import xpath, { type XPathEvaluationResult, type XPathFunction, type XPathValue } from 'xpath';
import { Fault, reasonOf } from '../../fault.js';
import { SOAP_NAMESPACES } from '../../soap.js';
import { bodyOf, parseAsEnvelope, parsePayload } from '../payloads/envelope.js';
import { childElements, isElement, parseXml, writeXml } from '../payloads/xml.js';
import type { Run } from '../run.js';
import type { ExpressionOptions } from './compile.js';
import { compileLookup } from './lookups.js';
import './node-sets.js';
import { stringOf, type Expression, type Fragment, type Value } from './values.js';
import { PATTERN_FUNCTIONS, STANDARD_FUNCTIONS, TEXT_FUNCTIONS } from './xpath-functions.js';

/** What is needed of the library's syntax tree. */
interface Syntax {
  readonly functionName?: string;
  readonly arguments?: readonly Syntax[];
  readonly variable?: string;
  readonly prefix?: string | null;
  readonly filter?: Syntax;
  readonly locationPath?: Syntax;
  readonly str?: string;
}

type Call = (run: Run, texts: string[]) => Value;

const NO_PAYLOAD = parseXml('<none/>');
const READS_CONTEXT = /^(id|lang|local-name|namespace-uri|name|string|string-length|normalize-space|number)$/;

/** XPath 1.0. Its names are checked here, and an expression that reads no node leaves the payload unparsed. */
export async function compileXPath(source: string, options: ExpressionOptions): Promise<Expression> {
  const parsed = parse(source);
  const namespaces = { soap11: SOAP_NAMESPACES['1.1'], soap12: SOAP_NAMESPACES['1.2'], ...options.namespaces };
  const variables = new Map<string, Expression>();
  const calls = new Map<string, Call>();
  const byLiteral = new Map<string, Call>();
  const startsOfPaths = new Set<string | undefined>();
  let readsPayload = false;

  for (const [part, isTopLevel] of partsOf((parsed as unknown as { expression: Syntax }).expression, true)) {
    const { functionName: name, arguments: given = [], variable, prefix } = part;
    if (prefix && prefix !== 'xml' && !Object.hasOwn(namespaces, prefix)) {
      throw new Error(`${source} uses the prefix "${prefix}", which is not declared`);
    }
    if (variable === 'body' || (isTopLevel && part.locationPath && !part.filter)) readsPayload = true;
    else if (variable) variables.set(variable, compileLookup(variable, options.isLogged ?? false));
    if (part.locationPath) startsOfPaths.add(part.filter?.variable);
    if (name === undefined) continue;
    if (isTopLevel && READS_CONTEXT.test(name) && given.length === 0) readsPayload = true;
    checkArgumentCount(name, given.length);
    const textFunction = TEXT_FUNCTIONS.get(name);
    if (textFunction) calls.set(name, (_run, texts) => textFunction(...texts));
    if (textFunction || STANDARD_FUNCTIONS.has(name)) continue;
    const at = PATTERN_FUNCTIONS.has(name) ? 1 : 0;
    const literal = given[at]?.filter?.str;
    if (literal === undefined) throw new Error(`argument ${at + 1} of ${name}() must be text in quotes`);
    byLiteral.set(`${name} ${literal}`, await compileCall(name, literal, options));
    calls.set(name, (run, texts) => byLiteral.get(`${name} ${texts[at]}`)?.(run, texts));
  }

  const isWrapped = options.root === 'envelope';
  return (run) => {
    const document = readsPayload ? run.read(isWrapped ? parseAsEnvelope : parsePayload) : NO_PAYLOAD;
    const variableOf = (name: string) => {
      if (name === 'body') return bodyOf(document) ?? document;
      return (startsOfPaths.has(name) ? toNodes : toXPath)(variables.get(name)?.(run));
    };
    const functionOf = (name: string): XPathFunction | undefined => {
      const call = calls.get(name);
      return call && ((_context, ...values) => toXPath(call(run, values.map(textOfResult))));
    };
    try {
      const node = (isWrapped ? document.documentElement : document) as never;
      return fromXPath(parsed.evaluate({ node, namespaces, variables: variableOf as never, functions: functionOf }));
    } catch (error) {
      if (error instanceof Fault) throw error;
      throw new Fault('internal', 'not-sent', 'an expression failed; see the log', `${source}: ${reasonOf(error)}`);
    }
  };
}

function parse(source: string) {
  try {
    return xpath.parse(source);
  } catch {
    throw new Error(`${source} is not XPath 1.0`);
  }
}

/** Each part of a syntax tree, and whether it is outside all predicates, where the context is the payload's root. */
function* partsOf(syntax: object, isTopLevel: boolean): Generator<[Syntax, boolean]> {
  yield [syntax, isTopLevel];
  for (const [key, inner] of Object.entries(syntax) as [string, unknown][]) {
    if (typeof inner === 'object' && inner) yield* partsOf(inner, isTopLevel && !/predicates/i.test(key));
  }
}

function checkArgumentCount(name: string, count: number): void {
  const exact =
    TEXT_FUNCTIONS.get(name)?.length ??
    PATTERN_FUNCTIONS.get(name)?.[0] ??
    (/^(json|json-length|lookup)$/.test(name) ? 1 : undefined);
  const [least = exact, most = exact] = STANDARD_FUNCTIONS.get(name) ?? [];
  if (least === undefined || most === undefined) throw new Error(`${name}() is not a known function`);
  if (count < least || count > most) throw new Error(`${name}() does not take ${count} arguments`);
}

async function compileCall(name: string, literal: string, options: ExpressionOptions): Promise<Call> {
  const ofPattern = PATTERN_FUNCTIONS.get(name)?.[1](literal);
  if (ofPattern) return (_run, [text = '', , replacement = '']) => ofPattern(text, replacement);
  if (name === 'lookup') return compileLookup(literal, options.isLogged ?? false);
  const path = await (await import('./jsonpath.js')).compileJsonPath(literal, options);
  return name === 'json' ? path : (run) => lengthOf(path(run));
}

/** The items of a JSON array. Any other value is one, as XML gives an element that is not repeated. */
function lengthOf(value: Value): number {
  if (typeof value !== 'object') return 0;
  return value.json?.startsWith('[') ? (JSON.parse(value.json) as unknown[]).length : 1;
}

const textOfResult = (result: XPathEvaluationResult) => result.stringValue();

function toXPath(value: Value): XPathValue {
  if (typeof value !== 'object') return value ?? '';
  if (value.nodes) return value.nodes as never;
  return value.json === 'true' || value.json === 'false' ? value.isTrue : value.json === 'null' ? '' : stringOf(value);
}

/** A path may go on into a value that is XML as text, such as a reply in a variable. */
function toNodes(value: Value): XPathValue {
  if (typeof value === 'object' && value.nodes) return toXPath(value);
  return stringOf(value) === '' ? [] : (parseXml(stringOf(value)) as never);
}

function fromXPath(result: XPathEvaluationResult): Value {
  const { nodes, str, num } = result as { nodes?: unknown; str?: string; num?: number };
  if (!nodes) return str ?? num ?? result.booleanValue();
  const found = (result as unknown as { toArray(): Node[] }).toArray();
  return found.length > 0 ? fragmentOf(found) : undefined;
}

function fragmentOf(nodes: readonly Node[]): Fragment {
  const isMarkup = (node: Node) => childElements(node).length > 0;
  const written = (node: Node) =>
    isMarkup(node) ? writeXml(node) : ((isElement(node) ? node.textContent : node.nodeValue) ?? '');
  return {
    nodes,
    isTrue: true,
    get text() {
      return nodes.map(written).join('');
    },
    get xml() {
      return nodes.some(isMarkup) ? nodes.map(writeXml).join('') : undefined;
    },
  };
}
