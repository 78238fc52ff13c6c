// The records that wait for one partition, which go to it one batch at a time.
import { Fault } from '../../../../../proxy/fault.js';
import { FAILOVER_TIME } from '../cluster.js';
import { Unreachable } from '../links.js';
import { encodeBatch, type BatchStamp } from '../records/encode.js';
import type { Produced } from '../records/requests.js';
import { faultOf, isRefusal, isTransient, Refusal } from '../refusals.js';
import type { Outgoing } from './outgoing.js';

export type Identity = Omit<BatchStamp, 'sequence'>;

interface Batch {
  readonly records: Outgoing[];
  readonly bytes: Buffer;
  /** An earlier attempt may have stored it. */
  isInDoubt: boolean;
}

/** Half of what a topic takes by default. A larger record goes alone. */
export const BATCH_BYTES = 2 ** 19;
/** How long a batch that may be stored is sent again. Whoever gives it up risks a duplicate, so this is long. */
const DOUBT_TIME = 120_000;
const SEQUENCES = 2 ** 31;

const TOO_LARGE = ['MESSAGE_TOO_LARGE', 'RECORD_LIST_TOO_LARGE'];
/** Kafka refuses a whole batch for one such record. */
const BAD_RECORD = [...TOO_LARGE, 'INVALID_RECORD', 'CORRUPT_MESSAGE'];
const FORGOTTEN_PRODUCER = ['OUT_OF_ORDER_SEQUENCE_NUMBER', 'UNKNOWN_PRODUCER_ID', 'INVALID_PRODUCER_EPOCH'];
/** The refusals that a leader gives before it writes anything. One that has just lost its place may have written. */
const BEFORE_WRITING = ['NOT_ENOUGH_REPLICAS', 'UNKNOWN_TOPIC_OR_PARTITION', 'LEADER_NOT_AVAILABLE'];

/**
 * A batch that fails is sent again with the same bytes, and so with the same sequence number. Kafka then stores it
 * once, however many of the attempts reached it.
 */
export class Lane {
  /** A batch is on its way, or waits to be tried again. */
  isBusy = false;
  /** How many attempts in a row have failed. */
  failures = 0;
  #waiting: Outgoing[] = [];
  #batch: Batch | undefined;
  #identity: Identity | undefined;
  #sequence = 0;
  /** It shrinks to find the record for which a batch was refused. */
  #mostRecords = Infinity;

  constructor(
    readonly topic: string,
    readonly partition: number,
    /** Called with an identity whose next sequence number here is no longer known. */
    private readonly retire: (identity: Identity) => void,
  ) {}

  get isEmpty(): boolean {
    return !this.#batch && this.#waiting.length === 0;
  }

  add(outgoing: Outgoing): void {
    this.#waiting.push(outgoing);
  }

  /** What to send next. `current` is used if the lane has no identity yet. */
  nextBatch(current: Identity): Produced {
    if (!this.#batch) {
      let count = 0;
      let bytes = 0;
      for (const { size } of this.#waiting) {
        bytes += size;
        if (count > 0 && (bytes > BATCH_BYTES || count >= this.#mostRecords)) break;
        count++;
      }
      const records = this.#waiting.splice(0, count);
      const stamp = { ...(this.#identity ??= current), sequence: this.#sequence };
      this.#batch = { records, bytes: encodeBatch(records, stamp), isInDoubt: false };
    }
    return { topic: this.topic, partition: this.partition, batch: this.#batch.bytes };
  }

  /** Confirms the batch. `baseOffset` is negative where Kafka no longer knows it. */
  noteStored(baseOffset: number): void {
    const records = this.#takeBatch();
    this.#sequence = (this.#sequence + records.length) % SEQUENCES;
    this.#mostRecords *= 2;
    this.failures = 0;
    records.forEach((outgoing, index) =>
      outgoing.confirm(this.partition, baseOffset < 0 ? undefined : baseOffset + index),
    );
  }

  /** Decides what becomes of the batch after an attempt at it. Returns whether to pause before the next. */
  noteFailedAttempt(error: unknown): boolean {
    const batch = this.#batch;
    if (!batch) return false;
    if (isRefusal(error, ...BAD_RECORD)) this.#isolateBadRecord(error as Refusal);
    else if (isRefusal(error, ...FORGOTTEN_PRODUCER) && !batch.isInDoubt) {
      this.#dropIdentity();
      this.#waiting = [...this.#takeBatch(), ...this.#waiting];
      this.noteObstacle(new Error((error as Refusal).message));
    } else if (!isTransient(error)) {
      batch.isInDoubt ||= isRefusal(error, 'UNKNOWN_SERVER_ERROR');
      this.#failBatch(this.#faultOf(error));
    } else {
      batch.isInDoubt ||= !(error instanceof Unreachable || isRefusal(error, ...BEFORE_WRITING));
      this.noteObstacle(error);
    }
    return this.failures > 0;
  }

  /** Notes why nothing can be stored now, and fails the records that have waited too long. */
  noteObstacle(error: unknown): void {
    this.failures++;
    const fault = this.#faultOf(error);
    const hasWaited = (outgoing: Outgoing | undefined, time: number) =>
      outgoing !== undefined && performance.now() - outgoing.queuedAt > time;
    if (hasWaited(this.#batch?.records[0], this.#batch?.isInDoubt ? DOUBT_TIME : FAILOVER_TIME)) this.#failBatch(fault);
    const overdue = this.#waiting.findLastIndex((outgoing) => hasWaited(outgoing, FAILOVER_TIME)) + 1;
    for (const outgoing of this.#waiting.splice(0, overdue)) outgoing.fail(fault);
  }

  /** `isUnderWay` says that the batch may be on its way now. */
  failAll(fault: Fault, isUnderWay: boolean): void {
    if (this.#batch && isUnderWay) this.#batch.isInDoubt = true;
    this.#failBatch(fault);
    for (const outgoing of this.#waiting.splice(0)) outgoing.fail(fault);
  }

  #isolateBadRecord(refusal: Refusal): void {
    if (this.#batch?.isInDoubt) this.#dropIdentity();
    const records = this.#takeBatch();
    this.failures = 0;
    if (records.length > 1) {
      this.#mostRecords = Math.ceil(records.length / 2);
      this.#waiting = [...records, ...this.#waiting];
      return;
    }
    const [bad] = records as [Outgoing];
    const detail = `Kafka refused the record for topic ${this.topic}: ${refusal.message}`;
    bad.fail(isRefusal(refusal, ...TOO_LARGE) ? bad.tooLarge() : new Fault('refused', 'not-sent', detail));
  }

  #failBatch(fault: Fault): void {
    const isInDoubt = this.#batch?.isInDoubt;
    if (isInDoubt) this.#dropIdentity();
    for (const outgoing of this.#takeBatch()) outgoing.fail(isInDoubt ? fault.after('unknown') : fault);
  }

  #takeBatch(): Outgoing[] {
    const records = this.#batch?.records ?? [];
    this.#batch = undefined;
    return records;
  }

  /** After a batch that may be stored, the next with its sequence number would pass for a repeat, and be lost. */
  #dropIdentity(): void {
    if (this.#identity) this.retire(this.#identity);
    this.#identity = undefined;
    this.#sequence = 0;
  }

  #faultOf(error: unknown): Fault {
    return faultOf(error, `topic ${this.topic}`);
  }
}
