// The parts of texts and bodies that a trace keeps. None of them keeps the whole in memory.
import { utf8Of } from '../../formats/text.js';
import type { Payload } from '../message.js';

/** The most bytes that are shown of one body or value. */
const LONGEST = 4096;
/** Bytes kept on each side of a cut and never shown, so that a secret which the cut splits is still recognised. */
const MARGIN = 2048;
/** Bytes that are shown on each side of an edit. */
const CONTEXT = 40;

export class Excerpt {
  constructor(
    private readonly text: string,
    private readonly marginBefore = '',
    private readonly marginAfter = '',
  ) {}

  get withMargins(): string {
    return this.marginBefore + this.text + this.marginAfter;
  }

  /** The text without its secrets, and with `…` where it is cut. */
  shown(hide: (text: string) => string): string {
    const { marginBefore, marginAfter } = this;
    const whole = hide(this.withMargins);
    if (!marginBefore && !marginAfter) return whole;
    const characters = Array.from(whole);
    const rest = characters.slice(sharedAtStart(characters, Array.from(hide(marginBefore))));
    const middle = rest.slice(0, rest.length - sharedAtEnd(rest, Array.from(hide(marginAfter))));
    return `${marginBefore && '…'}${middle.join('')}${marginAfter && '…'}`;
  }
}

export function excerptOfText(text: string): Excerpt {
  const start = Buffer.from(text.slice(0, LONGEST + MARGIN));
  return excerptOf(start, 0, start.length);
}

export function excerptOfBody(payload: Payload): Excerpt {
  const text = textIn(payload);
  return text ? excerptOf(text, 0, text.length) : new Excerpt(`(${payload.body.length} bytes that are not text)`);
}

/** The part of a body that has changed, before and after. Of one that is short or mostly new, it is the start of the new one. */
export function excerptsOfEdit(earlier: Payload, later: Payload): { before?: Excerpt; after: Excerpt } {
  const before = textIn(earlier);
  const after = textIn(later);
  if (!before || !after) return { after: excerptOfBody(later) };
  const start = sharedAtStart(before, after);
  const end = sharedAtEnd(before.subarray(start), after.subarray(start));
  const isSmallEdit = start + end > Math.max(4 * CONTEXT, before.length / 2, after.length / 2);
  if (!isSmallEdit && start < LONGEST / 2) return { after: excerptOf(after, 0, after.length) };
  const edited = (text: Buffer) => excerptOf(text, start - CONTEXT, text.length - end + CONTEXT);
  return { before: edited(before), after: edited(after) };
}

/** The body as UTF-8, if it is text. */
function textIn(payload: Payload): Buffer | undefined {
  try {
    const text = utf8Of(payload);
    return text.includes(0) ? undefined : text;
  } catch {
    return undefined;
  }
}

/** The bytes from `from` to `to`, or as many of them as may be shown. */
function excerptOf(text: Buffer, from: number, to: number): Excerpt {
  const start = startOfCharacter(text, from);
  const end = startOfCharacter(text, Math.min(to, start + LONGEST));
  const part = (first: number, last: number) => text.toString('utf8', first, last);
  return new Excerpt(
    part(start, end),
    part(startOfCharacter(text, start - MARGIN), start),
    part(end, startOfCharacter(text, end + MARGIN)),
  );
}

/** The nearest offset, at or before `offset`, that splits no UTF-8 character. */
function startOfCharacter(text: Buffer, offset: number): number {
  let at = Math.max(0, Math.min(offset, text.length));
  while (at > 0 && ((text[at] ?? 0) & 0xc0) === 0x80) at--;
  return at;
}

function sharedAtStart<Item>(one: ArrayLike<Item>, other: ArrayLike<Item>): number {
  const most = Math.min(one.length, other.length);
  let count = 0;
  while (count < most && one[count] === other[count]) count++;
  return count;
}

function sharedAtEnd<Item>(one: ArrayLike<Item>, other: ArrayLike<Item>): number {
  const most = Math.min(one.length, other.length);
  let count = 0;
  while (count < most && one[one.length - 1 - count] === other[other.length - 1 - count]) count++;
  return count;
}
