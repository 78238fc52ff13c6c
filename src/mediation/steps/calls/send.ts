// The `send` step, which ends the request steps with a target of its own.
import { sendingTo } from '../../runtime/calls.js';
import { defineStep } from '../../step-kind.js';

export const send = defineStep({
  name: 'send',
  reference: ['`send: target`', 'ends the request steps, and uses this target in place of `to`'],
  ends: 'target',
  elsewhereUse: 'call',
  schema: ({ target, timeout }) => ({
    send: target.describe('Ends the request steps, and sends to this target in place of `to`.'),
    timeout,
  }),
  target: (step) => step.send,
  compile: async (step, tools) => sendingTo(await tools.connect(step.send), step.timeout, tools.needsReply),
});
