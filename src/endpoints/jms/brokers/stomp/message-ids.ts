import type { Frame } from './frames.js';

/** Sends a message to our own temporary queue, and resolves with the id that the broker gave it. */
export type Probe = () => { predicted: string | undefined; actual: Promise<string | undefined> };

interface Doubt {
  isCleared: boolean;
  /** What arrived after the ERROR frame that raised it. */
  readonly held: Frame[];
}

/**
 * A STOMP sender cannot set or read its message id, but ActiveMQ counts a connection's SEND frames, so two probes
 * reveal every later id. A refused frame may go uncounted, and then each reply would match its neighbour's call.
 * After an ERROR, therefore, nothing that arrives is passed on until another probe agrees.
 */
export class MessageIds {
  /** Undefined where the probes showed no such scheme. */
  prefix: string | undefined;
  #count = 0;
  readonly #doubts: Doubt[] = [];

  constructor(
    private readonly dispatch: (frame: Frame) => void,
    private readonly onDrift: (reason: Error) => void,
  ) {}

  /** Learns from the ids of the last two frames that were sent. */
  learn(first: string | undefined, second: string | undefined): void {
    const [, prefix, count] = /^(ID:.+:)(\d+)$/.exec(first ?? '') ?? [];
    if (prefix === undefined || second !== prefix + String(Number(count) + 1)) return;
    this.prefix = prefix;
    this.#count = Number(count) + 1;
  }

  /** The id that the next SEND frame will get. */
  peek(): string | undefined {
    return this.prefix && this.prefix + String(this.#count + 1);
  }

  advance(): void {
    this.#count++;
  }

  receive(frame: Frame, probe: Probe): void {
    if (frame.command === 'ERROR' && this.prefix) this.#doubt(frame, probe);
    else if (this.#doubts.length > 0) this.#doubts.at(-1)?.held.push(frame);
    else this.dispatch(frame);
  }

  #doubt(error: Frame, probe: Probe): void {
    const doubt: Doubt = { isCleared: false, held: [] };
    this.#doubts.push(doubt);
    // The refusal itself holds whatever the count is.
    this.dispatch(error);
    const { predicted, actual } = probe();
    void actual.then((id) => {
      if (id !== predicted)
        return this.onDrift(new Error("the broker's message ids could not be confirmed after an error"));
      doubt.isCleared = true;
      while (this.#doubts[0]?.isCleared) this.#doubts.shift()?.held.forEach(this.dispatch);
    });
  }
}
