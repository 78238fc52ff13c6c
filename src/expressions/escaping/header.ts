// Values inside a header that has literal text around them. No header can hold a line break, whoever set it.
import { stringOf, type Value } from '../values.js';
import type { Escaping } from './escaping.js';
import { endsInQuotes } from './json.js';
import { asUrlComponent, inUrl } from './url.js';

const inQuotes = (value: Value) => stringOf(value).replace(/["\\]/g, '\\$&');

/** RFC 6265 has no escapes of its own, and percent-encoding is what servers undo. */
const inCookie = (value: Value) => stringOf(value).replace(/[^\x21-\x7e]+|[",;\\]/gu, asUrlComponent);

function asParameter(value: Value): string {
  const text = stringOf(value);
  return /^[!#$%&'*+.^`|~\w-]*$/.test(text) ? text : `"${inQuotes(text)}"`;
}

const URL_HEADER = /^(content-)?location$/i;
const COOKIE_HEADER = /^(set-)?cookie$/i;
const HEADER_WITH_PARAMETERS = /^(content-(type|disposition)|accept|cache-control|forwarded|link|prefer)$/i;

export function inHeader(name: string): Escaping {
  return (place) => {
    const { before } = place;
    // What starts a header, such as the origin of a URL, has no structure before it to change.
    if (URL_HEADER.test(name)) return before === '' ? { write: stringOf, opening: 'x' } : inUrl(place);
    if (COOKIE_HEADER.test(name)) {
      const isInValue = /=[^;]*$/.test(before);
      return isInValue ? { write: inCookie, opening: '=' } : { write: stringOf };
    }
    if (endsInQuotes(before)) return { write: inQuotes, opening: '"' };
    if (HEADER_WITH_PARAMETERS.test(name) && /=[^;,]*$/.test(before)) return { write: asParameter, opening: '=' };
    return { write: stringOf };
  };
}
