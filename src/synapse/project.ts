import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, extname, join, resolve, sep } from 'node:path';
import { decodeBuffer } from 'encoding-sniffer';
import { Unsupported, type Report } from './report.js';
import { Tag } from './tag.js';

const SYNAPSE_NAMESPACE = 'http://ws.apache.org/ns/synapse';
const SERVER_FILES = ['axis2.xml', 'deployment.toml', 'jndi.properties'];
/** Build output and backups repeat the sources. */
const SKIPPED_FOLDERS = /^(\..*|target|node_modules|tmp|backup)$/;
const MAX_FILE_BYTES = 16 * 2 ** 20;

export const SERVICES = ['proxy', 'api', 'inboundEndpoint'];
const NAMED = [...SERVICES, 'endpoint', 'sequence', 'localEntry', 'template'];
const ARTIFACTS = [...NAMED, 'messageStore', 'messageProcessor', 'task', 'eventSource', 'priorityExecutor'];
const SETTINGS = ['registry', 'taskManager', 'import'];

/** The files of one Synapse configuration, and what they define. */
export class Project {
  readonly directory: string;
  /** The files that were read. */
  readonly files = new Set<string>();
  readonly roots: Tag[] = [];
  /** Everything at the top level but mediators. */
  readonly artifacts: Tag[] = [];
  /** A `<definitions>` with mediators of its own, which are then the main sequence. */
  looseMain: { readonly parent: Tag; readonly mediators: Tag[] } | undefined;
  readonly #paths: string[];
  readonly #named = new Map<string, Tag>();

  constructor(
    readonly path: string,
    private readonly report: Report,
  ) {
    const isFolder = statSync(path).isDirectory();
    const folder = isFolder ? path : dirname(path);
    this.directory = resolve(folder);
    this.#paths = isFolder ? listFiles(path) : SERVER_FILES.map((name) => join(folder, name)).filter(existsSync);
    const sources = isFolder ? this.#paths.filter((file) => /\.xml$/i.test(file)) : [path];
    for (const file of sources) report.attempt(() => this.#add(file, isFolder));
    for (const file of this.#paths.filter((one) => one.endsWith('.dbs'))) {
      report.error(
        { file, line: 1, column: 1 },
        'a data service is not supported; leave it on WSO2, and move this file out',
      );
    }
  }

  serverFiles(name: string): string[] {
    return this.#paths.filter((file) => basename(file) === name);
  }

  readText(file: string): string {
    this.files.add(file);
    try {
      if (statSync(file).size > MAX_FILE_BYTES) throw Object.assign(new Error(), { code: 'it is over 16 MiB' });
      return decodeBuffer(readFileSync(file), { defaultEncoding: 'utf-8', maxBytes: 160 });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw new Unsupported({ file, line: 1, column: 1 }, `the file cannot be read (${code})`);
    }
  }

  named(kind: string, name: string): Tag | undefined {
    return this.#named.get(`${kind} ${name}`);
  }

  /** A sequence or an endpoint by its name, in a local entry, or in the file of a registry key. */
  find(kind: 'sequence' | 'endpoint', key: string, user: Tag): Tag {
    if (key.startsWith('{')) user.refuse(`a ${kind} that is chosen by an expression is not supported; use a switch`);
    const file = this.resource(key);
    const found =
      this.named(kind, key) ??
      this.named('localEntry', key)?.read().child(kind) ??
      this.roots.find(({ name, location }) => name === kind && location.file === file);
    return found?.read() ?? user.refuse(`the ${kind} "${key}" is not defined; give the folder that holds it too`);
  }

  /** The project's file that has most in common with the end of a registry key or a server's path. */
  resource(key: string): string | undefined {
    const segments = key.replace(/^\w+:/, '').split('/').filter(Boolean);
    for (let from = 0; from < segments.length; from++) {
      const ending = sep + segments.slice(from).join(sep);
      const found = this.#paths.find((file) => (sep + file).endsWith(ending) || (sep + file).endsWith(`${ending}.xml`));
      if (found) return found;
    }
    return undefined;
  }

  /** A `file:` URI is relative to the server's home, which may be any folder above the file that names it. */
  fileAt(uri: string, user: Tag): string {
    const path = uri.replace(/^file:(\/\/(?=\/))?/, '').replaceAll('%20', ' ');
    const near = resolve(dirname(user.location.file));
    for (let folder = near; ; folder = dirname(folder)) {
      if (existsSync(resolve(folder, path))) return resolve(folder, path);
      if (folder === dirname(folder)) break;
    }
    const beside = join(near, basename(path));
    return resolve(this.resource(path) ?? (existsSync(beside) ? beside : resolve(near, path)));
  }

  /** The text or XML of a local entry or a registry resource. */
  content(key: string): string | undefined {
    const entry = this.named('localEntry', key)?.read();
    const source = entry?.attribute('src');
    if (entry && !source) return entry.children.length > 0 ? entry.innerXml() : entry.text;
    const file = entry && source ? this.fileAt(source, entry) : /^\w+:/.test(key) ? this.resource(key) : undefined;
    return file && this.readText(file).trim();
  }

  #add(file: string, isInFolder: boolean): void {
    if (isInFolder && (basename(file) === 'axis2.xml' || statSync(file).size > MAX_FILE_BYTES)) return;
    const text = this.readText(file);
    const looksLikeSynapse = text.includes(SYNAPSE_NAMESPACE) || /<(proxy|api|inboundEndpoint)\s[^<]*name=/.test(text);
    const root = isInFolder && !looksLikeSynapse ? undefined : Tag.parse(text, file);
    const isKnown = root && ['definitions', ...ARTIFACTS, ...SETTINGS].includes(root.name);
    if (!root || !isKnown || (root.namespace ?? SYNAPSE_NAMESPACE) !== SYNAPSE_NAMESPACE) {
      if (!isInFolder) root?.refuse(`<${root.name}> is not the root of a Synapse configuration`);
      return void this.files.delete(file);
    }
    this.roots.push(root);
    const isArtifact = (tag: Tag) =>
      [...ARTIFACTS, ...SETTINGS].includes(tag.name) && !(tag.name === 'sequence' && tag.attribute('key'));
    const tags = root.name === 'definitions' ? root.read().children : [root];
    const mediators = tags.filter((tag) => tag !== root && !isArtifact(tag));
    if (mediators.length > 0) this.looseMain = { parent: root, mediators };
    for (const tag of tags.filter((one) => !mediators.includes(one)))
      this.report.attempt(() => this.#define(tag, file));
  }

  #define(tag: Tag, file: string): void {
    const written = tag.attribute(tag.name === 'localEntry' ? 'key' : 'name') ?? basename(file, extname(file));
    const version = tag.name === 'api' ? tag.attribute('version') : undefined;
    const key = `${tag.name} ${written}${version ? `:${version}` : ''}`;
    const earlier = this.#named.get(key)?.location;
    if (earlier && NAMED.includes(tag.name)) {
      tag.refuse(`the ${tag.name} "${written}" is already defined at ${earlier.file}:${earlier.line}`);
    }
    this.#named.set(key, tag);
    this.artifacts.push(tag);
  }
}

function listFiles(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .sort((one, other) => one.name.localeCompare(other.name))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return SKIPPED_FOLDERS.test(entry.name) ? [] : listFiles(path);
      return !entry.name.startsWith('.') && statSync(path, { throwIfNoEntry: false })?.isFile() ? [path] : [];
    });
}
