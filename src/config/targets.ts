// Lists the targets and the steps of a configuration's proxies.
import { destinationOf } from './messaging/destinations.js';
import { allSteps, type PlacedStep } from '../mediation/definitions.js';
import { placeholdersIn } from '../proxy/placeholders.js';
import type { Path } from './problems.js';
import type { Config } from './schema/index.js';
import type { ProxyDefinition } from './schema/proxies.js';
import type { Target, TargetOrGroup } from './schema/targets.js';
import { templatesOf } from './target-templates.js';
import { variablesIn } from './url-template.js';

export const PHASES = ['request', 'response', 'fault'] as const;

/** Whether it works on each message: with steps, or with templates in its target, which are filled in as a step's are. */
export const hasSteps = (proxy: ProxyDefinition): boolean =>
  PHASES.some((phase) => proxy[phase]?.length) ||
  (proxy.to !== undefined && membersOf(proxy.to).some((member) => templatesOf(member).length > 0));

export interface PlacedTarget {
  readonly proxy: string;
  readonly path: Path;
  readonly target: Target;
}

/** Each endpoint of a group or a choice, or the one target, with its path from `path`. */
function placedMembersOf(target: TargetOrGroup, path: Path): { path: Path; target: Target }[] {
  const within = (key: string, members: Iterable<[string | number, TargetOrGroup]>) =>
    [...members].flatMap(([at, member]) => placedMembersOf(member, [...path, key, at]));
  if ('choose' in target) return within('among', Object.entries(target.among));
  if ('failover' in target) return within('failover', target.failover.entries());
  return 'roundRobin' in target ? within('roundRobin', target.roundRobin.entries()) : [{ path, target }];
}

/** An endpoint, with the variable that chooses it where it is part of a choice. */
type Member = Target & { readonly chosenBy?: string };

/** The endpoints of a group or a choice, or the one target. */
export const membersOf = (target: TargetOrGroup): readonly Member[] =>
  placedMembersOf(target, []).map((placed) =>
    'choose' in target ? { ...placed.target, chosenBy: target.choose } : placed.target,
  );

export const isOneWay = (target: TargetOrGroup): boolean => membersOf(target).every(({ oneWay }) => oneWay);

/** The names of the variables that choose an endpoint, or fill in its URL or its destination's name. */
export function placeholdersOf(target: Member): string[] {
  const choosing = target.chosenBy === undefined ? [] : [target.chosenBy];
  if ('http' in target) return [...choosing, ...variablesIn(target.http)];
  const { name, routingKey = '' } = destinationOf(target);
  return [...choosing, ...placeholdersIn(`${name} ${routingKey}`)];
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

/** Every step that any proxy can reach. */
export const everyStepOf = (config: Config): PlacedStep[] =>
  Object.keys(config.proxies).flatMap((proxy) => stepsOf(config, proxy));

/** The target that a step calls, if it calls one. */
export const targetOf = ({ step, kind }: PlacedStep) => kind.target?.(step) as TargetOrGroup | undefined;

/** Every target as it is written, in `to` or in a step. */
export function writtenTargetsOf(
  config: Config,
  proxies = Object.keys(config.proxies),
): { proxy: string; path: Path; target: TargetOrGroup }[] {
  return proxies.flatMap((proxy) => {
    const { to } = config.proxies[proxy] ?? {};
    const ofSteps = stepsOf(config, proxy).flatMap((step) => {
      const target = targetOf(step);
      return target ? [{ proxy, path: [...step.path, step.kind.name], target }] : [];
    });
    return [...(to ? [{ proxy, path: ['proxies', proxy, 'to'], target: to }] : []), ...ofSteps];
  });
}

/** Every place that all or some proxies send requests to, those of steps, groups and choices included. */
export function targetsOf(config: Config, proxies?: string[]): PlacedTarget[] {
  return writtenTargetsOf(config, proxies).flatMap(({ proxy, path, target }) =>
    placedMembersOf(target, path).map((placed) => ({ proxy, ...placed })),
  );
}

/** The endpoints whose reply ends a proxy's request steps: those of `to`, and of each `send`. */
export function finalTargetsOf(config: Config, proxy: string): Target[] {
  const { to } = config.proxies[proxy] ?? {};
  const sends = stepsOf(config, proxy, ['request']).flatMap((step) => (step.kind.ends && targetOf(step)) ?? []);
  return [...sends, ...(to ? [to] : [])].flatMap(membersOf);
}

/** Each header or property of a target that is a template. */
export function targetTemplatesOf(config: Config): { proxy: string; path: Path; name: string; template: string }[] {
  return targetsOf(config).flatMap(({ proxy, path, target }) =>
    templatesOf(target).map(([name, template]) => ({
      proxy,
      name,
      template,
      path: [...path, 'http' in target ? 'headers' : 'properties', name],
    })),
  );
}
