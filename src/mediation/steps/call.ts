import { isCredential } from '../../proxy/end-to-end.js';
import { emptyRecord, withHeaders, type Message } from '../../proxy/message.js';
import { callApart, statusFaultOf, type Callee } from '../calls.js';
import { valueOfPayload } from '../payloads.js';
import type { Run, Step } from '../run.js';
import { defineStep } from '../step-kind.js';

export const call = defineStep({
  name: 'call',
  reference: [
    '`call: target`',
    'calls a target and goes on with its reply. After a one-way call, or with `into: variable`, it goes on with the same message',
  ],
  schema: ({ target, timeout, name }) => ({
    call: target.describe('Calls this target, and goes on with its reply.'),
    timeout,
    into: name.optional().describe('Keeps the message, and puts the reply in this variable.'),
  }),
  target: (step) => step.call,
  variables: ({ into }) => (into === undefined ? [] : [into]),
  async compile({ call: target, timeout, into }, tools) {
    const callee = await tools.connect(target);
    return into === undefined
      ? goingOnWithReply(callee, timeout, tools.callsAreMain)
      : lookingUp(callee, timeout, into);
  },
});

function goingOnWithReply(callee: Callee, timeout: number | undefined, isMain: boolean): Step {
  return async (run) => {
    const [reply] = await callApart(run, callee, { timeout, confirms: isMain && !run.fault });
    run.pendingStatusFault = reply && statusFaultOf(reply, callee);
    run.hasNewResult = !run.pendingStatusFault;
    run.resume(reply);
  };
}

function lookingUp(callee: Callee, timeout: number | undefined, into: string): Step {
  return async (run) => {
    const [reply] = await callApart(run, callee, { timeout, message: forLookup(run, callee) });
    const failure = reply && statusFaultOf(reply, callee);
    if (failure) throw failure;
    run.hasNewResult = true;
    run.setVariable(into, reply && valueOfPayload(reply));
    run.resume();
  };
}

/** A look-up gets no path, credential or needless body of the caller's. A step may give it its own. */
function forLookup({ message, request, namedHeaders }: Run, { takesNoBody }: Callee): Message {
  const withheld = emptyRecord<undefined>();
  for (const name in message.headers) {
    if (isCredential(name.toLowerCase()) && !namedHeaders.has(name.toLowerCase())) withheld[name] = undefined;
  }
  return {
    ...message,
    ...(takesNoBody && message.body === request.body && { body: Buffer.alloc(0), contentType: undefined }),
    headers: withHeaders(message.headers, withheld),
    http: message.http && { ...message.http, subPath: '', query: '' },
  };
}
