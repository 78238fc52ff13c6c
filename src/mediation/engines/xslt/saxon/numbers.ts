// Works round a fault of SaxonJS. In a 1.0 stylesheet it converts a function's argument to a number without taking the
// node's value first, so `round(price)` is NaN. Its compiler is given `round(data(price))`, which means the same.
import { escapeXml } from '../../../../formats/xml-text.js';
import { XSLT } from '../check/elements.js';

/** The places of the arguments that are numbers, by the function's name. */
type NumericArguments = ReadonlyMap<string, readonly number[]>;

const STANDARD: NumericArguments = new Map(
  Object.entries({
    'abs ceiling floor format-number format-integer sqrt exp exp10 log log10 sin cos tan asin acos atan': [0],
    'round round-half-to-even pow atan2': [0, 1],
    'remove insert-before': [1],
    'substring subsequence': [1, 2],
  }).flatMap(([names, places]) => names.split(' ').map((name) => [name, places] as const)),
);

const SAYS_VERSION_1 = /(<([\w.-]+:)?(stylesheet|transform)\s[^>]*\b|\w:)version\s*=\s*["']1\./;
/** A comment, CDATA, a tag with its name, or text. */
const MARKUP = /<!--[^]*?-->|<!\[CDATA\[[^]*?\]\]>|<(\/?[^\s!?/>]+)(?:"[^"]*"|'[^']*'|[^>"'])*>|([^<]+)/g;
const ATTRIBUTE = /([^\s=]+)(\s*=\s*)("[^"]*"|'[^']*')/g;
const EXPANDS_TEXT = /[\s:]expand-text\s*=\s*["']\s*(\w+)/;
const HOLDS_EXPRESSION = /^(select|test|match|use|value|count|from|group-(by|adjacent|starting-with|ending-with))$/;
const IN_BRACES = /\{\{|\{((?:'[^']*'|"[^"]*"|[^'"{}])*)\}/g;
/** A literal, a comment, a name with the bracket of its call, or any other bracket or comma. */
const TOKEN =
  /'[^']*'|"[^"]*"|\(:[^]*?:\)|(=>\s*)?(\$?[\p{L}_][\p{L}\p{N}_.-]*(?::[\p{L}_][\p{L}\p{N}_.-]*)?)(\s*\((?!:)(?:\s*\))?)?|[()[\]{},]/gu;
const ENTITIES: Record<string, string> = { lt: '<', gt: '>', quot: '"', apos: "'" };

/** An open bracket. `numeric` is empty unless it is that of a call with numbers among its arguments. */
interface Open {
  readonly numeric: readonly number[];
  at: number;
}

function withValuesTaken(expression: string, functions: NumericArguments): string {
  const open: Open[] = [];
  const isInNumber = () => open.at(-1)?.numeric.includes(open.at(-1)?.at ?? -1);
  const start = () => (isInNumber() ? 'data((' : '');
  const end = () => (isInNumber() ? '))' : '');
  return expression.replace(TOKEN, (token, arrow?: string, name?: string, bracket?: string) => {
    if (bracket) {
      const numeric = functions.get(name?.replace(/^(fn|math):/, '') ?? '') ?? [];
      // After `=>` the first argument stands before the call.
      const call = arrow && numeric.includes(0) ? `=> data() ${token}` : token;
      if (bracket.endsWith(')')) return call;
      open.push({ numeric, at: arrow ? 1 : 0 });
      return call + start();
    }
    if (/^[([{]$/.test(token)) open.push({ numeric: [], at: 0 });
    if (!/^[)\]},]$/.test(token)) return token;
    const closed = end() + token;
    if (token !== ',') {
      open.pop();
      return closed;
    }
    if (open.length > 0) (open.at(-1) as Open).at++;
    return closed + start();
  });
}

/** With those of the stylesheet's own functions whose parameters are declared as numbers. */
function numericArgumentsIn(texts: readonly string[]): NumericArguments {
  const functions = new Map(STANDARD);
  const definitions = /<(\w+):function\s[^>]*?\bname\s*=\s*["']([^"']+)[^]*?<\/\1:function>/g;
  for (const [definition, , name = ''] of texts.flatMap((text) => [...text.matchAll(definitions)])) {
    const parameters = definition.match(/<\w+:param\s[^>]*/g) ?? [];
    const isNumber = /\bas\s*=\s*["']\w+:(double|float|decimal|integer|numeric)/;
    functions.set(
      name,
      [...parameters.keys()].filter((at) => isNumber.test(parameters[at] ?? '')),
    );
  }
  return functions;
}

/** The text of a module as the compiler should read it. `others` are the modules that have been read so far. */
export function withNumbersMended(text: string, others: readonly string[]): string {
  if (!SAYS_VERSION_1.test(text)) return text;
  const functions = numericArgumentsIn(others);
  const prefixes = [...text.matchAll(/xmlns:?([^\s=]*)\s*=\s*["']([^"']*)/g)].filter(([, , uri]) => uri === XSLT);

  const mendExpression = (expression: string) => withValuesTaken(expression, functions);
  const mendTemplate = (template: string) =>
    template.replace(IN_BRACES, (whole, inner?: string) => (inner ? `{${mendExpression(inner)}}` : whole));
  // The `value` of `xsl:number` has the same fault.
  const mendNumber = (expression: string) => `number((${mendExpression(expression)})[1])`;

  function mendTag(tag: string, element: string): string {
    const isXsl = prefixes.some(([, prefix]) => prefix === element.slice(0, Math.max(0, element.indexOf(':'))));
    return tag.replace(ATTRIBUTE, (attribute, name: string, equals: string, quoted: string) => {
      const isExpression = isXsl && HOLDS_EXPRESSION.test(name);
      const mended = changed(
        quoted.slice(1, -1),
        !isExpression ? mendTemplate : name === 'value' ? mendNumber : mendExpression,
      );
      return mended === undefined ? attribute : `${name}${equals}"${mended}"`;
    });
  }

  // For each open element, whether its text holds expressions in braces.
  const expands: boolean[] = [];
  return text.replace(MARKUP, (markup, element?: string, characters?: string) => {
    if (characters && expands.at(-1)) return changed(characters, mendTemplate) ?? characters;
    if (element?.startsWith('/')) expands.pop();
    if (!element || element.startsWith('/')) return markup;
    const [, setting] = EXPANDS_TEXT.exec(markup) ?? [];
    if (!markup.endsWith('/>')) expands.push(setting ? /^(yes|true|1)$/.test(setting) : (expands.at(-1) ?? false));
    return mendTag(markup, element);
  });
}

/** What `mend` makes of text that is escaped for XML. Undefined if it changes nothing. */
function changed(escaped: string, mend: (text: string) => string): string | undefined {
  const text = escaped.replace(/&(lt|gt|quot|apos);/g, (_, name: string) => ENTITIES[name] as string);
  const mended = mend(text);
  return mended === text ? undefined : mended.replace(/[<>"]/g, escapeXml);
}
