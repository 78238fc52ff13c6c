// Converts a parsed XML tree to JSON text.
import { primitiveIn, type JsonStyle } from './json-style.js';
import { Output } from './limits.js';
import { keyFor, WRAPPER } from './xml-names.js';
import {
  attributesOf,
  childElements,
  declarationsOn,
  firstChildOf,
  hasAttributes,
  localNameOf,
  nameIdOf,
  namespaceOf,
  nextSiblingOf,
  ownTextOf,
  qualifiedNameOf,
  textIn,
  TYPE,
  typeOf,
  type Node,
} from './xml/nodes.js';

export const isNil = (attribute: Node): boolean =>
  namespaceOf(attribute) === 'http://www.w3.org/2001/XMLSchema-instance' &&
  localNameOf(attribute) === 'nil' &&
  textIn(attribute) === 'true';

/** What is worked out once for each name of an element or an attribute. */
interface Name {
  readonly local: string;
  readonly key: string;
  /** The key as JSON, with its colon. */
  readonly label: string;
  /** True if it is an array wherever it stands. */
  readonly isArray: boolean;
  /** The keys of the arrays that an element of this name always has. */
  readonly arrays: readonly string[];
}

/**
 * Writes XML as JSON. Namespaces are dropped, and text that spells a number or a boolean becomes one. `arrays` names
 * the elements that are an array however many there are, each as `line` or as `order/line`.
 */
export class XmlToJson {
  readonly #output: Output;
  readonly #primitive: (text: string) => string;
  /** By a name's id, or by its qualified name where the style keeps prefixes. */
  readonly #names = new Map<number | string, Name>();

  constructor(
    limit: number,
    private readonly arrays: readonly string[] = [],
    private readonly style: JsonStyle = {},
  ) {
    this.#primitive = primitiveIn(style);
    this.#output = new Output(limit);
  }

  /** A document's root is an object's one member, unless it is a wrapper. */
  document(root: Node): string {
    const { local, label } = this.#nameOf(root);
    if (local === WRAPPER.array) this.#writeArray(childElements(root));
    else if (local === WRAPPER.object) this.#writeValue(root, '{}');
    else {
      this.#output.add(`{${label}`);
      this.#writeValue(root);
      this.#output.add('}');
    }
    return this.#output.text;
  }

  /** What is in an element, without its name. */
  content(element: Node): string {
    this.#writeValue(element);
    return this.#output.text;
  }

  #nameOf(node: Node): Name {
    const { prefixes } = this.style;
    const identity = prefixes === undefined ? nameIdOf(node) : qualifiedNameOf(node);
    let name = this.#names.get(identity);
    if (!name) {
      const local = localNameOf(node);
      const key =
        prefixes === undefined
          ? keyFor(local)
          : String(identity)
              .replace(/[^:]+$/, keyFor)
              .replace(':', prefixes);
      const arrays = this.arrays.filter((path) => path.startsWith(`${key}/`)).map((path) => path.slice(key.length + 1));
      name = { local, key, label: `${JSON.stringify(key)}:`, isArray: this.arrays.includes(key), arrays };
      this.#names.set(identity, name);
    }
    return name;
  }

  /** `<?xml-multiple jar?>` says that `jar` is an array. With no name, it says so of the next element. */
  #announcedBy(instruction: Node): string | undefined {
    if (localNameOf(instruction) !== 'xml-multiple') return undefined;
    const name = textIn(instruction).trim();
    if (name) return keyFor(name.slice(name.indexOf(':') + 1));
    let next = nextSiblingOf(instruction);
    while (next && typeOf(next) === TYPE.text) next = nextSiblingOf(next);
    return next && typeOf(next) === TYPE.element ? this.#nameOf(next).key : undefined;
  }

  #writeArray(elements: readonly Node[]): void {
    this.#output.add('[');
    elements.forEach((element, index) => {
      if (index > 0) this.#output.add(',');
      this.#writeValue(element);
    });
    this.#output.add(']');
  }

  #writeValue(element: Node, whenEmpty = this.style.empty === 'text' ? '""' : 'null'): void {
    let members: Map<Name, Node[]> | undefined;
    let text = '';
    let { arrays } = this.#nameOf(element);
    let announced: Set<string> | undefined;
    for (let child = firstChildOf(element); child; child = nextSiblingOf(child)) {
      const type = typeOf(child);
      if (type === TYPE.text || type === TYPE.cdata) text += ownTextOf(child);
      const multiple = type === TYPE.instruction ? this.#announcedBy(child) : undefined;
      if (multiple) (announced ??= new Set(arrays)).add(multiple);
      if (type !== TYPE.element) continue;
      const name = this.#nameOf(child);
      const same = (members ??= new Map<Name, Node[]>()).get(name);
      if (same) same.push(child);
      else members.set(name, [child]);
    }
    if (announced) arrays = [...announced];
    if (this.style.nil && attributesOf(element).some(isNil)) return this.#output.add('null');
    const declared = this.style.declarations ? declarationsOn(element) : undefined;
    const writesAttributes = hasAttributes(element) || Boolean(declared?.length);
    if (!members && !writesAttributes && arrays.length === 0)
      return this.#output.add(text ? this.#primitive(text) : whenEmpty);
    const [first] = members?.size === 1 && !writesAttributes ? members : [];
    if (first?.[0].local === WRAPPER.item) return this.#writeArray(first[1]);
    this.#writeObject(
      writesAttributes ? attributesOf(element) : [],
      members ?? new Map<Name, Node[]>(),
      arrays,
      text,
      declared,
    );
  }

  #writeObject(
    attributes: readonly Node[],
    members: Map<Name, Node[]>,
    arrays: readonly string[],
    text: string,
    declared?: readonly [string, string][],
  ): void {
    const output = this.#output;
    let separator = '{';
    const open = (label: string) => {
      output.add(separator + label);
      separator = ',';
    };
    for (const [prefix, uri] of declared ?? [])
      open(`${JSON.stringify(`@xmlns${prefix && (this.style.prefixes ?? '_')}${prefix}`)}:${JSON.stringify(uri)}`);
    // Attributes of different namespaces can have one local name, and then the last counts.
    const distinct =
      attributes.length > 1 ? new Map(attributes.map((one) => [this.#nameOf(one), one])).values() : attributes;
    for (const attribute of distinct)
      open(`"@${this.#nameOf(attribute).label.slice(1)}${this.#primitive(textIn(attribute))}`);
    const unseen = arrays.length > 0 ? new Set(arrays) : undefined;
    for (const [{ label, key, isArray }, elements] of members) {
      open(label);
      if (unseen?.delete(key) || elements.length > 1 || isArray) this.#writeArray(elements);
      else this.#writeValue(elements[0] as Node);
    }
    for (const key of unseen ?? []) open(`${JSON.stringify(key)}:[]`);
    if (text.trim() !== '') open(`"$":${this.#primitive(text)}`);
    output.add('}');
  }
}
