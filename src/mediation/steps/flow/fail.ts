// The `fail` step, which ends a call with a fault.
import { z } from 'zod';
import { Fault, faultKinds } from '../../../proxy/fault.js';
import { compileMessage } from '../../../expressions/template.js';
import { defineStep, defineWord } from '../../step-kind.js';

export const fail = defineStep({
  name: 'fail',
  reference: ['`fail: template`', 'ends with a fault of `kind`, by default `bad-request` (400)'],
  ends: 'nothing',
  schema: () => ({
    fail: z.string().describe('A template for the detail of a fault that ends the call.'),
    kind: z.enum(faultKinds).optional().describe('Its kind, which decides the status. `bad-request` by default.'),
  }),
  onlyComputes: () => true,
  evaluates: (step) => ({ templates: [step.fail] }),
  work: (template: string, xpath) => compileMessage(template, xpath),
  async compile({ fail: template, kind = 'bad-request' }, tools) {
    const detail = await tools.work(template);
    return async (run) => {
      throw new Fault(kind, 'not-sent', await detail(run)).with({ isDeliberate: true });
    };
  },
});

export const failAgain = defineWord({
  name: 'fail',
  reference: ['`fail`', 'in fault steps or a `catch`, ends with the fault as it is'],
  ends: 'nothing',
  run({ faults }) {
    throw faults.caught ?? faults.handling ?? new Fault('bad-request', 'not-sent', 'a step refused the request');
  },
});
