// Java's modified UTF-8, which OpenWire uses, as does ActiveMQ's STOMP before 5.18.6 and 6.1.4. It differs from UTF-8
// in two ways: NUL takes two bytes, and a character beyond U+FFFF is a pair of three-byte surrogates.
import { isAscii } from 'node:buffer';

const DIFFERING_LEADS = [0, 0xf0, 0xf1, 0xf2, 0xf3, 0xf4];
const threeBytes = (unit: number) => [0xe0 | (unit >> 12), 0x80 | ((unit >> 6) & 0x3f), 0x80 | (unit & 0x3f)];
const unitOf = (bytes: string, at: number) =>
  0xd000 | ((bytes.charCodeAt(at + 1) & 0x3f) << 6) | (bytes.charCodeAt(at + 2) & 0x3f);

export function toModifiedUtf8(utf8: Buffer): Buffer {
  if (isAscii(utf8) ? !utf8.includes(0) : !DIFFERING_LEADS.some((lead) => utf8.includes(lead))) return utf8;
  const converted = utf8.toString('latin1').replace(/\0|[\xf0-\xf4][\x80-\xbf]{3}/g, (bytes) => {
    if (bytes === '\0') return '\xc0\x80';
    const pair = Buffer.from(bytes, 'latin1').toString();
    return String.fromCharCode(...threeBytes(pair.charCodeAt(0)), ...threeBytes(pair.charCodeAt(1)));
  });
  return Buffer.from(converted, 'latin1');
}

/** Real UTF-8, as another STOMP client would have sent it, comes through unchanged. */
export function fromModifiedUtf8(modified: Buffer): Buffer {
  if (isAscii(modified) || (!modified.includes(0xc0) && !modified.includes(0xed))) return modified;
  const converted = modified
    .toString('latin1')
    .replace(/\xc0\x80|\xed[\xa0-\xaf][\x80-\xbf]\xed[\xb0-\xbf][\x80-\xbf]/g, (bytes) =>
      bytes.length === 2
        ? '\0'
        : Buffer.from(String.fromCharCode(unitOf(bytes, 0), unitOf(bytes, 3))).toString('latin1'),
    );
  return Buffer.from(converted, 'latin1');
}
