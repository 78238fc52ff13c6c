// Values in CSV. A cell that holds one is put together first, and then quoted as a whole where it must be.
import { asInertCell, SEPARATORS } from '../../formats/csv.js';
import { joinWithin } from '../../formats/limits.js';
import type { ExpressionOptions } from '../expression.js';
import { compileTemplate, splitTemplate, type Template } from '../template.js';

/** Stands for each `{{ }}` while the template is cut into cells. */
const VALUE = '\0';

/** A reader of CSV may take any of these for the separator. A reader of TSV takes only the tab. */
const NEEDS_QUOTES = /[",;\t|\r\n]/;
const NEEDS_QUOTES_AMONG_TABS = /["\t\r\n]/;

export async function compileCsvTemplate(template: string, options: ExpressionOptions): Promise<Template> {
  const parts = splitTemplate(template);
  const values = parts.filter((_, index) => index % 2 === 1).map((expression) => `{{${expression}}}`);
  const marked = parts.filter((_, index) => index % 2 === 0).join(VALUE);
  const separator = separatorOf(marked);
  const cell = new RegExp(String.raw`( *"(?:[^"]|"")*" *|[^${separator}\r\n]+)`);
  const hasOneColumn = !marked.includes(separator);
  const needsQuotes = separator === '\t' ? NEEDS_QUOTES_AMONG_TABS : NEEDS_QUOTES;
  const pieces: Template[] = [];
  for (const piece of marked.split(cell)) {
    if (!piece.includes(VALUE)) {
      pieces.push(() => piece);
      continue;
    }
    const quoted = /^ *"(.*)" *$/s.exec(piece)?.[1]?.replaceAll('""', '"');
    const content = quoted ?? piece;
    const fill = await compileTemplate(
      content.replaceAll(VALUE, () => values.shift() as string),
      options,
    );
    const startsWithValue = content.trimStart().startsWith(VALUE);
    pieces.push((scene) => {
      const filled = fill(scene);
      const text = startsWithValue ? asInertCell(filled) : filled;
      // An empty line would be read as no row.
      const isQuoted = quoted !== undefined || (text === '' ? hasOneColumn : needsQuotes.test(text));
      return isQuoted ? `"${text.replaceAll('"', '""')}"` : text;
    });
  }
  return (scene, limit = scene.run.maxBody) => joinWithin(limit, pieces, (piece) => piece(scene));
}

/** The separator that the template has most often outside quotes, or else a comma. */
function separatorOf(template: string): string {
  const unquoted = template.replace(/"[^"]*"/g, '');
  const countOf = (separator: string) => unquoted.split(separator).length;
  return SEPARATORS.reduce((most, separator) => (countOf(separator) > countOf(most) ? separator : most));
}
