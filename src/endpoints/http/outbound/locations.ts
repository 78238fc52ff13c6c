// Rewrites a backend's `Location`, `Content-Location` and `Link`, so that they lead callers back through the proxy.
import { headerOf, type Message, type Relocation, type ReplyNotes } from '../../../proxy/message.js';
import { decodeValue, headerIn, withValuesChanged } from '../headers.js';
import { ADDRESS_HEADERS, withLinksReplaced } from '../reply-notes.js';

/** The origin of a backend, and the path and query that it was asked for. */
export interface Place {
  readonly origin: string;
  readonly path: string;
}

/** A backend's flat list of headers, and the notes by which the listener finishes the addresses in it. */
export interface Relocated {
  readonly rawHeaders: string[];
  readonly notes?: ReplyNotes;
}

/** Turns each address of the backend's own into the path at which we serve it. */
export function withOurLocations(raw: string[], request: Message, place: () => Place): Relocated {
  let rawHeaders = raw;
  let notes: ReplyNotes | undefined;
  for (const { header, note } of ADDRESS_HEADERS) {
    const written = headerIn(raw, header);
    const ours = written && ourPathFor(written, request, place());
    if (!ours) continue;
    rawHeaders = withValuesChanged(rawHeaders, header, () => ours);
    notes = { ...notes, [note]: relocationOf(written, ours) };
  }
  if (headerIn(raw, 'link') === undefined) return { rawHeaders, notes };

  const links: Relocation[] = [];
  const relocate = (written: string) => {
    const ours = ourPathFor(written, request, place());
    if (ours) links.push(relocationOf(written, ours));
    return ours;
  };
  rawHeaders = withValuesChanged(rawHeaders, 'link', (value) => withLinksReplaced(value, relocate));
  return { rawHeaders, notes: links.length > 0 ? { ...notes, links } : notes };
}

const relocationOf = (written: string, ours: string): Relocation => ({
  path: decodeValue(ours),
  wasUrl: !PATH.test(written),
});

const PATH = /^\/(?![/\\])/;
const WHOLE_URL = /^(?:https?:)?\/\/[^/\\?#]*/i;

const isBelow = (path: string, base: string) => path.startsWith(base) && /^([/?#;]|$)/.test(path.slice(base.length));

/** Undefined for an address that is right as it is: another host's, or one relative to the request's own path. */
function ourPathFor(location: string, request: Message, place: Place): string | undefined {
  const head = PATH.test(location) ? '' : WHOLE_URL.exec(location)?.[0];
  if (head === undefined) return undefined;
  const named = URL.parse(head, place.origin);
  // A backend that heeds X-Forwarded-Proto gives its own host with the caller's scheme.
  const isBackends = named?.host === new URL(place.origin).host;
  if (!isBackends && named?.host !== headerOf(request.headers, 'X-Forwarded-Host')) return undefined;
  const asked = place.path.replace(/\?.*/s, '');
  const theirs = withoutPrefix(location.slice(head.length), request.http?.prefix, asked);
  const [front, back] = basesOf(request.http?.path || asked, asked);
  const knowsOurPaths = front !== '' && isBelow(theirs, front) && !isBelow(asked, front);
  const isMapped = isBelow(theirs, back) && !knowsOurPaths;
  if (!isMapped && !(head && isBackends)) return undefined;
  // Two slashes at the start would name another host.
  return (isMapped ? front + theirs.slice(back.length) : theirs).replace(/^(?:[/\\]+|(?=[?#]|$))/, '/');
}

/** A backend that heeds X-Forwarded-Prefix puts it before its paths. The listener will do that too. */
function withoutPrefix(path: string, prefix: string | undefined, asked: string): string {
  return prefix && isBelow(path, prefix) && !isBelow(asked, prefix) ? path.slice(prefix.length) : path;
}

/** What is left of the caller's path and the backend's, without the segments in which both end. */
function basesOf(...paths: [string, string]): [string, string] {
  const [front = [], back = []] = paths.map((path) => path.split('/').filter(Boolean));
  while (front.length > 0 && front.at(-1) === back.at(-1)) {
    front.pop();
    back.pop();
  }
  return [['', ...front].join('/'), ['', ...back].join('/')];
}
