// A subscription that shares a topic's partitions with the other members of a consumer group.
import { setTimeout as pause } from 'node:timers/promises';
import { deferred } from '../../../../../proxy/deferred.js';
import { LONGEST_DURATION, waitAtMost } from '../../../../../proxy/durations.js';
import type { Fault } from '../../../../../proxy/fault.js';
import type { ConsumeOptions, Receiver, Subscription } from '../../../connection.js';
import type { Cluster } from '../cluster.js';
import type { Convention } from '../conventions.js';
import { isRemoval } from '../letters/records.js';
import { fromRecord } from '../mapping.js';
import { committedOffsets, edgeOffsets, startingOffsets, type Offsets } from '../offsets.js';
import { Claim } from './claim.js';
import { Feed } from './feed.js';
import { Membership } from './membership.js';

/** How long finished work may stay uncommitted, and so how much runs again after a crash. */
const COMMIT_AFTER = 100;
/** How long a partition that must move waits beyond its attempts, for their replies and dead letters. */
const TIME_TO_SETTLE = 30_000;
/** How long a partition's last commit may take. */
const LAST_COMMIT_TIME = 3000;
/** A group may wait out a dead member's session before it shares out anything. The subscription stands meanwhile. */
const FIRST_JOIN_TIME = 5000;

