// Finds WS-Addressing's blocks in the header of a SOAP envelope, without parsing the envelope.
import { escapeXml } from '../formats/xml-text.js';
import { namespaceOfTag, startTags, type StartTag } from '../formats/start-tags.js';

const CURRENT = 'http://www.w3.org/2005/08/addressing';
const OLD = 'http://schemas.xmlsoap.org/ws/2004/08/addressing';

/** What differs between the versions, by their namespaces. */
export const VERSIONS = new Map([
  [CURRENT, { faultAction: `${CURRENT}/soap/fault`, badAddressCode: 'OnlyAnonymousAddressSupported' }],
  [OLD, { faultAction: `${OLD}/fault`, badAddressCode: 'InvalidMessageInformationHeader' }],
]);

export interface Block extends StartTag {
  readonly namespace: string;
  readonly end: number;
  /** Undefined unless it holds only text. */
  readonly text: string | undefined;
  /** The `Address` in a block such as `ReplyTo`. */
  readonly address: string | undefined;
}

interface Outline {
  readonly envelope: StartTag;
  readonly header: StartTag | undefined;
  readonly body: StartTag | undefined;
  /** The header's blocks that belong to WS-Addressing. */
  readonly blocks: readonly Block[];
}

/** A tag's name as it is written. */
export const nameOf = ({ prefix, localName }: StartTag): string => (prefix ? `${prefix}:${localName}` : localName);

/** `xml` may be only the start of an envelope, and then has no `body`. */
export function outlineOf(xml: string): Outline | undefined {
  let envelope: StartTag | undefined;
  let header: StartTag | undefined;
  let body: StartTag | undefined;
  const inHeader: StartTag[] = [];
  for (const tag of startTags(xml)) {
    if (!envelope) envelope = tag;
    else if (tag.depth === 2) inHeader.push(tag);
    else if (tag.depth > 2) continue;
    else if (tag.localName === 'Header' && !header) header = tag;
    else if (tag.localName !== 'Body') return undefined;
    else {
      body = tag;
      break;
    }
  }
  if (!envelope) return undefined;
  const ancestors = header ? [header, envelope] : [envelope];
  const blocks = inHeader.flatMap((tag, at) => {
    const namespace = namespaceOfTag(tag, ...ancestors);
    const next = inHeader[at + 1] ?? body;
    return VERSIONS.has(namespace) ? blockOf(tag, namespace, xml.slice(tag.offset, next?.offset)) : [];
  });
  return { envelope, header, body, blocks };
}

/** `written` runs from its start tag to the next one that is not inside it. */
function blockOf(tag: StartTag, namespace: string, written: string): Block {
  const closing = tag.source.endsWith('/>') ? -1 : written.lastIndexOf(`</${nameOf(tag)}`);
  const length = closing < 0 ? tag.source.length : written.indexOf('>', closing) + 1;
  const content = closing < 0 ? '' : written.slice(tag.source.length, closing);
  return { ...tag, namespace, end: tag.offset + length, text: safeText(content), address: addressIn(content) };
}

function addressIn(content: string): string | undefined {
  for (const { localName, depth, offset, source } of startTags(content)) {
    if (depth > 0 || localName !== 'Address') continue;
    const text = /^\s*<!\[CDATA\[(.*?)\]\]>|^[^<]*/s.exec(content.slice(offset + source.length)) ?? [];
    return text[1]?.trim() ?? safeText(text[0] ?? '');
  }
  return undefined;
}

const ENTITIES = new Map(Object.entries({ amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" }));

/** The text in one spelling, as ASCII that is well-formed in any document. Undefined if it is not plain text. */
function safeText(content: string): string | undefined {
  if (content.includes('<')) return undefined;
  const characterOf = (_reference: string, name: string) => {
    const code = Number(name.replace(/^#/, '0'));
    return ENTITIES.get(name) ?? (name.startsWith('#') && code <= 0x10ffff ? String.fromCodePoint(code) : '\0');
  };
  const text = Buffer.from(content, 'latin1')
    .toString()
    .trim()
    .replace(/&([^;&]*);?/g, characterOf);
  if (/\p{Cc}/u.test(text)) return undefined;
  return escapeXml(text).replace(/\P{ASCII}/gu, (character) => `&#${character.codePointAt(0)};`);
}
