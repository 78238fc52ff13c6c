import { plainValue } from '../assignments.js';
import { stringOf } from '../expressions/values.js';
import { assigned, defineStep } from '../step-kind.js';

export const remember = defineStep({
  name: 'remember',
  reference: [
    '`remember: name`',
    'keeps the text of `value` [for later calls](migrating-from-wso2.md#values-that-outlive-a-message), until the bridge stops. With no `value` it forgets the name',
  ],
  schema: ({ name }) => ({
    remember: name.describe('A template for the name. All proxies share the names.'),
    value: assigned.optional().describe('A template for the text to keep. Without one, the name is forgotten.'),
  }),
  evaluates: (step) => ({ templates: [step.remember, step.value] }),
  work: plainValue,
  async compile({ remember: name, value }, tools) {
    const [nameIn, valueIn] = [await tools.work(name), value === undefined ? undefined : await tools.work(value)];
    return async (run) => tools.remembered.set(stringOf(await nameIn(run)), valueIn && stringOf(await valueIn(run)));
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
