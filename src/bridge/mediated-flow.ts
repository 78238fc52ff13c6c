// Builds the handler of a proxy with steps from its definition.
import { placeAt } from '../config/places.js';
import { formatPath } from '../config/problems.js';
import type { TargetOrGroup } from '../config/schema/targets.js';
import { finalTargetsOf, isOneWay, stepsOf, targetOf } from '../config/targets.js';
import { sendingTo, type TargetUse } from '../mediation/runtime/calls.js';
import { canRunThrough, mayCall } from '../mediation/definitions.js';
import { StepCompiler } from '../mediation/runtime/compiler.js';
import { mediate } from '../mediation/runtime/mediate.js';
import { recordedList, recordedStep } from '../mediation/runtime/recorded-steps.js';
import type { Run, Step } from '../mediation/runtime/run.js';
import { calleeFor } from './callees.js';
import type { Flow, ProxyContext } from './context.js';
import { askingForWhole, needsWholeReplies, offeringNoRanges } from './whole-replies.js';

/** The flow of a proxy with steps. They may need any body whole, so it never streams. `check` runs before them. */
export async function buildMediatedFlow(context: ProxyContext, check?: Step): Promise<Flow> {
  const { name, definition, config, log } = context;
  const { to, response, fault, limits } = definition;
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
    placeOf: (path) => placeAt(config, path),
    elementOf: (path) => config.locate(path)?.element,
    report(path, reason) {
      throw new Error(`${formatPath(path)}: ${reason}`);
    },
  });
  const needsWhole = needsWholeReplies(context);
  const compile = async (phase: 'request' | 'response' | 'fault') => {
    const list = await compiler.compile(definition[phase], ['proxies', name, phase]);
    return definition[phase]?.length ? recordedList(list, () => `${phase} steps`) : list;
  };
  const recorded = (step: Step, key: 'from' | 'to', title: string) =>
    recordedStep(step, title, placeAt(config, ['proxies', name, key]));
  const written = await compile('request');
  const checked = check && recorded(check, 'from', 'OpenAPI check');
  const steps = needsWhole ? askingForWhole(written, context) : written;
  const mediation = {
    request: checked ? async (run: Run) => (await checked(run)) ?? steps(run) : steps,
    target: to && recorded(sendingTo(await connect(to), undefined, needsReply), 'to', 'to'),
    response: response?.length ? await compile('response') : undefined,
    fault: fault?.length ? { steps: await compile('fault'), log } : undefined,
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
