// The parts of a parsed SOAP envelope, and what it takes to move them to another.
import { faultElement, SOAP_NAMESPACES, versionOfNamespace, type SoapVersion } from './soap.js';
import { escapeXml } from './xml-text.js';
import { joinWithin } from './limits.js';
import {
  attributesOf,
  childElement,
  childElements,
  childrenOf,
  documentAbove,
  localNameOf,
  namespaceOf,
  namespacesInScope,
  qualifiedNameOf,
  textIn,
  TYPE,
  typeOf,
  type Node,
} from './xml/nodes.js';
import { writeXml } from './xml/write.js';

/** The SOAP version of a document whose root is an envelope. */
export function versionOf(document: Node): SoapVersion | undefined {
  const root = childElement(document, 'Envelope');
  return root === undefined ? undefined : versionOfNamespace(namespaceOf(root));
}

/** The envelope's Header or Body. Some senders forget its prefix, so one in no namespace counts if there is no other. */
export function partOf(document: Node, name: 'Header' | 'Body'): Node | undefined {
  const version = versionOf(document);
  if (!version) return undefined;
  const named = childElements(childElement(document)).filter((child) => localNameOf(child) === name);
  const inNamespace = (namespace: string) => named.find((child) => namespaceOf(child) === namespace);
  return inNamespace(SOAP_NAMESPACES[version]) ?? inNamespace('');
}

/** The elements in the SOAP Body, or the root of a document that is no envelope. */
export const contentElementsOf = (document: Node): Node[] => childElements(partOf(document, 'Body') ?? document);

/** The first element in the SOAP Body, or the root of a document that is no envelope. */
export const contentRootOf = (document: Node): Node | undefined => childElement(partOf(document, 'Body') ?? document);

/** True for SOAP's own Fault in a SOAP Body, and not for an application's element of that name. */
export function isFault(element: Node | undefined): element is Node {
  if (element === undefined || localNameOf(element) !== 'Fault') return false;
  const version = versionOf(documentAbove(element));
  return version !== undefined && namespaceOf(element) === SOAP_NAMESPACES[version];
}

/** The blocks of the SOAP header, for an envelope of `version`. */
export function headerBlocksOf(document: Node, version: SoapVersion, limit: number): string {
  const own = versionOf(document);
  const write = (block: Node) => (!own || own === version ? writeXml(block) : convertBlock(block, own, version));
  return joinWithin(limit, childElements(partOf(document, 'Header')), write);
}

/** A header block, with SOAP's own attributes as the other version writes them. */
function convertBlock(block: Node, from: SoapVersion, to: SoapVersion): string {
  const xml = writeXml(block);
  // libxml2 escapes every quote and angle bracket in an attribute's value.
  const end = xml.search(/\/?>/);
  const prefix = `soap${to.replace('.', '')}`;
  let tag = xml.slice(0, end);
  let added = '';
  for (const attribute of attributesOf(block).filter((one) => namespaceOf(one) === SOAP_NAMESPACES[from])) {
    tag = tag.replace(/ ([^\s=]+)="[^"]*"/g, (whole, name) => (name === qualifiedNameOf(attribute) ? '' : whole));
    const [name, value] = convertAttribute(localNameOf(attribute), textIn(attribute), to) ?? [];
    if (value !== undefined) added += ` ${prefix}:${name}="${escapeXml(value)}"`;
  }
  if (added && !tag.includes(` xmlns:${prefix}=`)) added += ` xmlns:${prefix}="${SOAP_NAMESPACES[to]}"`;
  return tag + added + xml.slice(end);
}

/** The role of whichever node receives the message next. */
const NEXT_ROLE = { '1.1': 'http://schemas.xmlsoap.org/soap/actor/next', '1.2': `${SOAP_NAMESPACES['1.2']}/role/next` };

function convertAttribute(name: string, value: string, version: SoapVersion): [string, string] | undefined {
  if (name === 'mustUnderstand') return [name, value === 'true' || value === '1' ? '1' : '0'];
  if (name !== 'actor' && name !== 'role') return name === 'relay' ? undefined : [name, value];
  return [version === '1.1' ? 'actor' : 'role', Object.values(NEXT_ROLE).includes(value) ? NEXT_ROLE[version] : value];
}

/** What is in the SOAP Body, for an envelope of the other version. */
export function convertBody(document: Node, version: SoapVersion, limit: number): string {
  const content = childElements(partOf(document, 'Body'));
  return isFault(content[0]) ? convertFault(content[0], version, limit) : joinWithin(limit, content, writeXml);
}

function convertFault(fault: Node, version: SoapVersion, limit: number): string {
  // A part of the fault, by its name in SOAP 1.1 or its names in SOAP 1.2.
  const either = (old: string, name: string, inner?: string) =>
    childElement(fault, old) ?? (inner ? childElement(childElement(fault, name), inner) : childElement(fault, name));
  const text = (node: Node | undefined) => (node === undefined ? undefined : textIn(node));
  const code = either('faultcode', 'Code', 'Value');
  const detail = either('detail', 'Detail');
  const [localName = '', prefix] = (text(code) ?? 'Server').trim().split(':').reverse();
  const namespace = code && prefix && namespacesInScope(code).get(prefix);
  const parts = detail === undefined ? undefined : childrenOf(detail).filter((node) => typeOf(node) !== TYPE.comment);
  return faultElement(version, {
    code: namespace && namespace !== namespaceOf(fault) ? `{${namespace}}${localName}` : localName,
    reason: text(either('faultstring', 'Reason', 'Text')) ?? '',
    actor: text(either('faultactor', 'Role')),
    detail: parts && joinWithin(limit, parts, writeXml),
  });
}
