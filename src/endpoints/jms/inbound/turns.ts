// Decides when each of a consumer's messages may start.
import { BusyMap } from '../../../proxy/busy-map.js';

interface Waiter {
  readonly group: string | undefined;
  readonly owner: object;
  readonly resolve: (mayStart: boolean) => void;
  next?: Waiter;
}

/** First in, first out. It is a linked list, because shifting a long array moves all of it. */
class Line {
  #first: Waiter | undefined;
  #last: Waiter | undefined;

  add(waiter: Waiter): void {
    waiter.next = undefined;
    if (this.#first && this.#last) this.#last.next = waiter;
    else this.#first = waiter;
    this.#last = waiter;
  }

  take(): Waiter | undefined {
    const first = this.#first;
    if (!first) return undefined;
    this.#first = first.next;
    // A dead waiter in the old generation would otherwise keep every later one alive.
    first.next = undefined;
    return first;
  }

  takeAllOf(owner: object): Waiter[] {
    const all: Waiter[] = [];
    for (let waiter = this.take(); waiter; waiter = this.take()) all.push(waiter);
    for (const waiter of all) if (waiter.owner !== owner) this.add(waiter);
    return all.filter((waiter) => waiter.owner === owner);
  }
}

/**
 * Lets `concurrency` messages run at once, and one of each group, in the order in which they came. It outlives a
 * subscription, so a message that is delivered again cannot overtake a call that began before the connection was lost.
 */
export class Turns {
  /** How many messages wait for an earlier one of their group. */
  behindGroups = 0;
  #running = 0;
  readonly #ready = new Line();
  /** For each group with a message that is running or ready, the messages behind that one. */
  readonly #groups = new BusyMap<string, Line>();

  constructor(public concurrency: number) {}

  /** Undefined if the message may start now. Whoever may start must call `leave` at the end. */
  enter(group: string | undefined, owner: object): Promise<boolean> | undefined {
    const behindGroup = group === undefined ? undefined : this.#groups.get(group);
    if (behindGroup) {
      this.behindGroups++;
      return new Promise((resolve) => behindGroup.add({ group, owner, resolve }));
    }
    if (group !== undefined) this.#groups.set(group, new Line());
    if (this.#running >= this.concurrency) return new Promise((resolve) => this.#ready.add({ group, owner, resolve }));
    this.#running++;
    return undefined;
  }

  leave(group: string | undefined): void {
    this.#running--;
    this.#advance(group);
    this.#startReady();
  }

  /** Tells the waiting messages of one owner that they will not start. */
  dismiss(owner: object): void {
    const behindGroups = this.#groups.entries().flatMap(([, line]) => line.takeAllOf(owner));
    this.behindGroups -= behindGroups.length;
    const ready = this.#ready.takeAllOf(owner);
    for (const { group } of ready) this.#advance(group);
    for (const { resolve } of [...ready, ...behindGroups]) resolve(false);
    this.#startReady();
  }

  /** Makes the next message of a group ready. */
  #advance(group: string | undefined): void {
    if (group === undefined) return;
    const next = this.#groups.get(group)?.take();
    if (!next) return void this.#groups.take(group);
    this.behindGroups--;
    this.#ready.add(next);
  }

  #startReady(): void {
    while (this.#running < this.concurrency) {
      const next = this.#ready.take();
      if (!next) return;
      this.#running++;
      next.resolve(true);
    }
  }
}
