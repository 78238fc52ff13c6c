// XML for a configuration or a WSDL, whose nodes must know their line and column. Payloads are parsed by libxml2.
import { DOMParser, ParseError, XMLSerializer, type Document, type Element, type Node } from '@xmldom/xmldom';
import { Fault } from '../proxy/fault.js';
import { escapeXml } from '../formats/xml-text.js';
import {
  doctypeRefusal,
  malformed,
  MAX_DEPTH,
  MAX_NAME_LENGTH,
  MAX_NAMESPACES,
  namespaceTooLong,
  tooDeep,
  tooManyNamespaces,
} from '../formats/limits.js';

/** Why a text was not parsed, and where. */
export class XmlError extends Fault {
  constructor(
    { kind, message }: Fault,
    readonly line = 1,
    readonly column = 1,
  ) {
    super(kind, 'not-sent', message);
  }
}

interface TreeBuilder {
  locator?: { lineNumber?: number; columnNumber?: number };
  startElement(namespace: string, localName: string, name: string, attributes: { length: number }): void;
  endElement(...names: string[]): void;
  processingInstruction(...text: unknown[]): void;
}

const { domHandler: Builder } = new DOMParser() as unknown as { domHandler: new (options: object) => TreeBuilder };

/** Stops the parser at the first thing that is refused, before the rest is built. */
class StrictBuilder extends Builder {
  /** How many namespaces are declared on each open element and above it. */
  readonly #inScope = [0];
  #declared = 0;

  override startElement(namespace: string, localName: string, name: string, attributes: { length: number }): void {
    const inScope = (this.#inScope.at(-1) ?? 0) + this.#declared;
    this.#declared = 0;
    if (this.#inScope.push(inScope) > MAX_DEPTH + 1) this.#refuse(tooDeep('XML'));
    if (inScope > MAX_NAMESPACES) this.#refuse(tooManyNamespaces());
    super.startElement(namespace, localName, name, attributes);
  }

  override endElement(...names: string[]): void {
    this.#inScope.pop();
    super.endElement(...names);
  }

  override processingInstruction(target: string, data: string): void {
    // The declaration is no node, and would be untrue of a copy in another encoding.
    if (target !== 'xml') super.processingInstruction(target, data);
  }

  startPrefixMapping(prefix: string, namespace: string): void {
    this.#declared++;
    if (prefix.length + namespace.length > MAX_NAME_LENGTH) {
      this.#refuse(namespaceTooLong());
    }
  }

  startDTD(): void {
    this.#refuse(doctypeRefusal());
  }

  reportError(_level: string, message: string): void {
    if (message.startsWith('Unicode replacement character')) return;
    // Stray text is not quoted, because it could be anything, and would be logged.
    const reason = message.replace(/(outside root element).*/s, '$1').slice(0, 160);
    this.#refuse(malformed(`the XML is not well-formed: ${reason}`));
  }

  #refuse(fault: Fault): never {
    const { lineNumber, columnNumber } = this.locator ?? {};
    // The parser lets no other kind of error out.
    throw new ParseError(fault.message, undefined, new XmlError(fault, lineNumber || 1, columnNumber));
  }
}

// The library's default is that of XML 1.1, which would turn U+0085 and U+2028 in a user's text into line feeds.
const normalizeLineEndings = (text: string) => text.replace(/\r\n?/g, '\n');

/** Takes no DTD, and so no entity. With `locator`, nodes know their line and column. Throws an XmlError. */
export function parseXml(text: string, locator = false): Document {
  try {
    const parser = new DOMParser({ domHandler: StrictBuilder, locator, normalizeLineEndings });
    return parser.parseFromString(text.replace(/^\ufeff/, ''), 'text/xml');
  } catch (error) {
    throw error instanceof ParseError && error.cause instanceof XmlError ? error.cause : error;
  }
}

export const isElement = (node: Node): node is Element => node.nodeType === 1;

export function childElements(node: Node): Element[] {
  const elements: Element[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling) if (isElement(child)) elements.push(child);
  return elements;
}

/** XML that stands alone. An element takes along the prefixes that its values use, as in `xsi:type="tns:Order"`. */
export function writeXml(node: Node): string {
  if (node.nodeType === 9) return childElements(node).map(writeXml).join('');
  if (!isElement(node)) return escapeXml(node.nodeValue ?? '');
  const xml = new XMLSerializer().serializeToString(node).replaceAll('\r', '&#13;');
  const declared = new Set(xml.slice(0, xml.indexOf('>')).match(/(?<= xmlns:)[^\s=]+(?==")/g));
  const prefixes = new Set(Array.from(xml.matchAll(/[">]([A-Za-z_][\w.-]{0,63}):/g), ([, prefix = '']) => prefix));
  let declarations = '';
  for (const prefix of prefixes) {
    const namespace = declared.has(prefix) ? null : node.lookupNamespaceURI(prefix);
    if (namespace) declarations += ` xmlns:${prefix}="${escapeXml(namespace)}"`;
  }
  const afterName = node.tagName.length + 1;
  return xml.slice(0, afterName) + declarations + xml.slice(afterName);
}
