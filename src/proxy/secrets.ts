// Finds secrets in text, by their values or by how they are written.
import { isCredential } from './end-to-end.js';
import type { Message } from './message.js';
import { escapeXml } from '../formats/xml-text.js';

export const HIDDEN = '(hidden)';

/** A shorter value would match ordinary text. */
export const SHORTEST_SECRET = 4;

/** A shorter cookie is a setting, such as `true` or `en-US`. */
const SHORTEST_COOKIE = 6;

const SECRET_WORDS = [
  'pass(?:w(?:or)?d|phrase|code)|pwd|(?<!by|com|sur|tres|over|under)pass',
  'secret|token|jwt|assertion|authorization|cookie|credential|signature|session[-_]?id',
  '(?:api|access|private|signing|encryption|subscription|license|account|auth|master|shared|client|app|session)[-_.]?key',
];
/** The end of a secret's name, as in `db_pass`, `secretKey` or `STRIPE_SECRET_KEY`. */
const NAME = String.raw`(?:${SECRET_WORDS.join('|')})(?:[-_.]?(?:key|hash|value|base|string|\d{1,3})){0,2}s?`;
const SECRET_NAME = new RegExp(`${NAME}$`, 'i');

/** The ways in which text gives a secret. In each, the first group stays and the rest is hidden. */
const FORMS = [
  /\b((?:Bearer|Basic) +)(?=[a-z]*[\d_.~+/=A-Z-])(?![A-Z][a-z]+\b)[\w.~+/=-]{8,}/g,
  /()(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]*/g,
  /(:\/\/[^\s/:@]*:)[^\s/@]+(?=@)/g,
  new RegExp(String.raw`(${NAME}(?:\s[^<>]{0,200})?>)[^<\s][^<]*(?=</|$)`, 'gi'),
  // An element whose text is on a line of its own or in CDATA, and a field of a multipart form.
  new RegExp(String.raw`(<[\w.:-]{0,100}?${NAME}(?:\s[^<>]{0,200})?(?<!/)>\s{1,200})[^<\s][^<]*(?=</|$)`, 'gi'),
  new RegExp(String.raw`(${NAME}(?:\s[^<>]{0,200})?>\s{0,200}<!\[CDATA\[)(?:(?!\]\]>)[^])+`, 'gi'),
  new RegExp(String.raw`(\bname="[^"]{0,100}?${NAME}"\r?\n(?:[\w-]{1,50}:.{0,200}\r?\n){0,3}\r?\n).+`, 'gi'),
  new RegExp(String.raw`(${NAME}\\"\s*:\s*\\")[^\\]+`, 'gi'),
  new RegExp(String.raw`(${NAME}["']?\s*[:=]\s*")(?:[^"\\]|\\.)+`, 'gi'),
  new RegExp(String.raw`(${NAME}["']?\s*[:=]\s*')[^']+`, 'gi'),
  new RegExp(String.raw`(${NAME}["']?\s*[:=]\s*)(?!Bearer |Basic |\(hidden\))[^\s"'&,;<{}[\]\\]+`, 'gi'),
];

/** Whether a header, a property or a parameter of this name holds a secret. */
export const isSecretName = (name: string): boolean => isCredential(name.toLowerCase()) || SECRET_NAME.test(name);

/** The values that a header with credentials gives away: all of it, each cookie, a token, or a login's password. */
export function partsOfCredential(value: string): string[] {
  const [, scheme, token = ''] = /^(\w+) +(\S+)$/.exec(value) ?? [];
  const login = scheme?.toLowerCase() === 'basic' ? Buffer.from(token, 'base64').toString() : '';
  const cookies = value
    .split(';')
    .map((pair) => pair.slice(pair.indexOf('=') + 1).trim())
    .filter((cookie) => cookie.length >= SHORTEST_COOKIE);
  return [value, token, login.slice(login.indexOf(':') + 1), ...cookies];
}

/** The secrets in a request's headers, path parameters and query. */
export function credentialsIn({ headers, http }: Message): string[] {
  const named = [
    ...Object.entries(headers),
    ...Object.entries(http?.params ?? {}),
    ...new URLSearchParams(http?.query),
  ];
  return named.flatMap(([name, value]) => (isSecretName(name) ? partsOfCredential(String(value)) : []));
}

export function hideKnownSecrets(text: string, known: readonly string[]): string {
  const quoted = known.filter((secret) => secret.length >= SHORTEST_SECRET && text.includes(secret));
  let shown = text;
  for (const secret of quoted.sort((one, other) => other.length - one.length)) shown = shown.replaceAll(secret, HIDDEN);
  return shown;
}

/** As much of its input as `JSON.parse` quotes in an error, with the dots that follow. */
const QUOTED_START = 10;

/** The base64 of a shorter secret would match parts of other base64. */
const SHORTEST_IN_BASE64 = 6;

/** A secret as it is, in base64, and as a URL, a form, JSON, XML or a parser's error would quote it. */
export function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inUrl = encodeURIComponent(bytes.toString());
  const inForm = new URLSearchParams({ '': secret }).toString().slice(1);
  const spellings = [secret, inUrl, inForm, JSON.stringify(secret).slice(1, -1), escapeXml(secret)];
  if (bytes.length >= SHORTEST_IN_BASE64) spellings.push(...base64SpellingsOf(bytes));
  if (secret.length > QUOTED_START) spellings.push(`${secret.slice(0, QUOTED_START)}"...`);
  return [...new Set(spellings)];
}

/**
 * Base64 writes three bytes at a time, so within a longer text, such as `user:password`, a secret has one of three
 * spellings. The characters at its ends are left off, since they depend on its neighbours too.
 */
function base64SpellingsOf(secret: Buffer): string[] {
  return [0, 1, 2].flatMap((bytesBefore) => {
    const shifted = Buffer.concat([Buffer.alloc(bytesBefore), secret]);
    const start = Math.ceil((bytesBefore * 4) / 3);
    const end = Math.floor((shifted.length * 4) / 3);
    return [shifted.toString('base64').slice(start, end), shifted.toString('base64url').slice(start, end)];
  });
}

/** The values that a text gives as passwords or tokens. */
export function secretsWrittenIn(text: string): string[] {
  return FORMS.flatMap((form) => Array.from(text.matchAll(form), ([all, kept = '']) => all.slice(kept.length).trim()));
}

/** Text without the `known` secrets, and without whatever is written as a password or a token is. */
export function hideSecrets(text: string, known: readonly string[]): string {
  return FORMS.reduce((shown, form) => shown.replace(form, `$1${HIDDEN}`), hideKnownSecrets(text, known));
}
