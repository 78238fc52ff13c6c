// Makes the path of a request fit for the access log.
import { unescape } from 'node:querystring';
import { patternOf, type Pattern } from '../config/route-patterns.js';
import type { Config } from '../config/schema/index.js';
import { RESULTS_ROOT } from '../endpoints/http/result-names.js';
import { CallSecrets } from '../proxy/call-secrets.js';
import type { Headers, Message } from '../proxy/message.js';
import { HIDDEN, isSecretName } from '../proxy/secrets.js';
import { secretsOf } from './configured-secrets.js';

const LONGEST_PATH = 2000;
const SHORTEST_TOKEN = 20;
/** These mix letters and digits as a token does, but are the usual ids of orders, and the names of Axis2's ports. */
const NO_TOKEN = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|Soap1[12]/gi;
const LETTER_BESIDE_DIGIT = /[a-z](?=\d)|\d(?=[a-z])/gi;

/** Hides what one configuration, or the look of a path, shows to be a secret. The query is always left out. */
export class PathConcealer {
  /** The routes that have a parameter such as `{token}`. */
  readonly #routesWithSecrets: Pattern[];
  /** Segments that routes spell out, such as `reset` in `/password/reset`. */
  readonly #literals: Set<string | undefined>;
  readonly #secrets: readonly string[];

  constructor(config: Config) {
    const paths = Object.values(config.proxies).flatMap(({ from }) => ('http' in from ? from.http : []));
    // Whoever has the address of a result can collect it.
    const routes = [...paths, `${RESULTS_ROOT}/{proxy}/{token}`].map(patternOf);
    this.#routesWithSecrets = routes.filter(({ templates }) => templates.some(holdsSecret));
    this.#literals = new Set(routes.flatMap(({ segments }) => segments));
    // A webhook's route may be written as `/hooks/${HOOK_SECRET}`.
    this.#secrets = secretsOf(config);
  }

  /** `url` is as it was in the request's first line. */
  pathOf(url: string, headers: Headers): string {
    const path = url.replace(/^\w+:\/\/[^/?#]*|[?#].*/gs, '');
    const request: Message = { body: Buffer.alloc(0), kind: 'bytes', headers };
    const secrets = new CallSecrets(() => this.#secrets, request);
    let shown = this.#withoutSecretSegments(secrets.hide(path));
    if (shown.includes('%')) {
      const decoded = unescape(shown);
      const concealed = secrets.hide(decoded);
      if (concealed !== decoded) shown = concealed;
    }
    return shown.length > LONGEST_PATH ? `${shown.slice(0, LONGEST_PATH)}…` : shown;
  }

  #withoutSecretSegments(path: string): string {
    const segments = path
      .split('/')
      .filter(Boolean)
      .map((segment) => unescape(segment));
    let at = 0;
    return path.replace(/[^/]+/g, (written) => (this.#isSecret(segments, at++) ? HIDDEN : written));
  }

  /** Only the start of a path is compared with a route, so that a call that gets 404 or 405 gives nothing away either. */
  #isSecret(segments: readonly string[], at: number): boolean {
    const segment = segments[at] ?? '';
    if (looksLikeToken(segment)) return true;
    if (isSecretName(segments[at - 1] ?? '') && !this.#literals.has(segment)) return true;
    const leadsHere = (literal: string | undefined, index: number) =>
      index >= at || literal === undefined || literal === segments[index] || segments[index]?.includes(HIDDEN);
    return this.#routesWithSecrets.some((route) => holdsSecret(route.templates[at]) && route.segments.every(leadsHere));
  }
}

/** A template has the names of its parameters at the odd indices. */
const holdsSecret = (template: readonly string[] = []): boolean =>
  template.some((name, at) => at % 2 === 1 && (name === 'key' || isSecretName(name)));

function looksLikeToken(segment: string): boolean {
  if (segment.length < SHORTEST_TOKEN) return false;
  return (segment.replace(NO_TOKEN, '').match(LETTER_BESIDE_DIGIT)?.length ?? 0) >= 2;
}
