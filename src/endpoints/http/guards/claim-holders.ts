// Groups callers by a claim of their tokens, for a rate limit.
import { claimIn } from '../../../expressions/lookups.js';
import { jsonAsText, JsonDocument, memberOf } from '../../../formats/json.js';
import { digestOfParts } from '../../../proxy/digest.js';
import type { HttpCall } from '../inbound/http-call.js';

/** Gives what names a call's group, or undefined for a call without the claim. */
export function claimHolders(claim: string): (call: HttpCall) => string | undefined {
  const words = claim.split('.');
  // A token that is remembered gives the same object each time, so its claims are parsed once.
  const known = new WeakMap<object, string | undefined>();
  return ({ proven }) => {
    if (proven?.claims === undefined) return undefined;
    if (!known.has(proven)) known.set(proven, holderIn(proven.claims, words));
    return known.get(proven);
  };
}

function holderIn(claims: string, words: readonly string[]): string | undefined {
  const { exact } = new JsonDocument(claims);
  const value = claimIn(exact, words);
  if (value === undefined || value === null) return undefined;
  // One issuer must not be able to use up the allowance of another's tenant.
  return `claim:${digestOfParts([memberOf(exact, 'iss'), jsonAsText(value)])}`;
}
