// Values inside a header that has literal text around them. No header can hold a line break, whoever set it.
import { stringOf, type Value } from '../values.js';
import type { Escaping, Place, Writer } from './escaping.js';
import { endsInQuotes } from './json.js';
import { asUrlComponent, inAnyUrl } from './url.js';

const inQuotes = (value: Value) => stringOf(value).replace(/["\\]/g, '\\$&');

/** RFC 6265 has no escapes of its own, and percent-encoding is what servers undo. */
const inCookie = (value: Value) => stringOf(value).replace(/[^\x21-\x7e]+|[",;\\]/gu, asUrlComponent);

const TOKEN = /^[!#$%&'*+.^`|~\w-]*$/;

function asParameter(value: Value): string {
  const text = stringOf(value);
  return TOKEN.test(text) ? text : `"${inQuotes(text)}"`;
}

/** A part of an unquoted parameter cannot be quoted by itself. */
const asPartOfParameter = (value: Value) =>
  stringOf(value).replace(/[^!#$%&'*+.^`|~\w-]+/g, (text) =>
    asUrlComponent(text).replaceAll('(', '%28').replaceAll(')', '%29'),
  );

/** A host keeps its port, and the brackets of an IPv6 address. */
const asHost = (value: Value) => stringOf(value).replace(/[^:[\]]+/g, asUrlComponent);

const asWholeUrl = (value: Value) => stringOf(value).replace(/[<>\s]/g, asUrlComponent);

function inLocation(place: Place): Writer {
  // What starts a URL, such as its origin, has no structure before it to change.
  if (place.before === '') return { write: asWholeUrl, opening: 'x' };
  if (/^([a-z][\w+.-]*:)?\/\/[^/?#]*$/i.test(place.before)) return { write: asHost, opening: '//' };
  return inAnyUrl(place);
}

function inLinkTarget(place: Place, target: string): Writer {
  const { write, opening = '' } = inLocation({ ...place, before: target });
  return { write, opening: `<${opening}` };
}

const URL_HEADER = /^(content-)?location$/i;
const COOKIE_HEADER = /^(set-)?cookie$/i;
const HEADER_WITH_PARAMETERS = /^(content-(type|disposition)|accept|cache-control|forwarded|link|prefer)$/i;

export function inHeader(name: string): Escaping {
  return (place) => {
    const { before } = place;
    if (URL_HEADER.test(name)) return inLocation(place);
    const linkTarget = name.toLowerCase() === 'link' ? /<([^>]*)$/.exec(before)?.[1] : undefined;
    if (linkTarget !== undefined) return inLinkTarget(place, linkTarget);
    if (COOKIE_HEADER.test(name)) {
      const isInValue = /=[^;]*$/.test(before);
      return isInValue ? { write: inCookie, opening: '=' } : { write: stringOf };
    }
    if (endsInQuotes(before)) return { write: inQuotes, opening: '"' };
    if (HEADER_WITH_PARAMETERS.test(name) && /=[^;,]*$/.test(before)) {
      const isWhole = before.endsWith('=') && (place.after === '' ? place.isLast : /^\s*[;,]/.test(place.after));
      return { write: isWhole ? asParameter : asPartOfParameter, opening: '=x' };
    }
    return { write: stringOf };
  };
}
