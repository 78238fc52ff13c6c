// Tells `doctor` how a topic is kept, what this login may do with it, and which nodes can be reached.
import { metadataV9 } from '@platformatic/kafka';
import { reasonOf } from '../../../../proxy/fault.js';
import type { LogFacts, LogInspector, TriedNode } from '../../log-inspector.js';
import type { Cluster } from './cluster.js';
import { labelOf } from './links.js';
import { missingTopic } from './refusals.js';
import { settingsOf } from './topics.js';

/** Kafka gives the permitted operations as one bit each. */
const MAY_READ = 1 << 3;
const MAY_WRITE = 1 << 4;
const COPIES_NEEDED = 'min.insync.replicas';
const NODE_TIMEOUT = 10_000;

export class Inspector implements LogInspector {
  constructor(private readonly cluster: Cluster) {}

  async describe(name: string): Promise<LogFacts> {
    const leaders = await this.cluster.leadersOf(name);
    const [topic] = (await this.cluster.ask(metadataV9.api, [name], false, true)).topics;
    if (!topic?.partitions.length) throw missingTopic(name);
    const { partitions, topicAuthorizedOperations: permitted } = topic;
    const needed = (await settingsOf(this.cluster, name, [COPIES_NEEDED])).get(COPIES_NEEDED);
    return {
      partitions: partitions.length,
      partitionsWithoutLeader: leaders.filter((leader) => !leader).length,
      copies: Math.min(...partitions.map(({ replicaNodes }) => replicaNodes.length)),
      currentCopies: Math.min(...partitions.map(({ isrNodes }) => isrNodes.length)),
      copiesNeeded: needed ? Number(needed) : undefined,
      mayRead: (permitted & MAY_READ) !== 0,
      mayWrite: (permitted & MAY_WRITE) !== 0,
    };
  }

  async tryNodes(): Promise<TriedNode[]> {
    const { brokers } = await this.cluster.refresh();
    const links = this.cluster.openLinks(NODE_TIMEOUT);
    const tries = brokers.map(async (node) => ({
      address: labelOf(node),
      failure: await links.ask(node, metadataV9.api, [], false).then(() => undefined, reasonOf),
    }));
    return Promise.all(tries).finally(() => links.close());
  }
}
