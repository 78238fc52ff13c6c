// Chaos on Kafka: three nodes, of which a fault kills one that leads, and two bridges that share each topic's partitions.
import { kafkaUrl, QUICK_ELECTIONS, startKafka } from '../support/kafka.js';
import { nodeForKafka } from '../support/newer-node.js';
import { connectPeer } from '../support/peers.js';
import { until } from '../support/processes.js';
import { EVICTIONS, FAULTS } from './faults.js';
import { DEAD_LETTER_QUEUES, QUEUES } from './rig.js';

const PARTITIONS = 3;
const PATIENCE = 100_000;

/** A bridge makes its own reply topics. The topics for letters are made here, since the run reads them at its end. */
function createTopics(peer) {
  const topics = [...QUEUES, 'HELD', 'ANSWERS', 'NEWS'];
  const compacted = { configs: { 'cleanup.policy': 'compact' } };
  return Promise.all([
    ...topics.map((topic) => peer.declare(topic, { partitions: PARTITIONS })),
    ...DEAD_LETTER_QUEUES.map((topic) => peer.declare(topic, compacted)),
  ]);
}

/** Its `kill` ends in turn the leader of a partition and the coordinator of a group, and waits for a successor. */
async function startCluster() {
  const cluster = await startKafka({ nodes: 3, properties: QUICK_ELECTIONS });
  const peer = await connectPeer(cluster.address);
  await createTopics(peer);
  const roles = [
    async () => (await peer.partitions('CALLS'))[0].leader,
    async () => (await peer.group('replyway.ORDERS', 'ORDERS')).coordinator,
  ];
  const isWhole = async () => (await peer.partitions('CALLS')).every(({ inSync }) => inSync.length === 3);
  let kills = 0;
  let victim;
  return {
    ...cluster,
    async kill() {
      const holder = roles[kills++ % roles.length];
      const id = await until(holder, 'a leader', PATIENCE);
      victim = cluster.nodes.find((node) => node.id === id);
      await victim.kill();
      await until(async () => (await holder()) !== id, 'a new leader', PATIENCE);
    },
    async relaunch() {
      await victim.relaunch();
      await until(isWhole, 'the node to catch up', PATIENCE);
    },
    stop: () => peer.close().then(cluster.stop),
  };
}

/** A bridge has a link to each node, and a fault breaks them together. */
function linkToNodes({ nodes }, bridgeIndex) {
  const links = nodes.map((node) => node.links[bridgeIndex === 0 ? 'linked' : 'relinked']);
  const together = (action) => [action, () => links.forEach((link) => link[action]())];
  return {
    link: Object.fromEntries(['down', 'freeze', 'up', 'close'].map(together)),
    brokerUrl: kafkaUrl(links.map(({ port }) => port)),
  };
}

export const KAFKA = {
  protocol: 'kafka',
  start: async () => [await startCluster()],
  linkTo: linkToNodes,
  node: nodeForKafka,
  causes: { ...FAULTS, ...EVICTIONS },
  keepsGroupOrder: true,
  // A topic is never full.
  fills: [],
};
