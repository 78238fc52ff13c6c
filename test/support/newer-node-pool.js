// A pool for Vitest that runs each test file on a Node that is new enough for Kafka's client.
import { ForksPoolWorker } from 'vitest/node';
import { nodeForKafka } from './newer-node.js';

class NewerNodeWorker extends ForksPoolWorker {
  async start() {
    const ownNode = process.execPath;
    // Without a newer Node the file runs on this one, and its suites say why they are skipped.
    const node = await nodeForKafka().catch(() => ownNode);
    // Vitest forks `process.execPath` before its first wait, and has no option for another program.
    process.execPath = node;
    const started = super.start();
    process.execPath = ownNode;
    return started;
  }
}

export const newerNodePool = { name: 'newer-node', createPoolWorker: (options) => new NewerNodeWorker(options) };
