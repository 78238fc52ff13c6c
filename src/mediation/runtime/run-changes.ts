// What steps have changed in a copy of a run, as plain data, and how the run itself takes that over.
import type { Message } from '../../proxy/message.js';
import type { Value } from '../../expressions/values.js';
import type { Run, RunState } from './run.js';
import type { HeaderChanges } from './step-headers.js';

export interface RunChanges extends Pick<Message, 'kind' | 'contentType' | 'status'> {
  /** Undefined where it is the same as before. */
  readonly body: Buffer | undefined;
  readonly headers: readonly (readonly [name: string, value: HeaderChanges[string]])[];
  readonly variables: readonly (readonly [name: string, value: Value])[];
  readonly removedVariables: readonly string[];
  readonly isReplySeen: boolean;
}

export function changesSince(start: RunState, run: Run): RunChanges {
  const { current } = run.state;
  const { body, kind, contentType, status, headers } = current.message;
  const before = start.variables.values;
  const after = run.variables.current;
  const removedHeaders = Object.keys(start.current.message.headers).filter((name) => !Object.hasOwn(headers, name));
  return {
    body: body === start.current.message.body ? undefined : body,
    kind,
    contentType,
    status,
    headers: [
      ...removedHeaders.map((name) => [name, undefined] as const),
      ...current.stepHeaders.changedSince(start.current.stepHeaders),
    ],
    variables: [...after].filter(([name, value]) => !before.has(name) || before.get(name) !== value),
    removedVariables: [...before.keys()].filter((name) => !after.has(name)),
    isReplySeen: current.isReplySeen,
  };
}

export function applyRunChanges(run: Run, changes: RunChanges): void {
  const { body = run.message.body, kind, contentType, status } = changes;
  for (const [name, value] of changes.headers) run.setHeaders({ [name]: value });
  run.setPayload({ body, kind, contentType });
  if (status !== run.message.status) run.message = { ...run.message, status };
  if (changes.isReplySeen) run.noteReplySeen();
  for (const name of changes.removedVariables) run.variables.delete(name);
  for (const [name, value] of changes.variables) run.setVariable(name, value);
}
