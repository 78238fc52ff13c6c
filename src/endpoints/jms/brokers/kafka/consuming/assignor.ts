// Shares a topic's partitions among the members of a group, by the rules of Kafka's cooperative protocol.

export interface Applicant {
  readonly id: string;
  /** The partitions that it still works on. */
  readonly owned: readonly number[];
  /** The generation in which it was given those. */
  readonly generation: number;
}

/**
 * Gives each member an even share, and moves as few partitions as it can. One that must move goes to nobody in this
 * round. Its owner finishes its work and joins again, so no two members ever work on a partition at once.
 */
export function assign(partitions: number, applicants: readonly Applicant[]): Map<string, number[]> {
  const unowned = new Set(Array.from({ length: partitions }, (_, partition) => partition));
  // Where two members claim a partition, the one that missed a generation is wrong.
  const members = applicants
    .toSorted((one, other) => other.generation - one.generation)
    .map(({ id, owned }) => ({ id, kept: owned.filter((partition) => unowned.delete(partition)) }))
    .sort((one, other) => other.kept.length - one.kept.length);
  const free = [...unowned];
  return new Map(
    members.map(({ id, kept }, rank) => {
      const share = Math.floor(partitions / members.length) + (rank < partitions % members.length ? 1 : 0);
      return [id, [...kept.slice(0, share), ...free.splice(0, Math.max(0, share - kept.length))]];
    }),
  );
}
