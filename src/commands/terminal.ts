// Prepares text for a terminal.

const escaped = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** Text from a message or a server on one line, with nothing in it that a terminal would obey. */
export const oneLine = (text: string): string => text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, escaped);

/** The same, keeping its line breaks and tabs. */
export const printable = (text: string): string => text.replace(/(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}]/gu, escaped);

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
