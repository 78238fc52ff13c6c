import { SOAP_CONTENT_TYPES, type SoapVersion } from '../soap.js';
import { asText, mediaTypeOf } from '../text.js';
import type { Run } from './run.js';

/** Replaces the payload with text, which is labelled as UTF-8 wherever a reader could assume otherwise. */
export function setText(run: Run, text: string, contentType: string): void {
  run.setPayload(asText({ body: Buffer.from(text), kind: 'text', contentType }));
}

export function setEnvelope(run: Run, envelope: string, version: SoapVersion): void {
  setText(run, envelope, `${SOAP_CONTENT_TYPES[version]}; charset=utf-8`);
}

/** SOAP 1.2 has its action in the content type, and SOAP 1.1 in a header. Undefined removes it. */
export function setSoapAction(run: Run, action: string | undefined): void {
  const quoted = action === undefined ? undefined : `"${action.replace(/["\\\p{Cc}]/gu, '')}"`;
  const { contentType = '' } = run.message;
  if (mediaTypeOf(contentType).essence !== SOAP_CONTENT_TYPES['1.2']) return run.setHeaders({ SOAPAction: quoted });
  const plain = contentType.replace(/;\s*action=("[^"]*"|[^;]*)/i, '');
  run.setPayload({ ...run.message, contentType: action ? `${plain}; action=${quoted}` : plain });
  run.setHeaders({ SOAPAction: undefined });
}
