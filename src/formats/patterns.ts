import { LIGHT, needWorkerIf, workload } from './workload.js';

/** Gives the most steps that an expression could take, with backtracking, on a text of some length. */
export function effortOf({ source }: RegExp): (length: number) => number {
  const outline = source.replace(/\\[pPu]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|(?<=\()\?/g, 'a');
  const count = (marks: RegExp) => outline.match(marks)?.length ?? 0;
  const [repeats, choices] = [count(/[*+]|\{\d+,/g), count(/[?|]/g)];
  const isExponential = repeats + choices > 0 && /\)[*+{]/.test(outline);
  const degree = Math.max(1, repeats + (outline.startsWith('^') ? 0 : 1));
  return (length) => (isExponential ? (2 + repeats + choices) ** length : length ** degree * (1 + choices));
}

/** A match cannot be interrupted, so one that could take long is left to a worker. */
class CautiousPattern extends RegExp {
  readonly #effort = effortOf(this);

  override exec(text: string): RegExpExecArray | null {
    needWorkerIf(this.#effort(text.length) > LIGHT.patternSteps);
    return super.exec(text);
  }
}

export const cautiously = (source: string, flags: string): RegExp =>
  new (workload.isInWorker ? RegExp : CautiousPattern)(source, flags);

/** A regular expression. A leading `(?i)`, `(?s)` or `(?u)` sets that flag. */
export function patternOf(written: string, moreFlags = ''): RegExp {
  const [prefix = '', flags = ''] = /^\(\?([isu]+)\)/.exec(written) ?? [];
  return cautiously(written.slice(prefix.length), flags + moreFlags);
}

/** The same, but it must match the whole text. */
export function wholePattern(written: string): RegExp {
  const { source, flags } = patternOf(written);
  return cautiously(`^(?:${source})$`, flags);
}
