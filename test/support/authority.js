// Makes a private certificate authority with openssl.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from './processes.js';
import { needPackage } from './system-packages.js';

/** A private authority, and certificates that it signs. `files` are paths for a configuration; `pem` is their text. */
export async function authorityIn(folder) {
  await needPackage('openssl', 'openssl');
  const ca = join(folder, 'ca.pem');
  async function issue(name, ...more) {
    const files = { cert: join(folder, `${name}.pem`), key: join(folder, `${name}.key`) };
    const request = 'req -x509 -nodes -days 2 -newkey rsa:2048'.split(' ');
    await run('openssl', [...request, '-subj', `/CN=${name}`, '-out', files.cert, '-keyout', files.key, ...more]);
    const [cert, key, trusted] = await Promise.all([files.cert, files.key, ca].map((file) => readFile(file, 'utf8')));
    return { files: { ...files, ca }, pem: { cert, key, ca: trusted } };
  }
  const { files } = await issue('ca');
  const sign = (name, address) =>
    issue(name, '-CA', files.cert, '-CAkey', files.key, '-addext', `subjectAltName=${address}`);
  return {
    ca,
    server: await sign('server', 'IP:127.0.0.1'),
    client: await sign('client', 'DNS:client.example'),
  };
}
