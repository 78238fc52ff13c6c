import { expect, it } from 'vitest';
import { compileExpression } from '../../src/expressions/compile.js';
import { Scene } from '../../src/expressions/scene.js';
import { NEEDS_WORKER } from '../../src/formats/workload.js';

async function onMainThread(formula, json) {
  const expression = await compileExpression(formula, { root: 'document', namespaces: {} });
  const message = { body: Buffer.from(json), kind: 'text', contentType: 'application/json', headers: {} };
  return Scene.run(expression, { message, variables: new Map(), maxBody: 1e6 }, undefined);
}

it.each([
  ['pow(@, 0.5)', '2'],
  ['log(@)', '2'],
  ['sqrt(@)', '2'],
  ['@ % 7.3', '9e399'],
  ['@ * @', '7'.repeat(150)],
])('leaves a list of slow sums to a worker, as in %s', async (sum, item) => {
  const formula = `= $[?(${sum} > 0)].length()`;
  expect(await onMainThread(formula, '[2]')).toBe(1);
  await expect(onMainThread(formula, `[${Array(50).fill(item).join()}]`)).rejects.toBe(NEEDS_WORKER);
});
