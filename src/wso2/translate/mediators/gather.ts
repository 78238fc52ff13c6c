// The parts of a `gather` that aggregate and scatter-gather have in common.
import { isJsonPath } from '../../../expressions/compile.js';
import { formulaOf, wso2 } from '../expressions/formulas.js';
import { attributeExpression, isJsonExpression, placeholder, translateExpression } from '../expressions/index.js';
import type { Flow } from '../flow.js';
import type { Tag } from '../../project/tag.js';

const XPATH_CALL = /^\$\{\s*xpath\(\s*(['"])((?:(?!\1)[^\\]|\\.)*)\1\s*(?:,\s*['"]([\w-]+)['"]\s*)?\)\s*\}$/s;

/** An expression for nodes or for JSON, and whether it is for JSON. */
export function selection(written: string, tag: Tag, flow: Flow): [expression: string, isJson: boolean] {
  const [, , xpath, variable] = XPATH_CALL.exec(written) ?? [];
  const path = xpath?.replace(/\\(['"])/g, '$1');
  const source = path === undefined ? written : variable ? `$var:${variable}${path}` : path;
  const expression = translateExpression(source, tag, flow, { keepsNodes: true });
  return [expression, isJsonExpression(source) || isJsonPath(expression)];
}

/** Synapse completes at the least of its two counts that is above 0. */
export function enough(tag: Tag, names: readonly string[], flow: Flow): string | number | undefined {
  const counts = names.flatMap((name): (string | number)[] => {
    const written = tag.attribute(name) ?? '0';
    const expression = attributeExpression(written, tag, flow);
    if (expression) return [`float(${formulaOf(expression)})`];
    if (Number.isNaN(Number(written))) tag.refuse(`${name} must be a number, or an expression in braces`);
    return Number(written) > 0 ? [Math.trunc(Number(written))] : [];
  });
  const [one, other] = counts;
  if (counts.every((count) => typeof count === 'number')) return one && Math.min(...counts);
  return placeholder(
    other ? wso2(`${one} > 0 and (${other} <= 0 or ${one} < ${other}) ? ${one} : ${other}`) : wso2(`${one}`),
  );
}

export function waitOf(tag: Tag, asDuration: (timeout: number) => string): string | undefined {
  const timeout = Number(tag.attribute('timeout') ?? 0);
  if (!Number.isInteger(timeout)) tag.refuse('the timeout must be a whole number');
  return timeout > 0 ? asDuration(timeout) : undefined;
}
