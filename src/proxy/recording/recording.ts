// Writes into one section of a trace. An exchange that is being traced holds the recording of the section that is running.
import { reasonOf, type Fault } from '../fault.js';
import type { JmsDetails, Message, Payload } from '../message.js';
import { summaryOf } from './details.js';
import { excerptOfBody, excerptsOfEdit, type Excerpt } from './excerpts.js';
import type { Ledger } from './ledger.js';
import type { Entry, Line, Section, TracedMessage } from './trace.js';

/** How many of a loop's items, or of a target's replies, are shown. */
export const MOST_REPEATS = 10;

/** A request as an HTTP backend gets it. */
interface SentHead {
  readonly method: string;
  readonly origin: string;
  readonly path: string;
  /** Names and values in turn. */
  readonly headers: readonly string[];
}

interface SentAddress {
  readonly type: string;
  readonly name: string;
  readonly routingKey?: string;
}

/** A message as a broker gets it. */
interface SentMessage extends JmsDetails, Omit<Payload, 'kind'> {
  readonly kind?: Payload['kind'] | 'map';
  readonly properties: Readonly<Record<string, unknown>>;
}

type Header = readonly [name: string, value: unknown];

export class Recording {
  readonly section: Section<Excerpt>;
  readonly #startedAt = performance.now();
  /** The fault that this section or one inside it has shown already. */
  #shownFault: string | undefined;

  constructor(
    private readonly ledger: Ledger,
    type: Section['type'],
    name: string,
    place?: string,
    private readonly parent?: Recording,
  ) {
    this.section = { type, name: ledger.keep(name), place, entries: [] };
    ledger.noteStart();
  }

  /** Starts a section inside this one. Undefined once the trace is full. */
  open(type: Section['type'], name: string, place?: string): Recording | undefined {
    if (!this.ledger.takeItem()) return undefined;
    const inner = new Recording(this.ledger, type, name, place, this);
    this.section.entries.push(inner.section);
    return inner;
  }

  /** Ends the section. A fault is spelt out only in the innermost section that it ends. */
  close(fault?: Fault): void {
    this.section.milliseconds = Math.round((performance.now() - this.#startedAt) * 100) / 100;
    if (fault) {
      const text = describe(fault);
      this.section.hasFailed = true;
      if (text !== this.#shownFault) this.addLine('fault', text);
      // A full trace may have had no room for it here.
      if (this.parent && !this.ledger.hasOverflowed) this.parent.#shownFault = text;
    }
    this.ledger.noteEnd();
  }

  /** Ends a section that was opened only once its work had failed. */
  closeUntraced(fault: Fault): void {
    this.addLine(
      'note',
      `only the first ${MOST_REPEATS} are traced step by step; this one failed at ${fault.facts.step ?? 'its end'}`,
    );
    this.close(fault);
    this.section.milliseconds = null;
  }

  addLine(type: Line['type'], text: string): void {
    this.#add(() => ({ type, text: this.ledger.keep(text) }));
  }

  addMessage(role: TracedMessage['role'], summary: string, message: Message): void {
    const { contentType, headers } = message;
    const type = contentType === undefined ? {} : { 'Content-Type': contentType };
    this.#addMessage(role, summary, Object.entries({ ...type, ...headers }), message);
  }

  addReplies(role: 'reply' | 'answer', replies: readonly Message[]): void {
    for (const reply of replies.slice(0, MOST_REPEATS)) this.addMessage(role, summaryOf(reply), reply);
    if (replies.length > MOST_REPEATS) this.addLine('note', `${replies.length - MOST_REPEATS} more are not shown`);
  }

  /** Adds the request that an HTTP backend is sent. */
  addHttpRequest({ method, origin, path, headers }: SentHead, payload: Payload): void {
    const names = headers.filter((_, at) => at % 2 === 0);
    const pairs = names.map((name, at) => [name, headers[2 * at + 1]] as const);
    this.#addMessage('sent', `${method} ${origin}${path}`, pairs, payload);
  }

  /** Adds a request whose body, like that of its answer, is passed on without being held. */
  addStreamedRequest(head: SentHead): void {
    this.addHttpRequest(head, { body: Buffer.alloc(0), kind: 'bytes' });
    this.addLine('note', "this call is streamed, so its bodies and its answer's headers are not in the trace");
  }

  /** Adds the message that a broker is sent. */
  addBrokerMessage({ type, name, routingKey }: SentAddress, sent: SentMessage): void {
    const { body, kind, contentType, properties } = sent;
    const address = routingKey ? `${type} ${name} with routing key ${routingKey}` : `${type} ${name}`;
    const payload = { body, contentType, kind: kind === 'text' ? kind : 'bytes' } as const;
    this.#addMessage('sent', summaryOf({ jms: sent }, address), Object.entries(properties), payload);
  }

  /** `name` is that of the header, the variable or the detail, and `of` says which of those it is. */
  addChange(of: string, name: string, before: string | undefined, after: string | undefined): void {
    const kept = (value?: string) => (value === undefined ? undefined : this.ledger.keepValue(name, value));
    this.#add(() => ({ type: 'change', of: this.ledger.keep(of), before: kept(before), after: kept(after) }));
  }

  addChangeOfBody(earlier: Payload, later: Payload): void {
    const { ledger } = this;
    this.#add(() => {
      const { before, after } = excerptsOfEdit(earlier, later);
      return {
        type: 'change',
        of: ledger.keep('body'),
        before: before && ledger.keep(before),
        after: ledger.keep(after),
      };
    });
  }

  /** The call's own section has only a few entries, and they say how it ended, so it takes them when the trace is full too. */
  #add(make: () => Entry<Excerpt>): void {
    if (!this.parent || this.ledger.takeItem()) this.section.entries.push(make());
  }

  #addMessage(role: TracedMessage['role'], summary: string, headers: readonly Header[], payload: Payload): void {
    const { ledger } = this;
    this.#add(() => ({
      type: 'message',
      role,
      summary: ledger.keep(summary),
      headers: headers
        .filter(() => ledger.takeItem())
        .map(([name, value]) => [ledger.keep(name), ledger.keepValue(name, String(value))]),
      body: payload.body.length > 0 ? ledger.keep(excerptOfBody(payload)) : undefined,
      bytes: payload.body.length,
    }));
  }
}

function describe({ kind, message, cause, facts }: Fault): string {
  const violations = (facts.violations ?? []).map(({ path, message }) => `\n${path} ${message}`);
  return `${kind}: ${message}${cause === undefined ? '' : ` (${reasonOf(cause)})`}${violations.join('')}`;
}
