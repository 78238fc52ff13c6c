// SaxonJS and its command-line compiler. Neither has a setting that limits what a stylesheet reads or writes, so both
// are loaded with a file system that holds only the step's documents, and with no HTTP client.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { compileFunction } from 'node:vm';
import type { Shelf } from '../documents.js';
import type { SaxonDocument } from './saxon-tree.js';

export interface SaxonError extends Error {
  readonly code?: string;
  readonly xsltLineNr?: string;
  readonly xsltModule?: string;
}

interface Saxon {
  transform(options: object, mode: 'sync'): { principalResult: string | null };
  getPlatform(): { createDocument(): SaxonDocument };
  readonly XS: { readonly untypedAtomic: { fromString(text: string): unknown } };
}

const require = createRequire(import.meta.url);

/** What may be read now. A worker has one job at a time. */
let open: Shelf | undefined;
/** Takes what the compiler writes. A stylesheet can write nothing. */
let onWritten: ((text: string) => void) | undefined;
/** What SaxonJS has printed since it was last lent. */
let printed: string[] = [];

function refuse(): never {
  throw new Error('a stylesheet reads only the files beside it, and writes none');
}

function read(place: string | URL, encoding?: unknown): string | Buffer {
  const text = open?.read(/^file:/.test(String(place)) ? String(place) : pathToFileURL(String(place)).href) ?? refuse();
  return encoding ? text : Buffer.from(text);
}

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

function load(name: string, ownProcess: object = process): unknown {
  let file: string;
  try {
    file = require.resolve(name);
  } catch {
    throw new Error('xslt needs the optional packages saxon-js and xslt3, which are not installed');
  }
  const module = { exports: {} };
  const print = (...words: unknown[]) => void printed.push(words.join(' '));
  const given = {
    module,
    exports: module.exports,
    process: ownProcess,
    console: { ...console, log: print, warn: print, error: print },
    require: (wanted: string): unknown => {
      if (wanted === 'saxon-js') return saxon();
      return /^(path|url|util|stream)$/.test(wanted)
        ? require(wanted)
        : wanted === 'fs'
          ? fileSystem
          : refusingAllBut({});
    },
  };
  const source = readFileSync(file, 'utf8').replace(/^#!/, '//');
  Reflect.apply(compileFunction(source, Object.keys(given), { filename: file }), undefined, Object.values(given));
  return module.exports;
}

let loaded: Saxon | undefined;
export const saxon = (): Saxon => (loaded ??= load('saxon-js') as Saxon);

/** Lets SaxonJS read a step's documents, and no others, until this is called again. */
export function lend(shelf: Shelf): void {
  [open, printed] = [shelf, []];
}

/** Resolves with the compiled stylesheet as JSON, or rejects with what the compiler printed. */
export function runCompiler(shelf: Shelf, path: string): Promise<string> {
  lend(shelf);
  return new Promise<string>((resolve, reject) => {
    onWritten = resolve;
    const exit = (status: unknown) => void (status && reject(new Error(printed.join('\n'))));
    const argv = ['node', 'xslt3', `-xsl:${path}`, `-export:${path}.sef.json`, '-nogo'];
    const exitCode = { set: exit, get: () => 0 };
    load('xslt3', Object.create(process, { argv: { value: argv }, exit: { value: exit }, exitCode }) as object);
  }).finally(() => (onWritten = undefined));
}
