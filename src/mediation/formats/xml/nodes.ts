// Reads a parsed tree where it lies. A node is valid until its document is freed.
import { field, libxml2, stringAt, type Pointer } from './libxml2.js';

export type Node = Pointer;

export const NODE = {
  type: 4,
  name: 8,
  first: 12,
  parent: 20,
  next: 24,
  document: 32,
  namespace: 36,
  content: 40,
  attributes: 44,
  declarations: 48,
};
const DECLARATION = { next: 0, uri: 8, prefix: 12 };
export const TYPE = {
  element: 1,
  attribute: 2,
  text: 3,
  cdata: 4,
  instruction: 7,
  comment: 8,
  document: 9,
  namespace: 18,
};

export const typeOf = (node: Node): number => field(node, NODE.type);
export const isElement = (node: Node): boolean => typeOf(node) === TYPE.element;
export const localNameOf = (node: Node): string => stringAt(field(node, NODE.name));
export const documentAbove = (node: Node): Node => field(node, NODE.document);
export const parentOf = (node: Node): Node => field(node, NODE.parent);

function ofNamespace(node: Node, offset: number): string {
  const namespace = field(node, NODE.namespace);
  return namespace ? stringAt(field(namespace, offset)) : '';
}

export const namespaceOf = (node: Node): string => ofNamespace(node, DECLARATION.uri);

export function qualifiedNameOf(node: Node): string {
  const prefix = ofNamespace(node, DECLARATION.prefix);
  return prefix ? `${prefix}:${localNameOf(node)}` : localNameOf(node);
}

function listFrom(first: Node): Node[] {
  const nodes: Node[] = [];
  for (let node = first; node; node = field(node, NODE.next)) nodes.push(node);
  return nodes;
}

export const childrenOf = (parent: Node): Node[] => listFrom(field(parent, NODE.first));
export const attributesOf = (element: Node): Node[] => listFrom(field(element, NODE.attributes));
export const childElements = (parent: Node | undefined): Node[] => (parent ? childrenOf(parent).filter(isElement) : []);

/** An element and its siblings of the same local name. libxml2 keeps one copy of each name. */
export const namesakesOf = (element: Node): Node[] =>
  childElements(parentOf(element)).filter((other) => field(other, NODE.name) === field(element, NODE.name));

/** The first child element, or the first with this local name. */
export function childElement(parent: Node | undefined, localName?: string): Node | undefined {
  if (!parent || !(isElement(parent) || typeOf(parent) === TYPE.document)) return undefined;
  for (let child = field(parent, NODE.first); child; child = field(child, NODE.next)) {
    if (isElement(child) && (localName === undefined || localNameOf(child) === localName)) return child;
  }
  return undefined;
}

/** XPath's string value: all the text in a node. */
export function textIn(node: Node): string {
  const content = libxml2()._xmlNodeGetContent(node);
  const text = stringAt(content);
  libxml2()._free(content);
  return text;
}

/** The namespaces that an element itself declares, by prefix. The default one has the empty prefix. */
export function declarationsOn(element: Node): [prefix: string, uri: string][] {
  const declared: [string, string][] = [];
  for (let one = field(element, NODE.declarations); one; one = field(one, DECLARATION.next)) {
    declared.push([stringAt(field(one, DECLARATION.prefix)), stringAt(field(one, DECLARATION.uri))]);
  }
  return declared;
}

export function namespacesInScope(node: Node): Map<string, string> {
  const inScope = new Map<string, string>();
  for (let element = node; element && isElement(element); element = parentOf(element)) {
    for (const [prefix, uri] of declarationsOn(element)) if (!inScope.has(prefix)) inScope.set(prefix, uri);
  }
  return inScope;
}
