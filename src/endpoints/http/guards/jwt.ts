// Verifies a caller's bearer token against its issuer's public keys.
import { decodeJwt, errors, jwtVerify, type JWTPayload, type JWTVerifyOptions } from 'jose';
import { LRUCache } from 'lru-cache';
import type { Issuer } from '../../../config/schema/security.js';
import { digestOf } from '../../../proxy/digest.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { Fault } from '../../../proxy/fault.js';
import type { Proof } from '../inbound/http-call.js';
import { keysFault, type Keys, type KeySet } from './key-set.js';

const CLOCK_TOLERANCE_SECONDS = 5;
/** The memory for tokens that have been verified, and about what each takes beyond its own length. */
const REMEMBERED_BYTES = 8 * 2 ** 20;
const BYTES_PER_ENTRY = 512;

export interface TrustedIssuer extends Issuer {
  readonly keySet: KeySet;
}

/** A token whose signature and claims have passed. */
interface Verified {
  readonly proof: Proof;
  /** In milliseconds since 1970. */
  readonly expiresAt: number;
  readonly keySet: KeySet;
  /** Of the keys that passed it. The keys themselves would stay in memory for as long as this does. */
  readonly fetchedAt: number;
}

/**
 * A signature costs more than all the rest of a call, and callers repeat their tokens. So one that has passed is
 * remembered, until it expires or its issuer's keys are fetched again.
 */
export class JwtVerifier {
  readonly #verified = new LRUCache<string, Verified>({ maxSize: REMEMBERED_BYTES });
  readonly #hasSeveralIssuers: boolean;

  constructor(private readonly issuers: readonly TrustedIssuer[]) {
    this.#hasSeveralIssuers = new Set(issuers.map(({ issuer }) => issuer)).size > 1;
  }

  /** Rejects with a Fault that says why the token is refused. A key set admits no shared-secret algorithm. */
  async verify(token: string, exchange: Exchange): Promise<Proof> {
    const digest = digestOf(token);
    const known = this.#verified.get(digest);
    if (known && Date.now() < known.expiresAt) {
      const { fetchedAt } = await known.keySet.current(exchange);
      if (fetchedAt === known.fetchedAt) return known.proof;
    }
    try {
      const verified = await this.#verifyAnew(token, exchange);
      this.#verified.set(digest, verified, { size: token.length + BYTES_PER_ENTRY });
      return verified.proof;
    } catch (error) {
      throw faultFor(error);
    }
  }

  async #verifyAnew(token: string, exchange: Exchange): Promise<Verified> {
    const trusted = this.#issuerNamedIn(decodeJwt(token));
    const { issuer, audience, keySet } = trusted;
    const options = { issuer, audience, requiredClaims: ['exp'], clockTolerance: CLOCK_TOLERANCE_SECONDS };
    const verifyWith = async (keys: Keys): Promise<Verified> => {
      const payload = await payloadOf(token, keys, options);
      const proof = this.#proofOf(token, payload, trusted);
      return { proof, expiresAt: Number(payload.exp) * 1000, keySet, fetchedAt: keys.fetchedAt };
    };
    const keys = await keySet.current(exchange);
    try {
      return await verifyWith(keys);
    } catch (error) {
      const newer = await newerKeysAfter(error, keySet, keys);
      if (!newer) throw error;
      return verifyWith(newer);
    }
  }

  /** The claims are not verified yet, and only choose the keys to try. An issuer may be listed for several audiences. */
  #issuerNamedIn({ iss, aud }: JWTPayload): TrustedIssuer {
    const named = this.issuers.filter(({ issuer }) => issuer === iss);
    const chosen = named.find(({ audience }) => [aud].flat().includes(audience)) ?? named[0];
    if (!chosen) throw refusal('unexpected "iss" claim value');
    return chosen;
  }

  #proofOf(token: string, payload: JWTPayload, { issuer, scopes }: Issuer): Proof {
    const { sub } = payload;
    const claims = Buffer.from(token.split('.')[1] ?? '', 'base64url').toString();
    // Two issuers may give one subject to two people.
    const realm = this.#hasSeveralIssuers ? `issuer:${digestOf(issuer)} ` : '';
    const identity = sub ? `${realm}subject:${sub}` : `token:${digestOf(token)}`;
    const user = typeof sub === 'string' ? sub : undefined;
    return { identity, proven: { user, claims }, scopes: scopesIn(payload), requiredScopes: scopes };
  }
}

/** A token with no `kid` may fit several keys, which are then tried in turn. */
async function payloadOf(token: string, keys: Keys, options: JWTVerifyOptions): Promise<JWTPayload> {
  try {
    return (await jwtVerify(token, keys.find, options)).payload;
  } catch (error) {
    if (!(error instanceof errors.JWKSMultipleMatchingKeys)) throw error;
    for await (const key of error) {
      try {
        return (await jwtVerify(token, key, options)).payload;
      } catch (failure) {
        // A TypeError is about the key, such as one that is too short.
        if (!(failure instanceof errors.JWSSignatureVerificationFailed || failure instanceof TypeError)) throw failure;
      }
    }
    throw new errors.JWSSignatureVerificationFailed();
  }
}

/**
 * A new key shows as an unknown `kid`, or as a wrong signature where the issuer uses no `kid` or reuses one. A wrong
 * signature is mostly just that, so it stays the reason if the issuer is down.
 */
async function newerKeysAfter(error: unknown, keySet: KeySet, tried: Keys): Promise<Keys | undefined> {
  if (error instanceof errors.JWKSNoMatchingKey) return keySet.newerThan(tried);
  if (error instanceof errors.JWSSignatureVerificationFailed) return keySet.newerThan(tried).catch(() => undefined);
  return undefined;
}

const refusal = (reason: string) => new Fault('unauthorized', 'not-sent', `the token is refused: ${reason}`);

function faultFor(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const isAboutToken = error instanceof errors.JOSEError && !(error instanceof errors.JWKSInvalid);
  return isAboutToken ? refusal(error.message) : keysFault(error);
}

/** Issuers write scopes in `scope` or in `scp`, as a list or with spaces between them. */
function scopesIn({ scope, scp }: JWTPayload): string[] {
  return [scope, scp].flatMap((claim) => {
    if (typeof claim === 'string') return claim.split(' ');
    return Array.isArray(claim) ? claim.filter((one) => typeof one === 'string') : [];
  });
}
