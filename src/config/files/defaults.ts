// Gives proxies, and the targets in them, what `defaults` says and they do not.
import type { Path, ReadProblem } from '../problems.js';
import { valueAt } from '../schema-findings.js';
import { suggestion } from '../suggest.js';
import { hasAuthorization, isAuthorization, isLogin, type DefaultLogins } from './default-logins.js';
import { isMapping, mappingsIn, type Mapping } from './mappings.js';
import type { Origins } from './origins.js';
import { problemAt, type Layer, type Part } from './part.js';
import { KINDS } from './schema.js';

/** These are filled in key by key. Any other is taken whole, so that a proxy's own `auth` is never widened. */
const MERGED = /^(retry|limits|results|reply|headers|properties)$/;

interface Filling {
  readonly layer: Layer;
  readonly origins: Origins;
  /** Paths within `defaults`, such as `from.auth`. */
  readonly skipped: readonly string[];
  /** Is asked with a path within `defaults`, for a value that the endpoint must not get. */
  readonly declines?: (from: readonly string[]) => boolean;
  readonly onGiven?: (from: readonly string[]) => void;
}

/** Changes the part's proxies and sequences in place. */
export function applyDefaults(part: Part, origins: Origins, logins: DefaultLogins): ReadProblem[] {
  const problems: ReadProblem[] = [];
  for (const section of ['proxies', 'sequences']) {
    const named = part.data[section];
    for (const [name, definition] of Object.entries(isMapping(named) ? named : {})) {
      const path = [section, name];
      const skipped = isMapping(definition) ? takeSkipped(definition, path, part, problems) : [];
      const fillings = part.layers.map((layer) => ({ layer, origins, skipped }));
      if (isMapping(definition)) for (const filling of fillings) fillProxy(definition, path, filling);
      for (const [target, at] of fillings.length > 0 ? [...targetsIn(definition, path)] : [])
        for (const filling of fillings) fillTarget(target, at, filling, part, logins);
    }
  }
  return problems;
}

function takeSkipped(proxy: Mapping, path: Path, { source, layers }: Part, problems: ReadProblem[]): string[] {
  if (!('skipDefaults' in proxy)) return [];
  const skipped = [proxy.skipDefaults].flat().map(String);
  delete proxy.skipDefaults;
  const known = layers.flatMap(({ defaults }) =>
    [...mappingsIn(defaults)]
      .filter(([, at]) => at.every((key) => /^(from|to)$/.test(String(key)) || MERGED.test(String(key))))
      .flatMap(([mapping, at]) => Object.keys(mapping).map((key) => [...at, key].join('.'))),
  );
  for (const name of skipped.filter((one) => !known.includes(one))) {
    const message = `names "${name}", which has no default${suggestion(name, [...new Set(known)])}`;
    problems.push(problemAt(source, [...path, 'skipDefaults'], message));
  }
  return skipped;
}

function fillProxy(proxy: Mapping, path: Path, filling: Filling): void {
  fill(proxy, path, [], filling, (key) => key !== 'from' && key !== 'to');
  if (isMapping(proxy.from)) fillEndpoint(proxy.from, [...path, 'from'], 'from', filling);
}

function fillTarget(target: Mapping, path: Path, filling: Filling, part: Part, logins: DefaultLogins): void {
  // A login may be `auth`, a header or a part of the URL, and the nearer one wins in any of these forms.
  const hasOwn = hasAuthorization(target);
  fillEndpoint(target, path, 'to', {
    ...filling,
    declines: (from) => hasOwn && isAuthorization(from),
    onGiven(from) {
      if (isLogin(from)) logins.noteGiven(filling.layer, from.join('.'), target, part, path);
    },
  });
}

function fillEndpoint(endpoint: Mapping, path: Path, side: 'from' | 'to', filling: Filling): void {
  const shape = KINDS[side].find((kind) => (Object.keys(kind)[0] as string) in endpoint);
  // Where no reply is awaited, settings for one would be refused.
  const isTapped = path.some((key, at) => key === 'tap' && typeof path[at - 1] === 'number');
  const isOneWay = side === 'to' && (isTapped || String(endpoint.oneWay) === 'true');
  const isUseless = (key: string) => key === 'reply' && isOneWay;
  if (shape && !filling.skipped.includes(side))
    fill(endpoint, path, [side], filling, (key) => key in shape && !isUseless(key));
}

function fill(
  own: Mapping,
  path: Path,
  within: readonly string[],
  filling: Filling,
  takes: (key: string) => boolean,
): void {
  const { layer, origins, skipped } = filling;
  const given = valueAt(layer.defaults, within);
  const isHeaders = within.at(-1) === 'headers';
  for (const [key, value] of Object.entries(isMapping(given) ? given : {})) {
    const at = [...path, key];
    const from = [...within, key];
    if (!takes(key) || skipped.includes(from.join('.')) || filling.declines?.(from)) continue;
    const isSet = isHeaders
      ? Object.keys(own).some((name) => name.toLowerCase() === key.toLowerCase())
      : Object.hasOwn(own, key);
    const isMerged = MERGED.test(key) && isMapping(value);
    if (!isSet) {
      own[key] = isMerged ? {} : structuredClone(value);
      origins.add(at, layer.source, ['defaults', ...from]);
      filling.onGiven?.(from);
    }
    if (isMerged && isMapping(own[key])) fill(own[key], at, from, filling, () => true);
  }
}

/** The endpoints under `to`, `call`, `send` and `tap`, those in groups and choices included. */
function* targetsIn(definition: unknown, path: Path): Generator<[Mapping, Path]> {
  for (const [mapping, at] of mappingsIn(definition, path)) {
    const [grandparent, parent, key] = at.slice(-3).map(String);
    const isMember = /^(failover|roundRobin|among)$/.test(parent ?? '');
    const isInStep = /^(call|send|tap)$/.test(key ?? '') && typeof at.at(-2) === 'number';
    const isOwn = key === 'to' && (at.length === 3 || grandparent === 'operations');
    if (at.length > 2 && (isMember || isInStep || isOwn)) yield [mapping, at];
  }
}
