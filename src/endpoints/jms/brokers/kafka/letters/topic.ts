// Creates a topic for dead letters, and makes sure that one which exists will keep them.
import { Fault } from '../../../../../proxy/fault.js';
import type { Cluster, Leaders } from '../cluster.js';
import { ensureTopic, settingsOf } from '../topics.js';

const COMPACTED = { 'cleanup.policy': 'compact' };
/** A letter is larger than its message by its note, and is not compressed as its message may have been. */
const ROOMY = { 'max.message.bytes': String(32 * 2 ** 20) };
const FOR_EVER = '-1';

/** A hosted cluster may refuse so large a limit, and then its own applies. */
export function ensureLetterTopic(cluster: Cluster, topic: string): Promise<Leaders> {
  const ensure = (configs: Record<string, string>) => ensureTopic(cluster, topic, { partitions: 1, configs });
  return ensure({ ...COMPACTED, ...ROOMY }).catch(() => ensure(COMPACTED));
}

/** Rejects with a Fault if the topic deletes old records. One that is missing, or will not tell its settings, passes. */
export async function assertKeepsLetters(cluster: Cluster, topic: string): Promise<void> {
  const settings = await settingsOf(cluster, topic, ['cleanup.policy', 'retention.ms', 'retention.bytes']);
  const deletes = settings.get('cleanup.policy')?.includes('delete');
  if (!deletes || (settings.get('retention.ms') === FOR_EVER && settings.get('retention.bytes') === FOR_EVER)) return;
  throw new Fault(
    'refused',
    'not-sent',
    `Kafka's topic ${topic} cannot hold dead letters, since it deletes old records; ` +
      'name another topic, or set its cleanup.policy to compact if nothing else uses it',
  );
}
