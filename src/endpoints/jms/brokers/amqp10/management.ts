import type { Connection as RheaConnection } from 'rhea';
import { waitAtMost } from '../../../../proxy/durations.js';
import type { Connection, Delivery } from '../../connection.js';
import { openSession, whenDetached } from './links.js';

/** Asks Artemis's management address, which answers only a login with the `manage` permission. */
export async function countByManagement(
  connection: Connection,
  inner: RheaConnection,
  queue: string,
): Promise<number | undefined> {
  let answer: Delivery | undefined;
  let finish: () => void;
  const finished = new Promise<void>((resolve) => (finish = resolve));
  const onMessage = (reply: Delivery) => {
    answer = reply;
    finish();
  };
  const replies = await connection.openTemporaryQueue({ onMessage, onEnded: () => finish() }).catch(() => undefined);
  if (!replies) return undefined;
  const sender = openSession(inner, 1).open_sender('activemq.management');
  whenDetached(sender, 'sender', () => finish());
  sender.on('rejected', () => finish());
  sender.send({
    reply_to: replies.address.name,
    application_properties: { _AMQ_ResourceName: `queue.${queue}`, _AMQ_Attribute: 'consumerCount' },
    body: '[]',
  });
  await waitAtMost(2000, finished);
  sender.close();
  await replies.close();
  const text = answer?.body.toString() ?? '';
  if (/cannot find resource/i.test(text)) return 0;
  return /^\[\d+\]$/.test(text) ? Number(text.slice(1, -1)) : undefined;
}
