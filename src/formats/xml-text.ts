// Makes text safe for XML.
import type { ByteOutput } from './byte-output.js';

const ESCAPES: Record<string, string> = {
  '<': '&lt;',
  '>': '&gt;',
  '&': '&amp;',
  '"': '&quot;',
  "'": '&apos;',
  '\r': '&#13;',
};

/** A character that has an escape, or that XML may not be able to hold. Naming the others is the quickest test. */
const NEEDS_CARE = /[^\t\n !#-%(-;=?-\ud7ff]/;

/** Characters that XML cannot hold become U+FFFD. */
export const xmlCharacters = (text: string): string =>
  text.replace(/[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu, '\ufffd');

/** Text made safe for XML content and attributes. */
export function escapeXml(text: string): string {
  if (!NEEDS_CARE.test(text)) return text;
  return xmlCharacters(text).replace(/[<>&"'\r]/g, (character) => ESCAPES[character] ?? character);
}

/** The same for an attribute's value, in which a parser would read a line break or a tab as a space. */
export const escapeAttribute = (text: string): string =>
  escapeXml(text).replaceAll('\n', '&#10;').replaceAll('\t', '&#9;');

/** What `escapeXml` makes of each character of ASCII, in UTF-8. Undefined where that is the character itself. */
const ESCAPED_ASCII = Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  return NEEDS_CARE.test(character) ? new TextEncoder().encode(escapeXml(character)) : undefined;
});

/** Up to this length, the loop is quicker than a test and a call into Node. */
const SHORT_TEXT = 48;

/** Adds what `escapeXml` would give. For ASCII it makes no new string, which takes a third of the time. */
export function addEscaped(text: string, output: ByteOutput): void {
  if (text.length > SHORT_TEXT && !NEEDS_CARE.test(text)) return output.addText(text);
  let bytes = output.reserve(text.length);
  let { length } = output;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < ESCAPED_ASCII.length && ESCAPED_ASCII[code] === undefined) {
      bytes[length++] = code;
      continue;
    }
    output.length = length;
    if (code >= ESCAPED_ASCII.length) return output.addText(escapeXml(text.slice(at)));
    output.addBytes(ESCAPED_ASCII[code] as Uint8Array);
    bytes = output.reserve(text.length - at);
    length = output.length;
  }
  output.length = length;
}
