// One partition while a subscription owns it.
import { deferred } from '../../../../../proxy/deferred.js';
import { Roster } from '../../../../../proxy/roster.js';
import type { Settling } from '../mapping.js';
import type { Commit } from '../offsets.js';
import type { StoredRecord } from '../records/record.js';
import type { PartitionReader } from './feed.js';
import { Progress } from './progress.js';

interface ClaimEvents {
  deliver(record: StoredRecord, settling: Settling): void;
  /** There is more to commit. */
  onProgress(): void;
  /** Ends the claim if its partition may have been passed on. */
  checkOwnership(): void;
}

export class Claim implements PartitionReader {
  /** Undefined until the group's commit has been read. */
  #progress: Progress | undefined;
  /** How to give back the room of each record that the subscriber holds. */
  readonly #held = new Roster<() => void>();
  #isRecalled = false;
  /** Resolves once it is recalled, and the subscriber holds none of its records. */
  readonly #idle = deferred<void>();
  #changes = 0;
  #committedChanges = 0;

  constructor(private readonly events: ClaimEvents) {}

  readonly isRecalled = (): boolean => {
    this.events.checkOwnership();
    return this.#isRecalled;
  };

  /** A start that is not the group's last commit is itself committed, so that the next owner starts there too. */
  startAt(offset: number, lastCommit: Commit | undefined): void {
    const isCommitted = lastCommit?.offset === offset;
    this.#progress = new Progress(isCommitted ? lastCommit : { offset, note: '' });
    if (!isCommitted) this.#noteProgress();
  }

  admits(offset: number): boolean | Promise<void> {
    return this.#progress?.admits(offset) ?? false;
  }

  onRecord(record: StoredRecord, giveBack: () => void): void {
    const { offset } = record;
    this.#progress?.begin(offset);
    const entry = this.#held.add(giveBack);
    const release = () => {
      giveBack();
      this.#held.remove(entry);
      if (this.#isRecalled && this.#held.size === 0) this.#idle.resolve();
    };
    const ack = () => {
      this.#progress?.finish(offset);
      this.#noteProgress();
      release();
    };
    // A record that is left unfinished on a partition which stays keeps its room, as on any broker.
    const releaseIfRecalled = () => {
      if (this.#isRecalled) release();
    };
    this.events.deliver(record, { ack, isRecalled: this.isRecalled, release: releaseIfRecalled });
  }

  onPassed(offset: number): void {
    if (this.#progress?.pass(offset)) this.#noteProgress();
  }

  get hasUncommitted(): boolean {
    return this.#changes > this.#committedChanges;
  }

  /** For a claim that `hasUncommitted`: what to commit, and the function to call once Kafka has that. */
  toCommit(): { commit: Commit; onCommitted: () => void } {
    const changes = this.#changes;
    return { commit: (this.#progress as Progress).toCommit(), onCommitted: () => (this.#committedChanges = changes) };
  }

  /** Has no further record started. Resolves once those in progress are done. */
  recall(): Promise<void> {
    this.#isRecalled = true;
    this.#progress?.stopWaiting();
    if (this.#held.size === 0) this.#idle.resolve();
    return this.#idle.promise;
  }

  /** The partition is another's now, so its records no longer count against the prefetch. */
  end(): void {
    void this.recall();
    for (const giveBack of this.#held.items()) giveBack();
    this.#idle.resolve();
  }

  #noteProgress(): void {
    this.#changes++;
    this.events.onProgress();
  }
}
