// Values in a URL, and in a form.
import { encodeText, percentEncoded } from '../../formats/text.js';
import { malformed } from '../../formats/limits.js';
import { stringOf, type Value } from '../values.js';
import type { Escaping } from './escaping.js';

/** The round trip through bytes replaces half a surrogate pair, at which `encodeURIComponent` would throw. */
export const asUrlComponent = (value: Value): string => encodeURIComponent(Buffer.from(stringOf(value)).toString());

export function inForm(charset: string): Escaping {
  const inCharset = (value: Value) => percentEncoded(encodeText(stringOf(value), charset), /[^\w.~*-]/g);
  return () => ({ write: charset === 'utf-8' ? asUrlComponent : inCharset });
}

const PATH_OF_REQUEST = /^\$request\.(urlSuffix|url|path)$/;
const ENCODING_CALL = /^(=\s*urlEncode|url-encode)\s*\(/;

/** Encoding what `urlEncode` gave would change it. This leaves its escapes, and encodes whatever else stands beside them. */
const keepingEscapes = (value: Value) => stringOf(value).replace(/%(?![\da-f]{2})|[^%+]+/gi, asUrlComponent);

/** A value is one path segment or one value of the query. Only a part of the request's own URL stays as it is. */
export const inUrl: Escaping = ({ before, expression, after }) => {
  const isInQuery = /[?#]/.test(before);
  const opening = isInQuery ? '?=' : '/x';
  const isPartOfUrl = isInQuery
    ? expression === '$request.query' && /[?&]$/.test(before)
    : PATH_OF_REQUEST.test(expression);
  if (isPartOfUrl) return { write: stringOf, opening };
  const encode = ENCODING_CALL.test(expression) ? keepingEscapes : asUrlComponent;
  const isWholeSegment =
    !isInQuery && (before.endsWith('/') ? /^([/?#]|$)/ : /^\//).test(after) && /(^|\/)$/.test(before);
  if (!isWholeSegment) return { write: encode, opening };
  return {
    opening,
    write(value) {
      const segment = encode(value);
      if (/^\.{0,2}$/.test(segment))
        throw malformed(`the request has no usable value for {{ ${expression} }} in a path`);
      return segment;
    },
  };
};
