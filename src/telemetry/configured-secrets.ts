import { unescape } from 'node:querystring';
import type { Config } from '../config/schema/index.js';
import { isSecretName, partsOfCredential } from '../proxy/secrets.js';

/** The settings under which every value is a secret, whatever its own name. */
const SECRET_SECTION = /^(bearer|keys|users|headers)$/;
/** A target's fixed headers count as secrets, but these only describe a message. */
const PLAIN_HEADER = /^(accept(-\w+)?|content-\w+|user-agent|soapaction)$/i;

const found = new WeakMap<Config, string[]>();

/** The secrets that a configuration holds, so that they can be hidden where a backend quotes one. */
export function secretsOf(config: Config): readonly string[] {
  if (!found.has(config)) found.set(config, [...new Set(secretsIn(config, false))]);
  return found.get(config) ?? [];
}

function secretsIn(value: unknown, isSecret: boolean): string[] {
  if (typeof value === 'string') return isSecret ? partsOfCredential(value) : secretsInUrl(value);
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return [];
  return Object.entries(value).flatMap(([name, inner]) =>
    PLAIN_HEADER.test(name) ? [] : secretsIn(inner, isSecret || SECRET_SECTION.test(name) || isSecretName(name)),
  );
}

/** A URL's password and the values in its query, as written and decoded. */
function secretsInUrl(text: string): string[] {
  if (!/^[\w+:(]+:\/\/\S+$/.test(text)) return [];
  const values = [...text.matchAll(/:\/\/[^/:@]*:([^/@]+)@|[?&][^=&]+=([^&]+)/g)].map(([, one, other]) => one ?? other);
  return values.flatMap((one = '') => [one, unescape(one)]);
}
