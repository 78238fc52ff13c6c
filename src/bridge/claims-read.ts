// Finds which claims of a caller's token a proxy reads, since its answer may depend on those.
import type { Config } from '../config/schema/index.js';
import { stepsOf, targetTemplatesOf } from '../config/targets.js';
import { analyse } from '../expressions/analyse.js';
import { treesIn, treesOf } from '../mediation/step-reads.js';

/** Gives a test for whether the proxy may read the claim with a name. */
export function claimsReadBy(config: Config, proxy: string): (claim: string) => boolean {
  const steps = stepsOf(config, proxy);
  const templates = targetTemplatesOf(config)
    .filter((placed) => placed.proxy === proxy)
    .map(({ template }) => template);
  const { lookups, computedScopes } = analyse([...steps.flatMap(treesOf), ...treesIn({ templates })]);
  const read = lookups.filter(({ scope }) => scope === 'auth').map(({ name }) => name);
  const readsAll =
    read.includes('claims') ||
    computedScopes.includes('auth') ||
    steps.some(({ step, kind }) => kind.readsAnything?.(step));
  return (claim) => readsAll || read.some((name) => `${name}.`.startsWith(`claims.${claim}.`));
}
