// Runs XPath 1.0 in libxml2. An expression reaches our own values and functions by calling `host(index, ...arguments)`.
import { LIGHT, needWorkerIf, workload } from '../../workers/workload.js';
import { outOfMemory } from '../limits.js';
import {
  allocate,
  allocateString,
  callback,
  collectingErrors,
  errorHandler,
  field,
  isOutOfMemory,
  libxml2,
  memory,
  setField,
  stringAt,
  withString,
  type Pointer,
} from './libxml2.js';
import type { Node } from './nodes.js';

/** A node set is in document order. */
export type XPathValue = string | number | boolean | readonly Node[];

export type Host = (index: number, values: XPathValue[]) => XPathValue;

const CONTEXT = {
  document: 0,
  node: 4,
  size: 68,
  position: 72,
  findFunction: 112,
  onError: 132,
  mostOperations: 204,
  operations: 208,
  depth: 212,
};
const EVALUATION = { error: 8, top: 16, height: 20, stack: 28 };
const VALUE = { type: 0, nodes: 4, boolean: 8, number: 16, string: 24, size: 48 };
const NODE_SET = { length: 0, capacity: 4, table: 8, size: 12 };
const [NODES, BOOLEAN, NUMBER, STRING] = [1, 2, 3, 4];
const EXPRESSION_ERROR = 7;

function readValue(value: Pointer): XPathValue {
  const type = field(value, VALUE.type);
  if (type === STRING) return stringAt(field(value, VALUE.string));
  if (type === NUMBER) return memory().readDoubleLE(value + VALUE.number);
  if (type === BOOLEAN) return field(value, VALUE.boolean) !== 0;
  const set = field(value, VALUE.nodes);
  const table = set && field(set, NODE_SET.table);
  return Array.from({ length: set && field(set, NODE_SET.length) }, (_, at) => field(table, at * 4));
}

/** libxml2 reads 1.14 as 1 + 14 / 100, which is not quite 1.14. A number of ours must equal the same digits in a document. */
function asLibxml2Reads(number: number): number {
  const [, fraction] = /^-?\d+\.(\d+)$/.exec(String(number)) ?? [];
  return fraction ? Math.trunc(number) + (Math.sign(number) * Number(fraction)) / 10 ** fraction.length : number;
}

function newValue(content: XPathValue): Pointer {
  const value = allocate(VALUE.size);
  if (typeof content === 'string') {
    setField(value, VALUE.type, STRING);
    setField(value, VALUE.string, allocateString(content.replaceAll('\0', '\ufffd')));
  } else if (typeof content === 'number') {
    setField(value, VALUE.type, NUMBER);
    memory().writeDoubleLE(asLibxml2Reads(content), value + VALUE.number);
  } else if (typeof content === 'boolean') {
    setField(value, VALUE.type, BOOLEAN);
    setField(value, VALUE.boolean, Number(content));
  } else {
    const [set, table] = [allocate(NODE_SET.size), allocate(content.length * 4 + 4)];
    content.forEach((node, at) => setField(table, at * 4, node));
    setField(set, NODE_SET.length, content.length);
    setField(set, NODE_SET.capacity, content.length + 1);
    setField(set, NODE_SET.table, table);
    setField(value, VALUE.type, NODES);
    setField(value, VALUE.nodes, set);
  }
  return value;
}

/** The evaluation in progress. What its host throws is kept here, since it must not unwind the library's own stack. */
let running: { readonly host: Host; thrown?: Error };

const callHost = callback('vii', (evaluation: Pointer, count: number) => {
  const first = field(evaluation, EVALUATION.height) - count;
  const stack = field(evaluation, EVALUATION.stack);
  const given = Array.from({ length: count }, (_, at) => field(stack, (first + at) * 4));
  try {
    const [index, ...values] = given.map(readValue);
    const result = newValue(running.host(index as number, values));
    for (const value of given) libxml2()._xmlXPathFreeObject(value);
    setField(stack, first * 4, result);
    setField(evaluation, EVALUATION.top, result);
    setField(evaluation, EVALUATION.height, first + 1);
  } catch (error) {
    running.thrown = error as Error;
    setField(evaluation, EVALUATION.error, EXPRESSION_ERROR);
  }
});

const findFunction = callback('iiii', () => callHost());

const unused = new FinalizationRegistry<[context: Pointer, compiled: Pointer]>(([context, compiled]) => {
  libxml2()._xmlXPathFreeCompExpr(compiled);
  libxml2()._xmlXPathFreeContext(context);
});

export class CompiledXPath {
  readonly #context = libxml2()._xmlXPathNewContext(0);
  readonly #compiled: Pointer;

  constructor(source: string, namespaces: Readonly<Record<string, string>>) {
    const [library, context] = [libxml2(), this.#context];
    setField(context, CONTEXT.onError, errorHandler());
    setField(context, CONTEXT.findFunction, findFunction());
    for (const [prefix, uri] of Object.entries(namespaces)) {
      withString(prefix, (name) => withString(uri, (value) => library._xmlXPathRegisterNs(context, name, value)));
    }
    [this.#compiled] = collectingErrors(() =>
      withString(source, (text) => library._xmlXPathCtxtCompile(context, text)),
    );
    unused.register(this, [context, this.#compiled]);
  }

  get isValid(): boolean {
    return this.#compiled !== 0;
  }

  /** Passes the result to `use`, since a namespace node in it lasts only that long. */
  evaluate<Result>(document: Node, node: Node, host: Host, use: (value: XPathValue) => Result): Result {
    const [library, context] = [libxml2(), this.#context];
    setField(context, CONTEXT.document, document);
    setField(context, CONTEXT.node, node);
    setField(context, CONTEXT.size, 1);
    setField(context, CONTEXT.position, 1);
    setField(context, CONTEXT.depth, 0);
    setField(context, CONTEXT.operations, 0);
    setField(context, CONTEXT.mostOperations, workload.isInWorker ? 0 : LIGHT.xpathOperations);
    const own: typeof running = (running = { host });
    const [value, errors] = collectingErrors(() => library._xmlXPathCompiledEval(this.#compiled, context));
    try {
      if (own.thrown) throw own.thrown;
      if (errors.some(isOutOfMemory)) throw outOfMemory();
      needWorkerIf(errors.some(({ message }) => message.startsWith('Operation limit')));
      if (!value) throw new Error(errors[0]?.message.trim());
      return use(readValue(value));
    } finally {
      library._xmlXPathFreeObject(value);
    }
  }
}
