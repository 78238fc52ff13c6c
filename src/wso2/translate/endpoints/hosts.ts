// Where a URL whose host is a variable may lead: to what the configuration supplies, and to what the operator lists.
import { hostVariablesOf, splitUrl } from '../../../config/url-template.js';
import { splitTemplate } from '../../../expressions/template.js';
import { literalIn, type Lookup, type Tree, type XPathPart } from '../../../expressions/tree.js';
import { treeOf } from '../expressions/formulas.js';
import type { Mapping, Translation } from '../translation.js';

/** The environment variable that lists further URLs, as `allow` does. */
export const ALLOW_VARIABLE = 'REPLYWAY_ALLOW';

/** What is known of a value when the file is read: all of its text, or how it starts. */
interface Start {
  readonly text: string;
  readonly isWhole: boolean;
}

const UNKNOWN: Start[] = [{ text: '', isWhole: false }];
/** Functions that leave the host in a text as it is. */
const KEEPS_TEXT = /^(string|trimmed|numeric|as|urlDecode)$/;
const MOST_VALUES = 1000;
/** No host is longer, so no more of a value needs to be known. */
const LONGEST_START = 2048;
const whole = (text: string): Start[] => [{ text, isWhole: true }];

const joined = (parts: readonly Start[][]): Start[] =>
  parts.reduce((starts, next) => {
    if (starts.length * next.length > MOST_VALUES) return UNKNOWN;
    return starts.flatMap((one) => {
      if (!one.isWhole) return one;
      return next.map(({ text, isWhole }) => ({
        text: (one.text + text).slice(0, LONGEST_START),
        isWhole: isWhole && one.text.length + text.length <= LONGEST_START,
      }));
    });
  }, whole(''));

/** Every mapping in a proxy, and in the sequences that it runs. */
export function* mappingsIn(part: unknown, sequences: Mapping, seen = new Set<unknown>()): Generator<Mapping> {
  if (typeof part !== 'object' || part === null || seen.has(part)) return;
  seen.add(part);
  yield part as Mapping;
  const { sequence } = part as Mapping;
  const named = typeof sequence === 'string' ? sequences[sequence] : undefined;
  for (const inner of [...(Object.values(part) as unknown[]), named]) yield* mappingsIn(inner, sequences, seen);
}

/** Follows variables back to the values that steps give them. */
class Values {
  readonly #known = new Map<string, Start[]>();

  constructor(
    private readonly mappings: readonly Mapping[],
    private readonly environment: (name: string) => string | undefined,
  ) {}

  ofVariable(name: string): Start[] {
    if (!this.#known.has(name)) {
      this.#known.set(name, UNKNOWN);
      const templates = this.mappings.map(({ setVariable }) => (setVariable as Record<string, string>)?.[name]);
      const values = [...new Set(templates)].flatMap((one) => (one === undefined ? [] : this.#ofTemplate(String(one))));
      if (values.length > 0) this.#known.set(name, values);
    }
    return this.#known.get(name) ?? UNKNOWN;
  }

  #ofTemplate(template: string): Start[] {
    return joined(splitTemplate(template).map((part, at) => (at % 2 === 0 ? whole(part) : this.#of(treeOf(part)))));
  }

  #of(tree: Tree | undefined): Start[] {
    switch (tree?.kind) {
      case 'literal':
        return typeof tree.value === 'string' ? whole(tree.value) : UNKNOWN;
      case 'lookup':
        return this.#ofLookup(tree);
      case 'formula':
      case 'dialect':
        return this.#of(tree.body);
      case 'binary':
        return tree.operator === '+' ? joined([this.#of(tree.left), this.#of(tree.right)]) : UNKNOWN;
      case 'call':
        return KEEPS_TEXT.test(tree.name) ? this.#of(tree.given[0]) : UNKNOWN;
      case 'xpath':
        return this.#ofXPath(tree.whole);
      default:
        return UNKNOWN;
    }
  }

  #ofLookup({ scope, name }: Lookup): Start[] {
    if (scope === 'var' || scope === 'property') return this.ofVariable(name);
    const value = scope === 'env' && this.environment(name);
    return value ? whole(value) : UNKNOWN;
  }

  #ofXPath(part: XPathPart): Start[] {
    const text = literalIn(part);
    if (text !== undefined) return whole(text);
    const [only, second] = part.pieces;
    if (typeof only !== 'object' || second !== undefined) return UNKNOWN;
    if (only.kind === 'value') return this.#of(only.value);
    if (only.kind !== 'function') return UNKNOWN;
    const { name, given } = only;
    if (name === 'concat') return joined(given.map((one) => this.#ofXPath(one)));
    if (name === 'pick') return given.flatMap((one, at) => (at > 0 && at % 2 === 0 ? this.#ofXPath(one) : []));
    return KEEPS_TEXT.test(name) && given[0] ? this.#ofXPath(given[0]) : UNKNOWN;
  }
}

/** Gives each such target its `allow`, or reports that nothing says where it may lead. */
export function allowHosts({ proxies, sequences, settings, origins, report }: Translation): void {
  for (const proxy of Object.values(proxies)) {
    const mappings = [...mappingsIn(proxy, sequences)];
    for (const target of mappings) {
      const [url, location] = [target.http, origins.get(target)];
      if (typeof url !== 'string' || !location || hostVariablesOf(url).length === 0) continue;
      const valueOf = (variable: string) => report.attempt(() => settings.valueOf(variable, location));
      const [values, listed] = [new Values(mappings, valueOf), valueOf(ALLOW_VARIABLE)?.match(/[^\s,]+/g) ?? []];
      const parts = splitUrl(url).origin.split(/\{\+?([\w.-]+)\}/);
      const starts = joined(parts.map((part, at) => (at % 2 === 0 ? whole(part) : values.ofVariable(part))));
      const supplied = starts.map(
        ({ text, isWhole }) => /^https?:\/\/[^/?#@]+(?=[/?#])/i.exec(text + (isWhole ? '/' : ''))?.[0],
      );
      const [scheme] = starts.flatMap(({ text }) => /^(?!https?:)[a-z]+(?=:)/i.exec(text) ?? []);
      const isOpen =
        !target.allow && listed.length === 0 && starts.some(({ isWhole }, at) => !supplied[at] && !isWhole);
      const problem = `the configuration does not supply this host, so a caller could choose it; list the URLs that may be called in the environment variable ${ALLOW_VARIABLE}`;
      const allow = new Set(
        [...((target.allow as string[] | undefined) ?? []), ...supplied, ...listed].filter(Boolean),
      );
      if (scheme)
        report.error(location, `the transport "${scheme}" is not supported in a computed address; use http or https`);
      else if (isOpen || allow.size === 0) report[settings.isLenient ? 'note' : 'error'](location, problem);
      target.allow = allow.size > 0 ? [...allow] : ['http://localhost'];
    }
  }
}
