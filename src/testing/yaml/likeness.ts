// Compares a message with what a test says of it.
import { isUtf8 } from 'node:buffer';
import type { Path } from '../../config/problems.js';
import { isObject, writeJson, type Json } from '../../formats/json.js';
import { fixedForm, hexForm, jsonForm, jsonIn, textIn } from '../forms.js';
import type { Observed } from '../suite.js';
import type { Likeness } from './schema.js';

interface Difference {
  /** Within the likeness. */
  readonly path: Path;
  /** Such as "status", to follow "the reply's". */
  readonly part: string;
  readonly expected: string;
  readonly actual: string;
}

const FACTS = [
  'status',
  'method',
  'url',
  'routingKey',
  'correlationId',
  'priority',
  'type',
  'group',
  'persistent',
  'kind',
  'delay',
] as const;
export const NONE = '(none)';

export const withoutOrigin = (url: string): string => url.replace(/^\w+:\/\/[^/]*/, '');
export const bodyText = (body: NonNullable<Likeness['body']>): string =>
  typeof body === 'string' ? body : writeJson(body as Json);

/** All but `values`. `fileAt` gives the bytes of a file that the test names. */
export function differencesOf(wanted: Likeness, message: Observed, fileAt: (name: string) => Buffer): Difference[] {
  const found: Difference[] = [];
  const compare = (path: Path, part: string, [expected, actual]: readonly [string, string]) =>
    expected === actual || found.push({ path, part, expected, actual });
  for (const fact of FACTS.filter((one) => wanted[one] !== undefined)) {
    const expected = String(wanted[fact]);
    const actual = String(message.facts[fact] ?? NONE);
    compare([fact], fact, [expected, fact === 'url' && expected.startsWith('/') ? withoutOrigin(actual) : actual]);
  }
  for (const [name, value] of Object.entries(wanted.headers ?? {})) {
    const expected = String(value ?? NONE);
    const actual = message.headers.get(name.toLowerCase()) ?? NONE;
    // A content type's parameters count only where the test gives some.
    const isBareType = /^content-type$/i.test(name) && !expected.includes(';');
    compare(['headers', name], `header ${name}`, [expected, isBareType ? actual.replace(/\s*;.*/s, '') : actual]);
  }
  const { body, file, includes, matches } = wanted;
  if (body !== undefined) compare(['body'], 'body', comparable(bodyText(body), textIn(message)));
  if (file !== undefined && !fileAt(file).equals(message.body)) {
    const bytes = fileAt(file);
    const texts = isUtf8(bytes) && comparable(bytes.toString().replace(/^\ufeff/, ''), textIn(message));
    compare(['file'], 'body', texts || [hexForm(bytes), hexForm(message.body)]);
  }
  if (typeof includes === 'object') compare(['includes'], 'body', comparableParts(bodyText(includes), textIn(message)));
  else if (includes !== undefined && !textIn(message).includes(String(includes)))
    compare(['includes'], 'body', [`…${includes}…`, textIn(message)]);
  if (matches !== undefined && !new RegExp(matches).test(textIn(message)))
    found.push({ path: ['matches'], part: 'body', expected: `/${matches}/`, actual: textIn(message) });
  return found;
}

/** Other text must be the same, but for the kind of line break and a last one, which a file or a YAML block decides. */
function comparable(expected: string, actual: string): [string, string] {
  const form = fixedForm(expected);
  if (form !== undefined) return [form, fixedForm(actual) ?? actual];
  const plain = (text: string) => text.replaceAll('\r\n', '\n').replace(/\n$/, '');
  return [plain(expected), plain(actual)];
}

function comparableParts(expected: string, actual: string): [string, string] {
  const wanted = jsonIn(expected) as Json;
  const found = jsonIn(actual);
  return [jsonForm(wanted), found === undefined ? actual : jsonForm(narrowed(found, wanted))];
}

/** `value` without the members that `wanted` does not mention, at any depth. */
function narrowed(value: Json, wanted: Json | undefined): Json {
  if (Array.isArray(value) && Array.isArray(wanted)) return value.map((item, index) => narrowed(item, wanted[index]));
  if (!isObject(value) || !isObject(wanted)) return value;
  const members = Object.entries(value).filter(([key]) => Object.hasOwn(wanted, key));
  return Object.fromEntries(members.map(([key, member]) => [key, narrowed(member, wanted[key])]));
}
