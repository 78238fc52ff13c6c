// A subscription that shares a topic's partitions with the other members of a consumer group.
import { deferred } from '../../../../../proxy/deferred.js';
import { waitAtMost } from '../../../../../proxy/durations.js';
import type { Fault } from '../../../../../proxy/fault.js';
import type { ConsumeOptions, Receiver, Subscription } from '../../../connection.js';
import type { Cluster } from '../cluster.js';
import type { Convention } from '../conventions.js';
import { isRemoval } from '../letters/records.js';
import { fromRecord } from '../mapping.js';
import { commitOffsets, committedOffsets, edgeOffsets, startingOffsets, type Commit } from '../offsets.js';
import { isRefusal } from '../refusals.js';
import { Claim } from './claim.js';
import { Feed } from './feed.js';
import { Membership } from './membership.js';

/** How long finished work may stay uncommitted, and so how much runs again after a crash. */
const COMMIT_AFTER = 100;
/** How long a partition that must move waits for the work on it. */
const HANDOVER_TIME = 60_000;
/** How long the last commit, and then the farewell, may each take. */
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
  #closing: Promise<void> | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly convention: Convention,
    private readonly group: string,
    private readonly options: ConsumeOptions,
    private readonly receiver: Receiver,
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
    await waitAtMost(FIRST_JOIN_TIME, this.#firstAssignment.promise);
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
    await this.#commitForLastTime();
    this.#dropAll();
    await waitAtMost(LAST_COMMIT_TIME, this.#membership.leave());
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
    this.#takeOver(new Map(added.map((partition) => [partition, this.#claim(partition)]))).then(
      this.#firstAssignment.resolve,
      (fault: Fault) => this.#fail(fault),
    );
  }

  #claim(partition: number): Claim {
    const place = { source: this.options.source, partition };
    const claim = new Claim({
      deliver: (record, settling) =>
        isRemoval(record)
          ? settling.ack()
          : this.receiver.onMessage(fromRecord(record, place, this.convention, settling)),
      onProgress: () => this.#commitSoon(),
      checkOwnership: () => this.#membership.checkLease(),
    });
    this.#claims.set(partition, claim);
    return claim;
  }

  async #takeOver(claims: ReadonlyMap<number, Claim>): Promise<void> {
    if (claims.size === 0) return;
    const { cluster } = this;
    const commits = await committedOffsets(cluster, this.group, this.#topic);
    const starts = await startingOffsets(
      cluster,
      this.#topic,
      [...claims.keys()],
      (partition) => commits.get(partition)?.offset,
    );
    for (const [partition, claim] of claims) {
      if (claim.isRecalled()) continue;
      const offset = starts.get(partition) ?? 0;
      const commit = commits.get(partition);
      claim.startAt(commit?.offset === offset ? commit : { offset, note: '' });
      this.#feed.add(partition, offset, claim);
    }
  }

  /** The group gives these partitions to nobody until this member joins without them. */
  async #handOver(claims: ReadonlyMap<number, Claim>): Promise<void> {
    for (const partition of claims.keys()) this.#feed.remove(partition);
    await waitAtMost(HANDOVER_TIME, Promise.all([...claims.values()].map((claim) => claim.recall())));
    await this.#commitForLastTime();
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
    const consequence = 'so another member may run their unfinished messages again';
    if (this.#claims.size > 0)
      this.cluster.options.log.warn(
        `group ${this.group} took back the partitions of topic ${this.#topic}, ${consequence}`,
      );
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

  /** A commit is refused for a moment during each rebalance, so this one is repeated. */
  async #commitForLastTime(): Promise<void> {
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
    const committing = this.#lastCommit.then(async () => {
      const due = [...this.#claims].flatMap(([partition, claim]) =>
        claim.hasUncommitted ? [{ partition, ...claim.toCommit() }] : [],
      );
      if (due.length === 0) return true;
      const isTaken = await this.#membership.commit(new Map(due.map(({ partition, commit }) => [partition, commit])));
      if (isTaken) for (const { onCommitted } of due) onCommitted();
      return isTaken;
    });
    this.#lastCommit = committing;
    return committing;
  }
}

/** Has a group that is new to a topic begin at its end, as a new durable subscription does. */
export async function startAtEnd(cluster: Cluster, group: string, topic: string): Promise<void> {
  if ((await committedOffsets(cluster, group, topic)).size > 0) return;
  const commits = new Map<number, Commit>();
  for (const [partition, offset] of await edgeOffsets(cluster, topic, 'end'))
    commits.set(partition, { offset, note: '' });
  await cluster.persist(`group ${group}`, async () => {
    const outsider = { group, generation: -1, memberId: '' };
    await commitOffsets(cluster, await cluster.coordinatorOf(group), outsider, topic, commits).catch(
      (error: unknown) => {
        // Kafka takes an outsider's commit only for an empty group. Another instance has come first.
        if (!isRefusal(error, 'UNKNOWN_MEMBER_ID', 'REBALANCE_IN_PROGRESS')) throw error;
      },
    );
  });
}
