// The ways in which a caller can get into a proxy.
import type { CallerAuth, Issuer, Signing } from './schema/security.js';

export type AuthMethod = keyof CallerAuth;

/** In the order in which they are tried. */
const AUTH_METHODS: readonly AuthMethod[] = ['hmac', 'apiKey', 'basic', 'jwt'];

/**
 * The headers of each form of signature, in lower case. The first holds the signature that is checked. `webhook-id` is
 * not among them, since a service needs it to recognise a repeat.
 */
export const SIGNATURE_HEADERS: Record<Signing['form'], readonly [string, ...string[]]> = {
  github: ['x-hub-signature-256', 'x-hub-signature'],
  stripe: ['stripe-signature'],
  standard: ['webhook-signature', 'webhook-timestamp'],
};

/** One way in: the caller must pass all of `methods`, and its token must have all of `scopes`. */
export interface Login {
  readonly methods: readonly AuthMethod[];
  readonly scopes: readonly string[];
}

export function loginBy(methods: readonly AuthMethod[], scopes: readonly string[]): Login {
  return { methods: AUTH_METHODS.filter((method) => methods.includes(method)), scopes };
}

/** The logins where nothing but `auth` says who may call: any one of its methods is enough. */
export function anyLoginOf(auth: CallerAuth): Login[] {
  return AUTH_METHODS.filter((method) => auth[method]).map((method) => loginBy([method], []));
}

export const issuersOf = (auth: CallerAuth | undefined): Issuer[] => [auth?.jwt ?? []].flat();

/** The headers that hold a caller's credentials, in lower case. They are for the bridge, and go no further. */
export function credentialHeaders({ apiKey, basic, jwt, hmac }: CallerAuth = {}): string[] {
  return [
    ...(apiKey ? [apiKey.header.toLowerCase()] : []),
    ...(basic || jwt ? ['authorization'] : []),
    ...(hmac ? SIGNATURE_HEADERS[hmac.form] : []),
  ];
}
