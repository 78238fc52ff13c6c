// Writes the edited text of a dead letter as its body was written: its charset, byte order mark and line ends.
import { diffArrays } from 'diff';
import { encodeText, encodingOf, mediaTypeOf } from '../formats/text.js';
import type { Letter } from './letter.js';

const BYTE_ORDER_MARKS = new Map([
  ['utf-8', Buffer.of(0xef, 0xbb, 0xbf)],
  ['utf-16le', Buffer.of(0xff, 0xfe)],
  ['utf-16be', Buffer.of(0xfe, 0xff)],
]);

/** Comparing takes the square of this. Where more lines differ, they are paired in order. */
const MOST_LINES_CHANGED = 2000;

/** Joins `lines`. Each that is also in `original` keeps its line end, and a changed one that of the line it replaces. */
export function withLineEndsOf(original: string, lines: readonly string[]): string {
  const oldLines = original.split(/\r\n?|\n/);
  const oldEnds = original.match(/\r\n?|\n/g) ?? [];
  const changes = diffArrays(oldLines, [...lines], { maxEditLength: MOST_LINES_CHANGED }) ?? [
    { added: false, removed: false, count: lines.length },
  ];
  const ends: string[] = [];
  let nextOld = 0;
  /** How many lines the previous change removed. An addition that follows it replaces them. */
  let replaced = 0;
  for (const { added, removed, count } of changes) {
    for (let line = 0; line < count && !removed; line++) {
      const isNew = added && line >= replaced;
      const own = isNew ? undefined : oldEnds[nextOld - (added ? replaced : 0) + line];
      ends.push(own ?? ends.at(-1) ?? oldEnds[0] ?? '\n');
    }
    if (!added) nextOld += count;
    replaced = removed ? count : 0;
  }
  return lines.map((line, index) => (index < lines.length - 1 ? `${line}${ends[index]}` : line)).join('');
}

/** The bytes of `text` as the new body of `letter`, which is now to have `contentType`. */
export function encodedFor(letter: Letter, text: string, contentType: string | undefined): Buffer {
  const { body, kind } = letter.message;
  const isAlwaysUtf8 = kind === 'text' || kind === 'map';
  const before = isAlwaysUtf8 ? 'utf-8' : charsetOf(body, letter.contentType);
  const oldMark = BYTE_ORDER_MARKS.get(before);
  const hadMark = oldMark !== undefined && oldMark.equals(body.subarray(0, oldMark.length));
  const unmarked = text.replace(/^\uFEFF/, '');

  const named = mediaTypeOf(contentType ?? '').charset;
  // Otherwise the new content type or XML declaration decides, since either may have been edited.
  const keepsCharset = isAlwaysUtf8 || ((hadMark || before.startsWith('utf-16')) && (!named || named === 'utf-16'));
  const charset = keepsCharset ? before : charsetOf(Buffer.from(unmarked), contentType);
  const mark = hadMark || unmarked !== text ? BYTE_ORDER_MARKS.get(charset) : undefined;
  const bytes = isAlwaysUtf8
    ? Buffer.from(unmarked)
    : encodeText(unmarked, charset, charset === before ? body : undefined);
  return mark ? Buffer.concat([mark, bytes]) : bytes;
}

const charsetOf = (body: Buffer, contentType: string | undefined) =>
  encodingOf({ body, kind: 'bytes', contentType }).toLowerCase();
