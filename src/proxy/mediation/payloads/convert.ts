import type { Element } from '@xmldom/xmldom';
import type { Message } from '../../message.js';
import { envelopeOf, envelopeVersion, faultElement, soapActionOf, type SoapVersion } from '../../soap.js';
import { mediaTypeOf, textOf } from '../../text.js';
import type { Form } from '../definitions.js';
import type { Run, Step } from '../run.js';
import { setSoapAction, setText, setEnvelope } from '../write.js';
import { bodyOf, childNamed, contentOf, headerBlocksOf, parsePayload, versionOf } from './envelope.js';
import { jsonAsDocument, xmlAsJson } from './json-xml.js';
import { parseJson } from './json.js';
import { childElements, writeXml } from './xml.js';

const isJson = ({ contentType }: Message) => mediaTypeOf(contentType ?? '').isJson;

/** Changes the payload's form, with its content type and SOAP action. */
export function convertStep(form: Form): Step {
  return (run) => {
    const wanted = form === 'request' ? formOf(run.request) : form;
    // An error page or an empty answer is no payload of any form, and says more as it is.
    const { isXml } = mediaTypeOf(run.message.contentType ?? '');
    if (form === 'request' && (run.message.body.length === 0 || !(isXml || isJson(run.message)))) return;
    if (wanted === 'json') toJson(run);
    else if (wanted === 'xml') toPlainXml(run);
    else toSoap(run, wanted === 'soap11' ? '1.1' : '1.2');
  };
}

function formOf(request: Message): Form {
  const version = envelopeVersion(request.body.includes(0) ? Buffer.from(textOf(request)) : request.body);
  return version ? (version === '1.1' ? 'soap11' : 'soap12') : isJson(request) ? 'json' : 'xml';
}

/** The payload without its envelope, if it has one. An error status that only the envelope showed is kept. */
function unwrap(run: Run): Element | undefined {
  if (run.message.body.length === 0) return undefined;
  const document = run.read(parsePayload);
  const body = bodyOf(document);
  if (!body) return document.documentElement ?? undefined;
  const [first] = childElements(body);
  if (isFault(first)) run.message = { ...run.message, status: run.message.status ?? 500 };
  return first;
}

const isFault = (element: Element | undefined): element is Element =>
  element?.localName === 'Fault' && element.namespaceURI === element.parentNode?.namespaceURI;

function toJson(run: Run): void {
  if (isJson(run.message)) return;
  // JSON from a queue often comes as plain text.
  const text = run.read(textOf);
  const isJsonAlready = /^\s*[[{]/.test(text) && run.read(parseJson);
  const root = isJsonAlready ? undefined : unwrap(run);
  setText(run, isJsonAlready ? text : root ? xmlAsJson(root) : '', 'application/json');
  setSoapAction(run, undefined);
}

function toPlainXml(run: Run): void {
  if (run.message.body.length === 0) return;
  const root = isJson(run.message) ? undefined : unwrap(run);
  setText(run, root ? writeXml(root) : isJson(run.message) ? fromJson(run) : '', 'application/xml');
  setSoapAction(run, undefined);
}

const fromJson = (run: Run) => jsonAsDocument(run.read(parseJson).exact);

function toSoap(run: Run, version: SoapVersion): void {
  const action = soapActionOf(run.message);
  setEnvelope(run, envelopeFor(run, version), version);
  // A SOAP 1.1 request must have the header, if only an empty one.
  setSoapAction(run, run.isReply || version === '1.2' ? action : (action ?? ''));
}

function envelopeFor(run: Run, version: SoapVersion): string {
  if (run.message.body.length === 0) return envelopeOf(version, '');
  if (isJson(run.message)) return envelopeOf(version, fromJson(run));
  const document = run.read(parsePayload);
  const own = versionOf(document);
  // The very text is kept where it can be, since a signature may cover it.
  if (own === version) return run.read(textOf);
  if (!own) return envelopeOf(version, writeXml(document));
  const body = bodyOf(document);
  const [first] = body ? childElements(body) : [];
  const content = isFault(first) ? convertFault(first, version) : contentOf(body);
  return envelopeOf(version, content, headerBlocksOf(document, version));
}

function convertFault(fault: Element, version: SoapVersion): string {
  const either = (old: string, name: string, inner?: string) =>
    childNamed(fault, old) ?? (inner ? childNamed(childNamed(fault, name), inner) : childNamed(fault, name));
  const codeElement = either('faultcode', 'Code', 'Value');
  const [localName = '', prefix] = (codeElement?.textContent ?? 'Server').trim().split(':').reverse();
  const namespace = prefix && codeElement?.lookupNamespaceURI(prefix);
  const detail = either('detail', 'Detail');
  return faultElement(version, {
    code: namespace && namespace !== fault.namespaceURI ? `{${namespace}}${localName}` : localName,
    reason: either('faultstring', 'Reason', 'Text')?.textContent ?? '',
    actor: either('faultactor', 'Role')?.textContent ?? undefined,
    detail: detail && [...detail.childNodes].map((node) => (node.nodeType === 8 ? '' : writeXml(node))).join(''),
  });
}
