// Builds what a proxy's steps call a target with.
import { nameOfTarget } from '../config/endpoint-summary.js';
import type { TargetOrGroup } from '../config/schema/targets.js';
import { templatesOf } from '../config/target-templates.js';
import { isOneWay, membersOf, placeholdersOf } from '../config/targets.js';
import { statusFault } from '../endpoints/http/outbound/backend.js';
import type { Callee, TargetUse } from '../mediation/runtime/calls.js';
import { Copies } from '../proxy/copies.js';
import type { Handler } from '../proxy/handler.js';
import { retryCall } from '../proxy/layers/retry.js';
import type { ProxyContext } from './context.js';
import { templateFiller } from './target-templates.js';
import { readingTest, targetHandler } from './targets.js';

export async function calleeFor(target: TargetOrGroup, context: ProxyContext, use: TargetUse = {}): Promise<Callee> {
  const { name: proxy, definition, budget, events, taps } = context;
  const members = membersOf(target);
  const handler = await handlerFor(target, context, use);
  return {
    handler,
    name: members.map((member) => nameOfTarget(member, context.config)).join(' or '),
    placeholders: members.flatMap(placeholdersOf),
    isOnBroker: members.some((member) => !('http' in member)),
    isOneWay: isOneWay(target),
    passesCorrelationId: members.some((member) => !('http' in member) && member.reply.passCorrelationId),
    templates: members.flatMap(templatesOf).map(([, template]) => template),
    fillTemplates: await templateFiller(members, context),
    copies:
      use.purpose === 'tap'
        ? new Copies({ proxy, handler, timeout: definition.timeout, budget, events, inProgress: taps })
        : undefined,
    onlyReads: readingTest(members),
    faultFor: statusFault,
  };
}

async function handlerFor(
  target: TargetOrGroup,
  context: ProxyContext,
  { purpose, retry }: TargetUse,
): Promise<Handler> {
  // The proxy serves its callers while a tap's broker is down, so that broker is not among those that it needs.
  if (purpose === 'tap') return targetHandler(target, { ...context, uses: { ...context.uses, brokers: new Set() } });
  if (!retry) return targetHandler(target, context, purpose);

  const { name, definition, events } = context;
  const triedOnce = { ...definition, retry: { ...definition.retry, attempts: 1 } };
  const onlyReads = readingTest(membersOf(target));
  const policy = {
    attempts: retry.attempts ?? definition.retry.attempts,
    delay: retry.delay ?? definition.retry.delay,
    maxDelay: retry.maxDelay ?? definition.retry.maxDelay,
    on: retry.on,
  };
  const layer = retryCall(name, policy, events, {
    isHarmless: (request) => definition.idempotent || onlyReads(request),
    faultFor: statusFault,
  });
  return layer(await targetHandler(target, { ...context, definition: triedOnce }, purpose));
}
