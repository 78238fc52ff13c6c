// Reads Java properties files.
import type { Location } from '../../config/problems.js';
import { Unsupported } from './report.js';

export interface Parameter {
  readonly name: string;
  readonly value: string;
  readonly location: Location;
}

export const NOT_UTF8 = 'a character in this line is not valid UTF-8; save the file as UTF-8';

const CONTROLS: Record<string, string> = { t: '\t', n: '\n', r: '\r', f: '\f' };

/** An odd number of backslashes at its end joins a line to the next. */
function isContinued(line: string): boolean {
  let count = 0;
  while (line[line.length - 1 - count] === '\\') count++;
  return count % 2 === 1;
}

/** The entries of a Java properties file. */
export function readProperties(text: string, file: string): Parameter[] {
  const unescape = (written: string) =>
    written.replace(/\\(?:u([\da-f]{4})|(.))/gi, (_escape, code?: string, character?: string) =>
      code ? String.fromCharCode(parseInt(code, 16)) : (CONTROLS[character ?? ''] ?? character ?? ''),
    );
  const lines = text.split(/\r\n?|\n/);
  const parameters: Parameter[] = [];
  for (let index = 0; index < lines.length; index++) {
    const location = { file, line: index + 1, column: 1 };
    let line = lines[index]?.trimStart() ?? '';
    if (/^([#!]|$)/.test(line)) continue;
    const parts = [];
    for (; isContinued(line); line = lines[++index]?.trimStart() ?? '') parts.push(line.slice(0, -1));
    line = parts.join('') + line;
    if (line.includes('\ufffd')) throw new Unsupported(location, NOT_UTF8);
    const [, name = '', value = ''] = /^((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)$/s.exec(line) ?? [];
    parameters.push({ name: unescape(name), value: unescape(value), location });
  }
  return parameters;
}
