// The form in which a reply's notes cross a queue or are stored: as headers with names of our own. Stored results and
// parked replies hold these names, so none may change.
import type { Headers, Relocation, ReplyNotes } from './message.js';

const HEAD_LENGTH = 'Replyway-Content-Length';
const REPEATED = 'Replyway-Repeated';
const RELOCATIONS = {
  location: { url: 'Replyway-Location-Url', path: 'Replyway-Location-Path' },
  contentLocation: { url: 'Replyway-Content-Location-Url', path: 'Replyway-Content-Location-Path' },
};
/** Paths with spaces between them, each after `url:` or `path:`. */
const LINKS = 'Replyway-Links';
const KEEPS_BYTES = 'Replyway-Keeps-Bytes';

const RELOCATION_NAMES = Object.values(RELOCATIONS).flatMap(({ url, path }) => [url, path]);
const NAMES = [HEAD_LENGTH, REPEATED, LINKS, KEEPS_BYTES, ...RELOCATION_NAMES];

/** In lower case. Callers' and backends' headers of these names are dropped, or a queue would make notes of them. */
export const NOTE_NAMES: ReadonlySet<string> = new Set(NAMES.map((name) => name.toLowerCase()));

const formOf = ({ wasUrl }: Relocation) => (wasUrl ? 'url' : 'path');

export function notesAsHeaders(notes: ReplyNotes): Record<string, string> {
  const { headLength, repeatedHeaders, links, keepsBytes } = notes;
  const headers: Record<string, string> = {};
  for (const key of ['location', 'contentLocation'] as const) {
    const relocation = notes[key];
    if (relocation) headers[RELOCATIONS[key][formOf(relocation)]] = relocation.path;
  }
  if (links) headers[LINKS] = links.map((link) => `${formOf(link)}:${link.path}`).join(' ');
  if (headLength !== undefined) headers[HEAD_LENGTH] = headLength;
  if (repeatedHeaders) headers[REPEATED] = repeatedHeaders.join();
  if (keepsBytes) headers[KEEPS_BYTES] = 'true';
  return headers;
}

export function notesIn(headers: Headers): ReplyNotes {
  const text = (name: string) => headers[name]?.toString();
  const relocation = (names: { url: string; path: string }): Relocation | undefined => {
    const path = text(names.url) ?? text(names.path);
    return path === undefined ? undefined : { path, wasUrl: names.url in headers };
  };
  return {
    headLength: text(HEAD_LENGTH),
    repeatedHeaders: text(REPEATED)?.split(','),
    location: relocation(RELOCATIONS.location),
    contentLocation: relocation(RELOCATIONS.contentLocation),
    links: text(LINKS)?.split(' ').map(linkIn),
    keepsBytes: KEEPS_BYTES in headers,
  };
}

const linkIn = (text: string): Relocation => ({
  path: text.slice(text.indexOf(':') + 1),
  wasUrl: text.startsWith('url:'),
});
