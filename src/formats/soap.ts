// Tells SOAP messages, their version and their faults without a parser, and writes envelopes and faults.
import { headerOf, type Message } from '../proxy/message.js';
import { isRelated, rootOf } from './mime-parts.js';
import { headOf, mayMention, namespaceOfTag, startTags, type StartTag } from './start-tags.js';
import { mediaTypeOf } from './text.js';
import { escapeXml } from './xml-text.js';

export type SoapVersion = '1.1' | '1.2';

export const SOAP_NAMESPACES = {
  '1.1': 'http://schemas.xmlsoap.org/soap/envelope/',
  '1.2': 'http://www.w3.org/2003/05/soap-envelope',
} as const;

export const SOAP_CONTENT_TYPES = { '1.1': 'text/xml', '1.2': 'application/soap+xml' } as const;

/** The content type of an envelope that the bridge writes. */
export const envelopeType = (version: SoapVersion): string => `${SOAP_CONTENT_TYPES[version]}; charset=utf-8`;

/** The SOAP version whose envelope is in this namespace. */
export function versionOfNamespace(namespace: string): SoapVersion | undefined {
  if (namespace === SOAP_NAMESPACES['1.1']) return '1.1';
  return namespace === SOAP_NAMESPACES['1.2'] ? '1.2' : undefined;
}

function versionOfRoot(root: StartTag | undefined): SoapVersion | undefined {
  return root?.localName === 'Envelope' ? versionOfNamespace(namespaceOfTag(root)) : undefined;
}

/** The SOAP version of a body whose root element is an envelope. */
export function envelopeVersion(body: Buffer): SoapVersion | undefined {
  if (!mayMention(body, 'Envelope')) return undefined;
  const [root] = startTags(headOf(body));
  return versionOfRoot(root);
}

/** The SOAP version that a caller speaks, if it speaks SOAP. */
export function soapVersionOf(message: Message): SoapVersion | undefined {
  const { contentType = '', headers } = message;
  const version = envelopeVersion(rootOf(message).body);
  if (version) return version;
  const isSoap12 = isRelated(contentType)
    ? contentType.toLowerCase().includes(SOAP_CONTENT_TYPES['1.2'])
    : mediaTypeOf(contentType).essence === SOAP_CONTENT_TYPES['1.2'];
  if (isSoap12) return '1.2';
  return headerOf(headers, 'SOAPAction') === undefined ? undefined : '1.1';
}

/**
 * True when the first child of the envelope's Body is a Fault in the envelope's own namespace. Given its content type,
 * the envelope may be the root part of a multipart body.
 */
export function isSoapFault(whole: Buffer, contentType?: string): boolean {
  const { body } = rootOf({ body: whole, contentType });
  if (!mayMention(body, 'Fault')) return false;
  const tags = startTags(headOf(body));
  const envelope = tags.next().value as StartTag | undefined;
  const version = versionOfRoot(envelope);
  if (!envelope || !version) return false;
  for (const tag of tags) {
    if (tag.depth !== 1 || tag.localName !== 'Body') continue;
    const first = tags.next().value as StartTag | undefined;
    // Some senders forget the prefix of the Body.
    const isSoapBody = [SOAP_NAMESPACES[version], ''].includes(namespaceOfTag(tag, envelope));
    if (!isSoapBody || first?.depth !== 2 || first.localName !== 'Fault') return false;
    return namespaceOfTag(first, tag, envelope) === SOAP_NAMESPACES[version];
  }
  return false;
}

/** The status of a reply: its own, or else 500 for a SOAP fault and 200 for the rest. */
export function statusOf(reply: Message): number {
  return reply.status ?? (isSoapFault(reply.body, reply.contentType) ? 500 : 200);
}

/** The action of a SOAP request of either version, without its quotes. */
export function soapActionOf({
  contentType = '',
  headers,
}: Pick<Message, 'contentType' | 'headers'>): string | undefined {
  // MTOM may have it within the quotes of `start-info`.
  const type = isRelated(contentType) ? contentType.replaceAll('\\"', '"') : contentType;
  const written = /;\s*action=("[^"]*"|[^;"]*)/i.exec(type)?.[1] ?? headerOf(headers, 'SOAPAction');
  return written?.trim().replace(/^"(.*)"$/s, '$1');
}

