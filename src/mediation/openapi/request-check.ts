import { together, type Verdict } from '../engines/violations.js';
import type { Work } from '../scene.js';
import { judgeBody } from './bodies.js';
import type { Asked, Contract, RequestTerms } from './contract.js';
import { judgesOf } from './judges.js';
import { judgeParameters } from './parameters.js';

/** The work of judging a request by its operation. It is given the path parameters, and reads the rest. */
export async function requestCheck({ schemas, operations }: Contract): Promise<Work<Asked, Verdict>> {
  const judges = await judgesOf(schemas);
  return (scene, asked) => {
    const terms = operations[asked.operation] as RequestTerms;
    const ofBody = judgeBody(terms, scene, judges);
    return together([...judgeParameters(terms.parameters, scene.run, asked, judges), ...ofBody]);
  };
}
