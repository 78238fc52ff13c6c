// Copies a parsed tree into SaxonJS's own, which takes a fraction of the time that its parser would.
import { field, stringAt } from '../formats/xml/libxml2.js';
import {
  attributesOf,
  declarationsOn,
  localNameOf,
  namespaceOf,
  NODE,
  qualifiedNameOf,
  textIn,
  TYPE,
  typeOf,
  type Node,
} from '../formats/xml/nodes.js';

const XMLNS = 'http://www.w3.org/2000/xmlns/';

interface Parent {
  appendChild(child: object): void;
}

export interface SaxonDocument extends Parent {
  createElementNS(namespace: string, name: string): Parent & { setAttributeNode(attribute: object): void };
  createAttributeNS(namespace: string, name: string): { value: string; nodeValue: string };
  createTextNode(text: string): object;
  createComment(text: string): object;
  createProcessingInstruction(target: string, text: string): object;
}

/** Makes a copy of an element the root of an empty document. The element must declare every namespace that it uses. */
export function fillDocument(document: SaxonDocument, root: Node): SaxonDocument {
  function attribute(namespace: string, name: string, value: string): object {
    const made = document.createAttributeNS(namespace, name);
    made.value = made.nodeValue = value;
    return made;
  }

  function copyOf(element: Node): object {
    const copy = document.createElementNS(namespaceOf(element), qualifiedNameOf(element));
    for (const [prefix, uri] of declarationsOn(element))
      copy.setAttributeNode(attribute(XMLNS, prefix ? `xmlns:${prefix}` : 'xmlns', uri));
    for (const one of attributesOf(element))
      copy.setAttributeNode(attribute(namespaceOf(one), qualifiedNameOf(one), textIn(one)));
    // To XPath, text and the CDATA beside it are one node.
    let text = '';
    for (let child = field(element, NODE.first); child; child = field(child, NODE.next)) {
      const type = typeOf(child);
      if (type === TYPE.text || type === TYPE.cdata) {
        text += stringAt(field(child, NODE.content));
        continue;
      }
      if (text) copy.appendChild(document.createTextNode(text));
      text = '';
      if (type === TYPE.element) copy.appendChild(copyOf(child));
      else if (type === TYPE.comment) copy.appendChild(document.createComment(textIn(child)));
      else copy.appendChild(document.createProcessingInstruction(localNameOf(child), textIn(child)));
    }
    if (text) copy.appendChild(document.createTextNode(text));
    return copy;
  }

  document.appendChild(copyOf(root));
  return document;
}
