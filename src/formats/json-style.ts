// The choices in writing text as JSON values.
import { wholePattern } from './patterns.js';
import { digitsOf, isObject, type Json } from './json.js';

export interface JsonStyle {
  /** A pattern for text that stays text. */
  readonly keepText?: string;
  readonly empty?: 'null' | 'text';
  readonly nil?: boolean;
  /** What joins a namespace prefix to a name. Without it prefixes are dropped. */
  readonly prefixes?: string;
  readonly declarations?: boolean;
}

const LITERAL = /^(-?(0|[1-9]\d*)(\.\d+)?|true|false)$/;

const primitive = (text: string) => (LITERAL.test(text) ? text : JSON.stringify(text));

/** Gives the function that writes text as JSON: as a number or a boolean if it spells one. */
export function primitiveIn({ keepText }: JsonStyle): (text: string) => string {
  if (keepText === undefined) return primitive;
  const pattern = wholePattern(keepText);
  return (text) => (pattern.test(text) ? JSON.stringify(text) : primitive(text));
}

/** JSON with each value typed as its text would be. */
export function restyled(exact: Json, style: JsonStyle): string {
  const typed = primitiveIn(style);
  const write = (value: Json): string => {
    if (Array.isArray(value)) return `[${value.map(write).join()}]`;
    if (!isObject(value)) return value === null ? 'null' : typed(digitsOf(value) ?? String(value));
    const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${write(member)}`);
    return `{${members.join()}}`;
  };
  return write(exact);
}
