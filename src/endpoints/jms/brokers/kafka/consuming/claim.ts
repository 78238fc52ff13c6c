// One partition while a subscription owns it.
import { deferred } from '../../../../../proxy/deferred.js';
import { Roster } from '../../../../../proxy/roster.js';
import type { Settling } from '../mapping.js';
import type { Commit } from '../offsets.js';
import type { StoredRecord } from '../records/record.js';
import { Attempts } from './attempts.js';
import { readNote, writeNote } from './commit-note.js';
import type { PartitionReader } from './feed.js';
import { Progress } from './progress.js';

const NO_ATTEMPTS = Buffer.alloc(0);

interface ClaimEvents {
  deliver(record: StoredRecord, settling: Settling): void;
  /** There is more to commit. */
  onProgress(): void;
  /** Commits at once. If Kafka does not take that, it resolves only after a pause. */
  commitNow(): Promise<void>;
  /** Ends the claim if its partition may have been passed on. */
  checkOwnership(): void;
}

export class Claim implements PartitionReader {
  /** Undefined until the group's commit has been read. */
  #progress: Progress | undefined;
  /** Present if the partition's last owner did not let go of it. */
  #attempts: Attempts | undefined;
  #hasLetGo = false;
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

  /**
   * Resolves once the start is committed. The next owner then starts there too, and can tell if this one died. `end` is
   * where the partition ends now.
   */
  startAt(offset: number, end: number, lastCommit: Commit | undefined): Promise<void> {
    const { finished, attempts } = readNote(lastCommit?.offset === offset ? lastCommit.note : undefined);
    const events = { onChange: () => this.#noteProgress(), save: () => this.#save() };
    this.#progress = new Progress(offset, finished);
    this.#attempts = attempts && new Attempts(offset, end, attempts, events);
    this.#noteProgress();
    return this.#save();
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
    const attemptNotes = this.#attempts?.notesFor(offset);
    this.events.deliver(record, { ack, isRecalled: this.isRecalled, release: releaseIfRecalled, attemptNotes });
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
    const { offset, finished } = (this.#progress as Progress).toCommit();
    const attempts = this.#hasLetGo ? undefined : (this.#attempts?.countsFrom(offset) ?? NO_ATTEMPTS);
    return {
      commit: { offset, note: writeNote({ finished, attempts }) },
      onCommitted: () => (this.#committedChanges = changes),
    };
  }

  /** Has no further record started. Resolves once those in progress are done. */
  recall(): Promise<void> {
    this.#isRecalled = true;
    this.#progress?.stopWaiting();
    if (this.#held.size === 0) this.#idle.resolve();
    return this.#idle.promise;
  }

  /** Has the next commit say that this owner lived, so that no record is suspected of ending it. */
  letGo(): void {
    this.#hasLetGo = true;
    if (this.#progress) this.#noteProgress();
  }

  /** The partition is another's now, so its records no longer count against the prefetch. */
  end(): void {
    void this.recall();
    for (const giveBack of this.#held.items()) giveBack();
    this.#idle.resolve();
  }

  /** Resolves once Kafka has the changes so far, or the claim is recalled. */
  async #save(): Promise<void> {
    const changes = this.#changes;
    while (this.#committedChanges < changes && !this.isRecalled()) await this.events.commitNow();
  }

  #noteProgress(): void {
    this.#changes++;
    this.events.onProgress();
  }
}
