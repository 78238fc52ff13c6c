import { createRemoteJWKSet, errors, jwtVerify } from 'jose';
import type { CallerAuth } from '../../../config/schema/security.js';
import { Fault } from '../../../proxy/fault.js';
import { digestOf } from '../../../proxy/digest.js';

const CLOCK_TOLERANCE_SECONDS = 5;

/** Resolves with the identity in a token that the issuer's keys verify. A key set admits no shared-secret algorithm. */
export function jwtVerifier({
  jwks,
  issuer,
  audience,
}: NonNullable<CallerAuth['jwt']>): (token: string) => Promise<string> {
  const keys = createRemoteJWKSet(new URL(jwks));
  const options = { issuer, audience, requiredClaims: ['exp'], clockTolerance: CLOCK_TOLERANCE_SECONDS };
  return async (token) => {
    try {
      const { payload } = await jwtVerify(token, keys, options);
      return payload.sub ? `subject:${payload.sub}` : `token:${digestOf(token)}`;
    } catch (error) {
      // A key set that cannot be had is our failure, and says nothing about the token.
      const isOurs =
        !(error instanceof errors.JOSEError) || /^ERR_(JOSE_GENERIC|JWKS_TIMEOUT|JWKS_INVALID)$/.test(error.code);
      if (isOurs) throw new Fault('backend-busy', 'not-sent', "the issuer's keys cannot be fetched", error);
      throw new Fault('unauthorized', 'not-sent', `the token is refused: ${error.message}`);
    }
  };
}
