import { destinationOf, placeholdersIn } from '../endpoints/jms/destinations.js';
import { allSteps, type PlacedStep } from '../proxy/mediation/definitions.js';
import type { Path } from './problems.js';
import type { Config } from './schema/index.js';
import type { Target, TargetOrGroup } from './schema/targets.js';

export const PHASES = ['request', 'response', 'fault'] as const;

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
  return 'http' in target
    ? Array.from(target.http.matchAll(/\{(\w+)\}/g), ([, name = '']) => name)
    : placeholdersIn(destinationOf(target));
}

/** Every step that a proxy can reach in these phases. */
export function stepsOf(
  { proxies, sequences }: Config,
  proxy: string,
  phases: readonly (typeof PHASES)[number][] = PHASES,
): PlacedStep<TargetOrGroup>[] {
  const visited = new Set<string>();
  return phases.flatMap((phase) => [
    ...allSteps(proxies[proxy]?.[phase] ?? [], ['proxies', proxy, phase], sequences, visited),
  ]);
}

/** Every place that a configuration sends requests to, those of steps and groups included. */
export function targetsOf(config: Config): PlacedTarget[] {
  return Object.entries(config.proxies).flatMap(([proxy, { to }]) => {
    const placed = (path: Path, written: TargetOrGroup) =>
      membersOf(written).map((target, index) => ({
        proxy,
        path: target === written ? path : [...path, ...Object.keys(written), index],
        target,
      }));
    const ofSteps = stepsOf(config, proxy).flatMap(({ step, path }) => {
      if (typeof step === 'string') return [];
      if ('call' in step) return placed([...path, 'call'], step.call);
      return 'send' in step ? placed([...path, 'send'], step.send) : [];
    });
    return [...(to ? placed(['proxies', proxy, 'to'], to) : []), ...ofSteps];
  });
}
