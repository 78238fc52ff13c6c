// Writes a fault as the reply that a caller gets.
import type { Fault } from './fault.js';
import type { Message } from './message.js';
import { envelopeOf, envelopeType, faultElement, soapVersionOf, type SoapVersion } from '../formats/soap.js';
import { escapeXml } from '../formats/xml-text.js';

/** A fault as RFC 9457 problem details. */
export function problemDetails(fault: Fault, requestId: string): Record<string, unknown> {
  const { kind, title, status, callerDetail: detail, delivery, traceId, facts } = fault;
  return {
    type: `urn:replyway:fault:${kind}`,
    title,
    status,
    detail,
    kind,
    delivery,
    requestId,
    ...(traceId && { traceId }),
    ...(facts.violations && { violations: facts.violations }),
  };
}

/** A fault in the caller's own language: a SOAP fault for a SOAP request, and problem details for any other. */
export function faultReply(fault: Fault, requestId: string, request?: Message): Message {
  const version = request && soapVersionOf(request);
  const text = version ? soapFault(version, fault, requestId) : JSON.stringify(problemDetails(fault, requestId));
  const contentType = version ? envelopeType(version) : 'application/problem+json';
  const status = version ? soapStatusOf(fault, version) : fault.status;
  return { body: Buffer.from(text), kind: 'text', contentType, headers: {}, status };
}

/** Refusals of the HTTP request itself, on which a client acts without reading the envelope. */
const HTTP_REFUSALS = new Set([401, 403, 404, 405, 408, 413, 415, 429, 431]);

/** SOAP 1.1 sends every fault with 500. SOAP 1.2 sends the sender's own with 400. */
function soapStatusOf({ status }: Fault, version: SoapVersion): number {
  if (HTTP_REFUSALS.has(status)) return status;
  return version === '1.2' && status < 500 ? 400 : 500;
}

function soapFault(version: SoapVersion, fault: Fault, requestId: string): string {
  const violations = (fault.facts.violations ?? []).map(
    ({ path, message }) => `<violation path="${escapeXml(path)}">${escapeXml(message)}</violation>`,
  );
  const detail =
    `<fault xmlns="urn:replyway:fault"><kind>${fault.kind}</kind><delivery>${fault.delivery}</delivery>` +
    `<requestId>${escapeXml(requestId)}</requestId>${fault.traceId ? `<traceId>${fault.traceId}</traceId>` : ''}` +
    `${violations.join('')}</fault>`;
  const blamesSender = fault.status < 500;
  const code = fault.facts.soapCode ?? (blamesSender ? 'Client' : 'Server');
  const parts = { code, blamesSender, reason: `${fault.title}: ${fault.callerDetail}`, detail };
  return `<?xml version="1.0" encoding="UTF-8"?>${envelopeOf(version, faultElement(version, parts, 'soap'), '', 'soap')}`;
}
