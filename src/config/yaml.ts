// Reads one YAML file, and keeps the line of each value.
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { decodeBuffer } from 'encoding-sniffer';
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type Document } from 'yaml';
import { JSON_NUMBER } from '../formats/json.js';
import { reasonOf } from '../proxy/fault.js';
import { fillIn, Unset, type Surroundings } from './environment.js';
import { ConfigError, formatPath, type ConfigSource, type Path, type ReadProblem } from './problems.js';

// The braces of `${NAME}` and `/orders/{id}` would end a `{ flow: mapping }`. Two Unicode noncharacters stand in,
// and move no column.
const OPEN = '\ufdd0';
const CLOSE = '\ufdd1';
const mask = (text: string) =>
  text.replace(/\$\{[^{}\n]*\}|(?<=[/=])\{\w+\}/g, (braced) => braced.replace('{', OPEN).replace('}', CLOSE));
const unmask = (text: string) => text.replaceAll(OPEN, '{').replaceAll(CLOSE, '}');

/** What copying from a web page leaves behind, and the parser would report as something else. */
const PASTED = [
  // An XPath may be a key.
  { pattern: /\/\/(?<=^[ \t]*\/\/)(?!\S[^\n]*:\s)/m, message: 'a comment starts with #, not with //' },
  { pattern: /^```/m, message: 'a Markdown fence is not YAML; remove this line' },
  {
    pattern: /\u00a0(?<=^ *(?:[\w.-]+: ?|- ?)?\u00a0)/m,
    message: 'a no-break space stands here; type an ordinary one',
  },
];

/** Whether `offset` is in a quoted or block value, where any character may be meant. */
function isInsideText(document: Document, offset: number): boolean {
  let isInside = false;
  visit(document, {
    Scalar(_key, { type, range }) {
      if (type !== 'PLAIN' && range && range[0] <= offset && offset < range[1]) isInside = true;
    },
  });
  return isInside;
}

/** A decimal number with more digits than JavaScript keeps. */
class LongNumber {
  constructor(readonly digits: string) {}
}

const MOST_DIGITS = 15;

function markLongNumbers(document: Document): void {
  visit(document, {
    Scalar(key, scalar) {
      const { value, source = '' } = scalar;
      if (typeof value !== 'number' || !JSON_NUMBER.test(source) || String(value) === source) return;
      const significant = source.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
      if (significant.length > MOST_DIGITS) scalar.value = key === 'key' ? source : new LongNumber(source);
    },
  });
}

/** Gives the value for a long number at `path`. */
type LongNumberReader = (digits: string, path: Path) => unknown;

/** A file's text, by its byte order mark or else as UTF-8. Throws a ConfigError. */
export async function readText(file: string): Promise<string> {
  const bytes = await readFile(file).catch(({ code }: NodeJS.ErrnoException) => {
    throw new ConfigError([{ location: { file, line: 1, column: 1 }, message: `the file cannot be read (${code})` }]);
  });
  return decodeBuffer(bytes, { defaultEncoding: 'utf-8', maxBytes: 3 });
}

/**
 * Reads YAML, and so JSON. With `surroundings`, references are filled in. A number that would be rounded becomes text,
 * unless `readLongNumber` says otherwise. Throws a ConfigError for bad syntax.
 */
export function readYaml(
  text: string,
  file: string,
  surroundings?: Surroundings,
  readLongNumber: LongNumberReader = (digits) => digits,
): ConfigSource {
  const lineCounter = new LineCounter();
  // A pretty error quotes the file, secrets and all.
  const document = parseDocument(mask(text).replace(/\r(?!\n)/g, '\n'), {
    lineCounter,
    prettyErrors: false,
    merge: true,
  });
  const at = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col };
  };
  // Whatever else the parser finds in a file that is indented with tabs may follow from those.
  const tabs = document.errors.filter(({ code }) => code === 'TAB_AS_INDENT');
  const syntax = (tabs.length > 0 ? tabs : [...document.errors, ...document.warnings]).map(
    ({ pos, code, message }) => ({
      location: at(pos[0]),
      message:
        code === 'TAG_RESOLVE_FAILED' ? 'a value that starts with "!" needs quotes' : message.replace(/: .*/s, ''),
    }),
  );
  const pasted = PASTED.flatMap(({ pattern, message }) => {
    const offset = text.search(pattern);
    return offset < 0 || isInsideText(document, offset) ? [] : [{ location: at(offset), message }];
  });
  if (pasted.length + syntax.length > 0) throw new ConfigError(pasted.length > 0 ? pasted : syntax);

  markLongNumbers(document);
  const directory = dirname(resolve(file));
  const locate = (path: Path) => at(offsetOf(document, path));
  const problems: ReadProblem[] = [];
  const unresolved: Path[] = [];
  const fill = (value: unknown, path: Path): unknown => {
    if (path.length > 100) throw new Error('it is nested more than 100 levels deep');
    if (value instanceof LongNumber) return readLongNumber(value.digits, path);
    if (Array.isArray(value)) return value.map((item, index) => fill(item, [...path, index]));
    if (typeof value === 'object' && value !== null) {
      return Object.fromEntries(
        Object.entries(value).map(([key, item]) => [unmask(key), fill(item, [...path, unmask(key)])]),
      );
    }
    try {
      if (`${String(path.at(-1))}${String(value)}`.includes('\ufffd')) {
        throw new Error('holds bytes that are not UTF-8; save the file as UTF-8');
      }
      if (typeof value !== 'string') return value;
      return surroundings ? fillIn(unmask(value), surroundings, directory) : unmask(value);
    } catch (error) {
      const message = `${formatPath(path)} ${reasonOf(error)}`;
      problems.push({ location: locate(path), message, path, isUnset: error instanceof Unset });
      unresolved.push(path);
      return 'unresolved';
    }
  };
  try {
    return { data: fill(document.toJS() ?? {}, []), directory, files: [file], locate, problems, unresolved };
  } catch (error) {
    throw new ConfigError([
      { location: at(0), message: `the file cannot be used: ${reasonOf(error).replace(/: .*/s, '')}` },
    ]);
  }
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const key of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find((item) => isScalar(item.key) && unmask(String(item.key.value)) === key)
      : undefined;
    const written: unknown = isSeq(node) && typeof key === 'number' ? node.items[key] : pair?.key;
    if (!isNode(written) || !written.range) break;
    offset = written.range[0];
    node = pair ? pair.value : written;
  }
  return offset;
}
