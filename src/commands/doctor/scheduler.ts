import type { Broker } from '../../endpoints/jms/broker.js';
import type { ReceivedMessage } from '../../endpoints/jms/connection.js';
import { deferred } from '../../proxy/deferred.js';
import { waitAtMost } from '../../proxy/durations.js';
import { ok, problem, unknown, type Finding } from './finding.js';

const DELAY = 1500;
const PATIENCE = 10_000;

/** Sends itself a delayed message and then a plain one. A broker with no scheduler delivers them in that order. */
export async function checkScheduler(broker: Broker): Promise<Finding> {
  const connection = broker.connected();
  const arrived: string[] = [];
  const { promise: both, resolve: onBoth } = deferred<void>();
  const onMessage = ({ body }: ReceivedMessage) => arrived.push(body.toString()) === 2 && onBoth();
  const queue = await connection.openTemporaryQueue({ onMessage, onEnded: () => undefined }).catch(() => undefined);
  if (!queue) return unknown('whether the broker can delay a message cannot be tried without a temporary queue');
  try {
    const send = (text: string, delay?: number) =>
      connection.send(queue.address, {
        body: Buffer.from(text),
        kind: 'text',
        properties: {},
        persistent: false,
        delay,
      }).confirmed;
    await send('delayed', DELAY);
    await send('plain');
    if ((await waitAtMost(PATIENCE, both)) === 'late') return unknown('a delayed test message did not come back');
  } finally {
    await queue.close();
  }
  return arrived[0] === 'plain'
    ? ok('the broker delays messages')
    : problem(
        'the broker has no scheduler, so a delayed message is delivered at once',
        'set schedulerSupport="true" on the <broker> element of activemq.xml',
      );
}
