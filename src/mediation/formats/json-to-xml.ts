import { escapeXml } from '../../proxy/soap.js';
import { digitsOf, isObject, type Json } from './json.js';
import { Output } from './limits.js';
import { nameFor, WRAPPER } from './xml-names.js';

type Primitive = string | number | boolean | null;

const isPrimitive = (value: Json): value is Primitive => typeof value !== 'object' || value === null;
const textFor = (value: Primitive) =>
  typeof value === 'string' ? (digitsOf(value) ?? escapeXml(value)) : String(value);
const isAttribute = (key: string, value: Json): value is Primitive => key.startsWith('@') && isPrimitive(value);

function writeElement(name: string, value: Json, output: Output): void {
  if (isPrimitive(value)) return output.add(value === null ? `<${name}/>` : `<${name}>${textFor(value)}</${name}>`);
  if (Array.isArray(value)) {
    output.add(`<${name}>`);
    for (const item of value) writeElement(WRAPPER.item, item, output);
    return output.add(`</${name}>`);
  }
  output.add(`<${name}`);
  for (const key in value) {
    const member = value[key] as Json;
    if (!isAttribute(key, member)) continue;
    output.add(` ${nameFor(key.slice(1))}="${textFor(member).replaceAll('\n', '&#10;').replaceAll('\t', '&#9;')}"`);
  }
  output.add('>');
  for (const key in value) {
    const member = value[key] as Json;
    if (Array.isArray(member)) for (const item of member) writeElement(nameFor(key), item, output);
    else if (key === '$' && isPrimitive(member)) output.add(textFor(member));
    else if (!isAttribute(key, member)) writeElement(nameFor(key), member, output);
  }
  output.add(`</${name}>`);
}

/** JSON inside one element, by default `<jsonObject>` or `<jsonArray>`. A member that is an array repeats its element. */
export function jsonAsXml(
  exact: Json,
  limit: number,
  name = Array.isArray(exact) ? WRAPPER.array : WRAPPER.object,
): string {
  const output = new Output(limit);
  writeElement(name, exact, output);
  return output.text;
}

/** The same, but an object with one member needs no element around it. */
export function jsonAsDocument(exact: Json, limit: number): string {
  const [only, ...others] = isObject(exact) ? Object.entries(exact) : [];
  const isRoot = only && others.length === 0 && !Array.isArray(only[1]) && !/^(@|\$$)/.test(only[0]);
  return isRoot ? jsonAsXml(only[1], limit, nameFor(only[0])) : jsonAsXml(exact, limit);
}
