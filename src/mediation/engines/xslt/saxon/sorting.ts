// Has SaxonJS sort text by code point, as Saxon for Java does. By itself it sorts as a dictionary does.
import { XSLT } from '../check/elements.js';

const CODE_POINTS = 'http://www.w3.org/2005/xpath-functions/collation/codepoint';
/** A comment, CDATA, or the start tag of a `sort` with its prefix and its attributes. */
const SORT = /<!--[^]*?-->|<!\[CDATA\[[^]*?\]\]>|<(?:([\w.-]+):)?sort(?=[\s/>])((?:"[^"]*"|'[^']*'|[^>"'])*)>/g;
const CHOOSES_ORDER = /\s(lang|case-order|collation)\s*=/;

/** The text of a module, in which each `xsl:sort` that chooses no order of its own names that of code points. */
export function withCodePointOrder(text: string): string {
  if (/[\s:]default-collation\s*=/.test(text)) return text;
  const declared = [...text.matchAll(/xmlns:?([^\s=]*)\s*=\s*["']([^"']*)/g)];
  const prefixes = declared.filter(([, , uri]) => uri === XSLT).map(([, prefix]) => prefix);
  return text.replace(SORT, (markup, prefix: string | undefined, attributes: string | undefined) => {
    if (attributes === undefined || !prefixes.includes(prefix ?? '')) return markup;
    if (CHOOSES_ORDER.test(attributes.replace(/"[^"]*"|'[^']*'/g, ''))) return markup;
    return `<${prefix ? `${prefix}:` : ''}sort collation="${CODE_POINTS}"${attributes}>`;
  });
}
