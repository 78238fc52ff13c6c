// Reads the files of an OpenAPI document, and resolves the references in them.
import { join } from 'node:path';
import { isMap, isNode, isScalar, LineCounter, parseDocument, visit, type Document } from 'yaml';
import { DocumentReader, type Origin } from '../../mediation/documents.js';
import { keysOf } from '../../mediation/engines/json-paths.js';
import { isObject, memberOf, type Json } from '../../formats/json.js';
import { MAX_DEPTH } from '../../formats/limits.js';
import { reasonOf } from '../../proxy/fault.js';
import { ConfigError, type Location } from '../problems.js';

/** A value in a file, with the URL that its references are relative to. */
export interface Spot {
  readonly url: string;
  readonly keys: readonly string[];
  readonly value: Json;
  readonly base: string;
}

/** Undefined where there is no such member. */
export function below(spot: Spot, key: string): Spot | undefined {
  const value = memberOf(spot.value, key);
  return value === undefined ? undefined : spotOf(spot.url, [...spot.keys, key], value, spot.base);
}

function spotOf(url: string, keys: readonly string[], value: Json, base: string): Spot {
  const id = memberOf(value, '$id');
  return { url, keys, value, base: (typeof id === 'string' && URL.parse(id, base)?.href.replace(/#.*/, '')) || base };
}

/** The files of one OpenAPI document, each read when it is first referred to. */
export class OpenApiFiles {
  /** Whole numbers that JavaScript rounds, as they are written. */
  readonly longNumbers = new Map<number, string>();
  readonly #reader: DocumentReader;
  readonly #parsed = new Map<string, { document: Document; lines: LineCounter }>();
  /** Each file by its URL, and each schema by its `$id` and its `$anchor`. */
  readonly #named = new Map<string, Spot>();
  readonly root: Spot;

  /** `shownFolder` is the configuration's folder as the user wrote it. Throws if the document cannot be read. */
  constructor(
    origin: Origin,
    private readonly shownFolder: string,
  ) {
    this.#reader = new DocumentReader(origin);
    this.root = this.#open(this.#reader.documents.main);
  }

  /** Relative to the configuration. */
  get names(): string[] {
    return Object.values(this.#reader.documents.names);
  }

  /** What a `$ref` stands for. Throws with the reason if there is no such thing. */
  resolve(reference: string, from: Spot): Spot {
    const { href, hash } = new URL(reference, from.base);
    const url = href.replace(/#.*/s, '');
    // A schema's `$id` need not be where its file is, and the files that it names lie beside that file.
    const beside = new URL(reference, from.url).href.replace(/#.*/s, '');
    const start = this.#named.get(url) ?? this.#named.get(beside) ?? this.#open(beside);
    const fragment = decodeURIComponent(hash.slice(1));
    const found = /^[^/]/.test(fragment)
      ? this.#named.get(`${start.base}#${fragment}`)
      : keysOf(fragment).reduce<Spot | undefined>((spot, key) => spot && below(spot, key), start);
    if (!found) throw new Error('there is nothing at that place');
    return found;
  }

  /** Where the nearest part of `keys` is written. */
  locate({ url, keys }: Pick<Spot, 'url' | 'keys'>): Location {
    const document = this.#parsed.get(url)?.document;
    for (let depth = keys.length; depth > 0; depth--) {
      const [parent, key] = [keys.slice(0, depth - 1), keys[depth - 1]];
      const holder = document?.getIn(parent, true);
      const node = isMap(holder)
        ? holder.items.find((pair) => isScalar(pair.key) && String(pair.key.value) === key)?.key
        : document?.getIn([...parent, key], true);
      if (isNode(node) && node.range) return this.#at(url, node.range[0]);
    }
    return this.#at(url, 0);
  }

  #at(url: string, offset: number): Location {
    const { line = 1, col = 1 } = this.#parsed.get(url)?.lines.linePos(offset) ?? {};
    return { file: join(this.shownFolder, this.#reader.documents.names[url] ?? url), line, column: col };
  }

  #open(url: string): Spot {
    const lines = new LineCounter();
    const document = parseDocument(this.#reader.read(url), { lineCounter: lines, prettyErrors: false, merge: true });
    this.#parsed.set(url, { document, lines });
    const mistakes = document.errors.map(({ pos, message }) => ({ location: this.#at(url, pos[0]), message }));
    if (mistakes.length > 0) throw new ConfigError(mistakes);
    visit(document, {
      Scalar: (_key, { value, source = '' }) => {
        if (typeof value === 'number' && /^-?[1-9]\d{15,}$/.test(source)) this.longNumbers.set(value, source);
      },
    });
    try {
      const root = spotOf(url, [], document.toJS() as Json, url);
      this.#index(root);
      this.#named.set(url, root);
      return root;
    } catch (error) {
      throw new ConfigError([{ location: this.#at(url, 0), message: `the file cannot be used: ${reasonOf(error)}` }]);
    }
  }

  #index(spot: Spot): void {
    const { value, base, keys } = spot;
    if (typeof value !== 'object' || !value) return;
    if (keys.length > MAX_DEPTH) throw new Error(`it is nested more than ${MAX_DEPTH} levels deep`);
    if (isObject(value) && typeof value.$id === 'string') this.#named.set(base, spot);
    if (isObject(value) && typeof value.$anchor === 'string') this.#named.set(`${base}#${value.$anchor}`, spot);
    for (const key of Object.keys(value)) this.#index(below(spot, key) as Spot);
  }
}
