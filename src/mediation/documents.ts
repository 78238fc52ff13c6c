// The schemas, stylesheets and scripts that steps use. They are read at load, so a call reads no file and a reload is whole.
import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { asText } from '../formats/text.js';

export type Source = { readonly file: string } | { readonly text: string };
/** By the location that a document is referred to with. */
export type Imports = Readonly<Record<string, Source>>;

export interface Origin {
  /** The configuration's folder. */
  readonly directory: string;
  readonly source: Source;
  readonly imports: Imports;
}

/** A step's documents by their URLs, as plain data. */
export interface Documents {
  readonly main: string;
  readonly texts: Record<string, string>;
  /** The files that they came from, relative to the configuration. */
  readonly names: Record<string, string>;
}

/** What an engine is compiled from: a `DocumentReader` at load, and afterwards only what that has read. */
export interface Shelf {
  readonly documents: Documents;
  /** Throws with the reason where there is no such document. */
  read(url: string): string;
}

export function shelfOf(documents: Documents): Shelf {
  const read = (url: string) => {
    if (!Object.hasOwn(documents.texts, url)) throw new Error('it is not one of the files that were read at load');
    return documents.texts[url] as string;
  };
  return { documents, read };
}

/** A place in a document, such as `order.xsd:12`. */
export function placeIn({ names, main }: Documents, url: string, line?: number | string): string {
  const name = names[url] ?? (url === main ? undefined : url.slice(url.lastIndexOf('/') + 1));
  return name === undefined ? `${line ? `line ${line} of ` : ''}its text` : line ? `${name}:${line}` : name;
}

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split(/\r\n?|\n/).length;

const folderOf = (url: string) => url.slice(0, url.lastIndexOf('/') + 1);

/** Reads a step's document, those that its `imports` name, and on request the files in or below their folders. */
export class DocumentReader implements Shelf {
  readonly documents: Documents;
  readonly #directory: string;
  /** Each folder's URL, as the documents see it, and its path. */
  readonly #folders: [url: string, path: string][] = [];

  constructor({ directory, source, imports }: Origin) {
    this.#directory = directory;
    const main = pathToFileURL(resolve(directory, 'file' in source ? source.file : 'inline')).href;
    this.documents = { main, texts: {}, names: {} };
    this.#mount(main, source);
    for (const [location, imported] of Object.entries(imports)) this.#mount(new URL(location, main).href, imported);
  }

  read(location: string): string {
    const url = new URL(location).href;
    if (Object.hasOwn(this.documents.texts, url)) return this.documents.texts[url] as string;
    for (const [start, folder] of this.#folders.filter(([one]) => url.startsWith(one))) {
      const path = join(folder, decodeURIComponent(url.slice(start.length)));
      // A link may lead out of the folder.
      if (this.#trying(path, () => realpathSync(path)).startsWith(realpathSync(folder) + sep))
        return this.readFile(url, path);
    }
    const name = url.startsWith('file:') ? relative(folderOf(this.documents.main), url) : url;
    throw new Error(`${name} is not beside it, and no other place is read; name a file for it under "imports"`);
  }

  /** Reads a file wherever it is. */
  readFile(url: string, path: string): string {
    // As XML it is decoded by its byte order mark or its declaration, and otherwise as UTF-8.
    const decode = () => asText({ body: readFileSync(path), kind: 'bytes', contentType: 'application/xml' });
    const text = this.#trying(path, decode).body.toString();
    this.documents.names[url] = relative(this.#directory, path);
    return (this.documents.texts[url] = text);
  }

  #mount(url: string, source: Source): void {
    if ('text' in source) return void (this.documents.texts[url] = source.text.trimStart());
    const path = resolve(this.#directory, source.file);
    this.readFile(url, path);
    this.#folders.push([folderOf(url), dirname(path)]);
  }

  #trying<Result>(path: string, read: () => Result): Result {
    try {
      return read();
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const reason = code ? `cannot be read (${code})` : 'is not in the encoding that it declares; save it as UTF-8';
      throw new Error(`${relative(this.#directory, path)} ${reason}`);
    }
  }
}
