// Compiles and runs XSLT 1.0 on libxslt.
import { ifValid, outOfMemory } from '../../../../formats/limits.js';
import { workload } from '../../../../formats/workload.js';
import { rootOffsetOf } from '../../../../formats/xml/parse.js';
import type { Shelf } from '../../../documents.js';
import type { Element } from '../check/elements.js';
import type { DecimalSymbols } from '../decimal-format.js';
import type { Input, Output, Parameters, Stylesheet } from '../stylesheet.js';
import { PARAMETER_FUNCTION } from './functions.js';
import type { Pointer } from './heap.js';
import { HTML_DOCUMENT, NODE, STYLESHEET } from './internals.js';
import { withLibrary, type Library } from './library.js';
import { mayBePastLimits, rootOf } from './trees.js';

/** libxml2's options. */
const EXPAND_ENTITIES = 1 << 1;
const READ_DTD = 1 << 2;
const DEFAULT_ATTRIBUTES = 1 << 3;
const NO_WARNINGS = 1 << 6;
const CDATA_AS_TEXT = 1 << 14;
const SHORT_TEXT_INSIDE_NODES = 1 << 16;
const NO_SIZE_LIMITS = 1 << 19;
const IGNORE_DECLARED_ENCODING = 1 << 21;
/** As libxslt reads an import. */
const FOR_FILES = EXPAND_ENTITIES | READ_DTD | DEFAULT_ATTRIBUTES | CDATA_AS_TEXT;
const FOR_MESSAGES = NO_WARNINGS | CDATA_AS_TEXT | SHORT_TEXT_INSIDE_NODES | NO_SIZE_LIMITS | IGNORE_DECLARED_ENCODING;

/** What `check` has learnt of a stylesheet, and its engine needs. */
export interface Outline {
  readonly output: Output;
  /** The names of its parameters. */
  readonly parameters: readonly string[];
  /** By expanded name. The default one has the empty name. */
  readonly decimalFormats: Readonly<Record<string, DecimalSymbols>>;
}

/** Gives 0 if it has failed. */
function parseFile({ heap, exports, reports }: Library, url: string): Pointer {
  const document = heap.lend(url, (copy) => exports.xmlReadFile(copy, 0, FOR_FILES));
  if (document) reports.noteFlaw();
  else reports.noteNoResult();
  return document;
}

/** The root of one of a step's documents. Throws a StylesheetError if it cannot be read or is not well-formed. */
export function readElements(shelf: Shelf, url: string): Element {
  return withLibrary({ shelf }, (library) => {
    const document = parseFile(library, url);
    const root = document && rootOf(library.heap, document);
    library.exports.xmlFreeDoc(document);
    return root as Element;
  });
}

/** Gives 0 if it has failed. */
function compile(library: Library): Pointer {
  const { heap, exports, reports, job } = library;
  const document = parseFile(library, job.shelf.documents.main);
  const compiled = document && exports.xsltParseStylesheetDoc(document);
  if (compiled) {
    // All that it has reported were warnings.
    reports.reset();
    // The step encodes the result, since it knows more charsets.
    heap.setField(compiled, STYLESHEET.encoding, heap.copyOf('UTF-8'));
  } else {
    reports.noteNoResult();
    exports.xmlFreeDoc(document);
  }
  return compiled;
}

/** Throws a StylesheetError unless libxslt compiles the stylesheet. */
export function assertCompiles(shelf: Shelf): void {
  withLibrary({ shelf }, (library) => library.exports.xsltFreeStylesheet(compile(library)));
}

export class LibxsltStylesheet implements Stylesheet {
  readonly output: Output;
  readonly #compiledIn = new WeakMap<Library, Pointer>();
  /** A name in a message is looked for beside the stylesheet. */
  readonly #messageUrl: string;