export class GroupSubscription implements Subscription {
  readonly setPrefetch: (prefetch: number) => void;
  readonly #topic: string;
  readonly #feed: Feed;
  readonly #membership: Membership;
  readonly #claims = new Map<number, Claim>();
  readonly #firstAssignment = deferred<void>();
  #isOpened = false;
  #commitTimer: NodeJS.Timeout | undefined;
  /** Commits go one after another, so that an earlier one cannot undo a later one. */
  #lastCommit: Promise<unknown> = Promise.resolve();
  /** The commit that has not begun yet, which all who want one share. */
  #nextCommit: Promise<boolean> | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly convention: Convention,
    private readonly group: string,
    private readonly options: ConsumeOptions,
    private readonly receiver: Receiver,
    /** Where to start a partition for which the group has no commit, if not at its earliest record. */
    private readonly firstOffsets?: Offsets,
  ) {
    this.#topic = options.source.name;
    const onFailed = (fault: Fault) => this.#fail(fault);
    this.#feed = new Feed(cluster, this.#topic, { prefetch: options.prefetch, maxBody: receiver.maxBody, onFailed });
    this.setPrefetch = this.#feed.setPrefetch;
    this.#membership = new Membership(cluster, group, this.#topic, {
      owned: () => [...this.#claims.keys()],
      onAssigned: (partitions) => this.#follow(partitions),
      onLost: () => this.#lose(),
      onFailed,
    });
  }

  /** Rejects with a Fault if the group refuses the subscription. */
  async opened(): Promise<this> {
    const stopListening = this.cluster.onClose(this.#firstAssignment.resolve);
    await waitAtMost(FIRST_JOIN_TIME, this.#firstAssignment.promise).finally(stopListening);
    this.#isOpened = true;
    return this;
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#commitAndLeave());
  }

  async #commitAndLeave(): Promise<void> {
    this.#feed.close();
    clearTimeout(this.#commitTimer);
    for (const claim of this.#claims.values()) void claim.recall();
    await this.#commitForLastTime(this.#claims);
    this.#dropAll();
    await this.#membership.leave();
  }

  #fail(fault: Fault): void {
    if (this.#closing) return;
    void this.close();
    if (this.#isOpened) this.receiver.onEnded(fault);
    else this.#firstAssignment.reject(fault);
  }

  #follow(assigned: readonly number[]): void {
    if (this.#closing) return;
    const leaving = [...this.#claims].filter(
      ([partition, claim]) => !assigned.includes(partition) && !claim.isRecalled(),
    );
    if (leaving.length > 0) void this.#handOver(new Map(leaving));
    const added = assigned.filter((partition) => !this.#claims.has(partition));
    if (added.length > 0 || leaving.length > 0 || !this.#isOpened) {
      const share = assigned.length > 0 ? `partitions ${assigned.join(', ')}` : 'no partition';
      this.cluster.options.log.info(`has ${share} of topic ${this.#topic} in group ${this.group}`);
    }
    void this.#takeOver(new Map(added.map((partition) => [partition, this.#claim(partition)])));
  }

  #claim(partition: number): Claim {
    const place = { source: this.options.source, partition };
    const claim = new Claim({
      deliver: (record, settling) =>
        isRemoval(record)
          ? settling.ack()
          : this.receiver.onMessage(fromRecord(record, place, this.convention, settling)),
      onProgress: () => this.#commitSoon(),
      commitNow: () => this.#commitNow(),
      checkOwnership: () => this.#membership.checkLease(),
    });
    this.#claims.set(partition, claim);
    return claim;
  }

  /** Starts to read each partition as soon as it has a leader, so that one which has none holds up no other. */
  async #takeOver(waiting: Map<number, Claim>): Promise<void> {
    const { cluster } = this;
    for (let failures = 0; waiting.size > 0 && !cluster.isClosed; failures++) {
      if (failures > 0) await cluster.backOff(failures);
      try {
        const leaders = await cluster.leadersOf(this.#topic);
        const led = new Map([...waiting].filter(([partition]) => leaders[partition]));
        if (led.size > 0) await this.#startReading(led);
        for (const partition of led.keys()) waiting.delete(partition);
      } catch (fault) {
        if ((fault as Fault).kind !== 'broker-down') return this.#fail(fault as Fault);
      }
      for (const [partition, claim] of waiting) if (claim.isRecalled()) waiting.delete(partition);
    }
    this.#firstAssignment.resolve();
  }

  async #startReading(claims: ReadonlyMap<number, Claim>): Promise<void> {
    const commits = await committedOffsets(this.cluster, this.group, this.#topic);
    const reached = (partition: number) => commits.get(partition)?.offset ?? this.firstOffsets?.get(partition);
    const starts = await startingOffsets(this.cluster, this.#topic, [...claims.keys()], reached);
    const ends = await edgeOffsets(this.cluster, this.#topic, 'highWatermark', [...claims.keys()]);
    const start = async ([partition, claim]: [number, Claim]) => {
      if (claim.isRecalled()) return;
      const offset = starts.get(partition) ?? 0;
      await claim.startAt(offset, ends.get(partition) ?? offset, commits.get(partition));
      if (!claim.isRecalled()) this.#feed.add(partition, offset, claim);
    };
    await Promise.all([...claims].map(start));
  }

  /** The group gives these partitions to nobody until this member joins without them. */
  async #handOver(claims: ReadonlyMap<number, Claim>): Promise<void> {
    for (const partition of claims.keys()) this.#feed.remove(partition);
    const patience = Math.min((this.receiver.longestAttempt?.() ?? 0) + TIME_TO_SETTLE, LONGEST_DURATION);
    await waitAtMost(patience, Promise.all([...claims.values()].map((claim) => claim.recall())));
    await this.#commitForLastTime(claims);
    for (const [partition, claim] of claims) if (this.#claims.get(partition) === claim) this.#drop(partition);
    this.#membership.join();
  }

  /** Nothing is committed for the partition from here on. */
  #drop(partition: number): void {
    this.#feed.remove(partition);
    this.#claims.get(partition)?.end();
    this.#claims.delete(partition);
  }

  #lose(): void {
    const loss = `lost its partitions of topic ${this.#topic} in group ${this.group}`;
    if (this.#claims.size > 0) this.cluster.options.log.warn(`${loss}, so their unfinished messages will run again`);
    this.#dropAll();
  }

  #dropAll(): void {
    for (const partition of this.#claims.keys()) this.#drop(partition);
  }

  #commitSoon(): void {
    if (this.#commitTimer || this.#closing) return;
    const commit = async () => {
      await this.#commit();
      this.#commitTimer = undefined;
      if ([...this.#claims.values()].some((claim) => claim.hasUncommitted)) this.#commitSoon();
    };
    this.#commitTimer = setTimeout(() => void commit(), COMMIT_AFTER);
  }

  async #commitNow(): Promise<void> {
    if (!(await this.#commit())) await pause(COMMIT_AFTER);
  }

  /** A commit is refused for a moment during each rebalance, so this one is repeated. */
  async #commitForLastTime(claims: ReadonlyMap<number, Claim>): Promise<void> {
    for (const claim of claims.values()) claim.letGo();
    let isWanted = !this.cluster.isClosed;
    const keepTrying = async () => {
      for (let failures = 1; isWanted && !(await this.#commit()); failures++) {
        await this.cluster.backOff(failures);
        isWanted &&= !this.cluster.isClosed;
      }
    };
    await waitAtMost(LAST_COMMIT_TIME, keepTrying());
    isWanted = false;
  }

  /** Resolves with whether Kafka has all that was finished by now. */
  #commit(): Promise<boolean> {
    this.#nextCommit ??= this.#lastCommit.then(async () => {
      this.#nextCommit = undefined;
      const due = [...this.#claims].flatMap(([partition, claim]) =>
        claim.hasUncommitted ? [{ partition, ...claim.toCommit() }] : [],
      );
      if (due.length === 0) return true;
      const isTaken = await this.#membership.commit(new Map(due.map(({ partition, commit }) => [partition, commit])));
      if (isTaken) for (const { onCommitted } of due) onCommitted();
      return isTaken;
    });
    this.#lastCommit = this.#nextCommit;
    return this.#nextCommit;
  }
}
