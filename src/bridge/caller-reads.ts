// Finds what a proxy reads of its caller beside the request, since its answer may depend on that.
import type { CallerReads } from '../async/repeats.js';
import type { Config } from '../config/schema/index.js';
import { stepsOf, targetTemplatesOf } from '../config/targets.js';
import { analyse } from '../expressions/analyse.js';
import type { PlacedStep } from '../mediation/definitions.js';
import { treesIn, treesOf } from '../mediation/step-reads.js';

export function callerReadsOf(config: Config, proxy: string): CallerReads {
  const steps = stepsOf(config, proxy);
  const templates = targetTemplatesOf(config)
    .filter((placed) => placed.proxy === proxy)
    .map(({ template }) => template);
  const readBy = (some: readonly PlacedStep[]) => analyse([...some.flatMap(treesOf), ...treesIn({ templates })]);

  const { lookups, computedScopes } = readBy(steps);
  const ofAuth = lookups.filter(({ scope }) => scope === 'auth').map(({ name }) => name);
  const readsAllClaims =
    ofAuth.includes('claims') ||
    computedScopes.includes('auth') ||
    steps.some(({ step, kind }) => kind.readsAnything?.(step));
  // A caller's address may change between its tries, so it must not count where it is only logged.
  const unlogged = readBy(steps.filter(({ kind }) => kind.name !== 'log')).lookups;
  return {
    claim: (claim) => readsAllClaims || ofAuth.some((name) => `${name}.`.startsWith(`claims.${claim}.`)),
    address: unlogged.some(({ scope, name }) => scope === 'request' && name === 'remoteAddress'),
  };
}
