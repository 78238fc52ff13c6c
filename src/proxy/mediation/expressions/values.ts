import type { Node } from '@xmldom/xmldom';
import type { Run } from '../run.js';

/** Part of a payload. As text, a JSON string has no quotes, and an element with no child element no tags. */
export interface Fragment {
  readonly text: string;
  readonly isTrue: boolean;
  readonly json?: string;
  readonly xml?: string;
  readonly nodes?: readonly Node[];
}

/** Undefined where a look-up or a path finds nothing. */
export type Value = string | number | boolean | Fragment | undefined;

export type Expression = (run: Run) => Value;

export const stringOf = (value: Value): string => (typeof value === 'object' ? value.text : String(value ?? ''));

export const isTrue = (value: Value): boolean => (typeof value === 'object' ? value.isTrue : Boolean(value));

/** A pattern that must match the whole text. A leading `(?i)` sets flags, as in Java. */
export function wholePattern(pattern: string): RegExp {
  const [prefix = '', flags = ''] = /^\(\?([is]+)\)/.exec(pattern) ?? [];
  const { source } = new RegExp(pattern.slice(prefix.length));
  return new RegExp(`^(?:${source})$`, flags);
}
