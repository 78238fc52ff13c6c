// The `onFault` step, which replaces the fault steps of a run or a branch.
import { defineStep } from '../../step-kind.js';

export const onFault = defineStep({
  name: 'onFault',
  reference: ['`onFault: steps`', 'replaces the fault steps until the response steps begin'],
  schema: ({ steps }) => ({
    onFault: steps.describe("Replaces the proxy's fault steps until the response steps begin."),
  }),
  holds: 'fault steps',
  branches: (step) => [[['onFault'], step.onFault]],
  async compile(step, tools) {
    const handler = { steps: await tools.steps(step.onFault, 'onFault'), log: tools.log };
    return (run) => void (run.faults.handler = handler);
  },
});
