import { SOAP_CONTENT_TYPES } from '../proxy/soap.js';
import { mediaTypeOf } from '../proxy/text.js';
import type { Run } from './run.js';

/** SOAP 1.2 has its action in the content type, and SOAP 1.1 in a header. Undefined removes it. */
export function setSoapAction(run: Run, action: string | undefined): void {
  const quoted = action === undefined ? undefined : `"${action.replace(/["\\\p{Cc}]/gu, '')}"`;
  const { contentType = '' } = run.message;
  if (mediaTypeOf(contentType).essence !== SOAP_CONTENT_TYPES['1.2']) return run.setHeaders({ SOAPAction: quoted });
  const plain = contentType.replace(/;\s*action=("[^"]*"|[^;]*)/i, '');
  run.setPayload({ ...run.message, contentType: action ? `${plain}; action=${quoted}` : plain });
  run.setHeaders({ SOAPAction: undefined });
}
