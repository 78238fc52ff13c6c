import type { IncomingHttpHeaders } from 'node:http';
import type { OutboundProxy } from '../../../config/schema/egress.js';
import type { CallerAuth } from '../../../config/schema/security.js';
import { digestOf } from '../../../proxy/digest.js';
import { Fault } from '../../../proxy/fault.js';
import type { Guard, Proof } from '../http-call.js';

/** Undefined if the headers do not prove who the caller is. */
type Method = (headers: IncomingHttpHeaders) => Proof | undefined | Promise<Proof | undefined>;

/** Lets in a caller that passes any one of the configured methods. */
export async function authentication(
  { apiKey, basic, jwt }: CallerAuth,
  proxy: OutboundProxy | undefined,
): Promise<Guard> {
  const methods: Method[] = [];
  const challenges: string[] = [];
  if (apiKey) {
    const { keys } = apiKey;
    const named = Array.isArray(keys) ? keys.map((key) => [undefined, key] as const) : Object.entries(keys);
    const proofs = new Map(
      named.map(([user, key]) => [digestOf(key), { identity: `key:${digestOf(digestOf(key))}`, proven: { user } }]),
    );
    methods.push(({ [apiKey.header.toLowerCase()]: key }) =>
      typeof key === 'string' ? proofs.get(digestOf(Buffer.from(key, 'latin1'))) : undefined,
    );
    challenges.push(`ApiKey header="${apiKey.header}"`);
  }
  if (basic) {
    const users = new Map(
      Object.entries(basic.users).map(([user, password]) => [
        digestOf(`${user}:${password}`),
        { identity: `user:${user}`, proven: { user } },
      ]),
    );
    methods.push(({ authorization }) =>
      users.get(digestOf(Buffer.from(credentialsFor('Basic', authorization) ?? '', 'base64'))),
    );
    challenges.push('Basic realm="replyway", charset="UTF-8"');
  }
  if (jwt) {
    const verify = (await import('./jwt.js')).jwtVerifier(jwt, proxy);
    methods.push(({ authorization }) => {
      const token = credentialsFor('Bearer', authorization);
      return token === undefined ? undefined : verify(token);
    });
    challenges.push('Bearer realm="replyway"');
  }
  return async (call) => {
    try {
      let proof: Proof | undefined;
      for (const method of methods) proof ??= await method(call.request.headers);
      if (!proof) throw new Fault('unauthorized', 'not-sent', 'the credentials are missing or wrong');
      [call.identity, call.proven] = [proof.identity, proof.proven];
    } catch (error) {
      if (Fault.from(error).kind === 'unauthorized' && !call.response.headersSent)
        call.response.setHeader('WWW-Authenticate', challenges);
      throw error;
    }
  };
}

/** The caller's credentials are for the bridge, and go no further. */
export function credentialHeaders(auth: CallerAuth | undefined): string[] {
  return [auth?.apiKey?.header.toLowerCase(), (auth?.basic ?? auth?.jwt) && 'authorization'].filter(
    (name) => name !== undefined,
  );
}

export function credentialsFor(scheme: string, authorization: string | undefined): string | undefined {
  const [, given, credentials] = /^(\S+) +(.+)$/.exec(authorization ?? '') ?? [];
  return given?.toLowerCase() === scheme.toLowerCase() ? credentials : undefined;
}
