// Keeps the secret headers that steps set for a target out of the caller's reply.
import { memoize } from '../../proxy/memoize.js';
import { emptyRecord, type HeaderValue, type Message } from '../../proxy/message.js';
import { isSecretName } from '../../proxy/secrets.js';

/** `Set-Cookie` is secret too, but means something only to a caller. */
export const isLoginName = memoize((name) => isSecretName(name) && !/^set-cookie/i.test(name));

const keyOf = (name: string, value: HeaderValue) => `${name.toLowerCase()}: ${String(value)}`;

/**
 * The logins of one call, shared by all its forks and attempts. Each is known by its name and value, because it can
 * come back by ways that no step records: a backend may echo it, or a saved message may hold it.
 */
export class Logins {
  #forTargets: Set<string> | undefined;

  setForTarget(name: string, value: HeaderValue): void {
    (this.#forTargets ??= new Set()).add(keyOf(name, value));
  }

  setForCaller(name: string, value: HeaderValue): void {
    this.#forTargets?.delete(keyOf(name, value));
  }

  removeFrom(reply: Message): Message {
    if (!this.#forTargets) return reply;
    const headers = emptyRecord<HeaderValue>();
    for (const [name, value] of Object.entries(reply.headers)) {
      if (!this.#forTargets.has(keyOf(name, value))) headers[name] = value;
    }
    return { ...reply, headers };
  }
}
