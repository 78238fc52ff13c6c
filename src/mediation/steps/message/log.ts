// The `log` step, which writes a line to the log.
import { z } from 'zod';
import { compileMessage } from '../../../expressions/template.js';
import { andThen } from '../../../proxy/eventually.js';
import { defineStep } from '../../step-kind.js';

export const log = defineStep({
  name: 'log',
  reference: ['`log: template`', 'writes a line, at `level` if one is given. A credential header shows as `[hidden]`'],
  schema: () => ({
    log: z.string().describe('A template for a line in the log.'),
    level: z.enum(['debug', 'info', 'warn', 'error']).optional().describe('The level, if not `info`.'),
  }),
  onlyComputes: () => true,
  evaluates: (step) => ({ templates: [step.log] }),
  work: (template: string, xpath) => compileMessage(template, { ...xpath, isLogged: true }),
  async compile({ log: template, level = 'info' }, tools) {
    const line = await tools.work(template);
    return (run) =>
      andThen(line(run), (text) => {
        const { id: requestId, secrets, recording } = run.exchange;
        recording?.addLine('log', text);
        tools.log[level]({ requestId }, secrets.withoutCredentials(text));
      });
  },
});
