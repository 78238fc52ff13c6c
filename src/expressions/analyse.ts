// Answers what an expression reads, without running it.
import { childrenOf, holesIn, type Lookup, type Tree } from './tree.js';

export interface Analysis {
  readonly lookups: readonly Lookup[];
  /** The scopes in which it looks a name up that is known only when it runs. */
  readonly computedScopes: readonly string[];
  readonly readsPayload: boolean;
  /** It may read all of the payload, and not only its start. */
  readonly readsWholePayload: boolean;
}

export const isOfWholePayload = ({ scope, name }: Lookup): boolean =>
  scope === 'form' || (scope === 'message' && name === 'body');

const isOfPayloadsStart = ({ scope, name }: Lookup) =>
  scope === 'message' && /^(preview|isSoapFault|soapAction)$/.test(name);

export const isOfVariable = ({ scope }: Pick<Lookup, 'scope'>): boolean => scope === 'var' || scope === 'property';

export const isOfFaultBody = ({ scope, name }: Lookup): boolean => scope === 'fault' && /^body(\.|$)/.test(name);

/** What any of these expressions reads. */
export function analyse(trees: readonly Tree[]): Analysis {
  const lookups: Lookup[] = [];
  const computedScopes: string[] = [];
  let hasPath = false;

  function visit(tree: Tree): void {
    if (tree.kind === 'lookup') lookups.push(tree);
    hasPath ||= tree.kind === 'payload' || tree.kind === 'jsonpath' || (tree.kind === 'call' && tree.name === 'body');
    childrenOf(tree).forEach(visit);
    if (tree.kind !== 'xpath') return;
    hasPath ||= tree.startsAtPayload;
    for (const hole of holesIn(tree.whole)) {
      if (hole.kind === 'value') visit(hole.value);
      else if (hole.kind === 'computed lookup') computedScopes.push(hole.scope);
      else if (hole.kind !== 'function') hasPath = true;
    }
  }

  trees.forEach(visit);
  const readsWholePayload =
    hasPath ||
    lookups.some(isOfWholePayload) ||
    computedScopes.some((scope) => scope === 'form' || scope === 'message');
  return {
    lookups,
    computedScopes,
    readsPayload: readsWholePayload || lookups.some(isOfPayloadsStart),
    readsWholePayload,
  };
}
