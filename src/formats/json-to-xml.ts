// Converts JSON to XML text. A key that starts with `@` is an attribute, and `$` is an element's text.
import { memoize } from '../proxy/memoize.js';
import { ByteOutput, bytesToKeep } from './byte-output.js';
import { digitsOf, isObject, type Json } from './json.js';
import { isDeclaration, NamespaceScope } from './json-namespaces.js';
import { orderedObject } from './ordered-object.js';
import { nameFor, TEXT_KEY, WRAPPER } from './xml-names.js';
import { addEscaped, escapeAttribute } from './xml-text.js';

const AT_SIGN = 0x40;
const GREATER_THAN = 0x3e;

type Primitive = string | number | boolean | null;
type Members = Record<string, Json>;

const isPrimitive = (value: Json): value is Primitive => typeof value !== 'object' || value === null;
const isAttribute = (key: string, value: Json): value is Primitive =>
  key.charCodeAt(0) === AT_SIGN && isPrimitive(value);

/** A list of texts and of objects with elements, as `$` may hold. Two texts in a row would merge, so that is none. */
const isContentList = (value: Json): value is Json[] =>
  Array.isArray(value) &&
  value.every((item, at) => isObject(item) || (typeof item === 'string' && typeof value[at - 1] !== 'string'));

interface Tags {
  /** The start tag as far as its attributes. */
  readonly start: Uint8Array;
  readonly end: Uint8Array;
}

const tagsNamed = memoize((name): Tags => ({ start: bytesToKeep(`<${name}`), end: bytesToKeep(`</${name}>`) }));
/** The tags are undefined for a key that may have a prefix, since its name depends on the namespaces around it. */
const plainTagsFor = memoize((key) => ({ tags: key.includes(':') ? undefined : tagsNamed(nameFor(key)) }));
const ITEM = tagsNamed(WRAPPER.item);

export interface JsonToXmlOptions {
  /** As in WSO2, an attribute or a `$` that is null has the text `null`, and not the empty text. */
  readonly followsWso2?: boolean;
}

/** A scope of undefined means that no key declares a namespace, and that `$` holds no list. */
type Scope = NamespaceScope | undefined;

class XmlWriter {
  readonly output: ByteOutput;
  readonly #nullText: string;

  constructor(limit: number, { followsWso2 }: JsonToXmlOptions) {
    this.output = new ByteOutput(limit);
    this.#nullText = followsWso2 ? 'null' : '';
  }

  /** Writes an element that is named by a key, or that has these tags. */
  element(name: string | Tags, value: Json, around: Scope): void {
    const { output } = this;
    const isBare = isPrimitive(value) || Array.isArray(value);
    const hasAttributes = !isBare && hasKeyWithAtSign(value);
    const scope = hasAttributes ? around?.within(value) : around;
    const tags = typeof name === 'string' ? tagsFor(name, scope) : name;
    output.addBytes(tags.start);
    if (value === null) return output.addText('/>');
    if (hasAttributes) this.#attributes(value, scope);
    output.addByte(GREATER_THAN);
    if (isPrimitive(value)) this.#text(value);
    else if (Array.isArray(value)) this.items(value, scope);
    else this.members(value, scope, hasAttributes);
    output.addBytes(tags.end);
  }

  items(items: readonly Json[], scope: Scope): void {
    for (const item of items) this.element(ITEM, item, scope);
  }

  /** Writes the members as elements and text. One that is an array repeats its element. */
  members(object: Members, scope: Scope, skipsAttributes: boolean): void {
    for (const key in object) {
      const member = object[key] as Json;
      if (skipsAttributes && isAttribute(key, member)) continue;
      if (key === TEXT_KEY && isPrimitive(member)) this.#text(member);
      else if (key === TEXT_KEY && scope && isContentList(member)) this.#contentList(member, scope);
      else if (Array.isArray(member)) for (const item of member) this.element(key, item, scope);
      else this.element(key, member, scope);
    }
  }

  #contentList(pieces: readonly Json[], scope: Scope): void {
    for (const piece of pieces) {
      if (isObject(piece)) this.members(piece, scope, false);
      else this.#text(piece as string);
    }
  }

  #attributes(object: Members, scope: Scope): void {
    for (const key in object) {
      const member = object[key] as Json;
      if (!isAttribute(key, member)) continue;
      const bare = key.slice(1);
      const name = scope && isDeclaration(key, member) ? bare : (scope?.prefixedName(bare) ?? nameFor(bare));
      this.output.addText(` ${name}="${escapeAttribute(this.#textOf(member))}"`);
    }
  }

  #text(value: Primitive): void {
    addEscaped(this.#textOf(value), this.output);
  }

  #textOf(value: Primitive): string {
    if (typeof value === 'string') return digitsOf(value) ?? value;
    return value === null ? this.#nullText : String(value);
  }
}

const tagsFor = (key: string, scope: Scope): Tags =>
  plainTagsFor(key).tags ?? tagsNamed(scope?.prefixedName(key) ?? nameFor(key));

function hasKeyWithAtSign(object: Members): boolean {
  for (const key in object) if (key.charCodeAt(0) === AT_SIGN) return true;
  return false;
}

const wrapperFor = (value: Json) => (Array.isArray(value) ? WRAPPER.array : WRAPPER.object);

/**
 * JSON as XPath sees it: inside one element, by default `<jsonObject>` or `<jsonArray>`. No key declares a namespace
 * here, so that a sender cannot hide a member from a path, and an edit of this XML loses no key.
 */
export function jsonAsXml(exact: Json, limit: number, name = wrapperFor(exact)): string {
  const writer = new XmlWriter(limit, { followsWso2: true });
  writer.element(tagsNamed(name), exact, undefined);
  return writer.output.finish().toString();
}

/** JSON as a document in UTF-8, with its namespaces. An object with one member needs no element around it. */
export function jsonAsDocument(exact: Json, limit: number, options: JsonToXmlOptions): Buffer {
  const writer = new XmlWriter(limit, options);
  const [name, content] = onlyMemberOf(exact) ?? [tagsNamed(wrapperFor(exact)), exact];
  writer.element(name, content, NamespaceScope.OUTERMOST);
  return writer.output.finish();
}

/** The member that can be the root element. Declarations that stand beside it move into it. */
function onlyMemberOf(exact: Json): [key: string, content: Json] | undefined {
  const entries = isObject(exact) ? Object.entries(exact) : [];
  const [only, second] = entries.filter(([key, value]) => !isDeclaration(key, value));
  if (!only || second) return undefined;
  const [key, value] = only;
  if (Array.isArray(value) || key === TEXT_KEY || key.startsWith('@')) return undefined;
  if (entries.length === 1) return only;
  const content = isObject(value) ? Object.entries(value) : value === null ? [] : [[TEXT_KEY, value] as const];
  return [key, orderedObject([...entries.filter((entry) => entry !== only), ...content])];
}

/** The members of an object, or the items of an array, as elements with no element around them. */
export function jsonAsElements(exact: Json[] | Members, limit: number, options: JsonToXmlOptions): string {
  const writer = new XmlWriter(limit, options);
  if (Array.isArray(exact)) writer.items(exact, NamespaceScope.OUTERMOST);
  else writer.members(exact, NamespaceScope.OUTERMOST, true);
  return writer.output.finish().toString();
}
