// Reads a field's name and a file's name from a part's Content-Disposition, in each of the ways that senders write them.
import { createRequire } from 'node:module';
import type * as ContentDisposition from 'content-disposition';
import { bytesOfQuotedPrintable } from './mime-parts.js';
import { percentDecoded, textOf } from './text.js';

type Parameters = Readonly<Record<string, string | undefined>>;

/** Loaded by the first part that is read. Every bridge loads this file, and importing the library costs it megabytes. */
let library: typeof ContentDisposition | undefined;

export function dispositionParameter(header: string, parameter: 'name' | 'filename'): string | undefined {
  const parameters = parametersOf(header);
  const written = parameters[parameter];
  const plain = written === undefined ? undefined : withEncodedWordsRead(written);
  // `filename*` is the better spelling of a file's name. But most backends ignore `name*`, so if it counted for more
  // than `name`, a backend could see another field than the one that was checked.
  if (parameter === 'name' && plain !== undefined) return plain;
  return extendedValueOf(parameters, parameter) ?? plain;
}

/** A header whose quotes all pair up, if a backslash escapes a quote or another backslash and nothing else. */
const WITH_BACKSLASH_ESCAPES = /^[^"]*(?:"(?:[^"\\]|\\["\\])*"(?:\s*;[^"]*|\s*$))*$/;

function parametersOf(header: string): Parameters {
  // The first word is the type, such as `form-data`, which some senders leave out.
  const typed = /^[^;]*=/.test(header) ? `form-data; ${header}` : header;
  // Browsers write a quote as %22, and a backslash as it is. Many libraries put a backslash before either.
  const hasEscapes = typed.includes('\\') && (WITH_BACKSLASH_ESCAPES.test(typed) || /\\"(?!\s*(;|$))/.test(typed));
  library ??= createRequire(import.meta.url)('content-disposition') as typeof ContentDisposition;
  return library.parse(typed, { multipart: !hasEscapes, extended: false }).parameters;
}

/** Undefined where the charset is unknown, or the bytes are not in it. */
function textInCharset(body: Buffer, charset: string): string | undefined {
  try {
    return textOf({ body, kind: 'bytes', contentType: `text/plain; charset=${charset || 'utf-8'}` });
  } catch {
    return undefined;
  }
}

/** RFC 2231: `filename*=utf-8''%E2%82%AC`. Mail libraries cut a long one into `filename*0*`, `filename*1*` and so on. */
function extendedValueOf(parameters: Parameters, name: string): string | undefined {
  const whole = parameters[`${name}*`];
  const encoded = whole ?? joinedSections(parameters, name);
  if (encoded === undefined) return undefined;
  const [start = '', charset = ''] = /^([\w.:-]*)'[\w-]*'/.exec(encoded) ?? [];
  return textInCharset(percentDecoded(Buffer.from(encoded.slice(start.length))), charset);
}

/** The numbered sections as one percent-encoded value. A section without the last star is not encoded yet. */
function joinedSections(parameters: Parameters, name: string): string | undefined {
  let joined: string | undefined;
  for (let number = 0; ; number++) {
    const plain = parameters[`${name}*${number}`];
    const section = parameters[`${name}*${number}*`] ?? plain?.replaceAll('%', '%25').replaceAll("'", '%27');
    if (section === undefined) return joined;
    joined = (joined ?? '') + section;
  }
}

/** RFC 2047: `=?utf-8?B?4oKs?=`, as .NET and mail libraries write it. White space between two such words is no text. */
const ENCODED_WORD = /=\?([\w.:-]+)\?([BQ])\?([^?\s]*)\?=(?:\s+(?==\?))?/gi;

function withEncodedWordsRead(value: string): string {
  return value.replace(ENCODED_WORD, (word, charset: string, encoding: string, text: string) => {
    const isBase64 = encoding.toUpperCase() === 'B';
    const bytes = isBase64 ? Buffer.from(text, 'base64') : bytesOfQuotedPrintable(text.replaceAll('_', ' '));
    return textInCharset(bytes, charset) ?? word;
  });
}
