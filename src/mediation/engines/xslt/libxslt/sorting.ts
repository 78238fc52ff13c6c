// Has `xsl:sort` order text as a dictionary does, like the JDK. libxslt compares bytes, so `Z` precedes `a`.
import { memoize } from '../../../../proxy/memoize.js';
import { sortsByCodePoint } from '../stylesheet.js';
import type { Heap, Pointer } from './heap.js';
import { NODE_SET, TRANSFORMATION, XPATH_VALUE } from './internals.js';
import type { AtWork } from './job.js';

const DEFAULT_LANGUAGE = 'en';

/** By `case-order`, a space, and `lang`. */
const collatorFor = memoize((settings) => {
  const [caseOrder, language] = settings.split(' ');
  const caseFirst = caseOrder === 'upper-first' ? 'upper' : 'lower';
  try {
    return new Intl.Collator([language || DEFAULT_LANGUAGE, DEFAULT_LANGUAGE], { caseFirst });
  } catch {
    // That was no language tag.
    return new Intl.Collator(DEFAULT_LANGUAGE, { caseFirst });
  }
});

/** The JDK's order of signs. */
const SIGNS = [...'_¯,;:!¡?¿/.´`^¨~·¸\'"«»()[]{}§¶©®@¤¢$€£¥*\\&#%+±÷×<=>¬|¦°'];

const SIGNS_IN_UNICODE_ORDER = SIGNS.toSorted(new Intl.Collator(DEFAULT_LANGUAGE).compare);
const SPACES = [...' \t\r\n\u00a0'];
const HYPHENS = [...'-\u00ad\u2010\u2011\u2012\u2013\u2014\u2015\u2212'];

/** For each character that the JDK sorts otherwise than Unicode, one that Unicode sorts in that place. */
const SUBSTITUTES = new Map([
  ...SIGNS.map((sign, at) => [sign, SIGNS_IN_UNICODE_ORDER[at]] as const),
  // These only break ties, as accents do, so they become the first accent and one of the last. U+034F keeps each
  // apart from the accents before it.
  ...SPACES.map((space) => [space, '\u034f\u0332'] as const),
  ...HYPHENS.map((hyphen) => [hyphen, '\u034f\u20e1'] as const),
]);

const sortKeyOf = (text: string) => text.replace(/[^\p{L}\d]/gu, (sign) => SUBSTITUTES.get(sign) ?? sign);

/** Replaces each text among the values with its rank, written so that the bytes are in the same order. */
function replaceWithRanks(heap: Heap, values: readonly Pointer[], collator: Intl.Collator): void {
  const compare = (one: string, other: string) => collator.compare(one, other);
  const texts = values.map((value) => sortKeyOf(heap.take(heap.field(value, XPATH_VALUE.string))));
  const inOrder = [...new Set(texts)].sort(compare);
  const width = String(inOrder.length).length;
  const ranks = new Map<string, string>();
  let rank = 0;
  inOrder.forEach((text, at) => {
    if (at > 0 && compare(inOrder[at - 1] as string, text) !== 0) rank++;
    ranks.set(text, String(rank).padStart(width, '0'));
  });
  values.forEach((value, at) => {
    heap.setField(value, XPATH_VALUE.string, heap.copyOf(ranks.get(texts[at] as string) as string));
  });
}

export function sortByLanguage(library: AtWork): void {
  const { heap, instance } = library;
  const { exports, hook } = instance;
  hook('xsltComputeSortResultInternal', (transformation, sort, isNumeric) => {
    if (isNumeric) return exports.xsltComputeSortResultInternal(transformation, sort, isNumeric, 0);
    const attribute = (name: string) =>
      heap.take(heap.lend(name, (copy) => exports.xsltEvalAttrValueTemplate(transformation, sort, copy, 0)));
    const settings = `${attribute('case-order')} ${attribute('lang')}`;
    const keys = exports.xsltComputeSortResultInternal(transformation, sort, isNumeric, 0);
    if (settings === ' ' && sortsByCodePoint(library.job.shelf.documents)) return keys;
    const length = keys && heap.field(heap.field(transformation, TRANSFORMATION.nodeList), NODE_SET.length);
    const values = Array.from({ length }, (_, at) => heap.field(keys, at * 4));
    replaceWithRanks(heap, values.filter(Boolean), collatorFor(settings));
    return keys;
  });
}
