// Answers what an expression reads, without running it.
import { childrenOf, holesIn, type Lookup, type Tree } from './tree.js';

export interface Analysis {
  readonly lookups: readonly Lookup[];
  /** The scopes in which it looks a name up that is known only when it runs. */
  readonly computedScopes: readonly string[];
  readonly readsPayload: boolean;
}

const PARTS_OF_PAYLOAD = /^(body|preview|isSoapFault|soapAction)$/;

const isOfPayload = ({ scope, name }: Lookup) =>
  scope === 'form' || (scope === 'message' && PARTS_OF_PAYLOAD.test(name));

/** What any of these expressions reads. */
export function analyse(trees: readonly Tree[]): Analysis {
  const lookups: Lookup[] = [];
  const computedScopes: string[] = [];
  let readsPayload = false;

  function visit(tree: Tree): void {
    if (tree.kind === 'lookup') lookups.push(tree);
    readsPayload ||=
      tree.kind === 'payload' || tree.kind === 'jsonpath' || (tree.kind === 'call' && tree.name === 'body');
    childrenOf(tree).forEach(visit);
    if (tree.kind !== 'xpath') return;
    readsPayload ||= tree.startsAtPayload;
    for (const hole of holesIn(tree.whole)) {
      if (hole.kind === 'value') visit(hole.value);
      else if (hole.kind === 'computed lookup') computedScopes.push(hole.scope);
      else if (hole.kind !== 'function') readsPayload = true;
    }
  }

  trees.forEach(visit);
  readsPayload ||= lookups.some(isOfPayload) || computedScopes.some((scope) => scope === 'form' || scope === 'message');
  return { lookups, computedScopes, readsPayload };
}
