// This thread's instance of libxslt, which does one job at a time and reads only that job's documents.
import { reasonOf } from '../../../../proxy/fault.js';
import { workload } from '../../../../formats/workload.js';
import { isStackOverflow, tooDeep } from '../stylesheet.js';
import { applyCorrections } from './corrections.js';
import { addFunctions } from './functions.js';
import { Heap, type Pointer } from './heap.js';
import { GLOBAL, LARGEST_FRAME, MEMORY_PAGES, moduleFrom, OWN_STACK, readBinary, type Instance } from './internals.js';
import type { AtWork, Job } from './job.js';
import { makeNumbersExact } from './numbers.js';
import { Reports } from './reports.js';
import { sortByLanguage } from './sorting.js';
import { systemFor } from './system.js';
import { WebAssembly, type WasmMemory } from './wasm-hooks.js';

/** Only the part of it that is used takes memory. */
const STACK_BYTES = 8 * 2 ** 20;
/** libxslt's own limits on nesting are raised to where the worker's stack ends first. */
const MOST_DEPTH = 100_000;
const MOST_VARIABLES = 1_000_000;
const UNTOUCHED = Buffer.alloc(LARGEST_FRAME * 2);

/** The text is UTF-8 by now, whatever it declares. */
const DECLARED_ENCODING = /^(<\?xml\s[^>]*?)\sencoding\s*=\s*("[^"]*"|'[^']*')/;

const NAMES_DTD = /<!DOCTYPE\s+\S+\s+(?:SYSTEM|PUBLIC\s+(?:"[^"]*"|'[^']*'))\s+["']([^"']*)/;

export class Library implements AtWork {
  readonly heap: Heap;
  readonly instance: Instance;
  readonly exports: Instance['exports'];
  readonly reports: Reports;
  job!: Job;
  /** The DTD that a document has named last. */
  #dtdUrl: string | undefined;

  constructor(module: ReturnType<typeof moduleFrom>, memory: WasmMemory) {
    this.heap = new Heap(memory);
    // An earlier instance may have used this memory.
    this.heap.bytes.fill(0, 0, OWN_STACK.end);
    const onThread = (thread: Pointer) => {
      this.exports._emscripten_thread_init(thread, 1, 1, 1, OWN_STACK.end - OWN_STACK.start, 0);
      this.exports._emscripten_tls_init();
    };
    this.instance = module.instantiate(systemFor(memory, this.heap, onThread, (text) => this.reports.print(text)));
    this.exports = this.heap.allocator = this.instance.exports;
    this.reports = new Reports(this.heap, this.instance);

    this.exports.__wasm_call_ctors();
    this.exports._emscripten_stack_restore((this.exports.malloc(STACK_BYTES) + STACK_BYTES) & ~15);
    this.heap.bytes.fill(0, OWN_STACK.start, OWN_STACK.end);
    this.exports.main(0, 0);
    this.exports.exsltRegisterAll();
    this.heap.setField(GLOBAL.mostDepth, 0, MOST_DEPTH);
    this.heap.setField(GLOBAL.mostVariables, 0, MOST_VARIABLES);

    this.instance.hook('entityLoader', (url) => this.#open(this.heap.textAt(url)));
    makeNumbersExact(this.heap, this.instance, this.reports);
    sortByLanguage(this);
    applyCorrections(this.heap, this.instance);
    addFunctions(this);
  }

  /** The module's own stack is not used, and lies below ours. So anything written there has run over from ours. */
  get hasOverrunStack(): boolean {
    return UNTOUCHED.compare(this.heap.bytes, OWN_STACK.end - UNTOUCHED.length, OWN_STACK.end) !== 0;
  }

  /** Every stylesheet, document, DTD and entity is opened here. Gives the parser's input, or 0. */
  #open(url: string): Pointer {
    let text: string;
    try {
      text = this.job.shelf.read(new URL(url).href).replace(DECLARED_ENCODING, '$1 encoding="UTF-8"');
    } catch (error) {
      // A document is whole without its DTD, unless it uses an entity from there, and then its parser says so.
      if (url !== this.#dtdUrl) this.reports.fail(`${nameOf(url)} cannot be opened: ${reasonOf(error)}`, 'message');
      return 0;
    }
    const [, dtd] = NAMES_DTD.exec(text) ?? [];
    if (dtd && URL.canParse(dtd, url)) this.#dtdUrl = new URL(dtd, url).href;
    const { xmlNewInputBufferMemory, xmlNewInputInternal } = this.exports;
    const buffer = this.heap.lend(text, (copy) => xmlNewInputBufferMemory(copy, Buffer.byteLength(text), 0));
    return this.heap.lend(url, (copy) => xmlNewInputInternal(buffer, copy));
  }
}

const nameOf = (url: string) => `"${url.startsWith('file:') ? url.slice(url.lastIndexOf('/') + 1) : url}"`;

let parts: readonly [ReturnType<typeof moduleFrom>, WasmMemory] | undefined;
let current: Library | undefined;

function start(): Library {
  if (!parts) {
    const memory = new WebAssembly.Memory({ ...MEMORY_PAGES, shared: true });
    parts = [moduleFrom(readBinary()), memory];
    workload.engineBytes = () => memory.buffer.byteLength - STACK_BYTES;
  }
  return new Library(...parts);
}

/**
 * Lets `use` call the library, and throws the first failure that was reported meanwhile. An exception from within the
 * library leaves its memory in no known state, so the next job gets a new instance.
 */
export function withLibrary<Result>(job: Job, use: (library: Library) => Result): Result {
  const library = current ?? start();
  current = undefined;
  library.job = job;
  library.reports.reset();
  let result: Result;
  try {
    result = use(library);
  } catch (error) {
    throw library.hasOverrunStack || isStackOverflow(error) ? tooDeep() : error;
  }
  if (library.hasOverrunStack) throw tooDeep();
  current = library;
  if (library.reports.failure) throw library.reports.failure;
  return result;
}
