// The `wso2Script` step, which runs a script that was written for WSO2.
import { z } from 'zod';
import type { ScriptOutcome, ScriptSpec } from '../engines/script.js';
import { SCRIPT_ERROR } from '../names.js';
import { Fault } from '../../../proxy/fault.js';
import type { Work } from '../../../expressions/scene.js';
import { setSoapAction } from '../../../mediation/runtime/soap-action.js';
import { assigned, defineStep, source } from '../../../mediation/step-kind.js';
import { onlyInWorker } from '../../../mediation/payload-work.js';
import { applyChanges } from '../../../mediation/steps/transform/script.js';

export const wso2Script = defineStep({
  name: 'wso2Script',
  reference: ['`wso2Script: file`', "runs JavaScript that uses [WSO2's `mc` object](wso2-mediators.md#scripts)"],
  schema: ({ name, steps }) => ({
    wso2Script: source.describe('The file of a script that was written for WSO2.'),
    engine: z
      .enum(['rhino', 'nashorn'])
      .optional()
      .describe('The engine whose strings and numbers it expects, if not GraalJS.'),
    function: name.optional().describe('The function to call with `mc`. Without one, `mc` is a global.'),
    include: z.array(source).optional().describe('Further scripts, whose functions it may use.'),
    arguments: z.array(assigned).optional().describe('Templates for what the function gets after `mc`.'),
    settings: z.record(name, assigned).optional().describe('Templates for an object that it gets after those.'),
    properties: z
      .record(z.string(), name)
      .optional()
      .describe('An expression for each property or entry that is not read from its variable.'),
    variables: z.record(z.string(), name).optional().describe("The variable for each of WSO2's that has another name."),
    result: z.enum(['body', 'variable', 'none']).optional().describe('Where the value that the function returns goes.'),
    into: name.optional().describe('The variable for the result.'),
    onFalse: steps.optional().describe('Steps to run, in place of `drop`, if it gives false and has no `result`.'),
  }),
  holds: 'choices',
  branches: (step) => [
    [['onFalse'], step.onFalse ?? []],
    [[], []],
  ],
  evaluates: (step) => ({
    expressions: Object.values(step.properties ?? {}),
    templates: [...(step.arguments ?? []), ...Object.values(step.settings ?? {})],
  }),
  readsAnything: () => true,
  setsAnyVariable: true,
  needsProcess: true,
  gather: async ({ documents }) => void (await import('../engines/script.js')).compileScripts(documents),
  work(spec: ScriptSpec, xpath): Promise<Work<void, ScriptOutcome>> {
    return onlyInWorker(async () => (await import('../engines/script.js')).loadScript(spec, xpath));
  },
  async compile({ wso2Script: main, include = [], onFalse, ...options }, tools) {
    if ((options.result === 'variable') !== (options.into !== undefined))
      throw new Error('"into" goes with "result: variable"');
    const included = Object.fromEntries(include.map((one, at) => [`include-${at + 1}`, one]));
    const call = await tools.work({ ...options, documents: await tools.documents(main, included) });
    const otherwise = await tools.steps(onFalse ?? ['drop'], 'onFalse');
    return async (run) => {
      const changes = await call(run);
      applyChanges(run, changes);
      if (changes.soapAction !== undefined) setSoapAction(run, changes.soapAction);
      if (changes.failure) {
        // Only fault steps that ask for it get the text, and they may log it or send it.
        run.setVariable(SCRIPT_ERROR, run.exchange.secrets.hide(changes.failure.thrown));
        throw new Fault('internal', 'not-sent', 'a script failed; see the log', changes.failure.cause);
      }
      return changes.isFalse ? otherwise(run) : undefined;
    };
  },
});
