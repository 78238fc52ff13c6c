// Lets in only the callers that prove who they are.
import { SIGNATURE_HEADERS, type AuthMethod, type Login } from '../../../config/logins.js';
import type { CallerAuth } from '../../../config/schema/security.js';
import { digestOf } from '../../../proxy/digest.js';
import { Fault } from '../../../proxy/fault.js';
import type { Guard, HttpCall, Proof } from '../inbound/http-call.js';
import type { JwtVerifier } from './jwt.js';

/** One method of `auth`, ready for use. */
interface Verifier {
  /** Undefined if the request does not prove who the caller is. It may throw a Fault that says why not. */
  verify(call: HttpCall): Proof | undefined | Promise<Proof | undefined>;
  /** Its part of `WWW-Authenticate`. */
  readonly challenge: string;
}

export type Verifiers = Partial<Record<AuthMethod, Verifier>>;

const BEARER_CHALLENGE = 'Bearer realm="replyway"';

/** Whoever has a webhook's secret is one caller, whichever of the secrets it signs with. */
const SIGNER: Proof = { identity: 'signer', proven: {} };

/** `tokens` is for `auth.jwt`. */
export async function verifiersOf({ apiKey, basic, hmac }: CallerAuth, tokens?: JwtVerifier): Promise<Verifiers> {
  return {
    apiKey: apiKey && keyVerifier(apiKey),
    basic: basic && passwordVerifier(basic),
    jwt: tokens && tokenVerifier(tokens),
    hmac: hmac && (await signatureVerifier(hmac)),
  };
}

function keyVerifier({ keys, header }: NonNullable<CallerAuth['apiKey']>): Verifier {
  const named = Array.isArray(keys) ? keys.map((key) => [undefined, key] as const) : Object.entries(keys);
  const proofs = new Map(
    named.map(([user, key]) => [digestOf(key), { identity: `key:${digestOf(digestOf(key))}`, proven: { user } }]),
  );
  return {
    verify({ request }) {
      const key = request.headers[header.toLowerCase()];
      return typeof key === 'string' ? proofs.get(digestOf(Buffer.from(key, 'latin1'))) : undefined;
    },
    challenge: `ApiKey header="${header}"`,
  };
}

function passwordVerifier({ users }: NonNullable<CallerAuth['basic']>): Verifier {
  const proofs = new Map(
    Object.entries(users).map(([user, password]) => [
      digestOf(`${user}:${password}`),
      { identity: `user:${user}`, proven: { user } },
    ]),
  );
  return {
    verify: ({ request }) =>
      proofs.get(digestOf(Buffer.from(credentialsFor('Basic', request.headers.authorization) ?? '', 'base64'))),
    challenge: 'Basic realm="replyway", charset="UTF-8"',
  };
}

function tokenVerifier(tokens: JwtVerifier): Verifier {
  return {
    verify({ request, exchange }) {
      const token = credentialsFor('Bearer', request.headers.authorization);
      return token === undefined ? undefined : tokens.verify(token, exchange);
    },
    challenge: BEARER_CHALLENGE,
  };
}

async function signatureVerifier(hmac: NonNullable<CallerAuth['hmac']>): Promise<Verifier> {
  const { verifySignature } = await import('./hmac.js');
  return {
    verify({ request, signedBody }) {
      if (!signedBody) return undefined;
      verifySignature(hmac, request.headers, signedBody);
      return SIGNER;
    },
    challenge: `HMAC header="${SIGNATURE_HEADERS[hmac.form][0]}"`,
  };
}

/** Lets in a caller that meets any one of `logins`. */
export function authentication(verifiers: Verifiers, logins: readonly Login[]): Guard {
  const methods = new Set(logins.flatMap((login) => login.methods));
  const challenges = [...methods].flatMap((method) => verifiers[method]?.challenge ?? []);

  return async (call) => {
    const attempt = new Attempt(verifiers, call);
    let lackedScopes: readonly string[] | undefined;
    for (const login of logins) {
      const proof = await attempt.proofFor(login);
      if (!proof) continue;
      const scopes = proof.requiredScopes ? [...proof.requiredScopes, ...login.scopes] : login.scopes;
      if (scopes.every((scope) => proof.scopes?.includes(scope))) {
        call.identity = proof.identity;
        call.proven = proof.proven;
        return;
      }
      lackedScopes ??= scopes;
    }
    if (lackedScopes) throw insufficientScope(call, lackedScopes);
    const fault = attempt.fault ?? new Fault('unauthorized', 'not-sent', 'the credentials are missing or wrong');
    if (fault.kind === 'unauthorized') challenge(call, challenges);
    throw fault;
  };
}

/** One request's credentials. Each is verified once, however many logins name it. */
class Attempt {
  /** Why a credential was refused, where its verifier said. */
  fault: Fault | undefined;
  readonly #proofs: Partial<Record<AuthMethod, Proof>> = {};

  constructor(
    private readonly verifiers: Verifiers,
    private readonly call: HttpCall,
  ) {}

  /** What all the methods of a login prove together. Undefined if any of them fails. */
  async proofFor({ methods }: Login): Promise<Proof | undefined> {
    let together: Proof | undefined;
    for (const method of methods) {
      try {
        if (!(method in this.#proofs)) this.#proofs[method] = await this.verifiers[method]?.verify(this.call);
      } catch (error) {
        this.#proofs[method] = undefined;
        this.fault = Fault.from(error);
      }
      const proof = this.#proofs[method];
      if (!proof) return undefined;
      // A key names an application and a token its user, so the later method says who called.
      together = together ? { ...proof, identity: `${together.identity} ${proof.identity}` } : proof;
    }
    return together;
  }
}

/** The refusal of RFC 6750, section 3.1. */
function insufficientScope(call: HttpCall, scopes: readonly string[]): Fault {
  const needed = [...new Set(scopes)].join(' ');
  const quotable = needed.replace(/[^\x20-\x7e]|["\\]/g, '');
  challenge(call, [`${BEARER_CHALLENGE}, error="insufficient_scope", scope="${quotable}"`]);
  return new Fault('forbidden', 'not-sent', `insufficient_scope: the token needs the scope ${needed}`);
}

function challenge({ response }: HttpCall, challenges: readonly string[]): void {
  if (!response.headersSent) response.setHeader('WWW-Authenticate', challenges);
}

export function credentialsFor(scheme: string, authorization: string | undefined): string | undefined {
  const [, given, credentials] = /^(\S+) +(.+)$/.exec(authorization ?? '') ?? [];
  return given?.toLowerCase() === scheme.toLowerCase() ? credentials : undefined;
}
