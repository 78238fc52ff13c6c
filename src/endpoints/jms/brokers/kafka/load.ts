// Loads the Kafka adapter, or says why this installation cannot.
import { UnsupportedBroker, type Connector } from '../../connection.js';

const CLIENT = '@platformatic/kafka';

/** The versions that the client declares. */
function isNodeNewEnough(): boolean {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  return major > 22 || (major === 22 && minor >= 22);
}

export async function loadKafka(): Promise<{ connect: Connector }> {
  if (!isNodeNewEnough()) {
    throw new UnsupportedBroker(
      `Kafka needs Node 22.22 or later, and this is Node ${process.versions.node}; upgrade Node, and install Replyway again`,
    );
  }
  try {
    return await import('./kafka.js');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new UnsupportedBroker(
      `Kafka needs the optional package ${CLIENT}, which npm leaves out on an older Node or with --omit=optional; ` +
        'install Replyway again',
    );
  }
}
