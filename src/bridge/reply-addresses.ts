// Decides whether a proxy can serve a SOAP caller whose ReplyTo or FaultTo asks for its answer at another address.
import type { Target } from '../config/schema/targets.js';
import { finalTargetsOf, stepsOf, targetOf, targetsOf } from '../config/targets.js';
import { hostVariablesOf } from '../config/url-template.js';
import type { PlacedStep } from '../mediation/definitions.js';
import type { Flow, ProxyContext } from './context.js';

const REWRITING_STEP = /^(payload|enrich|xslt|transform|script|wso2Script|dataMapper)$/;

const rewritesBody = ({ kind }: PlacedStep) => REWRITING_STEP.test(kind.name);

/** A call to any other target waits for a reply on a queue, and gives that to the caller. */
const mayAnswerByItself = (target: Target) => 'http' in target || target.oneWay;

const hasChosenHost = (target: Target) => 'http' in target && hostVariablesOf(target.http).length > 0;

/**
 * The bridge never sends to an address that a request names. The service behind it may, so such a request is passed on
 * where the service's own answer would be the proxy's. So it is where steps choose a host, which may be that address.
 */
export function passesOnReplyAddresses({ name, config }: ProxyContext, { oneWay }: Flow): boolean {
  const targets = targetsOf(config, [name]).map(({ target }) => target);
  if (oneWay || targets.some(hasChosenHost)) return true;
  if (stepsOf(config, name, ['response']).some(rewritesBody)) return false;

  const finalTargets = finalTargetsOf(config, name);
  if (finalTargets.length > 0) return finalTargets.some(mayAnswerByItself);
  const steps = stepsOf(config, name, ['request']);
  const afterLastCall = steps.slice(steps.findLastIndex((step) => targetOf(step) !== undefined) + 1);
  return targets.some(mayAnswerByItself) && !afterLastCall.some(rewritesBody);
}
