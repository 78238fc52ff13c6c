import type { Location } from '../../config/problems.js';

export interface Parameter {
  readonly name: string;
  readonly value: string;
  readonly location: Location;
}

/** The entries of a Java properties file. */
export function readProperties(text: string, file: string): Parameter[] {
  const unescape = (written: string) =>
    written.replace(/\\(?:u([\da-f]{4})|(.))/gi, (_escape, code?: string, character?: string) =>
      code ? String.fromCharCode(parseInt(code, 16)) : (character ?? ''),
    );
  const lines = text.split(/\r\n?|\n/);
  const parameters: Parameter[] = [];
  for (let index = 0; index < lines.length; index++) {
    const location = { file, line: index + 1, column: 1 };
    let line = lines[index]?.trim() ?? '';
    if (/^([#!]|$)/.test(line)) continue;
    while (/(?<!\\)(\\\\)*\\$/.test(line)) line = line.slice(0, -1) + (lines[++index]?.trim() ?? '');
    const [, name = '', value = ''] = /^((?:\\.|[^\s=:\\])*)\s*[=:]?\s*(.*)$/.exec(line) ?? [];
    parameters.push({ name: unescape(name), value: unescape(value), location });
  }
  return parameters;
}
