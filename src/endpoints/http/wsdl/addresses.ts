// Takes the backend's own address out of a WSDL.
import type { Element, Node } from '@xmldom/xmldom';

export const WSDL = /^http:\/\/(schemas\.xmlsoap\.org\/wsdl\/|www\.w3\.org\/ns\/wsdl$)/;
const WS_ADDRESSING = /^http:\/\/(www\.w3\.org\/2005\/08|schemas\.xmlsoap\.org\/ws\/\d+\/\d+)\/addressing$/;
const URL_IN_TEXT = /[a-z][\w+.-]{1,15}:\/\/[^\s"'<>]+/gi;

/** Puts `address` in place of each port's address, and of whatever else in the document points at a port's server. */
export function replaceAddresses(root: Element, address: string): void {
  const elements = [...root.getElementsByTagName('*')];
  const servers = new Set<string | undefined>();
  for (const element of elements.filter(({ namespaceURI }) => WSDL.test(namespaceURI ?? ''))) {
    const attribute = element.localName === 'address' ? 'location' : element.localName === 'endpoint' && 'address';
    if (!attribute) continue;
    servers.add(serverOf(element.getAttribute(attribute)));
    element.setAttribute(attribute, address);
  }
  const references = elements.filter(
    ({ localName, namespaceURI }) => localName === 'Address' && WS_ADDRESSING.test(namespaceURI ?? ''),
  );
  const ofPorts = new Set(references.filter(isAddressOfPort));
  for (const reference of ofPorts) servers.add(serverOf(reference.textContent));
  servers.delete(undefined);

  // An address elsewhere, such as that of a token service, is one that clients need.
  for (const reference of references)
    if (ofPorts.has(reference) || servers.has(serverOf(reference.textContent))) reference.textContent = address;
  for (const element of [root, ...elements]) {
    for (const node of [...element.childNodes].filter((child) => isProse(child, element))) {
      node.textContent = (node.textContent ?? '').replace(URL_IN_TEXT, (url) =>
        servers.has(serverOf(url)) ? address : url,
      );
    }
  }
}

const serverOf = (url: string | null) => URL.parse(url?.trim() ?? '')?.host || undefined;

function isAddressOfPort({ parentNode: reference }: Element): boolean {
  const holder = reference?.localName === 'EndpointReference' ? reference.parentNode : undefined;
  return WSDL.test(holder?.namespaceURI ?? '');
}

const isProse = (node: Node, parent: Element) =>
  node.nodeType === node.COMMENT_NODE || (parent.localName === 'documentation' && node.nodeType !== node.ELEMENT_NODE);
