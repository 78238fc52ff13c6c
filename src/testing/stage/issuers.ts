// Stands in for the token servers of backends, and for the issuers of callers' tokens.
import { generateKeyPairSync, type KeyObject } from 'node:crypto';
import { issuersOf } from '../../config/logins.js';
import type { Config } from '../../config/schema/index.js';
import type { Issuer } from '../../config/schema/security.js';
import type { Target } from '../../config/schema/targets.js';
import { targetsOf } from '../../config/targets.js';
import type { Stub } from '../suite.js';

let keys: { readonly publicKey: KeyObject; readonly privateKey: KeyObject } | undefined;
const keyPair = () => (keys ??= generateKeyPairSync('ec', { namedCurve: 'P-256' }));

function asCalled(url: string): string {
  const { origin, pathname, search } = new URL(url);
  return origin + pathname + search;
}

export const tokenUrlOf = (target: Target): string | undefined =>
  'http' in target && target.auth && 'oauth2' in target.auth ? asCalled(target.auth.oauth2.tokenUrl) : undefined;

function jsonAt(urls: readonly string[], value: () => object): Stub {
  const addresses = new Set(urls.map(asCalled));
  return {
    takes: ({ kind, name }) => kind === 'http' && addresses.has(name),
    answer: () => ({
      replies: [{ body: Buffer.from(JSON.stringify(value())), contentType: 'application/json', headers: {} }],
    }),
  };
}

/** They come after a test's own stubs, which may so make a token server fail. */
export function issuerStubs(config: Config): Stub[] {
  const tokenUrls = targetsOf(config).flatMap(({ target }) => tokenUrlOf(target) ?? []);
  const keySetUrls = Object.values(config.proxies).flatMap(({ from }) =>
    'http' in from ? issuersOf(from.auth).map(({ jwks }) => jwks) : [],
  );
  return [
    jsonAt(tokenUrls, () => ({ access_token: 'test-token', token_type: 'Bearer' })),
    jsonAt(keySetUrls, () => ({ keys: [keyPair().publicKey.export({ format: 'jwk' })] })),
  ];
}

/** A token of the issuer that `claims` names, or else of the first. It is accepted unless `claims` gives a reason. */
export async function callerToken(claims: Record<string, unknown>, issuers: readonly Issuer[]): Promise<string> {
  const { issuer, audience } = issuers.find((one) => one.issuer === claims.iss) ?? issuers[0] ?? {};
  const { SignJWT } = await import('jose');
  const payload = { iss: issuer, aud: audience, exp: Math.floor(Date.now() / 1000) + 3600, ...claims };
  return new SignJWT(payload).setProtectedHeader({ alg: 'ES256' }).sign(keyPair().privateKey);
}
