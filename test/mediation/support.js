import { join } from 'node:path';
import { loadConfig } from '../../src/load.ts';
import { bridgeFor, bridgeOn, configWith, folderWith } from '../support/bridges.js';

export const SOAP11 = 'http://schemas.xmlsoap.org/soap/envelope/';
export const SOAP12 = 'http://www.w3.org/2003/05/soap-envelope';

export const envelope = (namespace, content, header = '') =>
  `<s:Envelope xmlns:s="${namespace}">${header && `<s:Header>${header}</s:Header>`}<s:Body>${content}</s:Body></s:Envelope>`;

/** One proxy at `/`, and every path below it. `post` sends it a body of a type. */
export async function proxyWith(proxy, more) {
  const bridge = await bridgeOn(undefined, { proxy: { from: { http: '/*' }, ...proxy } }, more);
  return posting(bridge);
}

const posting = (bridge) =>
  Object.assign(bridge, { post: (type, body, path = '/') => bridge.http.post(path).type(type).buffer().send(body) });

/** A configuration file beside `files`. Each proxy is at the path of its name, or at `/` if it is called `proxy`. */
export async function projectWith(files, proxies, more) {
  const routed = Object.entries(proxies).map(([name, proxy]) => [
    name,
    { from: { http: name === 'proxy' ? '/' : `/${name}` }, ...proxy },
  ]);
  const config = JSON.stringify(configWith(undefined, Object.fromEntries(routed), more));
  return join(await folderWith({ ...files, 'config.json': config }), 'config.json');
}

/** One proxy at `/` with these request steps, beside `files`. */
export async function stepsBeside(files, request, proxy) {
  const file = await projectWith(files, { proxy: { request, ...proxy } });
  return Object.assign(posting(await bridgeFor(file)), { file });
}

/** What `check` says of one step beside `files`. */
export const problemOf = async (step, files) =>
  (await problemsOf(await projectWith(files, { proxy: { request: [step] } }))).join('\n');

/** The lines of a configuration's problems. */
export const problemsOf = (config, options) =>
  loadConfig(config, options).then(
    () => [],
    (error) => error.message.split('\n'),
  );

/** Nothing listens on port 1. */
export const CLOSED = 'http://127.0.0.1:1';

/** An order of about so many bytes, as ordinary XML. */
export function orderOf(bytes) {
  let lines = '';
  for (let n = 0; lines.length < bytes; n++) {
    lines += `\n <line n="${n}"><sku>A${n}</sku><count>${n % 9}</count><price>${n % 90}.50</price></line>`;
  }
  return `<order><region>north</region>${lines}\n</order>`;
}
