// Keeps several nodes from being taken for one value, in which `<p>1</p><p>2</p>` would be 12.
import { unfit } from '../formats/limits.js';
import type { ExpressionOptions } from './expression.js';
import { print } from './print.js';
import type { Tree } from './tree.js';
import type { Fragment } from './values.js';

/** Where XPath works as it does in WSO2, their texts are joined. So they are in a line of the log, which must not fail a call. */
export function assertOneValue({ joinedCount }: Fragment, tree: Tree, { root, isLogged }: ExpressionOptions): void {
  if (joinedCount === undefined || root === 'envelope' || isLogged) return;
  const path = tree.kind === 'select' ? tree.source : print(tree);
  throw unfit(`${path} selects ${joinedCount} nodes where one value is needed; choose one, as with [1]`);
}
