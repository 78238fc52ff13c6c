// The replies that Synapse takes as a fault.
import { wso2 } from '../expressions/formulas.js';
import { placeholder } from '../expressions/index.js';
import type { End, Flow } from '../flow.js';
import { FAILED_STATUS, PROCESSOR_NAME } from '../lookups.js';
import type { Tag } from '../../project/tag.js';
import type { Step } from '../translation.js';
import { isBlocking } from '../../project/usage.js';

/** What FORCE_ERROR_ON_SOAP_FAULT asks for once a reply has come. */
export function soapFaultCheck({ translation }: Flow): Step[] {
  if (!translation.usage.properties.has('FORCE_ERROR_ON_SOAP_FAULT')) return [];
  const then = [{ fail: 'the backend answered with a SOAP fault', kind: 'backend-error' }];
  return [{ if: "$var.FORCE_ERROR_ON_SOAP_FAULT = 'true' and $message.isSoapFault", then }];
}

/**
 * A blocking call takes an error status as a fault, unless `non.error.http.status.codes` lists it. That list does not
 * count for 400 and 500, which go on only where ClientApiNonBlocking has been removed.
 */
export function statusCheck(tag: Tag, end: End, flow: Flow): Step[] {
  const { state } = end;
  if (!isBlocking(tag)) return [];
  const counts = (status: string) => flow.builtIn.has(PROCESSOR_NAME) || !/^[45]00$/.test(status);
  const listed = state.acceptedStatuses?.match(/\d+/g)?.filter(counts) ?? [];
  const accepted = [...listed, ...(state.readsErrorPages ? ['400', '500'] : [])];
  const then = [
    { setVariable: { [FAILED_STATUS]: placeholder('$message.status') } },
    { fail: `the backend answered with status ${placeholder('$message.status')}`, kind: 'backend-error' },
  ];
  const condition = ['$message.status >= 300', ...accepted.map((status) => `$message.status != ${status}`)];
  const otherwise = accepted.length > 0 && !flow.isAwaited(end) ? ['accept'] : [];
  return [
    flow.translation.from(tag, {
      if: wso2(condition.join(' and ') + (state.readsErrorPages ? ' or $message.isSoapFault' : '')),
      then,
      else: otherwise,
    }),
  ];
}
