// The `pace` step, which limits how fast messages go on.
import { Pacer } from '../pacer.js';
import { defineStep } from '../../../mediation/step-kind.js';

export const pace = defineStep({
  name: 'pace',
  reference: ['`pace: 1s`', 'lets at most `count` messages go on in any such time, on each instance. The others wait'],
  schema: ({ timeout, integer }) => ({
    pace: timeout.unwrap().describe('The time in which at most `count` messages go on.'),
    count: integer(1, 2000).optional().describe('1 by default.'),
  }),
  compile({ pace: period, count = 1 }) {
    const pacer = new Pacer(period, count);
    return (run) => pacer.awaitTurn(run.exchange);
  },
});
