// Opens a WSO2 project, and finds its artifacts and resources by name.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, extname, join, resolve, sep } from 'node:path';
import type { Follow } from '../../config/files/index.js';
import { Report } from './report.js';
import { Tag } from './tag.js';
import { Files, listFiles } from './files.js';
import { readProperties } from './properties.js';
import { Registry, type RegistryEntry } from './registry.js';

const SYNAPSE_NAMESPACE = 'http://ws.apache.org/ns/synapse';
const SERVER_FILES = ['axis2.xml', 'deployment.toml', 'jndi.properties', 'file.properties', 'config.properties'];

/** What works by itself, and so can be chosen by its name. `data` is a data service. */
const SERVICES = ['proxy', 'api', 'inboundEndpoint', 'messageProcessor', 'task', 'eventSource', 'data'];
const ARTIFACTS = [...SERVICES, 'endpoint', 'sequence', 'localEntry', 'template', 'messageStore', 'priorityExecutor'];
const SETTINGS = ['registry', 'taskManager', 'import'];

/** What a local entry or a registry key holds. */
export interface Resource {
  readonly text: string;
  /** Its full path, unless it is written in a local entry or lies in an archive. */
  readonly file: string | undefined;
  /** The last part of its key. */
  readonly name?: string;
}

/** The part of a project that a unit test deploys. */
export interface Deployment {
  readonly artifacts: readonly string[];
  /** Files by their registry keys, in place of the project's own. */
  readonly resources: ReadonlyMap<string, string>;
  /** The texts of those files that are on no disk. */
  readonly texts: ReadonlyMap<string, string>;
}

export const nameOf = (tag: Tag): string =>
  tag.attribute(tag.name === 'localEntry' ? 'key' : 'name') ?? basename(tag.location.file, extname(tag.location.file));

const nameIn = (key: string) => key.replace(/^.*[/:]|\.xml$/g, '');

const identityOf = (tag: Tag) =>
  [tag.name, nameOf(tag), tag.name === 'api' && tag.attribute('version')].filter(Boolean).join(' ');

/** The files of one Synapse configuration, and what they define. */
export class Project {
  readonly directory: string;
  readonly files: Files;
  readonly registry: Registry;
  /** What was wrong with files as a whole. */
  readonly report = new Report();
  readonly roots: Tag[] = [];
  /** The roots of the files that are reached by a registry key alone. */
  readonly registryRoots: Tag[] = [];
  /** Everything at the top level but mediators. */
  readonly artifacts: Tag[] = [];
  /** A `<definitions>` with mediators of its own, which are then the main sequence. */
  looseMain: { readonly parent: Tag; readonly mediators: Tag[] } | undefined;
  readonly #named = new Map<string, Tag[]>();
  readonly #foundAs = new Map<Tag, string>();
  readonly #rootOfFile = new Map<string, Tag>();

  private constructor(folder: string, paths: string[], follow?: Follow) {
    this.directory = resolve(folder);
    this.files = new Files(paths, follow);
    this.registry = new Registry(this.files, folder);
  }

