// Writes JSON and XML in one fixed form, so that two bodies that mean the same are the same text, and a diff has lines.
import { isUtf8 } from 'node:buffer';
import type { Element } from '@xmldom/xmldom';
import { childElements, isElement, parseXml } from '../config/xml-file.js';
import { digitsOf, isObject, JsonDocument, type Json } from '../formats/json.js';
import { Fault } from '../proxy/fault.js';
import { envelopeVersion, SOAP_CONTENT_TYPES } from '../formats/soap.js';
import { escapeXml } from '../formats/xml-text.js';
import { textOf } from '../formats/text.js';
import type { Observed } from './suite.js';

function ifSound<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof Fault) return undefined;
    throw error;
  }
}

/** 4.50 is 4.5, and a long number keeps every digit. */
const plainNumber = (digits: string) =>
  /e/i.test(digits) ? String(Number(digits)) : digits.includes('.') ? digits.replace(/\.?0+$/, '') : digits;

/** Undefined where the text is not JSON. */
export const jsonIn = (text: string): Json | undefined =>
  ifSound(() => new JsonDocument(new JsonDocument(text).respelled(plainNumber)).exact);

export function jsonForm(value: Json, indent = ''): string {
  if (typeof value !== 'object' || value === null) return digitsOf(value) ?? JSON.stringify(value);
  const inner = `${indent}  `;
  const items = isObject(value)
    ? Object.keys(value)
        .sort()
        .map((key) => `${JSON.stringify(key)}: ${jsonForm(value[key] as Json, inner)}`)
    : value.map((item) => jsonForm(item, inner));
  const [open, close] = isObject(value) ? '{}' : '[]';
  return `${open}${items.map((item) => `\n${inner}${item}`).join(',')}${items.length > 0 ? `\n${indent}` : ''}${close}`;
}

/** Undefined where the text is not XML. */
export const xmlIn = (text: string): Element | undefined =>
  /^\s*</.test(text) ? ifSound(() => parseXml(text.trim()).documentElement ?? undefined) : undefined;

/** Prefixes, comments, the order of attributes and the space between elements are left out. */
export function xmlForm(element: Element, indent = '', inherited = ''): string {
  const name = element.localName;
  const namespace = element.namespaceURI ?? '';
  const attributes = [...element.attributes]
    .filter((attribute) => !/^xmlns(:|$)/.test(attribute.name))
    .map(
      ({ namespaceURI, localName, value }) =>
        ` ${namespaceURI ? `{${namespaceURI}}` : ''}${localName}="${escapeXml(value)}"`,
    );
  const start = `${indent}<${name}${namespace === inherited ? '' : ` xmlns="${namespace}"`}${attributes.sort().join('')}>`;
  if (childElements(element).length === 0) return `${start}${escapeXml(element.textContent ?? '')}</${name}>`;
  const lines = [...element.childNodes].flatMap((child) => {
    if (isElement(child)) return xmlForm(child, `${indent}  `, namespace);
    const text = child.nodeType === 3 || child.nodeType === 4 ? child.nodeValue?.trim() : '';
    return text ? `${indent}  ${escapeXml(text)}` : [];
  });
  return [start, ...lines, `${indent}</${name}>`].join('\n');
}

/** Undefined for text that is neither JSON nor XML. */
export function fixedForm(text: string): string | undefined {
  const xml = xmlIn(text);
  const json = xml ? undefined : jsonIn(text);
  return xml ? xmlForm(xml) : json === undefined ? undefined : jsonForm(json);
}

export const hexForm = (body: Buffer): string => body.toString('hex').replace(/.{1,64}/g, '$&\n');

/** By the charset that it names. Bytes that are no text are given in hexadecimal. */
export function textIn({ body, headers }: Pick<Observed, 'body' | 'headers'>): string {
  const text = ifSound(() => textOf({ body, kind: 'bytes', contentType: headers.get('content-type') }));
  return text ?? hexForm(body);
}

/** The content type of a body whose test names none. */
export function guessedType(body: Buffer): string | undefined {
  if (body.length === 0) return undefined;
  const text = body.toString().trim();
  const soapVersion = envelopeVersion(body);
  if (soapVersion) return SOAP_CONTENT_TYPES[soapVersion];
  if (text.startsWith('<')) return 'application/xml';
  if (!isUtf8(body)) return 'application/octet-stream';
  return /^[[{]/.test(text) && jsonIn(text) !== undefined ? 'application/json' : 'text/plain';
}
