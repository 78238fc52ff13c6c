import type { Element, Node } from '@xmldom/xmldom';
import xpath from 'xpath';

/*
 * The library's node set finds duplicates and document order by comparing each node with the others, which takes
 * seconds for a few thousand elements. These three methods replace that with a set and a numbering.
 */

interface NodeSet {
  nodes: Node[];
  size: number;
  members?: Set<Node>;
  add(this: NodeSet, node: Node): void;
  first(this: NodeSet): Node | null;
  toArray(this: NodeSet): Node[];
}

const POSITION = Symbol('position');
type Numbered = Node & { [POSITION]?: number; ownerElement?: Element };

let lastPosition = 0;

function number(node: Numbered): void {
  node[POSITION] = ++lastPosition;
  for (const attribute of (node as Element).attributes ?? []) (attribute as Numbered)[POSITION] = ++lastPosition;
  for (let child = node.firstChild; child; child = child.nextSibling) number(child);
}

/** No tree is changed once it has been read, so it is numbered once. */
function positionOf(node: Numbered): number {
  if (node[POSITION] === undefined) {
    let root: Node = node.ownerElement ?? node;
    while (root.parentNode) root = root.parentNode;
    if ((root as Numbered)[POSITION] === undefined) number(root);
  }
  // A namespace node is made up on demand, and comes between its element and the attributes.
  return node[POSITION] ?? positionOf(node.ownerElement as Node) + 0.5;
}

const { prototype } = (xpath as unknown as { XNodeSet: { prototype: NodeSet } }).XNodeSet;

prototype.add = function (node) {
  const members = (this.members ??= new Set());
  if (members.has(node)) return;
  members.add(node);
  this.size = this.nodes.push(node);
};

prototype.first = function () {
  if (this.size === 0) return null;
  return this.nodes.reduce((first, node) => (positionOf(node) < positionOf(first) ? node : first));
};

prototype.toArray = function () {
  return this.nodes.toSorted((one, other) => positionOf(one) - positionOf(other));
};
