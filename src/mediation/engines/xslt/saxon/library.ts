// Loads SaxonJS and its command-line compiler. All that is known of their internals stands here, in `compiled.ts`
// and in `digits.ts`. The packages are pinned for it, and `checkInternals` tries it out at load.
//
// Neither has a setting that limits what a stylesheet reads or writes, so both are loaded with a file system that holds
// only the step's documents, and with no HTTP client.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { compileFunction } from 'node:vm';
import type { Shelf } from '../../../documents.js';
import { withEdits, type Edit } from '../../source-edits.js';
import type { Output, Parameters } from '../stylesheet.js';
import { FOR_EXACT_DIGITS, writeDouble } from './digits.js';

/** What a transformation throws. */
export interface SaxonError extends Error {
  readonly code?: string;
  readonly xsltLineNr?: string;
  readonly xsltModule?: string;
}

interface ParentNode {
  appendChild(child: object): void;
}

/** A document in SaxonJS's own DOM. */
export interface SaxonDocument extends ParentNode {
  createElementNS(namespace: string, name: string): ParentNode & { setAttributeNode(attribute: object): void };
  createAttributeNS(namespace: string, name: string): { value: string; nodeValue: string };
  createTextNode(text: string): object;
  createComment(text: string): object;
  createProcessingInstruction(target: string, text: string): object;
}

interface Saxon {
  transform(options: object, mode: 'sync'): { principalResult: string | null };
  serialize(node: object, options: object): string;
  readonly XPath: { evaluate(expression: string, context: null, options: object): unknown };
  getPlatform(): { createDocument(): SaxonDocument };
  readonly XS: { readonly untypedAtomic: { fromString(text: string): unknown } };
}

/** A node of a compiled stylesheet: `N` is its kind, and `C` its children. */
export interface CompiledNode {
  readonly N: string;
  readonly C?: readonly CompiledNode[];
  readonly name?: string;
  /** Of an output property. */
  readonly value?: string;
  /** Of a literal. */
  readonly val?: string;
  readonly role?: string;
  readonly flags?: string;
  readonly line?: string;
  readonly baseUri?: string;
  /** Of a component, which holds one declaration: its number, and the numbers of those that it uses. */
  readonly id?: string;
  readonly binds?: string;
}

const require = createRequire(import.meta.url);

/** The documents that may be read now. A worker has one job at a time. */
let readable: Shelf | undefined;
/** Takes what the compiler writes. A stylesheet can write nothing. */
let onWritten: ((text: string) => void) | undefined;
/** What SaxonJS has printed since `allowReading` was last called. */
let printed: string[] = [];

function refuse(): never {
  throw new Error('a stylesheet reads only the files beside it, and writes none');
}

function read(place: string | URL, encoding?: unknown): string | Buffer {
  const text =
    readable?.read(/^file:/.test(String(place)) ? String(place) : pathToFileURL(String(place)).href) ?? refuse();
  return encoding ? text : Buffer.from(text);
}

/** A stand-in for a module, of which every other function refuses. */
const refusingAllBut = (allowed: Record<string | symbol, unknown>) =>
  new Proxy(refuse, { get: (_, name) => allowed[name] ?? refuse });

const promised =
  <Values extends unknown[]>(call: (...values: Values) => unknown) =>
  (...values: Values) =>
    Promise.resolve().then(() => call(...values));

const fileSystem = refusingAllBut({
  readFileSync: read,
  promises: refusingAllBut({
    readFile: promised(read),
    realpath: promised((path: string) => path),
    mkdir: promised(() => undefined),
    writeFile: promised((_path: string, text: string) => (onWritten ?? refuse)(text)),
  }),
});

export function isSaxonInstalled(): boolean {
  try {
    for (const name of ['saxon-js', 'xslt3']) require.resolve(name);
    return true;
  } catch {
    return false;
  }
}

