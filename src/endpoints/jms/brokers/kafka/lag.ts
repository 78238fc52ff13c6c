// How far a consumer group is behind on a topic, and how many members it has.
import { describeGroupsV4 } from '@platformatic/kafka';
import type { Cluster } from './cluster.js';
import { committedOffsets, edgeOffsets, startWithin } from './offsets.js';
import { assertAccepted } from './refusals.js';

/** The records from where the group would go on to the end, as Kafka's own tools count them. */
export async function lagOf(cluster: Cluster, group: string, topic: string): Promise<number> {
  const commits = await committedOffsets(cluster, group, topic);
  const [starts, ends] = await Promise.all([
    edgeOffsets(cluster, topic, 'earliest'),
    edgeOffsets(cluster, topic, 'highWatermark'),
  ]);
  let lag = 0;
  for (const [partition, earliest] of starts) {
    const end = ends.get(partition) ?? earliest;
    lag += end - startWithin(earliest, end, commits.get(partition)?.offset);
  }
  return lag;
}

export function countMembers(cluster: Cluster, group: string): Promise<number> {
  return cluster.persist(`group ${group}`, async () => {
    const coordinator = await cluster.coordinatorOf(group);
    const [described] = (await cluster.links.ask(coordinator, describeGroupsV4.api, [group], false)).groups;
    assertAccepted(described);
    return described.members.length;
  });
}
