import { formatPath } from '../config/problems.js';
import type { TargetOrGroup } from '../config/schema/targets.js';
import { isOneWay, membersOf, placeholdersOf, stepsOf } from '../config/targets.js';
import { statusFault } from '../endpoints/http/backend.js';
import { sendStep, type Callee } from '../proxy/mediation/calls.js';
import { canRunThrough } from '../proxy/mediation/definitions.js';
import { mediate } from '../proxy/mediation/mediate.js';
import { StepCompiler } from '../proxy/mediation/steps.js';
import type { ProxyContext } from './context.js';
import type { Flow } from './flow.js';
import { targetHandler } from './targets.js';

/** The flow of a proxy with steps. They may need any body whole, so it never streams. */
export async function buildMediatedFlow(context: ProxyContext): Promise<Flow> {
  const { name, definition, config, log } = context;
  const { to, request, response, fault, limits } = definition;
  const connect = async (target: TargetOrGroup): Promise<Callee> => ({
    handler: await targetHandler(target, context),
    placeholders: membersOf(target).flatMap(placeholdersOf),
    takesNoBody: membersOf(target).every((member) => 'http' in member && /^(GET|HEAD)$/.test(member.method ?? '')),
    faultFor: statusFault,
  });
  const needsReply = stepsOf(config, name, ['response']).some(({ step }) => typeof step === 'object' && 'call' in step);
  const compiler = new StepCompiler<TargetOrGroup>({
    sequences: config.sequences,
    xpath: config.xpath,
    maxBody: limits.maxBody,
    log,
    needsReply,
    callsAreMain: !endsOnBroker(context),
    connect,
    report(path, reason) {
      throw new Error(`${formatPath(path)}: ${reason}`);
    },
  });
  const mediation = {
    request: await compiler.compile(request, ['request']),
    target: to && sendStep(await connect(to), undefined, needsReply),
    response: response?.length ? await compiler.compile(response, ['response']) : undefined,
    fault: fault?.length ? await compiler.compile(fault, ['fault']) : undefined,
  };
  return { handler: mediate(mediation, log), oneWay: !canReply(context) };
}

function endsOnBroker({ name, definition: { to }, config }: ProxyContext): boolean {
  const sends = stepsOf(config, name, ['request']).flatMap(({ step }) =>
    typeof step === 'object' && 'send' in step ? [step.send] : [],
  );
  return [...sends, ...(to ? [to] : [])].flatMap(membersOf).some((target) => !('http' in target));
}

function canReply({ name, definition: { to, request = [] }, config }: ProxyContext): boolean {
  if (canRunThrough(request, config.sequences) && !(to && isOneWay(to))) return true;
  return stepsOf(config, name, ['request']).some(({ step }) =>
    typeof step === 'string' ? step === 'respond' || step === 'loopback' : 'send' in step && !isOneWay(step.send),
  );
}
