// Fits a stylesheet's result to the charset in which it is sent.
import { encodeText } from '../../../formats/text.js';
import { memoize } from '../../../proxy/memoize.js';

/** A comment, an instruction and an element's name can hold no reference. CDATA must be left for one. */
const PLACES = /(<!--[^]*?-->|<\?[^]*?\?>|<\/?[^\s!/>]+)|(<!\[CDATA\[[^]*?\]\]>)|[^\0-\x7f]/gu;
const NOT_ASCII = /[^\0-\x7f]/gu;
const DECLARED_ENCODING = /(^<\?xml\s[^>]*?encoding="|<meta [^>]*?charset="?)([^"]*)/i;

function holds(charset: string, text: string): boolean {
  try {
    encodeText(text, charset);
    return true;
  } catch {
    return false;
  }
}

export const isKnownCharset = (charset: string): boolean => holds(charset, '');

const testsByCharset = memoize((charset) => memoize((character) => holds(charset, character)));

/** XML or HTML that declares `charset`, with a reference for each character that it lacks. */
export function markupForCharset(markup: string, charset: string): string {
  const declared = markup.replace(DECLARED_ENCODING, (whole, start: string, encoding: string) =>
    encoding.toLowerCase() === charset ? whole : start + charset,
  );
  if (holds(charset, declared)) return declared;
  const canHold = testsByCharset(charset);
  const written = (character: string, before = '', after = '') =>
    canHold(character) ? character : `${before}&#${character.codePointAt(0)};${after}`;
  return declared.replace(PLACES, (text, fixed?: string, cdata?: string) => {
    if (fixed) return text;
    return cdata ? cdata.replace(NOT_ASCII, (character) => written(character, ']]>', '<![CDATA[')) : written(text);
  });
}
