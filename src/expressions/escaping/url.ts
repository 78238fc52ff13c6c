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
const ENCODING_CALL = /^((=\s*)?urlEncode|url-encode)\s*\(/;

/** Encoding what `urlEncode` gave would change it. This leaves its escapes, and encodes whatever else stands beside them. */
const keepingEscapes = (value: Value) => stringOf(value).replace(/%(?![\da-f]{2})|[^%+]+/gi, asUrlComponent);

/** A value is one path segment or one value of the query. Only a part of the request's own URL stays as it is. */
export const inAnyUrl: Escaping = ({ before, expression }) => {
  const isInQuery = /[?#]/.test(before);
  const opening = isInQuery ? '?=' : '/x';
  const isPartOfUrl = isInQuery
    ? expression === '$request.query' && /[?&]$/.test(before)
    : PATH_OF_REQUEST.test(expression);
  if (isPartOfUrl) return { write: stringOf, opening };
  return { write: ENCODING_CALL.test(expression) ? keepingEscapes : asUrlComponent, opening };
};

/** For a URL that the bridge will call. There a segment that is empty or only dots would name another resource. */
export const inUrl: Escaping = (place) => {
  const { before, expression, after } = place;
  const writer = inAnyUrl(place);
  const isWholeSegment =
    !/[?#]/.test(before) && (before.endsWith('/') ? /^([/?#]|$)/ : /^\//).test(after) && /(^|\/)$/.test(before);
  if (!isWholeSegment || PATH_OF_REQUEST.test(expression)) return writer;
  return {
    ...writer,
    write(value) {
      const segment = writer.write(value);
      if (/^\.{0,2}$/.test(segment))
        throw malformed(`the request has no usable value for {{ ${expression} }} in a path`);
      return segment;
    },
  };
};
