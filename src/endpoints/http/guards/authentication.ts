import type { IncomingHttpHeaders } from 'node:http';
import type { CallerAuth } from '../../../config/schema/security.js';
import { digestOf } from '../../../proxy/digest.js';
import { Fault } from '../../../proxy/fault.js';
import type { Guard } from '../http-call.js';

/** The caller's identity, or undefined if the headers do not prove one. */
type Method = (headers: IncomingHttpHeaders) => string | undefined | Promise<string | undefined>;

/** Lets in a caller that passes any one of the configured methods. */
export async function authentication({ apiKey, basic, jwt }: CallerAuth): Promise<Guard> {
  const methods: Method[] = [];
  const challenges: string[] = [];
  if (apiKey) {
    const digests = new Set(apiKey.keys.map(digestOf));
    methods.push(({ [apiKey.header.toLowerCase()]: key }) => {
      const digest = typeof key === 'string' ? digestOf(Buffer.from(key, 'latin1')) : '';
      return digests.has(digest) ? `key:${digestOf(digest)}` : undefined;
    });
    challenges.push(`ApiKey header="${apiKey.header}"`);
  }
  if (basic) {
    const users = new Map(
      Object.entries(basic.users).map(([user, password]) => [digestOf(`${user}:${password}`), `user:${user}`]),
    );
    methods.push(({ authorization }) =>
      users.get(digestOf(Buffer.from(credentialsFor('Basic', authorization) ?? '', 'base64'))),
    );
    challenges.push('Basic realm="replyway", charset="UTF-8"');
  }
  if (jwt) {
    const verify = (await import('./jwt.js')).jwtVerifier(jwt);
    methods.push(({ authorization }) => {
      const token = credentialsFor('Bearer', authorization);
      return token === undefined ? undefined : verify(token);
    });
    challenges.push('Bearer realm="replyway"');
  }
  return async (call) => {
    try {
      for (const method of methods) call.identity ??= await method(call.request.headers);
      if (call.identity === undefined)
        throw new Fault('unauthorized', 'not-sent', 'the credentials are missing or wrong');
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