  /** Reads a folder, an archive or an XML file. */
  static async open(path: string, follow?: Follow): Promise<Project> {
    const isFolder = statSync(path).isDirectory();
    const folder = isFolder ? path : dirname(path);
    const list = () => (isFolder ? listFiles(path) : SERVER_FILES.map((name) => join(folder, name)).filter(existsSync));
    const paths = list();
    follow?.(join(folder, '**'), { found: [...paths], again: () => Promise.resolve().then(list) });
    const project = new Project(folder, paths, follow);
    const archives = (isFolder ? paths : [path]).filter((file) => /\.car$/i.test(file));
    if (isFolder) project.#addAll([...paths]);
    else if (archives.length === 0) project.report.attempt(() => project.#add(path, false));
    // Beside sources, an archive is their build output, unless a server has it deployed.
    const sources = new Set(project.services.map(identityOf));
    for (const file of archives) {
      const isDeployed = sources.size === 0 || basename(dirname(file)) === 'carbonapps';
      const added = isDeployed ? await project.report.attemptLater(() => project.files.addArchive(file)) : [];
      if (!added) continue;
      const repeats = (one: string) => {
        const root = /\.xml$/i.test(one) ? new Report().attempt(() => project.#parse(one, true)) : undefined;
        return root && sources.has(identityOf(root));
      };
      if (isDeployed && !(sources.size > 0 && added.some(repeats))) project.#addAll(added);
      else project.report.note({ file, line: 1, column: 1 }, 'this archive is not read, since the folder has sources');
    }
    return project;
  }

  /** Has a folder's settings and registry, and of its artifacts only those that are deployed. */
  static deploy(folder: string, { artifacts, resources, texts }: Deployment): Project {
    const project = new Project(folder, listFiles(folder));
    const { files, registry, report } = project;
    registry.add(files.paths, report);
    for (const [file, text] of texts) files.addText(file, text);
    for (const [key, file] of resources) registry.replace(key, file);
    project.#addXml([...new Set([...files.paths, ...resources.values()])].filter((file) => registry.holds(file)));
    for (const file of artifacts) report.attempt(() => project.#add(file, false));
    return project;
  }

  get services(): Tag[] {
    return this.artifacts.filter(({ name }) => SERVICES.includes(name));
  }

  /** Every element of every Synapse file, those in the registry included. */
  everyTag(): Tag[] {
    return [...this.roots, ...this.registryRoots].flatMap((root) => [root, ...root.descendants()]);
  }

  /** Refuses a name that two files give to different things. */
  named(kind: string, name: string): Tag | undefined {
    const [first] = this.#named.get(`${kind} ${name}`) ?? [];
    return first && this.sole(first);
  }

  /** The same check for an artifact at hand. */
  sole(tag: Tag): Tag {
    const [first, second] = this.#named.get(identityOf(tag)) ?? [];
    const { file, line } = (first ?? tag).location;
    return second?.refuse(`the ${tag.name} "${nameOf(tag)}" is already defined at ${file}:${line}`) ?? tag;
  }

  /** A sequence, an endpoint or a template by its name, in a local entry, or in the file of a registry key. */
  find(kind: 'sequence' | 'endpoint' | 'template', key: string, user: Tag): Tag {
    const found = this.#lookFor(kind, key, user);
    this.#foundAs.set(found, nameIn(key));
    return found;
  }

  /** The name by which `find` has found it. Undefined for one that is written where it is used. */
  foundAs(tag: Tag): string | undefined {
    return this.#foundAs.get(tag);
  }

  #lookFor(kind: string, key: string, user: Tag): Tag {
    if (key.startsWith('{')) user.refuse(`a ${kind} that is chosen by an expression is not supported; use a switch`);
    const named = this.named(kind, key) ?? this.named('localEntry', key)?.read().child(kind);
    if (named) return named.read();
    const file = (this.#entry(key, user) ?? (key.includes(':') ? undefined : this.#entry(`${key}.xml`, user)))?.file;
    const root = file === undefined ? undefined : (this.#rootOfFile.get(file) ?? this.#parse(file, true));
    if (root?.name !== kind) return this.refuseMissing(kind, key, user);
    return root.read();
  }

  /** A local entry or a registry resource, such as a stylesheet, a schema or a script. `user` is blamed for a bad key. */
  resource(key: string, user: Tag): Resource | undefined {
    const entry = this.named('localEntry', key)?.read();
    const source = entry?.attribute('src');
    const name = nameIn(key);
    if (entry && !source)
      return { text: entry.children.length > 0 ? entry.innerXml() : entry.text, file: undefined, name };
    const file = entry && source ? this.fileAt(source, entry) : this.#entry(key, user)?.file;
    if (file === undefined) return undefined;
    return { text: this.files.text(file).trim(), file: this.files.isArchived(file) ? undefined : resolve(file), name };
  }

  /** A property of a registry resource: from its manifest, or from the `.properties` file beside it. */
  resourceProperty(key: string, name: string, user: Tag): string | undefined {
    const entry = this.#entry(key, user);
    const beside =
      entry && [`${entry.file}.properties`, entry.file].find((one) => /\.properties$/.test(one) && this.files.has(one));
    const listed = beside ? readProperties(this.files.text(beside), beside) : [];
    return entry?.properties?.get(name) ?? listed.findLast((one) => one.name === name)?.value;
  }

  refuseMissing(what: string, key: string, user: Tag): never {
    const [namesake] = this.files.named(basename(key.replace(/^\w+:/, '')));
    const advice = namesake ? `${namesake} has another key` : 'give the folder that holds it too';
    return user.refuse(`the ${what} "${key}" is not defined; ${advice}`);
  }

  /** A `file:` URI is relative to the server's home, which may be any folder above or beside the file that names it. */
  fileAt(uri: string, user: Tag): string {
    const path = uri.replace(/^file:(\/\/(?=\/))?/, '').replaceAll('%20', ' ');
    const near = resolve(dirname(user.location.file));
    for (let folder = near; ; folder = dirname(folder)) {
      if (existsSync(resolve(folder, path))) return resolve(folder, path);
      if (folder === dirname(folder)) break;
    }
    const [only, another] = this.files.paths.filter((file) => (sep + file).endsWith(join(sep, path)));
    return only && !another ? only : resolve(near, path);
  }

  #entry(key: string, user: Tag): RegistryEntry | undefined {
    const [first, ...others] = this.registry.lookUp(key);
    const rival = first && others.find(({ file }) => this.files.text(file) !== this.files.text(first.file));
    if (rival)
      user.refuse(`the key "${key}" fits both ${first.file} and ${rival.file}; give a folder with one of them`);
    return first;
  }

  #addAll(paths: readonly string[]): void {
    this.registry.add(paths, this.report);
    this.#addXml(paths);
  }

  #addXml(paths: readonly string[]): void {
    for (const file of paths.filter((one) => /\.(xml|dbs)$/i.test(one))) {
      if (!this.registry.holds(file)) this.report.attempt(() => this.#add(file, true));
      else if (file.endsWith('.xml')) {
        // One that is not sound is reported where a key leads to it.
        const root = new Report().attempt(() => this.#parse(file, true));
        if (root) this.registryRoots.push(root);
        if (root) this.#rootOfFile.set(file, root);
      }
    }
  }

  /** Undefined for a file of a folder that is no Synapse configuration. */
  #parse(file: string, isInFolder: boolean): Tag | undefined {
    if (isInFolder && (basename(file) === 'axis2.xml' || this.files.isTooLarge(file))) return undefined;
    const text = this.files.text(file);
    const isDataService = /\.dbs$/i.test(file);
    const looksLikeSynapse = text.includes(SYNAPSE_NAMESPACE) || /<(proxy|api|inboundEndpoint)\s[^<]*name=/.test(text);
    const root = isInFolder && !looksLikeSynapse && !isDataService ? undefined : Tag.parse(text, file);
    const isKnown = root && ['definitions', ...ARTIFACTS, ...SETTINGS].includes(root.name);
    if (isKnown && (isDataService || (root.namespace ?? SYNAPSE_NAMESPACE) === SYNAPSE_NAMESPACE)) return root;
    if (!isInFolder) root?.refuse(`<${root.name}> is not the root of a Synapse configuration`);
    if (!/^(artifact|registry-info)\.xml$/.test(basename(file))) this.files.watched.delete(file);
    return undefined;
  }

  #add(file: string, isInFolder: boolean): void {
    const root = this.#parse(file, isInFolder);
    if (!root) return;
    const isCopy = ({ location }: Tag) => this.files.text(location.file) === this.files.text(file);
    const original = this.#named.get(identityOf(root))?.find(isCopy);
    this.#rootOfFile.set(file, original ?? root);
    if (original) return;
    this.roots.push(root);
    const isArtifact = (tag: Tag) =>
      [...ARTIFACTS, ...SETTINGS].includes(tag.name) && !(tag.name === 'sequence' && tag.attribute('key'));
    const tags = root.name === 'definitions' ? root.children : [root];
    const mediators = tags.filter((tag) => tag !== root && !isArtifact(tag));
    if (mediators.length > 0) this.looseMain = { parent: root, mediators };
    for (const tag of tags.filter((one) => !mediators.includes(one))) {
      const identity = identityOf(tag);
      if (!SETTINGS.includes(tag.name)) this.#named.set(identity, [...(this.#named.get(identity) ?? []), tag]);
      this.artifacts.push(tag);
    }
  }
}
