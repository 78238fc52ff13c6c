// The `saveMessage` and `restoreMessage` steps, which put a message aside and bring it back.
import { Fault } from '../../../proxy/fault.js';
import { headerOf, withHeaders } from '../../../proxy/message.js';
import { statusIn } from '../../../expressions/scene.js';
import { defineStep } from '../../step-kind.js';

export const saveMessage = defineStep({
  name: 'saveMessage',
  reference: ['`saveMessage: name`', 'puts the body and the headers aside, for `restoreMessage`'],
  schema: ({ name }) => ({ saveMessage: name.describe('Puts the message aside under this name.') }),
  compile:
    ({ saveMessage: name }) =>
    (run) =>
      run.saveMessage(name),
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
      const found = run.savedMessage(name);
      if (!found) throw new Fault('internal', 'not-sent', `no message has been saved as "${name}"`);
      const { body, kind, contentType, headers: own } = keepPayload ? run.message : found.message;
      const headers = !keepPayload
        ? own
        : withHeaders(found.message.headers, { 'Content-Encoding': headerOf(own, 'Content-Encoding') });
      run.message = {
        ...run.message,
        body,
        kind,
        contentType,
        headers,
        notes: found.message.notes,
        status: statusIn(run),
      };
      run.isReply = found.isReply;
      if (!keepPayload) run.noteRestored(found);
    },
});
