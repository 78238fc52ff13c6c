// Builds the handler of a proxy with steps from its definition.
import { formatPath } from '../config/problems.js';
import type { TargetOrGroup } from '../config/schema/targets.js';
import { finalTargetsOf, isOneWay, stepsOf, targetOf } from '../config/targets.js';
import { sendingTo, type TargetUse } from '../mediation/runtime/calls.js';
import { canRunThrough, mayCall } from '../mediation/definitions.js';
import { StepCompiler } from '../mediation/runtime/compiler.js';
import { mediate } from '../mediation/runtime/mediate.js';
import type { Run, Step } from '../mediation/runtime/run.js';
import { calleeFor } from './callees.js';
import type { Flow, ProxyContext } from './context.js';
import { askingForWhole, needsWholeReplies, offeringNoRanges } from './whole-replies.js';

/** The flow of a proxy with steps. They may need any body whole, so it never streams. `check` runs before them. */
export async function buildMediatedFlow(context: ProxyContext, check?: Step): Promise<Flow> {
  const { name, definition, config, log } = context;
  const { to, request, response, fault, limits } = definition;
  const connect = (target: TargetOrGroup, use?: TargetUse) => calleeFor(target, context, use);
  const needsReply = mayCall(response ?? [], config.sequences);
  const compiler = new StepCompiler({
    sequences: config.sequences,
    xpath: config.xpath,
    maxBody: limits.maxBody,
    folder: config,
    log,
    remembered: context.remembered,
    needsReply,
    callsAreMain: finalTargetsOf(config, name).every((target) => 'http' in target),
    connect,
    placeOf(path) {
      const location = config.locate(path);
      return location ? `${location.file}:${location.line}` : formatPath(path);
    },
    report(path, reason) {
      throw new Error(`${formatPath(path)}: ${reason}`);
    },
  });
  const needsWhole = needsWholeReplies(context);
  const written = await compiler.compile(request, ['proxies', name, 'request']);
  const steps = needsWhole ? askingForWhole(written, context) : written;
  const mediation = {
    request: check ? async (run: Run) => (await check(run)) ?? steps(run) : steps,
    target: to && sendingTo(await connect(to), undefined, needsReply),
    response: response?.length ? await compiler.compile(response, ['proxies', name, 'response']) : undefined,
    fault: fault?.length ? { steps: await compiler.compile(fault, ['proxies', name, 'fault']), log } : undefined,
    // In WSO2 any status that a step sets stands.
    guardsErrors: config.xpath.root !== 'envelope',
  };
  const handler = mediate(mediation);
  return { handler: needsWhole ? offeringNoRanges(handler) : handler, oneWay: neverReplies(context) };
}

/** Steps that can only fail do reply: a requester is told why. */
function neverReplies({ name, definition: { to, request = [] }, config }: ProxyContext): boolean {
  const endings = stepsOf(config, name, ['request'])
    .filter(({ kind }) => kind.ends && kind.name !== 'fail')
    .map((step) => ({ target: targetOf(step), replies: step.kind.ends === 'reply' }));
  if (canRunThrough(request, config.sequences)) endings.push({ target: to, replies: true });
  return endings.length > 0 && endings.every(({ target, replies }) => (target ? isOneWay(target) : !replies));
}
