// The `remember` and `recall` steps, which keep text from one call to the next.
import { plainValue } from '../../../mediation/steps/message/assignments.js';
import { stringOf } from '../../../expressions/values.js';
import { assigned, defineStep } from '../../../mediation/step-kind.js';

const WARN_EVERY = 60_000;

export const remember = defineStep({
  name: 'remember',
  reference: [
    '`remember: name`',
    'keeps the text of `value` [for later calls](wso2-mediators.md#values-that-outlive-a-message), until the bridge stops. With no `value` it forgets the name',
  ],
  schema: ({ name }) => ({
    remember: name.describe('A template for the name. All proxies share the names.'),
    value: assigned.optional().describe('A template for the text to keep. Without one, the name is forgotten.'),
  }),
  evaluates: (step) => ({ templates: [step.remember, step.value] }),
  work: plainValue,
  async compile({ remember: name, value }, tools) {
    const { remembered, log } = tools;
    const nameIn = await tools.work(name);
    if (value === undefined) return async (run) => remembered.forget(stringOf(await nameIn(run)));
    const valueIn = await tools.work(value);
    let warnedAt = -Infinity;
    return async (run) => {
      const filled = stringOf(await nameIn(run));
      const isFixed = filled === name;
      const evicted = remembered.set(filled, stringOf(await valueIn(run)), isFixed ? undefined : run.call);
      if (evicted === 0 || performance.now() - warnedAt < WARN_EVERY) return;
      warnedAt = performance.now();
      log.warn({ requestId: run.exchange.id }, 'remember is out of room, so values with computed names are evicted');
    };
  },
});

export const recall = defineStep({
  name: 'recall',
  reference: [
    '`recall: name`',
    'puts what `remember` has kept in the variable `into`, or else the value of `otherwise`',
  ],
  schema: ({ name }) => ({
    recall: name.describe('A template for the name that a value was remembered under.'),
    into: name.describe('The variable that gets it.'),
    otherwise: assigned.optional().describe('A template for the value where nothing is remembered.'),
  }),
  variables: ({ into }) => [into],
  evaluates: (step) => ({ templates: [step.recall, step.otherwise] }),
  work: plainValue,
  async compile({ recall: name, into, otherwise }, tools) {
    const nameIn = await tools.work(name);
    const fallback = otherwise === undefined ? undefined : await tools.work(otherwise);
    return async (run) =>
      run.setVariable(into, tools.remembered.get(stringOf(await nameIn(run))) ?? (await fallback?.(run)));
  },
});
