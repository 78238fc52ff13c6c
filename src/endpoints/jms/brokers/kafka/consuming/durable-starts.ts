// Gives a durable subscription its first offsets, since a group that has none would read its topic from the start.
import type { Cluster } from '../cluster.js';
import { commitOffsets, committedOffsets, edgeOffsets, type Offsets } from '../offsets.js';
import { isRefusal } from '../refusals.js';

const keyOf = (group: string, topic: string) => `${topic}:${group}`;

/**
 * A new subscription starts at its topic's end. One that has begun and yet has no offsets starts at the earliest record,
 * since Kafka deletes a group's offsets with their topic.
 */
export class DurableStarts {
  readonly #begun = new Set<string>();

  constructor(private readonly cluster: Cluster) {}

  noteBegun(group: string, topic: string): void {
    this.#begun.add(keyOf(group, topic));
  }

  /** Resolves with the first offsets if the group had none. They are committed too, unless the group has members. */
  async begin(group: string, topic: string): Promise<Offsets | undefined> {
    const { cluster } = this;
    let offsets: Offsets | undefined;
    if ((await committedOffsets(cluster, group, topic)).size === 0) {
      offsets = await edgeOffsets(cluster, topic, this.#begun.has(keyOf(group, topic)) ? 'earliest' : 'end');
      await this.#commitAsOutsider(group, topic, offsets);
    }
    this.noteBegun(group, topic);
    return offsets;
  }

  /** Kafka takes such a commit only for an empty group. Otherwise each member commits its start when it has joined. */
  #commitAsOutsider(group: string, topic: string, offsets: Offsets): Promise<void> {
    const { cluster } = this;
    const outsider = { group, generation: -1, memberId: '' };
    const commits = new Map(Array.from(offsets, ([partition, offset]) => [partition, { offset, note: '' }]));
    return cluster.persist(`group ${group}`, async () => {
      try {
        await commitOffsets(cluster, await cluster.coordinatorOf(group), outsider, topic, commits);
      } catch (error) {
        if (!isRefusal(error, 'UNKNOWN_MEMBER_ID', 'REBALANCE_IN_PROGRESS')) throw error;
      }
    });
  }
}
