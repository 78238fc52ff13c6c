// Builds the handlers that call a proxy's targets.
import type { Target, TargetOrGroup } from '../config/schema/targets.js';
import { membersOf } from '../config/targets.js';
import { choice } from '../proxy/choice.js';
import { group } from '../proxy/group.js';
import { compose, type Handler, type Layer } from '../proxy/handler.js';
import { retry } from '../proxy/layers/retry.js';
import { withoutBody, type Message } from '../proxy/message.js';
import { watchingCalls } from '../telemetry/target-calls.js';
import { countingAttempts, targetLabelOf } from '../telemetry/target-statistics.js';
import type { ProxyContext } from './context.js';
import { linkTo } from './http-targets.js';
import { withOwnValues } from './target-templates.js';

export function retryLayer({ name, definition, events }: ProxyContext): Layer {
  return retry(name, definition.retry, definition.idempotent, events);
}

/** Goes inside `retryLayer`, so that it sees each attempt. */
export function countingLayer(target: Target, { name, config, statistics }: ProxyContext): Layer {
  const label = targetLabelOf(target, config);
  return countingAttempts(() => statistics.of(name).targets.get(label));
}

/** The handler that calls a target, a group or a choice, and tries again where that is safe. */
export async function targetHandler(target: TargetOrGroup, context: ProxyContext, use?: 'look-up'): Promise<Handler> {
  if ('choose' in target) {
    const named = new Map<string, Handler>();
    for (const [name, one] of Object.entries(target.among)) named.set(name, await targetHandler(one, context, use));
    return choice(target.choose, named, target.otherwise);
  }
  const members: Handler[] = [];
  for (const member of membersOf(target)) {
    const called = countingLayer(member, context)(await endpointHandler(member, context));
    const handler = compose(
      [withOwnValues(member), watchingCalls(member, context)],
      context.config.redis ? announcing(member, called) : called,
    );
    members.push(use === 'look-up' ? withoutNeedlessBody(member, handler) : handler);
  }
  const [only] = members.length === 1 ? members : [];
  return retryLayer(context)(only ?? group(members, 'roundRobin' in target, context.definition.idempotent));
}

/** Gives the test of whether a request would reach each of these endpoints as a GET or a HEAD. */
export function readingTest(members: readonly Target[]): (request: Message) => boolean {
  return ({ http }) =>
    members.every((member) => 'http' in member && /^(GET|HEAD)$/.test(member.method ?? http?.method ?? ''));
}

/** Tells a stored call what is being sent, so that another instance could make its result of the reply. */
function announcing(member: Target, handler: Handler): Handler {
  const reading = 'http' in member || !member.reply.queue ? undefined : member;
  return (request, exchange) => {
    exchange.options.onFinalRequest?.(request, reading);
    return handler(request, exchange);
  };
}

/** A look-up that only reads must not carry the caller's payload to its backend. */
function withoutNeedlessBody(member: Target, handler: Handler): Handler {
  const onlyReads = readingTest([member]);
  return (request, exchange) => handler(onlyReads(request) ? withoutBody(request) : request, exchange);
}

/** The handler that calls one endpoint, with no retry. */
async function endpointHandler(target: Target, context: ProxyContext): Promise<Handler> {
  const { name, definition, config, brokers, holdings, uses } = context;
  const { limits, timeout } = definition;
  if ('http' in target) {
    const { httpOutbound } = await import('../endpoints/http/outbound/http-outbound.js');
    const { handler, close } = httpOutbound(await linkTo(target, context), limits.maxBody);
    holdings.add(close);
    return handler;
  }
  const { jmsOutbound } = await import('../endpoints/jms/outbound/jms-outbound.js');
  const broker = brokers.take(config, target, holdings);
  const { queue: replyQueue, commit } = target.oneWay ? {} : brokers.takeReplyQueue(broker, target, timeout, holdings);
  if (commit) context.atCommit.push(commit);
  uses.brokers.add(broker);
  if (replyQueue) uses.replyQueues.add(replyQueue);
  uses.targets.set(targetLabelOf(target, config), replyQueue ? [broker, replyQueue] : [broker]);
  const handler = jmsOutbound(target, { proxy: name, limits, broker, replyQueue });
  return compose([context.transports.sendingLayerFor?.(target)], handler);
}
