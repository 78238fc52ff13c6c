// The `tap` step, which sends a copy of the message to a target, and does not wait for it.
import { isCredential } from '../../../proxy/end-to-end.js';
import type { Message } from '../../../proxy/message.js';
import { requestTo, type Callee } from '../../runtime/calls.js';
import { isLoginName } from '../../runtime/logins.js';
import type { Run } from '../../runtime/run.js';
import { defineStep } from '../../step-kind.js';
import { isCondition, forSideCall } from './side-calls.js';

export const tap = defineStep({
  name: 'tap',
  reference: [
    '`tap: target`',
    'sends a one-way copy of the message, and goes on at once. A copy that fails is counted and logged, and never fails the call',
  ],
  schema: ({ oneWayTarget, timeout }) => ({
    tap: oneWayTarget.describe('Sends a one-way copy of the message to this target, and does not wait for it.'),
    timeout: timeout.describe("How long the copy may take. By default the proxy's `timeout`, counted from the tap."),
  }),
  target: (step) => step.tap,
  onlyCopies: true,
  async compile({ tap: target, timeout }, tools) {
    const callee = await tools.connect(target, { purpose: 'tap' });
    return (run) => {
      const message = copyOf(run, callee);
      callee.copies?.send({
        call: run.exchange,
        step: run.cursor.place,
        bytes: message.body.length,
        timeout,
        requestIn: async (exchange) => requestTo(run.copyIn(exchange), callee, message),
      });
      // A retry of a one-way message goes on from here, and so sends no second copy.
      run.hasNewResult = true;
    };
  },
});

/** No login goes with a copy, since the caller's or a step's is meant for the call's own target. */
function copyOf({ message }: Run, { isOnBroker }: Callee): Message {
  const copy = forSideCall(message, (name) => isCredential(name) || isCondition(name) || isLoginName(name));
  // The copy of a DELETE must not delete anything. A target's own `method` still holds.
  return copy.http && !isOnBroker ? { ...copy, http: { ...copy.http, method: 'POST' } } : copy;
}
