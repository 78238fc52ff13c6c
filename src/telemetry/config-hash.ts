// A short hash of a configuration, by which operators see whether instances run the same one.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Config } from '../config/schema/index.js';
import type { Facade } from '../config/schema/proxies.js';
import { HIDDEN, hideKnownSecrets, hideSecrets, isSecretName } from '../proxy/secrets.js';

const DIGITS = 12;
const SECTION_OF_SECRETS = /^(bearer|keys|users|tls)$/;
const URL_START = /^[\w+:(]+:\/\//;

/** It covers the settings in effect and the files that steps read, but not where an instance listens or is installed. */
export async function hashOf(config: Config): Promise<string> {
  const hash = createHash('sha256').update(settingsAsText(config));
  // A file that has gone since it was loaded must not fail a reload.
  for (const file of [...config.files].sort()) hash.update(await readFile(file).catch(() => ''));
  return hash.digest('hex').slice(0, DIGITS);
}

/** Credentials are left out, since the hash would let its reader test guesses at one. */
function settingsAsText({ directory, http, admin, ...rest }: Config): string {
  const noAddress = { host: undefined, port: undefined };
  // Each operation of an API refers to the whole of it, which need count only once.
  const facades = new Set(Object.values(rest.proxies).flatMap(({ partOf }) => partOf?.facade ?? []));
  const documents = [...facades].map(({ published }) => published);
  const settings = { ...rest, documents, http: { ...http, ...noAddress }, admin: { ...admin, ...noAddress } };
  return JSON.stringify(settings, function (this: unknown, key, value: unknown) {
    const isNamedByUser = this === rest.proxies || this === rest.brokers || this === rest.sequences;
    if (value === undefined || isNamedByUser) return value;
    if (facades.has(value as Facade)) return undefined;
    if (SECTION_OF_SECRETS.test(key)) return HIDDEN;
    // A webhook's secret is a list.
    if (Array.isArray(value) && isSecretName(key)) return HIDDEN;
    if (typeof value === 'bigint') return String(value);
    if (typeof value !== 'string') return value;
    if (isSecretName(key)) return HIDDEN;
    return URL_START.test(value) ? hideSecrets(value, []) : hideKnownSecrets(value, [directory]);
  });
}
