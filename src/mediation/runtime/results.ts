// Where the payload that a step makes goes.
import type { Payload } from '../../proxy/message.js';
import { soapActionOf } from '../../formats/soap.js';
import { mediaTypeOf } from '../../formats/text.js';
import { valueOfPayload } from './payloads.js';
import type { Run } from './run.js';
import { setSoapAction } from './soap-action.js';
import type { Vocabulary } from '../step-kind.js';

export const intoKey = ({ name }: Pick<Vocabulary, 'name'>) =>
  name.optional().describe('Keeps the message, and puts the result in this variable.');

export const variablesInto = ({ into }: { into?: string }): string[] => (into === undefined ? [] : [into]);

/** Into the variable if one is named, and otherwise into the message, whose SOAP action stays if it is still XML. */
export function keepResult(run: Run, result: Payload, into?: string): void {
  if (into !== undefined) return run.setVariable(into, valueOfPayload(result));
  const action = soapActionOf(run.message);
  run.setPayload(result);
  if (action !== undefined && mediaTypeOf(result.contentType ?? '').isXml) setSoapAction(run, action);
}
