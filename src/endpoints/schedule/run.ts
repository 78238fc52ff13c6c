// Runs a scheduled proxy once.
import { setTimeout as pause } from 'node:timers/promises';
import type { ProxyDefinition } from '../../config/schema/proxies.js';
import type { ScheduleSource } from '../../config/schema/schedule.js';
import { backoffDelay } from '../../proxy/durations.js';
import type { BridgeEvents } from '../../proxy/events.js';
import { Exchange, REQUEST_ID_HEADER, requestIdOf } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import type { Handler } from '../../proxy/handler.js';
import { Lease, type Budget } from '../../proxy/memory/budget.js';
import { withHeaders, type Message } from '../../proxy/message.js';

export interface RunParts {
  readonly name: string;
  readonly definition: ProxyDefinition;
  readonly events: BridgeEvents;
  readonly budget: Budget;
}

/**
 * One run of a schedule: a one-way message, tried again within the proxy's `timeout` where that cannot do the work
 * twice. `handler` reports each failure, so this never rejects.
 */
export async function runOnce(
  source: ScheduleSource,
  handler: Handler,
  parts: RunParts,
  stop: AbortSignal,
): Promise<void> {
  const { timeout, retry, idempotent } = parts.definition;
  const requestId = requestIdOf({});
  const startedAt = performance.now();
  const headers = withHeaders(source.headers, { [REQUEST_ID_HEADER]: requestId });
  const message: Message = { body: Buffer.from(source.body), kind: 'text', contentType: source.contentType, headers };
  for (let attempt = 1; ; attempt++) {
    const memory = new Lease(parts.budget);
    const exchange = new Exchange(requestId, timeout, { oneWay: true, retried: message, startedAt, memory });
    const fault = await handler(message, exchange).then(
      () => undefined,
      (error) => Fault.from(error),
    );
    exchange.finish();
    memory.release();
    if (!fault?.retry || !(fault.delivery === 'not-sent' || idempotent)) return;
    const wait = backoffDelay(retry, attempt);
    if (attempt >= retry.attempts || exchange.aborted || wait >= exchange.remaining()) return;
    if (!(await pause(wait, true, { signal: stop }).catch(() => false))) return;
    parts.events.emit('retry', { proxy: parts.name, requestId, fault });
  }
}
