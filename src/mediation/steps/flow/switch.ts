// The `switch` step, which chooses a list of steps by a value.
import { z } from 'zod';
import { compileOneValue } from '../../../expressions/compile.js';
import type { Assigned } from '../../../expressions/template.js';
import { wholePattern } from '../../../formats/patterns.js';
import { stringOf } from '../../../expressions/values.js';
import { andThen } from '../../../proxy/eventually.js';
import type { Step } from '../../runtime/run.js';
import { assigned, defineStep, type StepPath, type Steps } from '../../step-kind.js';

interface Choice {
  readonly source: string;
  readonly tests: readonly { readonly equals?: Assigned; readonly matches?: string }[];
}

export const switchStep = defineStep({
  name: 'switch',
  reference: ['`switch: expression`', 'runs the first of `cases` whose `equals` or `matches` fits, or else `default`'],
  schema: ({ name, steps }) => ({
    switch: name.describe('An expression.'),
    cases: z
      .array(
        z
          .strictObject({
            equals: assigned.optional().describe('The text that the value must be.'),
            matches: z.string().optional().describe('A regular expression that the whole value must match.'),
            then: steps.describe('The steps of this case.'),
          })
          .refine(
            ({ equals, matches }) => (equals === undefined) !== (matches === undefined),
            'needs equals or matches',
          ),
      )
      .describe('The first that fits its value is run.'),
    default: steps.optional().describe('The steps if none fits.'),
  }),
  holds: 'choices',
  branches: (step) => [
    ...step.cases.map(({ then }, index): [StepPath, Steps] => [['cases', index, 'then'], then]),
    [['default'], step.default ?? []],
  ],
  listName(step, [, index]) {
    const chosen = step.cases[Number(index)];
    return chosen ? `case ${chosen.equals ?? chosen.matches}` : 'default';
  },
  onlyComputes: () => true,
  evaluates: (step) => ({ expressions: [step.switch], patterns: step.cases.map(({ matches }) => matches) }),
  async work({ source, tests }: Choice, xpath) {
    const expression = await compileOneValue(source, xpath);
    const wanted = tests.map(({ equals, matches }) => (matches === undefined ? String(equals) : wholePattern(matches)));
    return (scene) => {
      const value = stringOf(expression(scene));
      return wanted.findIndex((one) => (typeof one === 'string' ? one === value : one.test(value)));
    };
  },
  async compile(step, tools) {
    const choose = await tools.work({
      source: step.switch,
      tests: step.cases.map(({ equals, matches }) => ({ equals, matches })),
    });
    const cases: Step[] = [];
    for (const [index, { then }] of step.cases.entries()) cases.push(await tools.steps(then, 'cases', index, 'then'));
    const otherwise = await tools.steps(step.default, 'default');
    return (run) => andThen(choose(run), (index) => (cases[index] ?? otherwise)(run));
  },
});
