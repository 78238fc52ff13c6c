// Converts JSON to XML text. A key that starts with `@` is an attribute, and `$` is an element's text.
import { memoize } from '../proxy/memoize.js';
import { escapeXml } from './soap.js';
import { digitsOf, isObject, type Json } from './json.js';
import { Output } from './limits.js';
import { nameFor, WRAPPER } from './xml-names.js';

const AT_SIGN = 0x40;

type Primitive = string | number | boolean | null;

const isPrimitive = (value: Json): value is Primitive => typeof value !== 'object' || value === null;
const textFor = (value: Primitive) =>
  typeof value === 'string' ? (digitsOf(value) ?? escapeXml(value)) : String(value);
const isAttribute = (key: string, value: Json): value is Primitive =>
  key.charCodeAt(0) === AT_SIGN && isPrimitive(value);

interface Tags {
  readonly open: string;
  readonly close: string;
  /** Up to where the attributes go. */
  readonly start: string;
}

const tagsOf = (name: string): Tags => ({ open: `<${name}>`, close: `</${name}>`, start: `<${name}` });
const tagsFor = memoize((key) => tagsOf(nameFor(key)));
const ITEM = tagsOf(WRAPPER.item);

function writeElement({ open, close, start }: Tags, value: Json, output: Output): void {
  if (isPrimitive(value)) return output.add(value === null ? `${start}/>` : open + textFor(value) + close);
  if (Array.isArray(value)) {
    output.add(open);
    for (const item of value) writeElement(ITEM, item, output);
    return output.add(close);
  }
  let hasAttributes = false;
  for (const key in value) {
    const member = value[key] as Json;
    if (!isAttribute(key, member)) continue;
    const text = textFor(member).replaceAll('\n', '&#10;').replaceAll('\t', '&#9;');
    output.add(`${hasAttributes ? '' : start} ${nameFor(key.slice(1))}="${text}"`);
    hasAttributes = true;
  }
  output.add(hasAttributes ? '>' : open);
  for (const key in value) {
    const member = value[key] as Json;
    if (Array.isArray(member)) for (const item of member) writeElement(tagsFor(key), item, output);
    else if (key === '$' && isPrimitive(member)) output.add(textFor(member));
    else if (!(hasAttributes && isAttribute(key, member))) writeElement(tagsFor(key), member, output);
  }
  output.add(close);
}

/** JSON inside one element, by default `<jsonObject>` or `<jsonArray>`. A member that is an array repeats its element. */
export function jsonAsXml(
  exact: Json,
  limit: number,
  name = Array.isArray(exact) ? WRAPPER.array : WRAPPER.object,
): string {
  const output = new Output(limit);
  writeElement(tagsOf(name), exact, output);
  return output.text;
}

/** As `jsonAsXml`, but an object with one member needs no element around it. */
export function jsonAsDocument(exact: Json, limit: number): string {
  const [only, ...others] = isObject(exact) ? Object.entries(exact) : [];
  const isRoot = only && others.length === 0 && !Array.isArray(only[1]) && !/^(@|\$$)/.test(only[0]);
  return isRoot ? jsonAsXml(only[1], limit, nameFor(only[0])) : jsonAsXml(exact, limit);
}
