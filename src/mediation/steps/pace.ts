import { Fault } from '../../proxy/fault.js';
import { defineStep } from '../step-kind.js';

export const pace = defineStep({
  name: 'pace',
  reference: ['`pace: 1s`', 'lets at most `count` messages go on in any such time, on each instance. The others wait'],
  schema: ({ timeout, integer }) => ({
    pace: timeout.unwrap().describe('The time in which at most `count` messages go on.'),
    count: integer(1, 2000).optional().describe('1 by default.'),
  }),
  compile({ pace: period, count = 1 }) {
    /** When the latest `count` messages went on, or will. */
    const turns: number[] = [];
    return async ({ exchange }) => {
      const now = performance.now();
      const turn = turns.length < count ? now : Math.max(now, (turns[0] as number) + period);
      if (turn > exchange.deadline) throw new Fault('overloaded', 'not-sent', 'its turn would come after its deadline');
      if (turns.push(turn) > count) turns.shift();
      if (turn > now) await exchange.pause(turn - now);
      if (exchange.aborted) throw exchange.abortFault('not-sent', 'reply');
    };
  },
});