/** Runs a package's file with its own `require`, `console` and `process`. */
function loadConfined(name: string, edits: readonly Edit[], ownProcess: object = process): unknown {
  const file = require.resolve(name);
  const module = { exports: {} };
  const print = (...words: unknown[]) => void printed.push(words.join(' '));
  const given = {
    module,
    exports: module.exports,
    process: ownProcess,
    writeDouble,
    console: { ...console, log: print, warn: print, error: print },
    require: (wanted: string): unknown => {
      if (wanted === 'saxon-js') return saxon();
      if (wanted === 'fs') return fileSystem;
      return /^(path|url|util|stream)$/.test(wanted) ? require(wanted) : refusingAllBut({});
    },
  };
  // The compiler starts with `#!`, which a function may not.
  const source = withEdits(name, readFileSync(file, 'utf8'), edits).replace(/^#!/, '//');
  Reflect.apply(compileFunction(source, Object.keys(given), { filename: file }), undefined, Object.values(given));
  return module.exports;
}

const notPinned = (cause: unknown) =>
  new Error('the installed saxon-js and xslt3 are not the versions that Replyway is pinned to', { cause });

/** Throws unless a document that is built by hand comes out whole, and untyped values can be made. */
function checkInternals(engine: Saxon): void {
  try {
    const document = engine.getPlatform().createDocument();
    const element = document.createElementNS('', 'a');
    element.setAttributeNode(newAttribute(document, '', 'b', 'c'));
    element.appendChild(document.createTextNode('d'));
    element.appendChild(document.createComment('e'));
    element.appendChild(document.createProcessingInstruction('f', 'g'));
    document.appendChild(element);
    const written = engine.serialize(document, { method: 'xml', 'omit-xml-declaration': true });
    if (written !== '<a b="c">d<!--e--><?f g?></a>') throw new Error(`a sample document came out as ${written}`);
    if (String(engine.XS.untypedAtomic.fromString('h')) !== 'h') throw new Error('an untyped value lost its text');
  } catch (error) {
    throw notPinned(error);
  }
}

let loaded: Saxon | undefined;

function saxon(): Saxon {
  if (loaded) return loaded;
  const engine = loadConfined('saxon-js', FOR_EXACT_DIGITS) as Saxon;
  checkInternals(engine);
  loaded = engine;
  return engine;
}

/** Lets SaxonJS read a step's documents, and no others, until this is called again. */
function allowReading(shelf: Shelf): void {
  readable = shelf;
  printed = [];
}

export const newDocument = (): SaxonDocument => saxon().getPlatform().createDocument();

export function newAttribute(document: SaxonDocument, namespace: string, name: string, value: string): object {
  const attribute = document.createAttributeNS(namespace, name);
  // In this DOM the two are separate fields, and SaxonJS reads both.
  attribute.value = value;
  attribute.nodeValue = value;
  return attribute;
}

/** Why an expression fails with these values for its variables. Undefined if it does not. */
export function reasonToFail(expression: string, params: Readonly<Record<string, string>>): string | undefined {
  try {
    saxon().XPath.evaluate(expression, null, { params });
    return undefined;
  } catch (error) {
    return (error as SaxonError).message;
  }
}

/** The attributes of `xsl:output`. */
export function outputOf(compiled: CompiledNode): Output {
  // The compiler writes this node even for a stylesheet with no `xsl:output`.
  const output = compiled.C?.find(({ N, name }) => N === 'output' && name === undefined);
  if (!output) throw notPinned(new Error('a compiled stylesheet has no output settings'));
  return Object.fromEntries((output.C ?? []).map(({ name = '', value }) => [name, value]));
}

/** `shelf` holds all that the stylesheet may read. Throws a SaxonError if it fails. */
export function runStylesheet(
  compiled: CompiledNode,
  shelf: Shelf,
  source: SaxonDocument,
  parameters: Parameters,
  onMessage: (text: string) => void,
): string {
  const engine = saxon();
  // Untyped text becomes whatever type the parameter is declared with.
  const typed = (value: unknown) => (typeof value === 'string' ? engine.XS.untypedAtomic.fromString(value) : value);
  const options = {
    stylesheetInternal: compiled,
    stylesheetParams: Object.fromEntries(Object.entries(parameters).map(([name, value]) => [name, typed(value)])),
    deliverMessage: ({ textContent }: { textContent: string }) => onMessage(textContent),
    destination: 'serialized',
  };
  // SaxonJS writes out each enumerable option for a log line, whether or not it logs, and this is a whole document.
  Object.defineProperty(options, 'sourceNode', { value: source });
  allowReading(shelf);
  return engine.transform(options, 'sync').principalResult ?? '';
}

/** Resolves with the compiled stylesheet as JSON, or rejects with what the compiler printed. */
export function runCompiler(shelf: Shelf, path: string): Promise<string> {
  allowReading(shelf);
  return new Promise<string>((resolve, reject) => {
    onWritten = resolve;
    const exit = (status: unknown) => void (status && reject(new Error(printed.join('\n'))));
    const argv = ['node', 'xslt3', `-xsl:${path}`, `-export:${path}.sef.json`, '-nogo'];
    const exitCode = { set: exit, get: () => 0 };
    const ownProcess = Object.create(process, { argv: { value: argv }, exit: { value: exit }, exitCode }) as object;
    loadConfined('xslt3', [], ownProcess);
  }).finally(() => (onWritten = undefined));
}
