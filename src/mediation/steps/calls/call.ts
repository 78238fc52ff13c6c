// The `call` step, which goes on with a target's reply or, as a look-up, puts it in a variable.
import { z } from 'zod';
import { isCredential } from '../../../proxy/end-to-end.js';
import type { Message } from '../../../proxy/message.js';
import { size } from '../../../proxy/sizes.js';
import { callApart, lookUp, statusFaultOf, stopsAtUnseenError, type Callee } from '../../runtime/calls.js';
import type { lookupCache } from './lookup-cache.js';
import { valueOfPayload } from '../../runtime/payloads.js';
import { variablesInto } from '../../runtime/results.js';
import type { Run, Step } from '../../runtime/run.js';
import { defineStep } from '../../step-kind.js';
import { forSideCall, isCondition } from './side-calls.js';

export const call = defineStep({
  name: 'call',
  reference: [
    '`call: target`',
    'calls a target and goes on with its reply. After a one-way call, or with `into: variable`, it goes on with the same message',
  ],
  schema: ({ target, timeout, name, integer, headerName }) => ({
    call: target.describe('Calls this target, and goes on with its reply.'),
    timeout,
    retry: z
      .strictObject({
        attempts: integer(1, 1000).optional().describe("Tries in all, the first included. By default the proxy's."),
        on: z
          .array(integer(300, 599))
          .optional()
          .describe(
            'The statuses to try again for. Defaults to 408, 429 and 503, and to every 5xx for a GET, a HEAD or an `idempotent` proxy.',
          ),
        delay: timeout.describe("The first wait. Each later one doubles, with jitter. By default the proxy's."),
        maxDelay: timeout.describe("The longest wait, unless Retry-After asks for more. By default the proxy's."),
      })
      .optional()
      .describe("Repeats this call within its `timeout`, after an error status too, in place of the proxy's `retry`."),
    into: name.optional().describe('Keeps the message, and puts the reply in this variable.'),
    cache: z
      .strictObject({
        for: timeout.unwrap().describe('How long a reply is used again.'),
        maxEntries: integer(1, 1e7).default(1000).describe('Replies kept. Beyond it, the least recently used goes.'),
        maxBytes: size.prefault('16MiB').describe('Bytes kept.'),
        ignoreHeaders: z
          .array(headerName)
          .default([])
          .describe(
            "More of the caller's headers to leave out, or `*` for all. They are not sent, and so do not count. Request ids, traces and the caller's address always are.",
          ),
      })
      .optional()
      .describe('With `into`, answers from an earlier call that sent just the same.'),
  }),
  target: (step) => step.call,
  variables: variablesInto,
  async compile({ call: target, timeout, retry, into, cache }, tools) {
    if (cache && into === undefined) throw new Error('"cache" is for a look-up, and needs "into"');
    const callee = await tools.connect(target, { purpose: into === undefined ? undefined : 'look-up', retry });
    return into === undefined
      ? goingOnWithReply(callee, timeout, tools.callsAreMain)
      : lookingUp(callee, timeout, into, cache && (await import('./lookup-cache.js')).lookupCache(callee, cache));
  },
});

function goingOnWithReply(callee: Callee, timeout: number | undefined, isMain: boolean): Step {
  return async (run) => {
    if (stopsAtUnseenError(run, callee)) return;
    const [reply] = await callApart(run, callee, { timeout, confirms: isMain && !run.fault });
    const failure = reply && statusFaultOf(reply, callee, run);
    if (failure && run.faults.openTry?.mayAccept === false) throw failure;
    run.faults.pendingStatus = failure;
    run.hasNewResult = !failure;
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

/** A look-up gets no path, credential or condition of the caller's. A step may give it its own. */
function forLookup({ message, namedHeaders }: Run): Message {
  return forSideCall(message, (name) => (isCredential(name) || isCondition(name)) && !namedHeaders.has(name));
}
