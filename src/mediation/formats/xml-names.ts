// JSON keys as XML names, and back. What a name may not hold is written `_x0020_`, as SQL/XML and .NET write it.
import { memoize } from '../../proxy/memoize.js';
import { malformed, MAX_NAME_LENGTH } from './limits.js';

/** The elements that stand for JSON which has no name of its own. */
export const WRAPPER = { object: 'jsonObject', array: 'jsonArray', item: 'jsonElement' };

const EMPTY = '_x_';
/** Also the start of a wrapper's name and of an escape. Java's parsers refuse a few letters, and all beyond U+FFFF. */
const UNFIT =
  /^[^\p{L}_]|^j(?=son(Object|Array|Element)$)|^x(?=mlns$)|_(?=x[\dA-F]{4}(?![a-zA-Z\d]))|^_(?=x_$)|[^\p{L}\d_.-]|[ªµº\u{10000}-\u{10ffff}]/gu;

const escape = (character: string) =>
  character.replace(/./gs, (unit) => `_x${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}_`);

export const nameFor = memoize((key) => {
  if (key.length > MAX_NAME_LENGTH) throw malformed(`the JSON has a key of more than ${MAX_NAME_LENGTH} characters`);
  return key === '' ? EMPTY : key.replace(UNFIT, escape);
});

export const keyFor = (name: string): string =>
  name === EMPTY ? '' : name.replace(/_x([\dA-F]{4})_/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
