// The compiled schemas of an OpenAPI document, and the small verdicts that its checks share.
import { schemaSet } from '../engines/json-schema.js';
import type { Verdict } from '../engines/violations.js';
import type { Json } from '../../formats/json.js';
import type { Contract } from './contract.js';
import { Shape } from './shape.js';
import { Miswritten } from './styles.js';

/** One compiled schema. */
export interface Judge {
  readonly shape: Shape;
  /** `rootPath` starts the path of each violation. */
  judge(value: Json, rootPath: string): Verdict;
}

/** Gives the schema of a contract that has this key. It is compiled when it is first asked for. */
export type Judges = (key: string) => Judge;

const compiled = new WeakMap<Contract['schemas'], Promise<Judges>>();

/** The check of a configuration and its start get the same judges, so that no schema is compiled twice. */
export function judgesOf(schemas: Contract['schemas']): Promise<Judges> {
  if (!compiled.has(schemas)) compiled.set(schemas, compile(schemas));
  return compiled.get(schemas) as Promise<Judges>;
}

async function compile(schemas: Contract['schemas']): Promise<Judges> {
  const compileSchema = await schemaSet(schemas);
  const judges = new Map<string, Judge>();
  return (key) => {
    if (!judges.has(key)) judges.set(key, { shape: new Shape([schemas[key]], schemas), judge: compileSchema(key) });
    return judges.get(key) as Judge;
  };
}

export const VALID: Verdict = { violations: [], count: 0 };

export const violation = (path: string, message: string): Verdict => ({ violations: [{ path, message }], count: 1 });

/** The verdict of `judge`, or the violation of a value that it could not read. */
export function unlessMiswritten(path: string, judge: () => Verdict): Verdict {
  try {
    return judge();
  } catch (error) {
    if (error instanceof Miswritten) return violation(path, error.message);
    throw error;
  }
}
