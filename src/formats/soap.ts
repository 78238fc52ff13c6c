import { headerOf, type Message } from '../proxy/message.js';
import { isRelated, rootOf } from './mime-parts.js';
import { mediaTypeOf } from './text.js';

export type SoapVersion = '1.1' | '1.2';

export const SOAP_NAMESPACES = {
  '1.1': 'http://schemas.xmlsoap.org/soap/envelope/',
  '1.2': 'http://www.w3.org/2003/05/soap-envelope',
} as const;

export const SOAP_CONTENT_TYPES = { '1.1': 'text/xml', '1.2': 'application/soap+xml' } as const;

/** The content type of an envelope that the bridge writes. */
export const envelopeType = (version: SoapVersion): string => `${SOAP_CONTENT_TYPES[version]}; charset=utf-8`;

export interface StartTag {
  readonly localName: string;
  readonly depth: number;
  readonly source: string;
  readonly offset: number;
}

/** The look-ahead leaves a name one way to end, so a tag that is never closed is read once. */
const TAG = /<(\/?)([^\s<>/]+)(?=[\s/>])(?:"[^"<]*"|'[^'<]*'|[^<>"'])*>/y;
const SKIPPED = [
  ['<!--', '-->'],
  ['<![CDATA[', ']]>'],
  ['<?', '?>'],
] as const;

/** How much of a body is read to classify it: room for a signed SOAP header, at a cost that no body can raise. */
export const SCANNED_BYTES = 65_536;

/** Start tags in document order, with no tree built and nothing checked. */
export function* startTags(xml: string): Generator<StartTag> {
  let depth = 0;
  for (let at = xml.indexOf('<'); at >= 0; at = xml.indexOf('<', at + 1)) {
    const skipped = SKIPPED.find(([opening]) => xml.startsWith(opening, at));
    if (skipped) {
      at = xml.indexOf(skipped[1], at);
      if (at < 0) return;
      continue;
    }
    TAG.lastIndex = at;
    const [source, slash, name] = TAG.exec(xml) ?? [];
    if (source === undefined || name === undefined) return;
    if (slash) depth--;
    else
      yield {
        localName: name.slice(name.indexOf(':') + 1),
        depth: source.endsWith('/>') ? depth : depth++,
        source,
        offset: at,
      };
  }
}

/** The start of a body that may be XML, with a character for each byte of its UTF-8. Empty for any other body. */
export function headOf(body: Buffer): string {
  if (!/^(\xef\xbb\xbf)?\s*(<|$)|^\xff\xfe|^\xfe\xff/.test(body.toString('latin1', 0, 8))) return '';
  const start = body.subarray(0, SCANNED_BYTES);
  const wide = start[0] === 0xff ? 'utf-16le' : start[0] === 0xfe ? 'utf-16be' : undefined;
  const head = (wide ? Buffer.from(new TextDecoder(wide).decode(start)) : start).toString('latin1');
  return /^(\xef\xbb\xbf)?\s*</.test(head) ? head : '';
}

/** False if `headOf` would not hold this word. It spares most bodies being read as text. */
export function mayMention(body: Buffer, word: string): boolean {
  const isWide = body[0] === 0xff || body[0] === 0xfe;
  return isWide || (body.length > SCANNED_BYTES ? body.subarray(0, SCANNED_BYTES) : body).includes(word, 0, 'latin1');
}

/** The SOAP version of a body whose root element is an envelope. */
export function envelopeVersion(body: Buffer): SoapVersion | undefined {
  if (!mayMention(body, 'Envelope')) return undefined;
  const [root] = startTags(headOf(body));
  if (root?.localName !== 'Envelope') return undefined;
  return (['1.2', '1.1'] as const).find((version) => root.source.includes(SOAP_NAMESPACES[version]));
}

/** The SOAP version that a caller speaks, if it speaks SOAP. */
export function soapVersionOf(message: Message): SoapVersion | undefined {
  const { contentType = '', headers } = message;
  const version = envelopeVersion(rootOf(message).body);
  if (version) return version;
  const isSoap12 = isRelated(contentType)
    ? contentType.includes(SOAP_CONTENT_TYPES['1.2'])
    : mediaTypeOf(contentType).essence === SOAP_CONTENT_TYPES['1.2'];
  if (isSoap12) return '1.2';
  return headerOf(headers, 'SOAPAction') === undefined ? undefined : '1.1';
}

/** True when the first child of the envelope's Body is a Fault. With its content type, the envelope may be a root part. */
export function isSoapFault(whole: Buffer, contentType?: string): boolean {
  const { body } = rootOf({ body: whole, contentType });
  if (!mayMention(body, 'Fault') || !envelopeVersion(body)) return false;
  let isInBody = false;
  for (const { localName, depth } of startTags(headOf(body))) {
    if (isInBody) return depth === 2 && localName === 'Fault';
    isInBody = depth === 1 && localName === 'Body';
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

/** `content` and `headerBlocks` are XML. */
export function envelopeOf(version: SoapVersion, content: string, headerBlocks = '', prefix = 'soapenv'): string {
  const header = headerBlocks && `<${prefix}:Header>${headerBlocks}</${prefix}:Header>`;
  const body = `<${prefix}:Body>${content}</${prefix}:Body>`;
  return `<${prefix}:Envelope xmlns:${prefix}="${SOAP_NAMESPACES[version]}">${header}${body}</${prefix}:Envelope>`;
}

export interface FaultParts {
  /** A standard code of either version, or another as `{namespace}name`. */
  readonly code: string;
  /** SOAP 1.2 then has a code that is not standard below `Sender`, and not below `Receiver`. */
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

/** Characters that XML cannot hold become U+FFFD. */
export const xmlCharacters = (text: string): string =>
  text.replace(/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd');

/** Text made safe for XML content and attributes. */
export function escapeXml(text: string): string {
  if (!/[^\t\n !#-%(-;=?-\ud7ff]/.test(text)) return text;
  return xmlCharacters(text).replace(/[<>&"'\r]/g, (character) => XML_ESCAPES[character] ?? character);
}

const XML_ESCAPES: Record<string, string> = {
  '<': '&lt;',
  '>': '&gt;',
  '&': '&amp;',
  '"': '&quot;',
  "'": '&apos;',
  '\r': '&#13;',
};
