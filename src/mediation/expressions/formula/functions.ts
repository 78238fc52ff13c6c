import { encodeText, percentEncoded } from '../../../proxy/text.js';
import { tooMuchOutput } from '../../formats/limits.js';
import type { Scene } from '../../scene.js';
import { formatDate, reformatDate } from '../dates.js';
import { patternOf, wholePattern } from '../patterns.js';
import { body, float, integer, numeric, toJson, toXml } from './conversions.js';
import { decimal, numeralOf, roundTo, whole } from './numbers.js';
import { containerOf, Markup, nothing, Numeral, spelled, textOf, truthOf, type Term } from './terms.js';

/** No argument is null. */
export type Implementation = (scene: Scene, ...terms: Term[]) => Term;

const numberOf = (term: Term) => numeralOf(term).value;
const indexOf = (term: Term) => (numeralOf(term).isWhole ? numberOf(term) : nothing());
const ofTexts =
  (compute: (...texts: string[]) => Term): Implementation =>
  (_, ...terms) =>
    compute(...terms.map(textOf));

/** A whole number stays whole. */
const keepingType =
  (compute: (value: number) => number): Implementation =>
  (_, term) => {
    const { isWhole, value } = numeralOf(term);
    return !isWhole ? decimal(compute(value)) : compute(value) === value ? term : whole(compute(value));
  };

function bytesOf(text: string, charset = 'utf-8'): Buffer {
  try {
    return /^utf-?8$/i.test(charset) ? Buffer.from(text) : encodeText(text, charset.toLowerCase());
  } catch {
    return nothing();
  }
}

function urlDecode(text: string): string {
  try {
    return decodeURIComponent(text.replaceAll('+', ' '));
  } catch {
    return nothing();
  }
}

function urlEncode(text: string, charset = 'UTF-8'): string {
  if (charset === 'UTF-8') return percentEncoded(bytesOf(text), /[^\w.-]/g);
  return percentEncoded(bytesOf(text, charset), /[^\w.* -]/g).replaceAll(' ', '+');
}

function subString(_: Scene, term: Term, start: Term, end?: Term): string {
  const [text, from] = [textOf(term), indexOf(start)];
  const to = end === undefined ? text.length : indexOf(end);
  return from < 0 || from > to || to > text.length ? nothing() : text.slice(from, to);
}

function replace({ run: { maxBody } }: Scene, ...terms: Term[]): string {
  const [text = '', old = '', replacement = ''] = terms.map(textOf);
  let length = text.length;
  return text.replaceAll(old, () => {
    if ((length += replacement.length - old.length) > maxBody) throw tooMuchOutput(maxBody);
    return replacement;
  });
}

function formatDateTime(_: Scene, date: Term, pattern: Term, newPattern?: Term): string {
  const written =
    newPattern === undefined
      ? formatDate(numberOf(date), textOf(pattern))
      : reformatDate(textOf(date), textOf(pattern), textOf(newPattern));
  return written ?? nothing();
}

const arrayIn = (scene: Scene, term: Term) => {
  const container = containerOf(term, scene);
  return Array.isArray(container) ? container : undefined;
};
const objectIn = (scene: Scene, term: Term) => (arrayIn(scene, term) ? undefined : containerOf(term, scene));

