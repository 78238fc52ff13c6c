// The `call` step, which goes on with a target's reply or, as a look-up, puts it in a variable.
import { z } from 'zod';
import { isCredential } from '../../../proxy/end-to-end.js';
import { emptyRecord, withHeaders, type Message } from '../../../proxy/message.js';
import { size } from '../../../proxy/sizes.js';
import { callApart, lookUp, statusFaultOf, type Callee } from '../../runtime/calls.js';
import type { lookupCache } from './lookup-cache.js';
import { valueOfPayload } from '../../runtime/payloads.js';
import { variablesInto } from '../../runtime/results.js';
import type { Run, Step } from '../../runtime/run.js';
import { defineStep } from '../../step-kind.js';

export const call = defineStep({
  name: 'call',
  reference: [
    '`call: target`',
    'calls a target and goes on with its reply. After a one-way call, or with `into: variable`, it goes on with the same message',
  ],
  schema: ({ target, timeout, name, integer, headerName }) => ({
    call: target.describe('Calls this target, and goes on with its reply.'),
    timeout,
    into: name.optional().describe('Keeps the message, and puts the reply in this variable.'),
    cache: z
      .strictObject({
        for: timeout.unwrap().describe('How long a reply is used again.'),
        maxEntries: integer(1, 1e7).default(1000).describe('Replies kept. Beyond it, the least recently used goes.'),
        maxBytes: size.prefault('16MiB').describe('Bytes kept.'),
        ignoreHeaders: z
          .array(headerName)
          .default([])
          .describe("The caller's headers that do not change the reply, or `*` for all. Credentials always count."),
      })
      .optional()
      .describe('With `into`, answers from an earlier call that sent just the same.'),
  }),
  target: (step) => step.call,
  variables: variablesInto,
  async compile({ call: target, timeout, into, cache }, tools) {
    if (cache && into === undefined) throw new Error('"cache" is for a look-up, and needs "into"');
    const callee = await tools.connect(target, into === undefined ? undefined : 'look-up');
    return into === undefined
      ? goingOnWithReply(callee, timeout, tools.callsAreMain)
      : lookingUp(callee, timeout, into, cache && (await import('./lookup-cache.js')).lookupCache(callee, cache));
  },
});

function goingOnWithReply(callee: Callee, timeout: number | undefined, isMain: boolean): Step {
  return async (run) => {
    const [reply] = await callApart(run, callee, { timeout, confirms: isMain && !run.fault });
    run.faults.pendingStatus = reply && statusFaultOf(reply, callee, run);
    run.hasNewResult = !run.faults.pendingStatus;
    run.continueAfterCall(reply);
  };
}

function lookingUp(
  callee: Callee,
  timeout: number | undefined,
  into: string,
  cached: ReturnType<typeof lookupCache> | undefined,
): Step {
  return async (run) => {
    const asked = cached ? { ...callee, handler: cached(run.namedHeaders) } : callee;
    const reply = await lookUp(run, asked, forLookup(run), timeout);
    run.hasNewResult = true;
    run.setVariable(into, reply && valueOfPayload(reply));
    run.continueAfterCall();
  };
}

const CONDITION = /^if-(match|none-match|(un)?modified-since)$/i;

/** A look-up gets no path, credential or condition of the caller's. A step may give it its own. */
function forLookup({ message, namedHeaders }: Run): Message {
  const withheld = emptyRecord<undefined>();
  for (const name in message.headers) {
    const isCallers = isCredential(name.toLowerCase()) || CONDITION.test(name);
    if (isCallers && !namedHeaders.has(name.toLowerCase())) withheld[name] = undefined;
  }
  return {
    ...message,
    headers: withHeaders(message.headers, withheld),
    http: message.http && { ...message.http, subPath: '', query: '' },
  };
}