export const quotedAction = (action: string): string => `"${action.replace(/["\\\p{Cc}]/gu, '')}"`;

/**
 * A SOAP 1.2 content type with this action in place of any other. In a multipart type it comes first, and never within
 * `start-info`, where CXF misreads it.
 */
export function withSoapAction(contentType: string, action: string | undefined): string {
  const plain = contentType.replace(/;\s*action=(\\"[^"]*"|"[^"]*"|[^;"]*)/gi, '');
  return action ? plain.replace(isRelated(plain) ? /(?=;)/ : /$/, () => `; action=${quotedAction(action)}`) : plain;
}

/** An envelope as text. `content` and `headerBlocks` are XML. */
export function envelopeOf(version: SoapVersion, content: string, headerBlocks = '', prefix = 'soapenv'): string {
  const header = headerBlocks && `<${prefix}:Header>${headerBlocks}</${prefix}:Header>`;
  const body = `<${prefix}:Body>${content}</${prefix}:Body>`;
  return `<${prefix}:Envelope xmlns:${prefix}="${SOAP_NAMESPACES[version]}">${header}${body}</${prefix}:Envelope>`;
}

export interface FaultParts {
  /** A standard code of either version, or another as `{namespace}name`. */
  readonly code: string;
  /** For SOAP 1.2: a code that is not standard becomes a subcode of `Sender`, in place of `Receiver`. */
  readonly blamesSender?: boolean;
  readonly reason: string;
  readonly actor?: string;
  /** XML, unlike the others. */
  readonly detail?: string;
}

const FAULT_CODES = [
  { '1.1': 'Client', '1.2': 'Sender' },
  { '1.1': 'Server', '1.2': 'Receiver' },
  { '1.1': 'MustUnderstand', '1.2': 'MustUnderstand' },
  { '1.1': 'VersionMismatch', '1.2': 'VersionMismatch' },
];

/** A fault for the body of `envelopeOf`. SOAP 1.2 allows a code of one's own only as a subcode. */
export function faultElement(
  version: SoapVersion,
  { code, blamesSender, reason, actor, detail }: FaultParts,
  prefix = 'soapenv',
): string {
  const element = (name: string, xml: string | undefined, attributes = '') =>
    xml === undefined ? '' : `<${name}${attributes}>${xml}</${name}>`;
  const [, namespace, name = ''] = /^(?:\{(.*)\})?(.*)$/s.exec(code) ?? [];
  const standard = namespace
    ? undefined
    : FAULT_CODES.find((names) => Object.values(names).includes(name.split('.')[0] ?? ''));
  const isOwn = !standard || name.includes('.');
  const ownCode = (tag: string) =>
    element(tag, escapeXml(namespace ? `code:${name}` : name), namespace && ` xmlns:code="${escapeXml(namespace)}"`);
  const role = actor === undefined ? undefined : escapeXml(actor);
  const parts =
    version === '1.1'
      ? [
          standard
            ? element('faultcode', `${prefix}:${isOwn ? escapeXml(name) : standard[version]}`)
            : ownCode('faultcode'),
          element('faultstring', escapeXml(reason)),
          element('faultactor', role),
          element('detail', detail),
        ]
      : [
          element(
            `${prefix}:Code`,
            element(`${prefix}:Value`, `${prefix}:${standard?.[version] ?? (blamesSender ? 'Sender' : 'Receiver')}`) +
              element(`${prefix}:Subcode`, isOwn ? ownCode(`${prefix}:Value`) : undefined),
          ),
          element(`${prefix}:Reason`, element(`${prefix}:Text`, escapeXml(reason), ' xml:lang="en"')),
          element(`${prefix}:Role`, role),
          element(`${prefix}:Detail`, detail),
        ];
  return element(`${prefix}:Fault`, parts.join(''));
}
