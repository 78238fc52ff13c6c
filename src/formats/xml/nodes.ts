// Reads a parsed tree where it lies. A node is valid until its document is freed.
import { field, libxml2, stringAt, type Pointer } from './libxml2.js';
import { DECLARATION, NODE, TYPE } from './structures.js';

export { TYPE };

/** A handle on a node. Code outside this folder only passes it to the functions here. 0 is none. */
export type Node = Pointer;

export const typeOf = (node: Node): number => field(node, NODE.type);
export const isElement = (node: Node): boolean => typeOf(node) === TYPE.element;
export const localNameOf = (node: Node): string => stringAt(field(node, NODE.name));
export const documentAbove = (node: Node): Node => field(node, NODE.document);
export const parentOf = (node: Node): Node => field(node, NODE.parent);
export const firstChildOf = (parent: Node): Node => field(parent, NODE.firstChild);
export const nextSiblingOf = (node: Node): Node => field(node, NODE.nextSibling);
export const hasAttributes = (element: Node): boolean => field(element, NODE.firstAttribute) !== 0;

/** A number that is the same for all nodes of one document with this local name. libxml2 keeps one copy of each name. */
export const nameIdOf = (node: Node): number => field(node, NODE.name);

/** The text of a text or CDATA node. It is quicker than `textIn`, which takes any node. */
export const ownTextOf = (node: Node): string => stringAt(field(node, NODE.content));

function namespaceField(node: Node, offset: number): string {
  const namespace = field(node, NODE.namespace);
  return namespace ? stringAt(field(namespace, offset)) : '';
}

export const namespaceOf = (node: Node): string => namespaceField(node, DECLARATION.uri);

export function qualifiedNameOf(node: Node): string {
  const prefix = namespaceField(node, DECLARATION.prefix);
  return prefix ? `${prefix}:${localNameOf(node)}` : localNameOf(node);
}

function listFrom(first: Node): Node[] {
  const nodes: Node[] = [];
  for (let node = first; node; node = field(node, NODE.nextSibling)) nodes.push(node);
  return nodes;
}

export const childrenOf = (parent: Node): Node[] => listFrom(field(parent, NODE.firstChild));
export const attributesOf = (element: Node): Node[] => listFrom(field(element, NODE.firstAttribute));
export const childElements = (parent: Node | undefined): Node[] => (parent ? childrenOf(parent).filter(isElement) : []);

/** An element and its siblings of the same local name. */
export const namesakesOf = (element: Node): Node[] =>
  childElements(parentOf(element)).filter((other) => nameIdOf(other) === nameIdOf(element));

/** The first child element, or the first with this local name. */
export function childElement(parent: Node | undefined, localName?: string): Node | undefined {
  if (!parent || !(isElement(parent) || typeOf(parent) === TYPE.document)) return undefined;
  for (let child = field(parent, NODE.firstChild); child; child = field(child, NODE.nextSibling)) {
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
  for (let one = field(element, NODE.firstDeclaration); one; one = field(one, DECLARATION.next)) {
    declared.push([stringAt(field(one, DECLARATION.prefix)), stringAt(field(one, DECLARATION.uri))]);
  }
  return declared;
}

/** The namespaces that an element or its ancestors declare, by prefix. */
export function namespacesInScope(node: Node): Map<string, string> {
  const inScope = new Map<string, string>();
  for (let element = node; element && isElement(element); element = parentOf(element)) {
    for (const [prefix, uri] of declarationsOn(element)) if (!inScope.has(prefix)) inScope.set(prefix, uri);
  }
  return inScope;
}
