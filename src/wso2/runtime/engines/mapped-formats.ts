// XML and CSV as the Data Mapper's scripts see them. A schema says which elements count, and what their types are.
import { escapeXml } from '../../../formats/xml-text.js';
import { digitsOf, isObject, setMember, type Json } from '../../../formats/json.js';
import { Output, unfit } from '../../../formats/limits.js';
import { isNil } from '../../../formats/xml-to-json.js';
import {
  attributesOf,
  childElements,
  childrenOf,
  localNameOf,
  namespaceOf,
  qualifiedNameOf,
  textIn,
  TYPE,
  typeOf,
  type Node,
} from '../../../formats/xml/nodes.js';

export interface Shape {
  readonly title?: string;
  readonly type?: string;
  readonly properties?: Record<string, Shape>;
  readonly attributes?: Record<string, Shape>;
  /** The text of an element that has attributes. */
  readonly value?: Shape;
  readonly items?: Shape | Shape[];
  readonly namespaces?: readonly { readonly prefix: string; readonly url: string }[];
}

/** How the Data Mapper spells what a JavaScript name cannot hold. */
export const HYPHEN = '_EnC0DeCHaRHyPh3n_';
const SEPARATOR = '_Separat0r_';
const ATTRIBUTE = 'attr_';
const TEXT = '_ELEMVAL';
const ATTRIBUTES_OF = 'ATTR';

export const identifierOf = (name: string): string =>
  name.replace(/[:=]/g, '_').replaceAll(',', SEPARATOR).replaceAll('-', HYPHEN);

const itemOf = (shape: Shape) => (shape.type === 'array' ? ([shape.items ?? []].flat()[0] ?? {}) : shape);

function typed(text: string, { type }: Shape, name: string): Json {
  if (type === 'boolean') return text.toLowerCase() === 'true';
  if (type !== 'number' && type !== 'integer') return text;
  const isFit = type === 'number' ? text.trim() !== '' && Number.isFinite(Number(text)) : /^[+-]?\d+$/.test(text);
  if (!isFit) throw unfit(`the mapping needs a${type === 'number' ? '' : 'n'} ${type} in ${name}`);
  return Number(text);
}

export function readRows(rows: readonly string[][], shape: Shape): Json {
  const columns = Object.entries(itemOf(shape).properties ?? {});
  return rows.map((row) => {
    if (row.length > columns.length) throw unfit(`the CSV has more than the mapping's ${columns.length} columns`);
    const cells = columns.slice(0, row.length).map(([name, one], at) => [name, typed(row[at] as string, one, name)]);
    return Object.fromEntries(cells) as Json;
  });
}

const ownText = (element: Node) =>
  childrenOf(element)
    .filter((node) => typeOf(node) === TYPE.text || typeOf(node) === TYPE.cdata)
    .map(textIn)
    .join('');

export function readXml(root: Node, whole: Shape): Json {
  const prefixesOf = (node: Node) => {
    const declared = whole.namespaces?.filter(({ url }) => url === namespaceOf(node)).map(({ prefix }) => prefix);
    return declared?.length ? declared : [/^[^:]*(?=:)/.exec(qualifiedNameOf(node))?.[0] ?? ''];
  };

  /** The key under which a schema knows a node. An element with an `xsi:type` may have one for each type. */
  function keyIn(members: Record<string, Shape> = {}, node: Node): string | undefined {
    const local = localNameOf(node);
    const names = [...prefixesOf(node).flatMap((prefix) => [`${prefix}:${local}`, `${prefix}_${local}`]), local];
    const type = typeOf(node) === TYPE.element && attributesOf(node).find((one) => /:type$/.test(qualifiedNameOf(one)));
    const ending = type && textIn(type).replace(/^[^:]*/, '');
    const isOfType = (key: string) => key.endsWith(ending as string) && names.includes(key.replace(/,.*/, ''));
    return (ending && Object.keys(members).find(isOfType)) || names.find((name) => Object.hasOwn(members, name));
  }

  function objectOf(element: Node, shape: Shape): Json {
    const object: Record<string, Json> = {};
    if (attributesOf(element).some(isNil)) return object;
    if (shape.value) object[TEXT] = typed(ownText(element), shape.value, localNameOf(element));
    for (const attribute of attributesOf(element)) {
      const key = keyIn(shape.attributes, attribute) ?? localNameOf(attribute);
      object[ATTRIBUTE + identifierOf(key)] = typed(textIn(attribute), shape.attributes?.[key] ?? {}, key);
    }
    for (const child of childElements(element)) {
      const key = keyIn(shape.properties, child);
      if (key === undefined) continue;
      const member = shape.properties?.[key] as Shape;
      const name = identifierOf(key);
      const item = itemOf(member);
      if (item.type !== 'object' && attributesOf(child).some(isNil)) continue;
      const value = item.type === 'object' ? objectOf(child, item) : typed(ownText(child), item, key);
      if (member.type === 'array' && Object.hasOwn(object, name)) (object[name] as Json[]).push(value);
      else setMember(object, name, member.type === 'array' ? [value] : value);
      // A mapping in TypeScript may use the name as it is.
      if (key.includes('-') && !key.includes(':')) setMember(object, key, object[name] as Json);
    }
    return object;
  }

  return objectOf(root, whole);
}

export function writeMappedXml(whole: Json, { title = '', namespaces = [] }: Shape, limit: number): string {
  const output = new Output(limit);
  const textOf = (value: Json) => escapeXml(digitsOf(value) ?? (typeof value === 'object' ? '' : String(value)));
  const nameOf = (key: string) => {
    const [name = ''] = key.split(SEPARATOR);
    if (!/^[\p{L}_][\p{L}\p{N}_.:-]*$/u.test(name)) throw unfit('the mapping gave a name that XML cannot have');
    const isPrefixed = namespaces.some(({ prefix }) => prefix && name.startsWith(`${prefix}_`));
    return isPrefixed ? name.replace('_', ':') : name;
  };

  function write(name: string, value: Json, attributes: Json | undefined, declarations = ''): void {
    if (value === null) return;
    if (Array.isArray(value)) return value.forEach((item) => write(name, item, attributes));
    const object = { ...(isObject(attributes) && attributes), ...(isObject(value) ? value : { [TEXT]: value }) };
    const members = Object.entries(object).filter(([, member]) => member !== null);
    output.add(`<${name}${declarations}`);
    for (const [key, member] of members.filter(([one]) => one.startsWith(ATTRIBUTE)))
      output.add(` ${nameOf(key.slice(ATTRIBUTE.length))}="${textOf(member)}"`);
    output.add('>');
    for (const [key, member] of members) {
      if (key === TEXT) output.add(textOf(member));
      else if (!key.startsWith(ATTRIBUTE) && !(key.endsWith(ATTRIBUTES_OF) && isObject(member)))
        write(nameOf(key), member, object[key + ATTRIBUTES_OF]);
    }
    output.add(`</${name}>`);
  }

  const declarations = namespaces.map(({ prefix, url }) => ` xmlns${prefix && ':'}${prefix}="${escapeXml(url)}"`);
  write(nameOf(title), whole ?? {}, undefined, [...new Set(declarations)].join(''));
  return output.text;
}
