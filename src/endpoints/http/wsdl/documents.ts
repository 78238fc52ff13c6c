// Reads a WSDL and its imports, and points their addresses at the proxy.
import { randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Element } from '@xmldom/xmldom';
import type { WsdlSettings } from '../../../config/schema/mediation.js';
import { reasonOf } from '../../../proxy/fault.js';
import { parseXml, writeXml } from '../../../config/xml-file.js';
import { escapeXml } from '../../../formats/xml-text.js';
import { textOf } from '../../../formats/text.js';
import type { FetchDocument } from '../egress/fetch.js';
import { loginOf } from '../egress/proxy-choice.js';
import { replaceAddresses, WSDL } from './addresses.js';

const MAX_DOCUMENTS = 200;
const MAX_BYTES = 16 * 2 ** 20;
const READ_TIMEOUT = 10_000;

const SCHEMA = 'http://www.w3.org/2001/XMLSchema';

/** A document's text, for the address at which a caller reaches the proxy. */
export type PublishedDocument = (address: string) => string;

interface Reading {
  readonly fetchDocument: FetchDocument;
  readonly stop: AbortSignal;
}

interface Source {
  /** Where it is read from, and what its imports are relative to. */
  readonly url: URL;
  readonly text?: string;
}

/** The WSDL and then all that it imports, each pointing to the proxy for its address and its own imports. */
export async function readWsdl(wsdl: WsdlSettings, directory: string, reading: Reading): Promise<PublishedDocument[]> {
  const sourceOf = (written: string): Source => {
    if (written.startsWith('<')) return { url: pathToFileURL(`${directory}/`), text: written };
    return { url: /^https?:\/\//i.test(written) ? new URL(written) : pathToFileURL(resolve(directory, written)) };
  };
  const importedBy = ({ url: base }: Source, location: string): Source | undefined => {
    if (Object.hasOwn(wsdl.imports, location)) return sourceOf(wsdl.imports[location] as string);
    const url = new URL(location, base);
    // A document can make the bridge read only its own site, or other files if it is a file.
    return url.protocol === base.protocol && url.host === base.host ? { url } : undefined;
  };
  const mark = randomUUID();
  const sources = [sourceOf(wsdl.source)];
  const documents: PublishedDocument[] = [];
  for (const source of sources) {
    const root = await readDocument(source, reading);
    replaceAddresses(root, mark);
    for (const element of root.getElementsByTagName('*')) {
      const isWsdl = WSDL.test(element.namespaceURI ?? '');
      if (!/^(import|include|redefine)$/.test(element.localName ?? '')) continue;
      const attribute = isWsdl ? 'location' : 'schemaLocation';
      const location = isWsdl || element.namespaceURI === SCHEMA ? element.getAttribute(attribute) : undefined;
      const imported = location && importedBy(source, location.trim());
      if (!imported) continue;
      let index = sources.findIndex(({ url, text }) => url.href === imported.url.href && text === imported.text);
      if (index < 0) index = sources.push(imported) - 1;
      if (index >= MAX_DOCUMENTS) throw new Error(`it has more than ${MAX_DOCUMENTS} documents`);
      element.setAttribute(attribute, `${mark}?${index === 0 ? 'wsdl' : `${isWsdl ? 'wsdl' : 'xsd'}=${index}`}`);
    }
    const pieces = `<?xml version="1.0" encoding="UTF-8"?>\n${writeXml(root)}`.split(mark);
    documents.push((address) => pieces.join(escapeXml(address)));
  }
  return documents;
}

async function readDocument({ url, text }: Source, reading: Reading): Promise<Element> {
  try {
    const root = parseXml(text ?? (await readText(url, reading))).documentElement;
    // An import must not be a way to publish any other file.
    if (root && (root.namespaceURI === SCHEMA || WSDL.test(root.namespaceURI ?? ''))) return root;
    throw new Error('it is neither a WSDL nor an XML schema');
  } catch (error) {
    const name = text === undefined ? `${url.protocol}//${url.host}${url.pathname}` : 'the inline document';
    throw new Error(`${name}: ${reasonOf((error as Error).cause ?? error)}`);
  }
}

async function readText(url: URL, { fetchDocument, stop }: Reading): Promise<string> {
  const signal = AbortSignal.any([stop, AbortSignal.timeout(READ_TIMEOUT)]);
  const response = url.protocol === 'file:' ? undefined : await download(url, fetchDocument, signal);
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of (response
    ? (response.body ?? [])
    : createReadStream(url, { signal })) as AsyncIterable<Uint8Array>) {
    if ((length += chunk.length) > MAX_BYTES) throw new Error(`it is over the limit of ${MAX_BYTES} bytes`);
    chunks.push(chunk);
  }
  const charset = /;\s*charset=[^;]+/i.exec(response?.headers.get('content-type') ?? '')?.[0] ?? '';
  return textOf({ body: Buffer.concat(chunks), kind: 'bytes', contentType: `application/xml${charset}` });
}

async function download(url: URL, fetchDocument: FetchDocument, signal: AbortSignal): Promise<Response> {
  const login = loginOf(url);
  const init = { signal, headers: login ? { Authorization: login } : undefined, redirect: 'manual' } as const;
  const response = await fetchDocument(url.origin + url.pathname + url.search, init);
  if (response.ok) return response;
  await response.body?.cancel();
  throw new Error(`the server answered ${response.status}`);
}
