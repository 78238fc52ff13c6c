// The one place where a fault's text is made fit for operators: the log, the console, traces and dead letters.
import { inspect } from 'node:util';
import { Fault, reasonOf } from './fault.js';
import type { Message } from './message.js';
import { credentialsIn, hideKnownSecrets, hideSecrets, partsOfCredential, spellingsOf } from './secrets.js';

/** The secrets that one call's texts could quote. They are looked for only once there is a text to show. */
export class CallSecrets {
  /** The caller's credentials, and the logins that steps have set. */
  #credentials: Set<string> | undefined;

  constructor(
    private readonly configured: () => readonly string[] = () => [],
    private readonly request?: Message,
  ) {}

  /** Notes the value of a header with credentials. */
  add(value: string): void {
    for (const secret of partsOfCredential(value)) this.#known().add(secret);
  }

  /** The secrets of a call that is made for several others, as a batch is. */
  static ofAll(calls: readonly CallSecrets[]): CallSecrets {
    const all = new CallSecrets(calls[0]?.configured);
    for (const call of calls) for (const secret of call.#known()) all.#known().add(secret);
    return all;
  }

  /** For a line that the configuration asked to log. Only this call's own credentials are hidden. */
  withoutCredentials(text: string): string {
    const known = this.#known();
    return known.size === 0 ? text : hideKnownSecrets(text, [...known].flatMap(spellingsOf));
  }

  /** Text without any secret that is known, or that is written as a secret is. `sent` is a request that it answers. */
  hide(text: string, sent?: Message): string {
    return hideSecrets(text, [...this.all(), ...(sent ? credentialsIn(sent).flatMap(spellingsOf) : [])]);
  }

  /** Every secret that is known, as a text may spell it. */
  all(): string[] {
    return [...[...this.#known()].flatMap(spellingsOf), ...this.configured()];
  }

  /**
   * The fault with no secret in its message, cause or facts. Its caller still gets the text as it was written, since what
   * is hidden from a caller would tell it whether a guess is one of our secrets.
   */
  conceal(fault: Fault): Fault {
    const message = this.hide(fault.message);
    const cause = this.#concealCause(fault);
    const { errorReply, ...facts } = fault.facts;
    if (message === fault.message && cause === fault.cause && !errorReply) return fault;
    return new Fault(fault.kind, fault.delivery, message, cause, fault.traceId, {
      ...facts,
      callerDetail: fault.callerDetail,
    });
  }

  #concealCause({ kind, cause }: Fault): unknown {
    if (cause === undefined) return undefined;
    // The log shows all of a defect's error, with its stack and its properties.
    const isShownWhole = kind === 'internal' && typeof cause !== 'string';
    const text = isShownWhole ? inspect(cause, { depth: 4, breakLength: Infinity }) : reasonOf(cause);
    const shown = this.hide(text);
    if (shown === text) return cause;
    return isShownWhole ? Object.assign(new Error(this.hide(reasonOf(cause))), { stack: shown }) : shown;
  }

  #known(): Set<string> {
    return (this.#credentials ??= new Set(this.request ? credentialsIn(this.request) : []));
  }
}
