// The ways in which a caller can get into a proxy.
import type { CallerAuth } from './schema/security.js';

export type AuthMethod = keyof CallerAuth;

/** In the order in which they are tried. */
const AUTH_METHODS: readonly AuthMethod[] = ['apiKey', 'basic', 'jwt'];

/** One way in: the caller must pass all of `methods`, and its token must have all of `scopes`. */
export interface Login {
  readonly methods: readonly AuthMethod[];
  readonly scopes: readonly string[];
}

/** A login by these methods. One with a token also needs the scopes that `auth` asks of every token. */
export function loginBy(methods: readonly AuthMethod[], scopes: readonly string[], auth: CallerAuth): Login {
  const ofEveryToken = methods.includes('jwt') ? (auth.jwt?.scopes ?? []) : [];
  return {
    methods: AUTH_METHODS.filter((method) => methods.includes(method)),
    scopes: [...new Set([...ofEveryToken, ...scopes])],
  };
}

/** The logins where nothing but `auth` says who may call: any one of its methods is enough. */
export function anyLoginOf(auth: CallerAuth): Login[] {
  return AUTH_METHODS.filter((method) => auth[method]).map((method) => loginBy([method], [], auth));
}
