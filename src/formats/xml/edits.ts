// Changes a tree at some of its nodes. New content is put in as text, where a comment has marked its place, because the
// library cannot copy nodes from one document to another.
import { randomBytes } from 'node:crypto';
import { SOAP_NAMESPACES } from '../soap.js';
import type { Action } from '../edits.js';
import { outOfMemory, tooMuchOutput, unfit } from '../limits.js';
import { escapeXml, xmlCharacters } from '../xml-text.js';
import { libxml2, withString } from './libxml2.js';
import {
  childElement,
  declarationsOn,
  documentAbove,
  isElement,
  namespacesInScope,
  parentOf,
  textIn,
  TYPE,
  typeOf,
  type Node,
} from './nodes.js';
import { writeXml } from './write.js';

/** The text of the comments that mark places. It is random, so that no sender can write one. */
const MARK = randomBytes(9).toString('hex');
const MARKS = new RegExp(`<!--${MARK}([01])-->`, 'g');

/** What an edit puts in: elements, or text. */
export interface Addition {
  readonly text: string;
  /** As XML, where no default namespace is in scope and where one is. */
  readonly xml: readonly [string, string];
  readonly elements: number;
}

export const textAddition = (text: string): Addition => ({
  text,
  xml: [escapeXml(text), escapeXml(text)],
  elements: 0,
});

export function nodesAddition(nodes: readonly Node[], limit: number): Addition {
  let plain = '';
  // The same XML, with `xmlns=""` where an element would otherwise take on the default namespace of its new place.
  let guarded = '';
  for (const node of nodes) {
    const xml = writeXml(node);
    const needsGuard =
      isElement(node) && !namespacesInScope(node).get('') && !declarationsOn(node).some(([prefix]) => !prefix);
    plain += xml;
    guarded += needsGuard ? xml.replace(/[ />]/, ' xmlns=""$&') : xml;
    if (guarded.length > limit) throw tooMuchOutput(limit);
  }
  const elements = nodes.filter(isElement).length;
  return { text: nodes.map(textIn).join(''), xml: [plain, guarded], elements };
}

/** Comments and instructions have no escapes, so their text must not hold what ends them. */
const ENDINGS = new Map([
  [TYPE.comment, /--|-$/],
  [TYPE.instruction, /\?>/],
]);

function setText(node: Node, text: string): void {
  if (ENDINGS.get(typeOf(node))?.test(text))
    throw unfit('the value would end the comment or instruction that it is put in');
  // The library reads references in the content of an element or an attribute.
  const content = Buffer.from(
    isElement(node) || typeOf(node) === TYPE.attribute ? escapeXml(text) : xmlCharacters(text),
  );
  withString(content, (pointer) => libxml2()._xmlNodeSetContentLen(node, pointer, content.length));
}

function markerUnder(parent: Node): Node {
  const kind = namespacesInScope(parent).get('') ? 1 : 0;
  const marker = withString(MARK + kind, (text) => libxml2()._xmlNewDocComment(documentAbove(parent), text));
  if (!marker) throw outOfMemory();
  return marker;
}

/** The document's text after the edit. The tree itself is spoilt, and must not be read again. */
export function editXml(targets: readonly Node[], action: Action, added: Addition, limit: number): string {
  const library = libxml2();
  const document = documentAbove(targets[0] as Node);
  const root = childElement(document) as Node;
  const nodes = targets.map((node) => (node === document ? root : node));
  if (nodes.length * added.xml[0].length > limit) throw tooMuchOutput(limit);
  const isText = action === 'replace' && added.elements === 0;
  if (nodes.includes(root) && action !== 'child' && !isText) {
    if (action === 'replace' && added.elements === 1) return added.xml[0];
    throw unfit('enrich would leave the XML without exactly one root');
  }
  const gone: Node[] = [];
  // From the last, so that no node is freed with one around it before its own turn.
  for (const node of nodes.toReversed()) {
    if (isText || (action === 'replace' && typeOf(node) === TYPE.attribute)) setText(node, added.text);
    else if (action === 'remove') gone.push(node);
    else if (action === 'child' ? !isElement(node) : typeOf(node) === TYPE.attribute)
      throw unfit(`enrich cannot add a ${action} to ${typeOf(node) === TYPE.attribute ? 'an attribute' : 'text'}`);
    else if (action === 'child') library._xmlAddChild(node, markerUnder(node));
    else {
      library._xmlAddNextSibling(node, markerUnder(parentOf(node)));
      if (action === 'replace') gone.push(node);
    }
  }
  for (const node of gone) {
    library._xmlUnlinkNode(node);
    library._xmlFreeNode(node);
  }
  return writeXml(document).replace(MARKS, (_, kind) => added.xml[kind as 0 | 1]);
}

/** Puts a document's root into a SOAP 1.1 envelope, in place. */
export function wrapInEnvelope(document: Node): void {
  const library = libxml2();
  const newElement = (name: string) => withString(name, (text) => library._xmlNewDocNode(document, 0, text, 0));
  const root = childElement(document) as Node;
  const envelope = newElement('Envelope');
  const body = newElement('Body');
  const namespace = withString(SOAP_NAMESPACES['1.1'], (uri) =>
    withString('soapenv', (prefix) => library._xmlNewNs(envelope, uri, prefix)),
  );
  library._xmlSetNs(envelope, namespace);
  library._xmlSetNs(body, namespace);
  library._xmlDocSetRootElement(document, envelope);
  library._xmlAddChild(envelope, body);
  library._xmlAddChild(body, root);
}
