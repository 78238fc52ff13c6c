import { destinationOf } from './messaging/destinations.js';
import { allSteps, type PlacedStep } from '../mediation/definitions.js';
import { placeholdersIn } from '../proxy/placeholders.js';
import type { Path } from './problems.js';
import type { Config } from './schema/index.js';
import type { ProxyDefinition } from './schema/proxies.js';
import type { Target, TargetOrGroup } from './schema/targets.js';

export const PHASES = ['request', 'response', 'fault'] as const;

export const hasSteps = (proxy: ProxyDefinition): boolean => PHASES.some((phase) => proxy[phase]?.length);

export interface PlacedTarget {
  readonly proxy: string;
  readonly path: Path;
  readonly target: Target;
}

/** The members of a group, or the one target. */
export function membersOf(target: TargetOrGroup): readonly Target[] {
  return 'failover' in target ? target.failover : 'roundRobin' in target ? target.roundRobin : [target];
}

export const isOneWay = (target: TargetOrGroup): boolean => membersOf(target).every(({ oneWay }) => oneWay);

/** The names of the `{name}` placeholders in a backend's URL or a destination's name. */
export function placeholdersOf(target: Target): string[] {
  if ('http' in target) return placeholdersIn(target.http);
  const { name, routingKey = '' } = destinationOf(target);
  return placeholdersIn(`${name} ${routingKey}`);
}

/** Every step that a proxy can reach in these phases. */
export function stepsOf(
  { proxies, sequences }: Config,
  proxy: string,
  phases: readonly (typeof PHASES)[number][] = PHASES,
): PlacedStep[] {
  const visited = new Set<string>();
  return phases.flatMap((phase) => [
    ...allSteps(proxies[proxy]?.[phase] ?? [], ['proxies', proxy, phase], sequences, visited),
  ]);
}

/** The target that a step calls, if it calls one. */
export const targetOf = ({ step, kind }: PlacedStep) => kind.target?.(step) as TargetOrGroup | undefined;

/** Every place that a configuration sends requests to, those of steps and groups included. */
export function targetsOf(config: Config): PlacedTarget[] {
  return Object.entries(config.proxies).flatMap(([proxy, { to }]) => {
    const placed = (path: Path, written: TargetOrGroup) =>
      membersOf(written).map((target, index) => ({
        proxy,
        path: target === written ? path : [...path, ...Object.keys(written), index],
        target,
      }));
    const ofSteps = stepsOf(config, proxy).flatMap((step) => {
      const called = targetOf(step);
      return called ? placed([...step.path, step.kind.name], called) : [];
    });
    return [...(to ? placed(['proxies', proxy, 'to'], to) : []), ...ofSteps];
  });
}