/** Each function with the least and the most arguments that it takes. */
export const FUNCTIONS: Record<string, readonly [least: number, most: number, Implementation]> = {
  length: [1, 1, (_, term) => whole((Array.isArray(term) ? term : textOf(term)).length)],
  toUpper: [1, 1, (_, term) => spelled(term).toUpperCase()],
  toLower: [1, 1, (_, term) => spelled(term).toLowerCase()],
  trim: [1, 1, ofTexts((text) => text.trim())],
  subString: [2, 3, subString],
  startsWith: [2, 2, ofTexts((text, start) => text.startsWith(start))],
  endsWith: [2, 2, ofTexts((text, ending) => text.endsWith(ending))],
  contains: [2, 2, ofTexts((text, part) => text.includes(part))],
  replace: [3, 3, replace],
  indexOf: [2, 3, (_, text, part, from?) => whole(textOf(text).indexOf(textOf(part), from ? indexOf(from) : 0))],
  charAt: [2, 2, (_, text, at) => textOf(text)[indexOf(at)] ?? nothing()],

  abs: [1, 1, keepingType(Math.abs)],
  ceil: [1, 1, keepingType(Math.ceil)],
  floor: [1, 1, keepingType(Math.floor)],
  round: [
    1,
    2,
    (_, term, places?) => {
      if (numeralOf(term).isWhole) return term;
      if (places === undefined) return whole(Math.round(numberOf(term)));
      return indexOf(places) > 0 ? roundTo(numberOf(term), indexOf(places)) : nothing();
    },
  ],
  sqrt: [1, 1, (_, term) => decimal(Math.sqrt(numberOf(term)))],
  pow: [2, 2, (_, base, exponent) => decimal(numberOf(base) ** numberOf(exponent))],
  log: [
    1,
    2,
    (_, term, base?) =>
      decimal(base ? Math.log(numberOf(term)) / Math.log(numberOf(base)) : Math.log10(numberOf(term))),
  ],

  base64encode: [1, 2, ofTexts((text, charset?) => bytesOf(text, charset).toString('base64'))],
  base64decode: [1, 1, ofTexts((text) => Buffer.from(text, 'base64').toString())],
  urlEncode: [1, 2, ofTexts(urlEncode)],
  urlDecode: [1, 1, ofTexts(urlDecode)],
  now: [0, 0, () => whole(Date.now())],
  formatDateTime: [2, 3, formatDateTime],

  isString: [
    1,
    1,
    (_, term) => typeof term === 'string' || (term instanceof Markup && term.fragment.xml === undefined),
  ],
  isNumber: [1, 1, (_, term) => term instanceof Numeral],
  isArray: [1, 1, (scene, term) => arrayIn(scene, term) !== undefined],
  isObject: [1, 1, (scene, term) => objectIn(scene, term) !== undefined],
  not: [1, 1, (_, term) => !truthOf(term)],
  string: [1, 1, (_, term) => spelled(term)],
  integer: [1, 1, (_, term) => integer(term)],
  float: [1, 1, (_, term) => float(term)],
  numeric: [1, 1, (_, term) => numeric(term)],
  boolean: [1, 1, (_, term) => spelled(term).toLowerCase() === 'true'],
  array: [1, 1, (scene, term) => arrayIn(scene, term) ?? nothing()],
  object: [1, 1, (scene, term) => objectIn(scene, term) ?? nothing()],
  toXml: [1, 1, toXml],
  toJson: [1, 1, toJson],
  body: [0, 0, body],
};

/** Their second argument is a literal pattern, so that no message can bring its own. */
export const PATTERN_FUNCTIONS: Record<string, readonly [count: number, (pattern: string) => Implementation]> = {
  matches: [2, (pattern) => matching(wholePattern(pattern))],
  group: [3, (pattern) => capturing(wholePattern(pattern))],
  split: [2, (pattern) => splitting(patternOf(pattern, 'g'))],
};

const matching =
  (pattern: RegExp): Implementation =>
  (_, term) =>
    pattern.test(spelled(term));

const capturing =
  (pattern: RegExp): Implementation =>
  (_, term, _pattern, group) =>
    pattern.exec(spelled(term))?.[indexOf(group)] ?? '';

/** As in Java, groups are no parts, and empty parts at the end are dropped. */
const splitting =
  (pattern: RegExp): Implementation =>
  (_, term) => {
    const [text, parts] = [textOf(term), [] as string[]];
    let from = 0;
    for (const { index, 0: separator } of text.matchAll(pattern)) {
      if (index + separator.length > 0) parts.push(text.slice(from, index));
      from = index + separator.length;
    }
    if (parts.push(text.slice(from)) > 1) while (parts.at(-1) === '') parts.pop();
    return parts;
  };
