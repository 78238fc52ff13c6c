// Asks where a topic's partitions begin and end, and reads and writes a group's place in them.
import { listOffsetsV5, offsetCommitV8, offsetFetchV6 } from '@platformatic/kafka';
import type { Cluster } from './cluster.js';
import type { Address } from './links.js';
import { assertAccepted } from './refusals.js';

/** An offset for each of some partitions. */
export type Offsets = Map<number, number>;

/** The first offset that a group has not finished, with the note that was committed beside it. */
export interface Commit {
  readonly offset: number;
  readonly note: string;
}

export interface Committer {
  readonly group: string;
  readonly generation: number;
  readonly memberId: string;
}

/** A partition's `end` is before any transaction that is still open. Its `highWatermark` is after all that it holds. */
const EDGES = { earliest: -2, end: -1, highWatermark: -1 };
const NOT_A_REPLICA = -1;
const ISOLATION = { readUncommitted: 0, readCommitted: 1 };
const ANY_EPOCH = -1;

/**
 * The offsets at one edge of a topic's partitions, by default of all. `edge` may also be a time in epoch milliseconds,
 * and a partition that has no record since then is left out.
 */
export function edgeOffsets(
  cluster: Cluster,
  topic: string,
  edge: keyof typeof EDGES | number,
  only?: readonly number[],
): Promise<Offsets> {
  const timestamp = BigInt(typeof edge === 'number' ? edge : EDGES[edge]);
  const isolation = edge === 'highWatermark' ? ISOLATION.readUncommitted : ISOLATION.readCommitted;
  return cluster.persist(`topic ${topic}`, async () => {
    const leaders = await cluster.leadersOf(topic);
    const byLeader = new Map<Address, number[]>();
    for (const partition of only ?? leaders.keys()) {
      const leader = leaders[partition];
      if (!leader) throw new Error(`partition ${partition} has no leader`);
      byLeader.set(leader, [...(byLeader.get(leader) ?? []), partition]);
    }
    const offsets: Offsets = new Map();
    const askLeader = async ([leader, led]: [Address, number[]]) => {
      const partitions = led.map((partitionIndex) => ({ partitionIndex, currentLeaderEpoch: ANY_EPOCH, timestamp }));
      const wanted = [{ name: topic, partitions }];
      const { topics } = await cluster.links.ask(leader, listOffsetsV5.api, NOT_A_REPLICA, isolation, wanted);
      for (const answer of topics.flatMap((one) => one.partitions)) {
        assertAccepted(answer);
        if (answer.offset >= 0) offsets.set(answer.partitionIndex, Number(answer.offset));
      }
    };
    await Promise.all([...byLeader].map(askLeader));
    return offsets;
  });
}

/**
 * Where to read a partition from, given where its reader had come. A new reader starts at the earliest record. So does
 * one whose offset the partition does not hold, since records were deleted or the topic was made anew.
 */
export const startWithin = (earliest: number, end: number, reached = earliest): number =>
  reached >= earliest && reached <= end ? reached : earliest;

/** The `startWithin` of each partition. It warns where that is not where the reader had come. */
export async function startingOffsets(
  cluster: Cluster,
  topic: string,
  partitions: readonly number[],
  reached: (partition: number) => number | undefined,
): Promise<Offsets> {
  const [starts, ends] = await Promise.all([
    edgeOffsets(cluster, topic, 'earliest', partitions),
    edgeOffsets(cluster, topic, 'highWatermark', partitions),
  ]);
  for (const [partition, earliest] of starts) {
    const offset = reached(partition) ?? earliest;
    const start = startWithin(earliest, ends.get(partition) ?? earliest, offset);
    starts.set(partition, start);
    if (offset < start) warnOfDeleted(cluster, topic, partition, offset, start);
    if (offset > start) {
      const place = `partition ${partition} of topic ${topic}`;
      cluster.options.log.warn(`${place} ends before offset ${offset}, so it is read from its start`);
    }
  }
  return starts;
}

/** Tells operators of records that the topic's retention took before they were read. */
export function warnOfDeleted(cluster: Cluster, topic: string, partition: number, from: number, before: number): void {
  const records = `offsets ${from} to ${before - 1} of topic ${topic}, partition ${partition}`;
  cluster.options.log.warn(`Kafka deleted ${records} before they were read; a longer retention keeps such a backlog`);
}

/** What a group has committed for a topic. A partition for which it has committed nothing is left out. */
export function committedOffsets(cluster: Cluster, group: string, topic: string): Promise<Map<number, Commit>> {
  return cluster.persist(`group ${group}`, async () => {
    const topics = [{ name: topic, partitionIndexes: [...(await cluster.leadersOf(topic)).keys()] }];
    const coordinator = await cluster.coordinatorOf(group);
    const response = await cluster.links.ask(coordinator, offsetFetchV6.api, [{ groupId: group, topics }], false);
    assertAccepted(response);
    const commits = new Map<number, Commit>();
    for (const answer of response.topics.flatMap(({ partitions }) => partitions)) {
      assertAccepted(answer);
      const offset = Number(answer.committedOffset);
      if (offset >= 0) commits.set(answer.partitionIndex, { offset, note: answer.metadata ?? '' });
    }
    return commits;
  });
}

/** Makes one attempt. Rejects with a Refusal if the committer is not of the group's present generation. */
export async function commitOffsets(
  cluster: Cluster,
  coordinator: Address,
  { group, generation, memberId }: Committer,
  topic: string,
  commits: ReadonlyMap<number, Commit>,
): Promise<void> {
  const partitions = Array.from(commits, ([partitionIndex, { offset, note }]) => ({
    partitionIndex,
    committedOffset: BigInt(offset),
    committedLeaderEpoch: ANY_EPOCH,
    committedMetadata: note,
  }));
  const committed = [{ name: topic, partitions }];
  const { topics } = await cluster.links.ask(
    coordinator,
    offsetCommitV8.api,
    group,
    generation,
    memberId,
    null,
    committed,
  );
  topics.flatMap((one) => one.partitions).forEach(assertAccepted);
}
