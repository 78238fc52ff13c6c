import type { Document, Element } from '@xmldom/xmldom';
import { Fault } from '../../fault.js';
import type { Payload } from '../../message.js';
import { envelopeOf, escapeXml, SOAP_NAMESPACES, type SoapVersion } from '../../soap.js';
import { mediaTypeOf, textOf } from '../../text.js';
import { jsonAsXml, xmlAsJson } from './json-xml.js';
import { parseJson, type ParsedJson } from './json.js';
import { childElements, parseXml, writeXml } from './xml.js';

const TEXT_NAMESPACE = 'http://ws.apache.org/commons/ns/payload';

export function parsePayload(payload: Payload): Document {
  if (payload.body.length === 0) throw new Fault('bad-request', 'not-sent', 'the body is empty, and XML is needed');
  return parseXml(textOf(payload));
}

export function versionOf({ documentElement: root }: Document): SoapVersion | undefined {
  if (root?.localName !== 'Envelope') return undefined;
  return (['1.1', '1.2'] as const).find((version) => root.namespaceURI === SOAP_NAMESPACES[version]);
}

export const childNamed = (parent: Element | undefined, localName: string): Element | undefined =>
  parent && childElements(parent).find((child) => child.localName === localName);

function partOf(document: Document, name: string): Element | undefined {
  return versionOf(document) && childNamed(document.documentElement ?? undefined, name);
}

export const bodyOf = (document: Document): Element | undefined => partOf(document, 'Body');

export const contentOf = (parent: Element | undefined): string =>
  parent ? childElements(parent).map(writeXml).join('') : '';

/** The blocks of the SOAP header, for an envelope of `version`. */
export function headerBlocksOf(document: Document, version: SoapVersion): string {
  const header = partOf(document, 'Header');
  const own = versionOf(document);
  if (!header || !own || own === version) return contentOf(header);
  const blocks = childElements(header).map((original) => {
    const block = parseXml(writeXml(original)).documentElement as Element;
    for (const attribute of [...block.attributes]) {
      if (attribute.namespaceURI !== SOAP_NAMESPACES[own]) continue;
      block.removeAttributeNode(attribute);
      const converted = convertAttribute(attribute.localName ?? '', attribute.value, version);
      if (converted)
        block.setAttributeNS(SOAP_NAMESPACES[version], `soap${version.replace('.', '')}:${converted[0]}`, converted[1]);
    }
    return block;
  });
  return blocks.map(writeXml).join('');
}

const NEXT = { '1.1': 'http://schemas.xmlsoap.org/soap/actor/next', '1.2': `${SOAP_NAMESPACES['1.2']}/role/next` };

function convertAttribute(name: string, value: string, version: SoapVersion): [string, string] | undefined {
  if (name === 'mustUnderstand') return [name, value === 'true' || value === '1' ? '1' : '0'];
  if (name !== 'actor' && name !== 'role') return name === 'relay' ? undefined : [name, value];
  return [version === '1.1' ? 'actor' : 'role', Object.values(NEXT).includes(value) ? NEXT[version] : value];
}

/** Any payload as a SOAP envelope: its own, or one of SOAP 1.1 around its XML, JSON, form fields or text. */
export function parseAsEnvelope(payload: Payload): Document {
  const wrapped = (content: string) => parseXml(envelopeOf('1.1', content));
  if (payload.body.length === 0) return wrapped('');
  const { essence, isJson } = mediaTypeOf(payload.contentType ?? '');
  if (isJson) return wrapped(jsonAsXml(parseJson(payload).exact));
  if (essence === 'text/plain') return wrapped(`<text xmlns="${TEXT_NAMESPACE}">${escapeXml(textOf(payload))}</text>`);
  if (essence === 'application/x-www-form-urlencoded') {
    const fields = Object.fromEntries(new URLSearchParams(textOf(payload)));
    return wrapped(jsonAsXml(fields).replace(/^<jsonObject(.*)jsonObject>$/s, '<xformValues$1xformValues>'));
  }
  const document = parsePayload(payload);
  return versionOf(document) ? document : wrapped(writeXml(document));
}

/** JSON as it is, or the content of XML or of its envelope as JSON. */
export function parseAsJson(payload: Payload): ParsedJson {
  if (!mediaTypeOf(payload.contentType ?? '').isXml || /^\s*[[{]/.test(textOf(payload))) return parseJson(payload);
  const document = parsePayload(payload);
  const [root] = childElements(bodyOf(document) ?? document);
  return parseJson({ body: Buffer.from(root ? xmlAsJson(root) : '{}'), kind: 'text' });
}
