// Works out whether a proxy has any way left to answer while some of its brokers are down.
import type { Target } from '../config/schema/targets.js';
import { finalTargetsOf, stepsOf, targetsOf } from '../config/targets.js';
import { targetLabelOf } from '../telemetry/target-statistics.js';
import type { ProxyContext } from './context.js';

/** One working member of a group or a choice is enough, and so is one branch of the steps. */
export function hasWayToAnswer({ name, config, uses }: ProxyContext): boolean {
  // Nothing watches an HTTP backend, so it has no parts here and always counts as reachable.
  const isReachable = (target: Target) =>
    uses.targets.get(targetLabelOf(target, config))?.every(({ problem }) => !problem) ?? true;
  const finalTargets = finalTargetsOf(config, name);
  if (finalTargets.length > 0) {
    return (
      finalTargets.some(isReachable) || stepsOf(config, name, ['request']).some(({ kind }) => kind.name === 'respond')
    );
  }
  const called = targetsOf(config, [name]).filter(({ path }) => !path.slice(2).includes('tap'));
  return called.length === 0 || called.some(({ target }) => isReachable(target));
}
