// Values in XML and HTML.
import { escapeAttribute, escapeXml } from '../../formats/xml-text.js';
import { stringOf, xmlTextIn, type Value } from '../values.js';
import type { Escaping } from './escaping.js';

const asText = (value: Value) => escapeXml(stringOf(value));
const asContent = (value: Value) => xmlTextIn(value) || asText(value);
const inAttribute = (value: Value) => escapeAttribute(stringOf(value));
const inCdata = (value: Value) => `]]>${asText(value)}<![CDATA[`;

const CLOSED_MARKUP = /<!\[CDATA\[.*?\]\]>|<!--.*?-->|<(?!![-[])(?:"[^"]*"|'[^']*'|[^"'>])*>/gs;

export const inXml: Escaping = ({ before }) => {
  const open = before.replace(CLOSED_MARKUP, '');
  if (open.includes('<![CDATA[')) return { write: inCdata, opening: '<![CDATA[' };
  if (!open.includes('<')) return { write: asContent };
  const [quote] = /["']/.exec(open.slice(open.indexOf('<')).replace(/"[^"]*"|'[^']*'/g, '')) ?? [];
  if (quote && !open.includes('<!--')) return { write: inAttribute, opening: `<a b=${quote}` };
  throw new Error('a {{ value }} in XML must be in text or in a quoted attribute');
};

const OPEN_CODE = /<(script|style)\b[^>]*>(?!.*<\/\1\b)|\son[a-z]+\s*=\s*("[^"]*|'[^']*)$/is;

/** A browser runs a script, a style or an event handler as code, in which the escapes of XML protect nothing. */
export const inHtml: Escaping = (place) => {
  if (OPEN_CODE.test(place.before))
    throw new Error('a {{ value }} in HTML cannot be in a script, a style or an event handler; use a data- attribute');
  const writer = inXml(place);
  // The tag's name decides whether what follows it is code.
  const [, tag = 'a'] = /<([a-z]+)/i.exec(place.before.replace(CLOSED_MARKUP, '')) ?? [];
  return { ...writer, opening: writer.opening?.replace(/^<a /, `<${tag} `) };
};
