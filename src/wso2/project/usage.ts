// Surveys all the mediators of a project before any is translated.
import type { Project } from './index.js';
import { Report } from './report.js';
import { isSharedScope, registryKey, SharedWrites } from '../translate/shared-scopes.js';
import { readStandIns } from './stand-ins.js';
import { possibleSetters, type Tag } from './tag.js';

/** What a project's mediators do anywhere, which decides how some of them are translated. */
export class Usage {
  /** The names that a mediator sets as a property. */
  readonly properties = new Set<string | undefined>();
  /** The types that the variable mediator gives each name. */
  readonly variables = new Map<string | undefined, Set<string | undefined>>();
  /** The words in expressions. */
  readonly words = new Set<string>();
  /** The properties of the operation scope. */
  readonly operation = new Set<string>();
  readonly writes = new SharedWrites();
  /** The registry keys that name a file, such as a stylesheet or an endpoint. */
  readonly fileKeys = new Set<string>();
  /** The name of each parameter of each template. */
  readonly templateParameters: (string | undefined)[];
  readonly blocks: boolean;
  readonly throws: boolean;
  readonly validates: boolean;
  /** The values that each property is given, or undefined once one is not fixed. */
  readonly #values = new Map<string | undefined, Set<string> | undefined>();
  /** A script or a mediator sets a property by a computed name. */
  setsAnyProperty = false;
  /** The properties that scripts set by name. */
  readonly setByScripts = new Set<string | undefined>();
  hasScripts = false;
  /** The script that stands in for each class. */
  readonly standIns;

  constructor(project: Project, classes?: readonly string[]) {
    this.standIns = readStandIns(classes);
    const tags = project.everyTag();
    this.templateParameters = tags
      .flatMap(({ name, children }) => (name === 'template' ? children : []))
      .flatMap((child) => (child.name === 'parameter' ? [child.peek('name')] : []));
    this.blocks = tags.some(isBlocking);
    this.throws = tags.some(({ name }) => name === 'throwError');
    this.validates = tags.some(({ name }) => name === 'validate');
    if (this.validates) for (const name of ['ERROR_MESSAGE', 'ERROR_DETAIL']) this.#sets(name);
    for (const tag of tags) this.#takeMediator(tag, project);
    for (const { text } of this.standIns.values()) this.#takeScript(text);
    for (const tag of possibleSetters(tags)) {
      const name = tag.peek('name');
      if (tag.name === 'property') this.#takeProperty(tag);
      if (tag.name === 'variable')
        this.variables.set(name, (this.variables.get(name) ?? new Set<string | undefined>()).add(tag.peek('type')));
    }
    for (const { name, children } of tags) {
      const target = /^call(out)?$/.test(name) ? children.find((child) => child.name === 'target') : undefined;
      if (target && target.peek('type') !== 'variable') this.#sets(target.peek('key') ?? target.text);
    }
    for (const tag of tags) {
      const inline = /^(message|format)$/.test(tag.name) ? tag.text : '';
      const expressions = [inline, ...['expression', 'source', 'xpath'].map((name) => tag.peek(name))].join(' ');
      for (const [word] of expressions.matchAll(/\w+/g)) this.words.add(word);
    }
  }

  /** Every value that a property may have, if the files spell them all. */
  valuesOf(property: string | undefined): string[] | undefined {
    const values = property === undefined || this.setsAnyProperty ? undefined : this.#values.get(property);
    return values && [...values];
  }

  /** Whether a mediator or a script may give this name to a property or a variable. */
  maySet(name: string): boolean {
    return this.setsAnyProperty || this.properties.has(name) || this.variables.has(name);
  }

  #sets(name: string | undefined, scope?: string, value?: string): void {
    const values = this.#values.has(name) ? this.#values.get(name) : new Set<string>();
    this.#values.set(name, value === undefined ? undefined : values?.add(value));
    this.properties.add(name);
    if (name && scope === 'operation') this.operation.add(name);
  }

  #takeProperty(tag: Tag): void {
    const [name = '', scope = 'default'] = [tag.peek('name'), tag.peek('scope')?.toLowerCase()];
    if (tag.peek('action') === 'remove') this.properties.add(name);
    else if (isSharedScope(scope)) this.writes.add(scope, name);
    else if (name.startsWith('{')) this.setsAnyProperty ||= scope !== 'transport';
    else this.#sets(name, scope, tag.peek('value'));
  }

  #takeMediator(tag: Tag, project: Project): void {
    const key = tag.peek('key');
    if (key && /[:/]/.test(key)) this.fileKeys.add(registryKey(key));
    if (tag.name === 'script' || tag.name === 'include') this.#takeScript((key && peekAt(project, key)) ?? tag.text);
    if (tag.name === 'xslt' && tag.peek('target')) this.#sets(tag.peek('target'));
    if (tag.name === 'clone' && tag.peek('iterations')) this.#sets('CLONED_ITERATION_INDEX');
    if (tag.name === 'foreach') {
      const prefix = tag.peek('id') ? `${tag.peek('id')}_` : '';
      for (const name of ['COUNTER', 'ORIGINAL_MESSAGE']) this.#sets(`${prefix}FOREACH_${name}`);
    }
    for (const target of tag.name === 'enrich' ? tag.children.filter(({ name }) => name === 'target') : []) {
      const [, scope, name] = /^get-property\(\s*(?:'(\w+)'\s*,\s*)?'([^']+)'/.exec(target.peek('xpath') ?? '') ?? [];
      if (name ?? target.peek('property')) this.#sets(name ?? target.peek('property'), scope);
    }
  }

  #takeScript(source: string): void {
    this.setsAnyProperty ||= /\.setProperty\((?!\s*('[^']*'|"[^"]*")\s*,)/.test(source);
    this.hasScripts = true;
    for (const [, name] of source.matchAll(/\.setProperty\(\s*['"]([^'"]+)['"]/g)) {
      this.#sets(name, /['"]operation['"]/.test(source) ? 'operation' : undefined);
      this.setByScripts.add(name);
    }
    for (const [, name = ''] of source.matchAll(/\.getProperty\(\s*['"](\w+)/g)) this.words.add(name);
  }
}

/** The text of a resource, which does not count as used for that. */
function peekAt({ artifacts, registry, files }: Project, key: string): string | undefined {
  const entry = artifacts.find((tag) => tag.name === 'localEntry' && tag.peek('key') === key);
  const [found] = registry.lookUp(key);
  return entry?.text ?? (found && new Report().attempt(() => files.text(found.file)));
}

/** Such a call takes a backend's error status as a fault. */
export const isBlocking = (tag: Tag): boolean =>
  tag.name === 'callout' || (tag.name === 'call' && tag.peek('blocking')?.toLowerCase() === 'true');
