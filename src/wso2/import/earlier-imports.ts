// The `import` of 0.2.0 wrote formulas that relied on WSO2's rules without saying so. This finds those that now differ.
import type { Finding } from '../../config/problems.js';
import type { Config } from '../../config/schema/index.js';
import { everyStepOf } from '../../config/targets.js';
import type { PlacedStep } from '../../mediation/definitions.js';
import { print } from '../../expressions/print.js';
import { childrenOf, type Tree } from '../../expressions/tree.js';
import { treesOf } from '../../mediation/step-reads.js';

/** What the translator wrote, and people seldom do. */
const IMPORTED_STEP = /^(wso2Script|dataMapper|wsdlPort|describeMessage|store|openStored|setNamed)$/;
const IMPORTED_VARIABLE = /^(message_type|came_as_soap|api_resource|thrown_error|failed_status|prepared_\d+|uri_\w+)$/;
const IMPORTED_FUNCTION = /^(keepNull|numeric)$/;

/** These give the same by either rules, if what they are given does. */
const UNCHANGED_FUNCTION = /^(body|exists|keepNull|numeric|string|toXml|toJson|now)$/;

const nodesOf = (tree: Tree): Tree[] => [tree, ...childrenOf(tree).flatMap(nodesOf)];

function mayDiffer(node: Tree): boolean {
  if (node.kind === 'call') return !UNCHANGED_FUNCTION.test(node.name);
  if (node.kind === 'path') return node.steps.some(({ kind }) => kind === 'filter');
  return /^(unary|binary|choice|method)$/.test(node.kind);
}

export function notesOnEarlierImport(config: Config): Finding[] {
  const steps = everyStepOf(config);
  const formulas = steps.flatMap((placed) =>
    treesOf(placed).flatMap((tree) =>
      tree.kind === 'formula' ? [{ placed, body: tree.body, nodes: nodesOf(tree) }] : [],
    ),
  );
  const nodes = formulas.flatMap((formula) => formula.nodes);
  if (nodes.some(({ kind }) => kind === 'dialect') || !looksImported(config, steps, nodes)) return [];
  const notes = formulas
    .filter((formula) => formula.nodes.some(mayDiffer))
    .map(({ placed, body }) => ({
      path: [...placed.path, placed.kind.name],
      message: `this formula no longer follows WSO2's rules; if 0.2.0's import wrote it, import again, or write = wso2(${print(body)})`,
    }));
  return [...new Map(notes.map((note) => [JSON.stringify(note), note])).values()];
}

function looksImported({ proxies, xpath }: Config, steps: readonly PlacedStep[], nodes: readonly Tree[]): boolean {
  return (
    xpath.root === 'envelope' ||
    Object.values(proxies).some(({ from }) => 'http' in from && from.axis2Ports) ||
    steps.some(
      ({ step, kind }) =>
        IMPORTED_STEP.test(kind.name) || kind.variables?.(step).some((name) => IMPORTED_VARIABLE.test(name)),
    ) ||
    nodes.some((node) => node.kind === 'call' && IMPORTED_FUNCTION.test(node.name))
  );
}
