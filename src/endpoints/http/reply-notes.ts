// What the call to a backend knows of a reply, and only the listener can finish. A queue may lie between the two, so
// it travels in headers, which no HTTP caller sees.
import type { IncomingMessage } from 'node:http';
import { REPEATED_HEADERS } from '../../proxy/end-to-end.js';
import { headerOf, type Headers } from '../../proxy/message.js';
import { mountOf, originOf } from './inbound/caller-address.js';

/** The length of the body that a reply to HEAD stands for. */
export const HEAD_LENGTH = 'Replyway-Content-Length';

/** Each repeats a header that now holds a path of ours. `url` was a whole URL, and becomes one again. */
export const ADDRESS_NOTES = [
  { header: 'location', url: 'Replyway-Location-Url', path: 'Replyway-Location-Path' },
  { header: 'content-location', url: 'Replyway-Content-Location-Url', path: 'Replyway-Content-Location-Path' },
] as const;

const NOTES = new Set([HEAD_LENGTH, REPEATED_HEADERS, ...ADDRESS_NOTES.flatMap(({ url, path }) => [url, path])]);

/** In lower case. A caller's own are dropped, since a replier that copies its request would make notes of them. */
export const NOTE_NAMES: ReadonlySet<string> = new Set([...NOTES].map((name) => name.toLowerCase()));

/** The value of the note `REPEATED_HEADERS`, or empty text where none is needed. */
export function repeatedIn(reply: Headers, request: Headers): string {
  const isRepeated = (name: string) => !/^x-request-id$/i.test(name) && headerOf(request, name) === String(reply[name]);
  return Object.keys(reply).filter(isRepeated).join();
}

/** A response's flat list of headers, with its notes acted on and taken out. */
export function withNotesApplied(headers: readonly string[], request: IncomingMessage): readonly string[] {
  if (!headers.some((part) => part.startsWith('Replyway-'))) return headers;
  const all = Array.from({ length: headers.length / 2 }, (_, at) => headers.slice(at * 2, at * 2 + 2)) as Line[];
  const notes = new Map(all.filter(([name]) => NOTES.has(name)));
  const lines = all.filter(([name]) => !NOTES.has(name));
  const lineOf = (header: string) => lines.find(([name]) => name.toLowerCase() === header);
  for (const { header, url, path } of ADDRESS_NOTES) {
    const line = lineOf(header);
    // A step may have set another value since.
    if (line && line[1] === (notes.get(url) ?? notes.get(path)))
      line[1] = (notes.has(url) ? originOf(request) : '') + mountOf(request) + line[1];
  }
  const length = notes.get(HEAD_LENGTH) ?? '';
  if (request.method === 'HEAD' && /^\d+$/.test(length) && !lineOf('content-length'))
    lines.push(['Content-Length', length]);
  return lines.flat();
}

type Line = [name: string, value: string];
