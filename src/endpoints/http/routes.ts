import { unescape } from 'node:querystring';
import { patternOf, type Pattern } from '../../config/route-patterns.js';
import { Fault } from '../../proxy/fault.js';
import { emptyRecord, type HttpDetails } from '../../proxy/message.js';

/** The addresses that an Axis2 WSDL gives its clients for the service at `path`. */
export function axis2Paths(path: string): string[] {
  const ports = ['Http', 'Https'].flatMap((scheme) => ['Soap11', 'Soap12', ''].map((soap) => scheme + soap));
  return ports.map((port) => path.replace(/\/([^/{:*][^/]*)(?=(\/\*?)?$)/, `/$1.$1${port}Endpoint`));
}

export interface Route<Served> {
  readonly path: string;
  readonly methods?: readonly string[];
  readonly served: Served;
}

export type Match<Served> =
  | { readonly served: Served; readonly http: HttpDetails }
  /** The path is served, but only for these methods. */
  | { readonly allowed: readonly string[] };

const NO_PARAMETERS = Object.freeze(emptyRecord<string>());

/** Finds the most specific route, whatever order they were written in: a literal before a parameter before `/*`. */
export class Routes<Served> {
  readonly #routes: (Route<Served> & Pattern)[];

  constructor(routes: readonly Route<Served>[]) {
    const rank = ({ segments, takesSubPaths, methods }: Route<Served> & Pattern) =>
      `${segments.map((literal) => (literal === undefined ? 'b' : 'a')).join('')}${takesSubPaths ? 'c' : ' '}${methods ? 0 : 1}`;
    this.#routes = routes
      .map((route) => ({ ...route, ...patternOf(route.path) }))
      .sort((one, other) => (rank(one) < rank(other) ? -1 : 1));
  }

  /** Throws a Fault for a path that a backend could read as leaving its base path. */
  match(method: string, url: string): Match<Served> | undefined {
    const target = url.startsWith('/') ? url : url.replace(/^https?:\/\/[^/?]*/i, '');
    const queryAt = target.indexOf('?');
    const path = queryAt < 0 ? target : target.slice(0, queryAt);
    // Backends read repeated slashes as one, so they must not lead past a stricter route. A sub-path keeps them.
    const isPlain = !path.includes('%') && !path.includes('//');
    const written = path.split(isPlain ? '/' : /(?<!\/)\//);
    if (written[0] !== '') return undefined;
    const decoded = isPlain ? written : written.map((segment) => unescape(segment.replace(/^\/+/, '')));
    let allowed: string[] | undefined;
    for (const route of this.#routes) {
      const { segments, names, methods } = route;
      const rest = written.length - 1 - segments.length;
      if (rest < 0 || !(route.takesSubPaths || rest === 0 || (rest === 1 && path.endsWith('/')))) continue;
      if (!segments.every((literal, at) => (literal === undefined ? decoded[at + 1] : decoded[at + 1] === literal)))
        continue;
      if (methods && !methods.includes(method) && !(method === 'HEAD' && methods.includes('GET'))) {
        (allowed ??= []).push(...methods);
        continue;
      }
      assertStaysInside(path);
      let params: Record<string, string> = NO_PARAMETERS;
      names.forEach((name, at) => {
        if (name === undefined) return;
        if (params === NO_PARAMETERS) params = emptyRecord();
        params[name] = decoded[at + 1] as string;
      });
      const subPath = route.takesSubPaths && rest > 0 ? `/${written.slice(-rest).join('/')}` : '';
      const query = queryAt < 0 ? '' : target.slice(queryAt + 1);
      return { served: route.served, http: { method, path, subPath, query, params } };
    }
    return allowed && { allowed: [...new Set(allowed)] };
  }
}

/** Servers differ in how often they decode, and in whether `\` and `;` end a segment, so every reading must be safe. */
export function assertStaysInside(path: string): void {
  for (let reading = path, rounds = 0; ; rounds++) {
    if (/(^|[/\\])\.{1,2}\s*([/\\;?#\0]|$)/.test(reading) || rounds > 3) {
      throw new Fault('bad-request', 'not-sent', 'the path holds a "." or ".." segment');
    }
    if (!/%[\da-f]{2}/i.test(reading)) return;
    reading = unescape(reading);
  }
}
