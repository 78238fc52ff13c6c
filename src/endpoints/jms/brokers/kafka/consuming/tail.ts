// A subscription with no group, which gets every record that is written to a topic from now on.
import type { Fault } from '../../../../../proxy/fault.js';
import type { Bookmark, ConsumeOptions, Receiver, Subscription } from '../../../connection.js';
import type { Cluster } from '../cluster.js';
import type { Convention } from '../conventions.js';
import { isRemoval } from '../letters/records.js';
import { fromRecord, onlyEndsReplies } from '../mapping.js';
import { edgeOffsets, startingOffsets, type Offsets } from '../offsets.js';
import { Feed } from './feed.js';

/** Resolves once it knows where each partition ends, so that no record which is sent after that is missed. */
export async function openTail(
  cluster: Cluster,
  convention: Convention,
  { source, prefetch, since, bookmark = new Map() as Bookmark }: ConsumeOptions,
  receiver: Receiver,
): Promise<Subscription> {
  const topic = source.name;
  const partitions = [...(await cluster.leadersOf(topic)).keys()];
  const starts =
    bookmark.size > 0
      ? await startingOffsets(cluster, topic, partitions, (partition) => bookmark.get(partition))
      : await edgeOffsets(cluster, topic, 'end', partitions);
  /** The partitions that have records since the time asked for, each with the offset at which it ends. */
  const unread: Offsets = new Map();
  for (const [partition, offset] of since === undefined ? [] : await edgeOffsets(cluster, topic, since, partitions)) {
    unread.set(partition, starts.get(partition) ?? 0);
    starts.set(partition, offset);
  }
  if (unread.size === 0) receiver.onDrained?.();

  const onFailed = (fault: Fault) => {
    stopListening();
    receiver.onEnded(fault);
  };
  const feed = new Feed(cluster, topic, { prefetch, maxBody: receiver.maxBody, onFailed });
  const read = (partition: number, offset: number) => {
    const place = { source, partition };
    bookmark.set(partition, offset);
    feed.add(partition, offset, {
      onRecord(record, ack) {
        bookmark.set(partition, record.offset + 1);
        if (isRemoval(record) || onlyEndsReplies(record, convention)) ack();
        else receiver.onMessage(fromRecord(record, place, convention, { ack }));
      },
      onPassed(next, isAtEnd) {
        const isRead = isAtEnd || next >= (unread.get(partition) ?? 0);
        if (isRead && unread.delete(partition) && unread.size === 0) receiver.onDrained?.();
      },
    });
  };
  bookmark.clear();
  for (const [partition, offset] of starts) read(partition, offset);
  // All that a new partition holds was written since the subscription began.
  const stopListening = cluster.onRefresh(() => {
    for (const partition of cluster.knownLeadersOf(topic)?.keys() ?? [])
      if (!bookmark.has(partition)) read(partition, 0);
  });
  return {
    close() {
      stopListening();
      feed.close();
      return Promise.resolve();
    },
  };
}
