// Values in JSON, and in formats that hold one JSON value on each line.
import { JSON_NUMBER } from '../../formats/json.js';
import { jsonTextIn, stringOf, type Value } from '../values.js';
import type { Escaping } from './escaping.js';

/** A quote, a backslash, a control character or a surrogate. Naming the other characters is the quickest test. */
const NEEDS_ESCAPE = /[^ !#-[\]-\ud7ff\ue000-\uffff]/;

export function inJsonString(value: Value): string {
  const text = stringOf(value);
  return NEEDS_ESCAPE.test(text) ? JSON.stringify(text).slice(1, -1) : text;
}

function asJsonValue(value: Value): string {
  if (value === undefined) return 'null';
  const json = jsonTextIn(value);
  if (json !== undefined) return json;
  const text = stringOf(value);
  return text === 'true' || text === 'false' || JSON_NUMBER.test(text) ? text : JSON.stringify(text);
}

/** JSON has a line break or a tab only between its tokens, so a space can take their place. */
export const asJsonLine = (value: Value): string => asJsonValue(value).replace(/[\r\n\t]+/g, ' ');

/** Whether text ends inside double quotes, in which a backslash escapes the next character. */
export const endsInQuotes = (text: string): boolean => text.replace(/\\./gs, '').split('"').length % 2 === 0;

export const inJson: Escaping = ({ before }) =>
  endsInQuotes(before) ? { write: inJsonString, opening: '"' } : { write: asJsonValue };

export const inJsonLines: Escaping = ({ before }) =>
  endsInQuotes(before) ? { write: inJsonString, opening: '"' } : { write: asJsonLine };
