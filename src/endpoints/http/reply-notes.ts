// Finishes a response by its reply's notes: what needs the caller's own address, or its method.
import type { IncomingMessage } from 'node:http';
import type { Relocation, ReplyNotes } from '../../proxy/message.js';
import { encodeValue, headerIn, withValuesChanged } from './headers.js';
import { mountOf, originOf } from './inbound/caller-address.js';

/** The headers that may hold an address of the backend's, each with its note. */
export const ADDRESS_HEADERS = [
  { header: 'location', note: 'location' },
  { header: 'content-location', note: 'contentLocation' },
] as const;

/** An address in `Link`, or quoted text, in which angle brackets mean nothing. */
const LINK_PART = /"(?:[^"\\]|\\.)*"?|<([^<>\s]*)>/g;

/** A `Link` header with each address replaced by what `replacementFor` gives, if it gives anything. */
export function withLinksReplaced(header: string, replacementFor: (address: string) => string | undefined): string {
  return header.replace(LINK_PART, (part, address?: string) =>
    address ? `<${replacementFor(address) ?? address}>` : part,
  );
}

/** A response's flat list of headers, finished. */
export function withNotesApplied(raw: string[], notes: ReplyNotes, request: IncomingMessage): string[] {
  // A step may have set another value since the note was made, and that is left alone.
  const addressFor = (written: string, relocations: readonly Relocation[]) => {
    const relocation = relocations.find(({ path }) => encodeValue(path) === written);
    return relocation && (relocation.wasUrl ? originOf(request) : '') + mountOf(request) + written;
  };
  let headers = raw;
  for (const { header, note } of ADDRESS_HEADERS) {
    const relocation = notes[note];
    if (relocation) headers = withValuesChanged(headers, header, (value) => addressFor(value, [relocation]) ?? value);
  }
  const { links, headLength = '' } = notes;
  if (links) {
    const finished = (value: string) => withLinksReplaced(value, (address) => addressFor(address, links));
    headers = withValuesChanged(headers, 'link', finished);
  }
  const lacksLength = request.method === 'HEAD' && headerIn(headers, 'content-length') === undefined;
  return lacksLength && /^\d+$/.test(headLength) ? [...headers, 'Content-Length', headLength] : headers;
}
