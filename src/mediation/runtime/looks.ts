// Notes when a step looks at how a call went. Until one has, no step can turn the call's error into a success.
import type { Analysis } from '../../expressions/analyse.js';
import type { StepDefinition, StepKind, Tools } from '../step-kind.js';
import { analyseStep } from '../step-reads.js';
import type { Step } from './run.js';

const readsStatus = ({ lookups }: Analysis): boolean =>
  lookups.some(({ scope, name }) => scope === 'message' && (name === 'status' || name === 'isSoapFault'));

const readsMessage = ({ lookups, readsPayload }: Analysis): boolean =>
  readsPayload || lookups.some(({ scope }) => scope === 'header');

/**
 * Compiles a step. It counts as a look if it reads the status, other than to log it, or if it is a script that sets the
 * status. A condition on the body or on a header counts only where it holds, since an error fails most conditions.
 */
export async function compileNotingLooks(
  kind: StepKind,
  definition: StepDefinition,
  tools: Tools<unknown, unknown, unknown>,
): Promise<Step> {
  const reads = analyseStep({ step: definition, kind });
  const steps: typeof tools.steps = async (definitions, ...path) => {
    const list = await tools.steps(definitions, ...path);
    return path.at(-1) === 'then' && kind.holds === 'choices' && readsMessage(reads) ? asLook(list) : list;
  };
  const step = await kind.compile(definition, { ...tools, steps });
  if (kind.name === 'script') return asLookIfItSetsStatus(step);
  return kind.name !== 'log' && readsStatus(reads) ? asLook(step) : step;
}

function asLook(step: Step): Step {
  return (run) => {
    run.noteReplySeen();
    return step(run);
  };
}

function asLookIfItSetsStatus(step: Step): Step {
  return async (run) => {
    const { status } = run.message;
    const ending = await step(run);
    if (run.message.status !== status) run.noteReplySeen();
    return ending;
  };
}
