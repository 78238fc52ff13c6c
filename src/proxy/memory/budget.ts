// One budget for what calls hold: bodies in both directions, inflated bytes, variables, parsed trees and workers.
import { totalmem } from 'node:os';
import { setTimeout as pause } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import { Fault, type DeliveryState } from '../fault.js';
import { noteDeadBuffers, noteGarbage } from './garbage.js';

/** A reply this small is always taken. It ends its call, which frees more than it holds. */
const SMALL_REPLY = 65_536;
/** A proxy that holds less than this is served whatever the others hold. */
const RESERVED_FOR_EACH = 256 * 1024;

/** The wait between two looks for room. Waiting is rare, so nothing keeps a list of those who do. */
export const aMoment = (): Promise<void> => pause(10);

/** A quarter of the container's or the machine's memory, and at most half of the heap that Node allows itself. */
export function defaultAllowance(): number {
  const memory = Math.min(process.constrainedMemory() || Infinity, totalmem());
  return Math.floor(Math.min(memory / 4, getHeapStatistics().heap_size_limit / 2));
}

/** The bytes that a whole bridge may hold, or one proxy within it. */
export class Budget {
  held = 0;
  /** The part of `held` that is parsed trees. They go within moments, and so no reply is refused for them. */
  #inTrees = 0;
  /** In a bridge's budget, what its workers take, busy or idle. It is apart from `held`, since no call owns it. */
  inWorkers = 0;

  constructor(
    public limit: number,
    readonly bridge?: Budget,
  ) {}

  /** The most that workers take from calls. The few that every bridge may have can need more, and still starve no call. */
  get workersShare(): number {
    return this.limit / 2;
  }

  /** The share of it that is held, or of its bridge's with the workers if that is more. */
  get fullness(): number {
    return Math.max((this.held + this.inWorkers) / this.limit, this.bridge?.fullness ?? 0);
  }

  /** The budget that has no room for so many more bytes, if one has not. */
  lackingRoomFor(bytes: number): Budget | undefined {
    const { bridge } = this;
    if (this.held + bytes > this.limit) return this;
    if (!bridge || this.held + bytes <= RESERVED_FOR_EACH) return undefined;
    const forCalls = bridge.limit - Math.min(bridge.inWorkers, bridge.workersShare);
    // However small the bridge's share is, the largest body must get its turn.
    return bridge.held + Math.min(bytes, forCalls / 2) > forCalls ? bridge : undefined;
  }

  /** Whether the other calls are within the limit, so that one that holds `own` bytes may go past it to finish. */
  letsFinish(own: number): boolean {
    const others = this.held - this.#inTrees - own;
    return others <= this.limit && (others <= RESERVED_FOR_EACH || (this.bridge?.letsFinish(own) ?? true));
  }

  /** Counts a worker's trees, or with a negative number forgets them. */
  addTrees(bytes: number): void {
    this.held += bytes;
    this.#inTrees += bytes;
    this.bridge?.addTrees(bytes);
  }

  add(bytes: number): void {
    this.held += bytes;
    if (this.bridge) this.bridge.held += bytes;
    if (bytes >= 0) return;
    noteGarbage(-bytes, this.fullness);
    noteDeadBuffers(-bytes, (this.bridge ?? this).held);
  }
}

/** What one call holds of its proxy's budget. */
export class Lease {
  bytes = 0;
  isReleased = false;
  /** Its caller has been told that the request was accepted, so its reply is taken whether or not there is room. */
  isOwedReply = false;
  #isOverdrawn = false;
  /** How much of `bytes` its parts hold. */
  #inParts = 0;

  constructor(
    readonly budget: Budget,
    private readonly parent?: Lease,
  ) {}

  /** The lease of the whole call, which is this one unless it is a part. */
  get whole(): Lease {
    return this.parent?.whole ?? this;
  }

  /** A lease for one branch of the call, which can be released when that branch ends. */
  part(): Lease {
    const part = new Lease(this.budget, this);
    part.isOwedReply = this.isOwedReply;
    part.#isOverdrawn = this.#isOverdrawn;
    return part;
  }

  hasRoom(bytes: number): boolean {
    return !this.budget.lackingRoomFor(bytes);
  }

  hasRoomForReply(bytes: number): boolean {
    return bytes <= SMALL_REPLY || this.isOwedReply || this.hasRoom(bytes) || this.mayFinish();
  }

  /** Whether it may go past the limit. One that was let once is let again, or two could each wait for the other. */
  mayFinish(): boolean {
    return (this.#isOverdrawn ||= this.budget.letsFinish(this.bytes + this.#heldByAncestors()));
  }

  /** Other branches are left out. They count as other calls do, or a thousand of them could all pass the limit. */
  #heldByAncestors(): number {
    const { parent } = this;
    return parent ? parent.bytes - parent.#inParts + parent.#heldByAncestors() : 0;
  }

  /** Counts bytes that are in memory, whether or not there is room. */
  add(bytes: number): void {
    if (this.isReleased) return;
    this.bytes += bytes;
    if (!this.parent) return this.budget.add(bytes);
    this.parent.#inParts += bytes;
    this.parent.add(bytes);
  }

  /** Counts bytes of a request, or throws. */
  take(bytes: number): void {
    if (!this.hasRoom(bytes)) throw this.full(bytes, 'not-sent');
    this.add(bytes);
  }

  full(bytes: number, delivery: DeliveryState): Fault {
    const { limit, bridge } = this.budget.lackingRoomFor(bytes) ?? this.budget;
    const holder = bridge
      ? 'requests in progress'
      : "the bridge's proxies" + (this.budget.bridge?.inWorkers ? ' and workers' : '');
    return new Fault('overloaded', delivery, `${holder} already hold the ${limit} bytes allowed`);
  }

  /** Gives back all but so many bytes. */
  keep(bytes: number): void {
    this.add(bytes - this.bytes);
  }

  release(): void {
    this.keep(0);
    this.isReleased = true;
  }
}