  constructor(
    private readonly outline: Outline,
    private readonly shelf: Shelf,
  ) {
    this.output = outline.output;
    this.#messageUrl = new URL('.message', shelf.documents.main).href;
    withLibrary({ shelf }, (library) => this.#compiled(library));
  }

  transform(input: Input, parameters: Parameters): string {
    const utf8 = input.utf8();
    workload.allowStylesheetFor(utf8.length);
    const names = this.outline.parameters.filter((name) => Object.hasOwn(parameters, name));
    const values = names.map((name) => parameters[name] as Parameters[string]);
    const job = { shelf: this.shelf, parameters: values, decimalFormats: this.outline.decimalFormats };
    const attempt = (isChecked: boolean) => withLibrary(job, (library) => this.#run(library, utf8, names, isChecked));
    // A message is parsed twice only if it is in doubt. The other parser then judges it as it does for every step.
    const result = hasDoctype(utf8) ? undefined : attempt(false);
    if (result !== undefined) return result;
    input.parsed();
    return attempt(true) ?? '';
  }

  #compiled(library: Library): Pointer {
    const compiled = this.#compiledIn.get(library) || compile(library);
    this.#compiledIn.set(library, compiled);
    return compiled;
  }

  /** Undefined for a message that is in doubt, unless it has been checked. */
  #run(library: Library, utf8: Buffer, names: readonly string[], isChecked: boolean): string | undefined {
    const { heap, exports, reports } = library;
    const compiled = this.#compiled(library);
    const source = heap.lend(utf8, (text) =>
      heap.lend(this.#messageUrl, (url) => exports.xmlReadMemory(text, utf8.length, url, 0, FOR_MESSAGES)),
    );
    if (!isChecked && (!source || reports.hasPrinted || mayBePastLimits(heap, source))) {
      exports.xmlFreeDoc(source);
      return undefined;
    }
    reports.reset();
    const result = withParameters(library, names, (list) => exports.xsltApplyStylesheet(compiled, source, list));
    reports.transformation = 0;
    if (!result) reports.noteNoResult();
    else if (reports.hasPrinted) reports.noteFlaw();
    const text = result ? this.#written(library, compiled, result) : '';
    exports.xmlFreeDoc(result);
    exports.xmlFreeDoc(source);
    return text;
  }

  #written({ heap, exports }: Library, compiled: Pointer, result: Pointer): string {
    const { indent, method } = this.output;
    const isHtml = heap.field(result, NODE.type) === HTML_DOCUMENT;
    // Unless it is told not to indent, libxslt adds line breaks around the root.
    heap.setField(compiled, STYLESHEET.indent, Number(indent === undefined ? isHtml : indent === 'yes'));
    const buffer = exports.xmlAllocOutputBuffer(0);
    const isWhole = exports.xsltSaveResultTo(buffer, result, compiled) >= 0;
    const start = exports.xmlOutputBufferGetContent(buffer);
    const text = heap.bytes.toString('utf8', start, start + exports.xmlOutputBufferGetSize(buffer));
    exports.xmlOutputBufferClose(buffer);
    if (!isWhole) throw outOfMemory();
    const isDeclared = !isHtml && method !== 'text' && this.output['omit-xml-declaration'] !== 'yes';
    return isDeclared ? this.#declaration + text.slice(text.indexOf('\n') + 1) : text;
  }

  /** As the JDK and SaxonJS write it. libxslt's may lack the encoding, and always ends its line. */
  get #declaration(): string {
    const { version = '1.0', encoding = 'UTF-8', standalone, indent } = this.output;
    const more = standalone ? ` standalone="${standalone}"` : '';
    return `<?xml version="${version}" encoding="${encoding}"${more}?>${indent === 'yes' ? '\n' : ''}`;
  }
}

function hasDoctype(utf8: Buffer): boolean {
  return ifValid(() => rootOffsetOf(utf8)) === undefined;
}

/** Lends `use` the list that libxslt takes: each name and its expression in turn, and then 0. */
function withParameters<Result>(
  { heap, exports }: Library,
  names: readonly string[],
  use: (list: Pointer) => Result,
): Result {
  if (names.length === 0) return use(0);
  const texts = names.flatMap((name, at) => [heap.copyOf(name), heap.copyOf(`${PARAMETER_FUNCTION}(${at})`)]);
  const list = exports.calloc(texts.length + 1, 4);
  texts.forEach((text, at) => heap.setField(list, at * 4, text));
  const result = use(list);
  for (const allocated of [...texts, list]) exports.free(allocated);
  return result;
}
