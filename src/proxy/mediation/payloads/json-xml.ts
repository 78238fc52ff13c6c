import type { Element } from '@xmldom/xmldom';
import { emptyRecord } from '../../message.js';
import { escapeXml } from '../../soap.js';
import { exactNumber, writeJson, type Json } from './json.js';
import { MAX_NAME_LENGTH, overLimit } from './limits.js';
import { childElements } from './xml.js';

const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?$/;

const isObject = (value: Json): value is Record<string, Json> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function nameFor(key: string): string {
  if (key.length > MAX_NAME_LENGTH) throw overLimit(`the JSON has a key of more than ${MAX_NAME_LENGTH} characters`);
  return key.replace(/[^\p{L}\d_.-]|[ªµº]/gu, '_').replace(/^(?![\p{L}_])/u, '_');
}

function textFor(value: Json): string {
  const json = writeJson(value);
  return escapeXml(json.startsWith('"') ? (value as string) : json);
}

function elementFor(name: string, value: Json): string {
  if (value === null) return `<${name}/>`;
  if (Array.isArray(value))
    return `<${name}>${value.map((item) => elementFor('jsonElement', item)).join('')}</${name}>`;
  if (!isObject(value)) return `<${name}>${textFor(value)}</${name}>`;
  const attributes = new Map<string, string>();
  let content = '';
  for (const [key, member] of Object.entries(value)) {
    if (key === '$') content += textFor(member);
    else if (/^@(?!xmlns$)/.test(key)) attributes.set(nameFor(key.slice(1)), textFor(member));
    else for (const item of Array.isArray(member) ? member : [member]) content += elementFor(nameFor(key), item);
  }
  return `<${name}${Array.from(attributes, ([key, text]) => ` ${key}="${text}"`).join('')}>${content}</${name}>`;
}

/** JSON inside `<jsonObject>` or `<jsonArray>`. A member that is an array repeats its element. */
export const jsonAsXml = (exact: Json): string => elementFor(Array.isArray(exact) ? 'jsonArray' : 'jsonObject', exact);

/** The same, but an object with one member needs no element around it. */
export function jsonAsDocument(exact: Json): string {
  const [only, ...others] = isObject(exact) ? Object.entries(exact) : [];
  const isRoot = only && others.length === 0 && !Array.isArray(only[1]) && !/^[@$]/.test(only[0]);
  return isRoot ? elementFor(nameFor(only[0]), only[1]) : jsonAsXml(exact);
}

function primitiveOf(text: string): Json {
  if (text === 'true' || text === 'false') return text === 'true';
  return NUMBER.test(text) ? exactNumber(text) : text;
}

function valueOf(element: Element): Json {
  const children = childElements(element);
  const attributes = [...element.attributes].filter(({ name, prefix }) => name !== 'xmlns' && prefix !== 'xmlns');
  const text = [...element.childNodes]
    .map((node) => (node.nodeType === 3 || node.nodeType === 4 ? node.nodeValue : ''))
    .join('');
  if (children.length === 0 && attributes.length === 0) return text === '' ? null : primitiveOf(text);
  const members = emptyRecord<Json[]>();
  for (const { localName, value } of attributes) members[`@${localName}`] = [primitiveOf(value)];
  for (const child of children) (members[child.localName ?? ''] ??= []).push(valueOf(child));
  if (text.trim() !== '') members.$ = [primitiveOf(text)];
  return Object.fromEntries(
    Object.entries(members).map(([name, values]) => [name, values.length === 1 ? (values[0] as Json) : values]),
  );
}

/** The reverse. Namespaces are dropped, and text that spells a number or a boolean becomes one. */
export function xmlAsJson(root: Element): string {
  if (root.localName === 'jsonArray') return writeJson(childElements(root).map(valueOf));
  return writeJson(root.localName === 'jsonObject' ? (valueOf(root) ?? {}) : { [root.localName ?? '']: valueOf(root) });
}
