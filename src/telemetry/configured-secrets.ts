// Collects the secrets in a configuration.
import { unescape } from 'node:querystring';
import type { Config } from '../config/schema/index.js';
import { isSecretName, partsOfCredential, spellingsOf } from '../proxy/secrets.js';

/** The settings under which every value is a secret, whatever its own name. */
const SECRET_SECTION = /^(bearer|keys|users|headers)$/;
/** The settings whose keys are names that the user chose, and so say nothing of what they hold. */
const NAMED_PARTS = /^(proxies|brokers|sequences|among)$/;
/** A target's fixed headers count as secrets, but these only describe a message. */
const PLAIN_HEADER = /^(accept(-\w+)?|content-\w+|user-agent|soapaction)$/i;

/** A variable such as `REQUIRE_TOKEN` is a switch, and its value would match ordinary text. */
const SWITCH = /^(true|false)$/i;

const supplied = new WeakMap<Config, readonly string[]>();
const found = new WeakMap<Config, string[]>();

/** Notes the secrets that a configuration was given from outside. A step may put one anywhere, under any name. */
export function noteSuppliedSecrets(config: Config, secrets: readonly string[]): void {
  supplied.set(
    config,
    secrets.filter((secret) => !SWITCH.test(secret)),
  );
}

export const suppliedSecretsOf = (config: Config): readonly string[] => supplied.get(config) ?? [];

/** The secrets that a configuration holds, in each spelling, so that they can be hidden where a backend quotes one. */
export function secretsOf(config: Config): readonly string[] {
  if (!found.has(config)) {
    const secrets = [...secretsIn(config, '', false), ...suppliedSecretsOf(config)];
    found.set(config, [...new Set(secrets.flatMap(spellingsOf))]);
  }
  return found.get(config) ?? [];
}

/** A login as an `Authorization` header carries it. */
const asBasic = (login: string) => Buffer.from(login).toString('base64');

/** `setting` is the name of the setting that holds `value`. */
function secretsIn(value: unknown, setting: string, isSecret: boolean): string[] {
  if (typeof value === 'string') return isSecret ? partsOfCredential(value) : secretsInUrl(value);
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return [];
  if (NAMED_PARTS.test(setting)) return Object.values(value).flatMap((part) => secretsIn(part, '', isSecret));
  const within = Object.entries(value).flatMap(([name, inner]) => {
    // `partOf` holds an API's public document, and each of its operations has it.
    const isPlain = setting === 'headers' ? PLAIN_HEADER.test(name) : name === 'partOf' && !isSecret;
    return isPlain ? [] : secretsIn(inner, name, isSecret || SECRET_SECTION.test(name) || isSecretName(name));
  });
  const { username, password } = value as Record<string, unknown>;
  return typeof username === 'string' && typeof password === 'string'
    ? [...within, asBasic(`${username}:${password}`)]
    : within;
}

/** A URL's password and the values in its query, as written and decoded. */
function secretsInUrl(text: string): string[] {
  if (!/^[\w+:(]+:\/\/\S+$/.test(text)) return [];
  const values = [...text.matchAll(/:\/\/[^/:@]*:([^/@]+)@|[?&][^=&]+=([^&]+)/g)].map(([, one, other]) => one ?? other);
  const login = /:\/\/([^/@]+)@/.exec(text)?.[1];
  return values.flatMap((one = '') => [one, unescape(one)]).concat(login ? asBasic(unescape(login)) : []);
}
