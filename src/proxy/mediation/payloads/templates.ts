import { Fault, reasonOf } from '../../fault.js';
import {
  envelopeOf,
  envelopeVersion,
  faultElement,
  SOAP_CONTENT_TYPES,
  soapActionOf,
  soapVersionOf,
} from '../../soap.js';
import { encodeText, mediaTypeOf, percentEncoded } from '../../text.js';
import type { PayloadStep, SoapFaultStep, XPathSettings } from '../definitions.js';
import { compileTemplate, ESCAPINGS, splitTemplate, type Template } from '../expressions/template.js';
import { stringOf, type Value } from '../expressions/values.js';
import type { Step } from '../run.js';
import { setEnvelope, setSoapAction, setText } from '../write.js';

/** The template with a 0 for each value, which is sound wherever a value may be. */
export const sampleOf = (template: string) =>
  splitTemplate(template)
    .map((part, index) => (index % 2 === 0 ? part : '0'))
    .join('');

function contentTypeOf(sample: string): string {
  const version = envelopeVersion(Buffer.from(sample));
  if (version) return `${SOAP_CONTENT_TYPES[version]}; charset=utf-8`;
  return sample.startsWith('<') ? 'application/xml' : /^[[{]/.test(sample) ? 'application/json' : 'text/plain';
}

async function assertWellFormed(sample: string, format: 'xml' | 'json'): Promise<void> {
  try {
    if (format === 'xml') (await import('./xml.js')).parseXml(sample);
    else JSON.parse(sample);
  } catch (error) {
    throw new Error(format === 'xml' ? reasonOf(error) : 'the template is not valid JSON');
  }
}

const formEscaping = (charset: string) => () => (value: Value) =>
  percentEncoded(encodeText(stringOf(value), charset), /[^\w.~*-]/g);

/** Builds a payload. Values are escaped for its content type, so that none can change the structure around it. */
export async function payloadStep(step: PayloadStep, xpath: XPathSettings, maxBody: number): Promise<Step> {
  if (step.payload === '' && !step.contentType) return (run) => run.setPayload({ body: Buffer.alloc(0), kind: 'text' });
  const contentType = step.contentType ?? contentTypeOf(sampleOf(step.payload).trim());
  const { isXml, isJson, isForm, essence, charset } = mediaTypeOf(contentType);
  const format = isXml ? 'xml' : isJson ? 'json' : isForm ? 'form' : 'text';
  const source = format === 'text' ? step.payload : step.payload.trim();
  const otherCharset = charset === 'utf-8' ? undefined : charset;
  const escaping =
    isForm && otherCharset ? formEscaping(otherCharset) : ESCAPINGS[essence === 'text/html' ? 'xml' : format];
  const template = await compileTemplate(source, xpath, escaping);
  const sample = sampleOf(source);
  if (otherCharset) encodeText(sample, otherCharset);
  // A template that is one value may take a whole element from the payload.
  const isWhole = sample === '' || (sample === '0' && format === 'xml');
  if ((format === 'xml' || format === 'json') && !isWhole) await assertWellFormed(sample, format);
  const isEnvelope = envelopeVersion(Buffer.from(sample)) !== undefined;
  const soap = step.keepEnvelope && isXml && !isEnvelope ? await import('./envelope.js') : undefined;

  return (run) => {
    const text = template(run);
    if (Buffer.byteLength(text) > maxBody) {
      throw new Fault('too-large', 'not-sent', `the payload that a step built is over the limit of ${maxBody} bytes`);
    }
    const action = soapActionOf(run.message);
    const version = soap && envelopeVersion(run.message.body);
    if (soap && version) {
      // Fault steps must be able to answer a request that is not well-formed.
      const isUnread = run.fault && run.fault.status < 500;
      const header = isUnread ? '' : soap.headerBlocksOf(run.read(soap.parsePayload), version);
      setEnvelope(run, envelopeOf(version, text.replace(/^<\?xml\s.*?\?>/s, ''), header), version);
    } else if (otherCharset && !isForm) {
      run.setPayload({ body: encodeText(text, otherCharset), kind: 'bytes', contentType });
    } else {
      setText(run, text, contentType);
    }
    if (action !== undefined && isXml) setSoapAction(run, action);
  };
}

/** Replaces the payload with a SOAP fault, by default in the caller's version, and sets the status to 500. */
export async function soapFaultStep(step: SoapFaultStep, xpath: XPathSettings): Promise<Step> {
  const optional = async (template?: string, escaping?: typeof ESCAPINGS.xml): Promise<Template | undefined> =>
    template === undefined ? undefined : compileTemplate(template, xpath, escaping);
  const reason = await compileTemplate(step.soapFault, xpath);
  const [code, actor] = [await optional(step.code), await optional(step.actor)];
  const detail = await optional(step.detail, ESCAPINGS.xml);
  if (step.detail !== undefined) await assertWellFormed(`<detail>${sampleOf(step.detail)}</detail>`, 'xml');
  return (run) => {
    const version = step.version ?? soapVersionOf(run.request) ?? '1.1';
    const parts = { code: code?.(run) ?? 'Server', reason: reason(run), actor: actor?.(run), detail: detail?.(run) };
    setEnvelope(run, envelopeOf(version, faultElement(version, parts)), version);
    run.message = { ...run.message, status: 500 };
  };
}
