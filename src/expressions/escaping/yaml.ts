// Values in YAML. Each is written as JSON, which YAML reads too.
import { parseAllDocuments, Scalar, visit } from 'yaml';
import type { Escaping, Writer } from './escaping.js';
import { asJsonLine, inJsonString } from './json.js';

/** YAML allows these only as escapes, or its version 1.1 takes them for line breaks. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

const printable = (json: string) =>
  json.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

const AS_SCALAR: Writer = { write: (value) => printable(asJsonLine(value)) };
const IN_QUOTES: Writer = { write: (value) => printable(inJsonString(value)) };

const markOf = (index: number) => `ReplywayValue${index}x`;
const MARKS = /ReplywayValue(\d+)x/g;

/** The escaping for one template, given its literal text. A value must be a whole scalar, or be in double quotes. */
export function inYaml(literals: readonly string[]): Escaping {
  const sample = literals.reduce((text, literal, index) => text + markOf(index - 1) + literal);
  const writers = new Map<number, Writer>();
  for (const document of parseAllDocuments(sample)) {
    if (document.errors[0]) throw new Error(`the template is not valid YAML (${document.errors[0].code})`);
    visit(document, {
      Scalar(_key, { type, source = '' }) {
        for (const [mark, index] of source.matchAll(MARKS)) {
          if (type === Scalar.QUOTE_DOUBLE) writers.set(Number(index), IN_QUOTES);
          else if (type === Scalar.PLAIN && source === mark) writers.set(Number(index), AS_SCALAR);
        }
      },
    });
  }
  let next = 0;
  return ({ expression }) => {
    const writer = writers.get(next++);
    if (!writer) throw new Error(`{{ ${expression} }} in YAML must be a whole value, or be inside double quotes`);
    return writer;
  };
}
