// Keeps a login in `defaults` to one backend. A proxy that is added later must not hand it to another.
import { isSecretName } from '../../proxy/secrets.js';
import type { Path, ReadProblem } from '../problems.js';
import { splitUrl } from '../url-template.js';
import { isMapping, type Mapping } from './mappings.js';
import { problemAt, type Layer, type Part } from './part.js';

/** A target that has been given a login from `defaults`. */
interface Holder {
  readonly part: Part;
  readonly path: Path;
  readonly host: string;
}

/** Whether this path within `defaults` holds credentials for a backend. */
export function isLogin([side, key, header]: readonly string[]): boolean {
  return side === 'to' && (key === 'auth' || (key === 'headers' && header !== undefined && isSecretName(header)));
}

/** Whether this path within `defaults` gives an Authorization header. */
export function isAuthorization([side, key, header = '']: readonly string[]): boolean {
  return side === 'to' && (key === 'auth' || (key === 'headers' && header.toLowerCase() === 'authorization'));
}

export function hasAuthorization({ auth, http, headers }: Mapping): boolean {
  const hasHeader = isMapping(headers) && Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
  return auth !== undefined || hasHeader || splitUrl(String(http).trim()).login !== '';
}

export class DefaultLogins {
  /** By the login's path within `defaults`. */
  readonly #holders = new Map<Layer, Map<string, Holder[]>>();

  noteGiven(layer: Layer, login: string, target: Mapping, part: Part, path: Path): void {
    const host = hostOf(target);
    if (!host) return;
    const ofLayer = this.#holders.get(layer) ?? new Map<string, Holder[]>();
    const holders = ofLayer.get(login) ?? [];
    holders.push({ part, path, host });
    this.#holders.set(layer, ofLayer.set(login, holders));
  }

  problems(): ReadProblem[] {
    const logins = [...this.#holders.values()].flatMap((ofLayer) => [...ofLayer]);
    return logins.flatMap(([login, holders]) => {
      const backend = hostsOfFirstBackend(holders);
      const message =
        `would get defaults.${login}, which is also the login for ${[...backend][0]}; ` +
        `a default login goes to one backend, so write it on each target that needs it, or add skipDefaults: ${login}`;
      return holders
        .filter(({ host }) => !backend.has(host))
        .map(({ part, path }) => problemAt(part.source, path, message));
    });
  }
}

/** The scheme, the host and the port. Where variables choose them, it says among which. Empty for what is no URL. */
function hostOf({ http, allow }: Mapping): string {
  const { origin } = splitUrl(String(http).trim());
  if (origin.includes('{'))
    return allow === undefined ? origin : `${origin} in ${[allow].flat().map(String).join(', ')}`;
  return URL.canParse(origin) ? new URL(origin).origin : '';
}

/** The first holder's host, and those that share a `failover` or `roundRobin` group with it. */
function hostsOfFirstBackend(holders: readonly Holder[]): Set<string> {
  const hosts = new Set(holders.slice(0, 1).map(({ host }) => host));
  const members = holders.filter(({ path }) => /^(failover|roundRobin)$/.test(String(path.at(-2))));
  const groupOf = ({ path }: Holder) => JSON.stringify(path.slice(0, -1));
  // The loop also visits the hosts that it adds.
  for (const host of hosts) {
    const groups = new Set(members.filter((member) => member.host === host).map(groupOf));
    for (const member of members) if (groups.has(groupOf(member))) hosts.add(member.host);
  }
  return hosts;
}
