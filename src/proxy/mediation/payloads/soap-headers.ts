import type { Element } from '@xmldom/xmldom';
import { envelopeOf, soapActionOf } from '../../soap.js';
import type { XPathSettings } from '../definitions.js';
import { compileTemplate, ESCAPINGS } from '../expressions/template.js';
import type { Run, Step } from '../run.js';
import { setEnvelope, setSoapAction } from '../write.js';
import { convertStep } from './convert.js';
import { bodyOf, childNamed, contentOf, parseAsEnvelope, parsePayload, versionOf } from './envelope.js';
import { sampleOf } from './templates.js';
import { childElements, parseXml, writeXml } from './xml.js';

export async function addSoapHeader(block: string, xpath: XPathSettings): Promise<Step> {
  const template = await compileTemplate(block, xpath, ESCAPINGS.xml);
  parseXml(`<Header>${sampleOf(block)}</Header>`);
  const steps = { '1.1': convertStep('soap11'), '1.2': convertStep('soap12') };
  return async (run) => {
    const added = template(run);
    await steps[versionOf(run.read(parseAsEnvelope)) ?? '1.1'](run);
    rewriteHeader(run, blocksOf(run), added);
  };
}

export function removeSoapHeader(name: string): Step {
  const isKept = ({ namespaceURI, localName }: Element) =>
    (namespaceURI ? `{${namespaceURI}}${localName}` : localName) !== name;
  return (run) => {
    const blocks = blocksOf(run);
    if (!blocks.every(isKept)) rewriteHeader(run, blocks.filter(isKept), '');
  };
}

function blocksOf(run: Run): Element[] {
  const header = childNamed(run.read(parseAsEnvelope).documentElement ?? undefined, 'Header');
  return header ? childElements(header) : [];
}

function rewriteHeader(run: Run, blocks: readonly Element[], added: string): void {
  const document = run.read(parsePayload);
  const [version, action] = [versionOf(document) ?? '1.1', soapActionOf(run.message)];
  setEnvelope(run, envelopeOf(version, contentOf(bodyOf(document)), blocks.map(writeXml).join('') + added), version);
  setSoapAction(run, action);
}
