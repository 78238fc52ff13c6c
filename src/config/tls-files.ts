// Reads the certificates and keys that a configuration names.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { reasonOf } from '../proxy/fault.js';
import type { Finding, Path } from './problems.js';
import type { ClientTls } from './schema/security.js';

/** Replaces the file names in every `tls` section of `value` with the files' text, and tries what they hold. */
export function readTlsFiles(value: unknown, directory: string, path: Path = []): Finding[] {
  if (typeof value !== 'object' || value === null) return [];
  const inner = Object.entries(value).flatMap(([key, item]) =>
    readTlsFiles(item, directory, [...path, Array.isArray(value) ? Number(key) : key]),
  );
  return path.at(-1) === 'tls' ? [...inner, ...readSection(value, directory, path)] : inner;
}

function readSection(tls: Partial<ClientTls>, directory: string, path: Path): Finding[] {
  const findings: Finding[] = [];
  for (const key of ['ca', 'cert', 'key'] as const) {
    const written = tls[key];
    if (written === undefined || written.includes('-----BEGIN')) continue;
    try {
      tls[key] = readFileSync(resolve(directory, written), 'utf8').trim();
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      findings.push({ path: [...path, key], message: `names a file that cannot be read (${code})` });
    }
  }
  if (findings.length > 0) return findings;
  if (!tls.cert !== !tls.key) return [{ path, message: 'needs cert and key together' }];
  try {
    // A secure context takes a `ca` that is no certificate, and then trusts nobody.
    if (tls.ca) new X509Certificate(tls.ca);
    createSecureContext(tls);
    return [];
  } catch (error) {
    return [{ path, message: `holds no usable PEM certificate and key (${reasonOf(error)})` }];
  }
}
