import { setTimeout as pause } from 'node:timers/promises';
import { backoffDelay } from '../../../proxy/durations.js';
import type { BridgeEvents, StrayReply } from '../../../proxy/events.js';
import { Fault, reasonOf } from '../../../proxy/fault.js';
import { RECONNECT_BACKOFF, type Broker } from '../broker.js';
import type { Connection, Delivery, Destination } from '../connection.js';
import { park, sourceLabel } from '../parking.js';
import { Adoption } from './adoption.js';

export type Stray = Pick<StrayReply, 'reason' | 'detail' | 'proxy' | 'requestId' | 'lateBy'>;

/** A temporary queue has no prefetch, so nothing else bounds what a blocked late queue would hold in memory. */
const MOST_WAITING_TO_PARK = 5000;
/** Well below a reply queue's prefetch, so that a late queue that the login may not use holds up no call. */
const MOST_REFUSED = 100;

/** Reports the replies that no call took, and parks them where there is somewhere to. */
export class Strays {
  lateQueue: string | undefined;
  #waiting = 0;

  constructor(
    private readonly broker: Broker,
    private readonly events: BridgeEvents,
  ) {}

  /** Acknowledges the reply last. Never rejects. */
  async handle(connection: Connection, from: Destination, reply: Delivery, stray: Stray): Promise<void> {
    // The next consumer of an exclusive queue gets the replies to the last one's calls.
    const mayBeAwaited = from.type === 'queue' && (stray.reason === 'unknown' || stray.reason === 'late');
    if (mayBeAwaited && (await Adoption.on(this.broker).offer(reply))) return reply.ack();
    const asked = reply.properties.ERROR_QUEUE?.toString().trim();
    const isUsable = asked && /^[^,*>?\p{Cc}]{1,200}$/u.test(asked) && asked !== from.name;
    const queues = [isUsable ? asked : undefined, this.lateQueue].filter((queue) => queue !== undefined);
    const { reason, detail, proxy, requestId } = stray;
    const note = { source: sourceLabel(from), kind: reason, reason: detail, proxy, requestId };
    let parkedOn: string | undefined;
    this.#waiting++;
    for (let failures = 0; queues.length > 0 && this.#waiting <= MOST_WAITING_TO_PARK; failures++) {
      const queue = queues[Math.min(failures, queues.length - 1)] as string;
      try {
        await park(connection, queue, reply, note);
        parkedOn = queue;
        break;
      } catch (error) {
        this.broker.log[failures ? 'debug' : 'error'](`cannot park a reply on ${queue}: ${reasonOf(error)}`);
        if (!connection.isOpen || !this.lateQueue) break;
        if (queue === this.lateQueue && Fault.from(error).kind === 'refused' && this.#waiting > MOST_REFUSED) break;
        await pause(backoffDelay(RECONNECT_BACKOFF, failures + 1), undefined, { ref: false });
      }
    }
    this.#waiting--;
    reply.ack();
    const correlationId = reply.correlationId?.slice(0, 200);
    this.events.emit('strayReply', { ...stray, broker: this.broker.name, correlationId, parkedOn });
  }
}
