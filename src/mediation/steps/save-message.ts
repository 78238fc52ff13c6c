import { Fault } from '../../proxy/fault.js';
import { headerOf, withHeaders, type Message } from '../../proxy/message.js';
import type { Fragment } from '../expressions/values.js';
import { statusIn } from '../scene.js';
import { defineStep } from '../step-kind.js';

/** The variable holds only a token, so that the message follows forks and retries, and is never copied to a worker. */
const saved = new WeakMap<Fragment, { readonly message: Message; readonly isReply: boolean }>();

export const saveMessage = defineStep({
  name: 'saveMessage',
  reference: ['`saveMessage: name`', 'puts the body and the headers aside, for `restoreMessage`'],
  schema: ({ name }) => ({ saveMessage: name.describe('Puts the message aside under this name.') }),
  compile:
    ({ saveMessage: name }) =>
    (run) => {
      const token = { text: '', isTrue: true };
      saved.set(token, { message: run.message, isReply: run.isReply });
      run.exchange.memory?.add(run.message.body.length);
      run.setVariable(name, token);
    },
});

export const restoreMessage = defineStep({
  name: 'restoreMessage',
  reference: [
    '`restoreMessage: name`',
    'goes on with the body and the headers that were saved. The status stays, and with `keepPayload: true` the body too',
  ],
  schema: ({ name, flag }) => ({
    restoreMessage: name.describe('Goes on with the message that was saved under this name.'),
    keepPayload: flag.optional().describe('Brings back only its headers.'),
  }),
  compile:
    ({ restoreMessage: name, keepPayload }) =>
    (run) => {
      const token = run.variables.get(name);
      const found = typeof token === 'object' && saved.get(token);
      if (!found) throw new Fault('internal', 'not-sent', `no message has been saved as "${name}"`);
      const { body, kind, contentType, headers: own } = keepPayload ? run.message : found.message;
      const headers = !keepPayload
        ? own
        : withHeaders(found.message.headers, { 'Content-Encoding': headerOf(own, 'Content-Encoding') });
      run.message = { ...run.message, body, kind, contentType, headers, status: statusIn(run) };
      run.isReply = found.isReply;
    },
});
