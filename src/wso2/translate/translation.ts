// The definitions that a translation has made so far, and the names that it has given out.
import type { Location } from '../../config/problems.js';
import type { Project } from '../project/index.js';
import type { Report } from '../project/report.js';
import type { Server } from '../project/server.js';
import type { Settings } from '../project/settings.js';
import type { Tag } from '../project/tag.js';
import type { Usage } from '../project/usage.js';
import { ownVariable } from '../runtime/names.js';
import { annotate, Comments } from './annotations.js';
import { WordOrigins } from './locating.js';
import { SpareSteps } from './spare-steps.js';
import type { Mapping, Proxy, Sequences, Step } from './steps.js';
import { Brokers } from './transports/brokers.js';
import { Parameters, type Parameter } from './transports/parameters.js';

/** What the translations of all the services of one configuration share. */
export class Translation {
  readonly proxies: Record<string, Proxy> = {};
  /** One for each use of a sequence, until the equal ones are joined and named. */
  readonly sequences: Sequences = {};
  /** Those that are kept, to be checked, though no proxy runs them. */
  readonly unusedSequences: Step[] = [];
  readonly spareSteps = new SpareSteps();
  readonly comments = new Comments();
  readonly namespaces: Record<string, string> = {};
  readonly brokers: Brokers;
  /** The queue and topic endpoints, whose `broker` is a key until the brokers are named. */
  readonly jmsEndpoints: Mapping[] = [];
  /** Where each part was written. */
  readonly origins = new WeakMap<object, Location>();
  readonly wordOrigins = new WordOrigins();
  /** The services that are to be reached over HTTPS alone. */
  readonly needingTls: Location[] = [];
  /** The variables that have been given a template's arguments. */
  readonly argumentVariables = new Set<string>();
  /** The variables of properties that the whole project lacks. Each has had its note. */
  readonly neverSet = new Set<string>();
  readsPayload = false;
  #sequenceCount = 0;
  readonly #ownVariables = new Map<string, string>();
  readonly #prepared = new Map<string, string>();

  constructor(
    readonly project: Project,
    readonly server: Server,
    readonly report: Report,
    brokerOverride: string | undefined,
    readonly settings: Settings,
    readonly usage: Usage,
  ) {
    this.brokers = new Brokers(brokerOverride, report);
  }

  from<Part extends object>({ location }: Pick<Tag, 'location'>, part: Part): Part {
    this.origins.set(part, location);
    return part;
  }

  /** A step for another place, with the same origin. */
  copyOf<Part extends object>(part: Part): Part {
    const location = this.origins.get(part);
    const copy = { ...part };
    this.wordOrigins.noteCopy(part, copy);
    return location ? this.from({ location }, copy) : copy;
  }

  parameters(...layers: (readonly Parameter[] | undefined)[]): Parameters {
    return new Parameters(layers, (value, location) => this.settings.resolve(value, location, ''));
  }

  /** The prefix under which all expressions know `namespace`: `wanted`, unless another has that. */
  prefixFor(wanted: string, namespace: string): string {
    const isFree = (prefix: string) =>
      !/^soap1[12]$/.test(prefix) && (!Object.hasOwn(this.namespaces, prefix) || this.namespaces[prefix] === namespace);
    const prefix = freeName(wanted, isFree, '');
    this.namespaces[prefix] = namespace;
    return prefix;
  }

  /** The step that runs these steps as a sequence. They may still grow. */
  sequenceOf(name: string, steps: Step[]): { sequence: string } {
    const key = `${name} #${++this.#sequenceCount}`;
    this.sequences[key] = annotate(steps, { name });
    return { sequence: key };
  }

  /** The variable for a step that prepares a value. Equal steps get the same, so that sequences stay equal. */
  variableFor(step: Step): string {
    const key = JSON.stringify(step);
    if (!this.#prepared.has(key)) this.#prepared.set(key, ownVariable(`prepared_${this.#prepared.size + 1}`));
    return this.#prepared.get(key) as string;
  }

  /** A variable of the translation's own for what `words` name. Other words get another, even if they are spelled alike. */
  ownVariableFor(...words: string[]): string {
    const key = JSON.stringify(words);
    const taken = new Set(this.#ownVariables.values());
    const wanted = ownVariable(words.join('_').replace(/\W/g, '_'));
    if (!this.#ownVariables.has(key))
      this.#ownVariables.set(
        key,
        freeName(wanted, (name) => !taken.has(name), '_'),
      );
    return this.#ownVariables.get(key) as string;
  }

  get preparedVariables(): string[] {
    return [...this.#prepared.values()];
  }

  addProxy(wanted: string, proxy: Proxy): void {
    this.proxies[freeName(wanted.replaceAll('/', '-').slice(0, 120), (name) => !(name in this.proxies))] = proxy;
  }
}

export function freeName(wanted: string, isFree: (name: string) => boolean, separator = '-'): string {
  let name = wanted;
  for (let count = 2; !isFree(name); count++) name = `${wanted}${separator}${count}`;
  return name;
}
