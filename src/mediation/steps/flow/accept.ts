// The `accept` step, which takes a backend's error status as handled.
import { defineWord } from '../../step-kind.js';

export const accept = defineWord({
  name: 'accept',
  reference: [
    '`accept`',
    "takes the last call's error status as handled, so that a one-way message can be acknowledged, or a step can set a success status",
  ],
  run(run) {
    run.faults.pendingStatus = undefined;
    run.noteReplySeen();
  },
});
