import { loadConfig } from '../../src/load.ts';
import { bridgeOn } from '../support/bridges.js';

export const SOAP11 = 'http://schemas.xmlsoap.org/soap/envelope/';
export const SOAP12 = 'http://www.w3.org/2003/05/soap-envelope';

export const envelope = (namespace, content, header = '') =>
  `<s:Envelope xmlns:s="${namespace}">${header && `<s:Header>${header}</s:Header>`}<s:Body>${content}</s:Body></s:Envelope>`;

/** One proxy at `/`, and every path below it. `post` sends it a body of a type. */
export async function proxyWith(proxy, more) {
  const bridge = await bridgeOn(undefined, { proxy: { from: { http: '/*' }, ...proxy } }, more);
  return Object.assign(bridge, { post: (type, body) => bridge.http.post('/').type(type).buffer().send(body) });
}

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
