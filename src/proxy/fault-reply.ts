import type { Fault } from './fault.js';
import type { Message } from './message.js';
import { escapeXml, SOAP_CONTENT_TYPES, SOAP_NAMESPACES, soapVersionOf, type SoapVersion } from './soap.js';

/** A fault as RFC 9457 problem details. */
export function problemDetails(fault: Fault, requestId: string): Record<string, string | number> {
  const { kind, title, status, message: detail, delivery, traceId } = fault;
  return {
    type: `urn:replyway:fault:${kind}`,
    title,
    status,
    detail,
    kind,
    delivery,
    requestId,
    ...(traceId && { traceId }),
  };
}

/** A fault in the caller's own language: a SOAP fault for a SOAP request, and problem details for any other. */
export function faultReply(fault: Fault, requestId: string, request?: Message): Message {
  const version = request && soapVersionOf(request);
  const text = version ? soapFault(version, fault, requestId) : JSON.stringify(problemDetails(fault, requestId));
  const contentType = version ? `${SOAP_CONTENT_TYPES[version]}; charset=utf-8` : 'application/problem+json';
  return { body: Buffer.from(text), kind: 'text', contentType, headers: {}, status: fault.status };
}

function soapFault(version: SoapVersion, fault: Fault, requestId: string): string {
  const reason = escapeXml(`${fault.title}: ${fault.message}`);
  const isCallers = fault.status < 500;
  const detail =
    `<fault xmlns="urn:replyway:fault"><kind>${fault.kind}</kind><delivery>${fault.delivery}</delivery>` +
    `<requestId>${escapeXml(requestId)}</requestId>${fault.traceId ? `<traceId>${fault.traceId}</traceId>` : ''}</fault>`;
  const content =
    version === '1.1'
      ? `<faultcode>soap:${isCallers ? 'Client' : 'Server'}</faultcode>` +
        `<faultstring>${reason}</faultstring><detail>${detail}</detail>`
      : `<soap:Code><soap:Value>soap:${isCallers ? 'Sender' : 'Receiver'}</soap:Value></soap:Code>` +
        `<soap:Reason><soap:Text xml:lang="en">${reason}</soap:Text></soap:Reason><soap:Detail>${detail}</soap:Detail>`;
  return (
    `<?xml version="1.0" encoding="UTF-8"?><soap:Envelope xmlns:soap="${SOAP_NAMESPACES[version]}">` +
    `<soap:Body><soap:Fault>${content}</soap:Fault></soap:Body></soap:Envelope>`
  );
}
