// The `xslt` step, which replaces the body, or one element of it, with the result of a stylesheet.
import { z } from 'zod';
import { andThen } from '../../../proxy/eventually.js';
import { Fault } from '../../../proxy/fault.js';
import type { Payload } from '../../../proxy/message.js';
import { envelopeType } from '../../../formats/soap.js';
import { mediaTypeOf } from '../../../formats/text.js';
import { onlyInWorker, onPayload } from '../../payload-work.js';
import { plainValue } from '../message/assignments.js';
import { inSameEnvelope, toPlainXml, wholeXml } from './conversions.js';
import type { Documents } from '../../documents.js';
import { isKnownCharset, markupForCharset } from '../../engines/xslt/charsets.js';
import {
  costIn,
  requiredParametersIn,
  runsOnSaxon,
  type Input,
  type Output,
  type Parameters,
} from '../../engines/xslt/stylesheet.js';
import { compileEnrichment } from './enrichment.js';
import { compileEach, compileExpression } from '../../../expressions/compile.js';
import type { Expression, XPathSettings } from '../../../expressions/expression.js';
import { elementsOf } from '../../../expressions/elements.js';
import type { Assigned } from '../../../expressions/template.js';
import { contentElementsOf, partOf } from '../../../formats/envelope.js';
import { ifValid, unfit } from '../../../formats/limits.js';
import { nodesAddition } from '../../../formats/xml/edits.js';
import { childElement, childElements, documentAbove, type Node } from '../../../formats/xml/nodes.js';
import { writeXml } from '../../../formats/xml/write.js';
import { envelopeVersionIn, payloadInCharset, withoutDeclaration } from '../../runtime/payloads.js';
import { asXml, content, contentUtf8, textElement, withContent } from '../../../expressions/readings.js';
import { intoKey, keepResult, variablesInto } from '../../runtime/results.js';
import type { Scene, Work } from '../../../expressions/scene.js';
import { assigned, defineStep, imports, source } from '../../step-kind.js';

interface Spec {
  readonly documents: Documents;
  readonly parameters?: Readonly<Record<string, Assigned>>;
  readonly select?: string;
  readonly keepEnvelope?: boolean;
  readonly inPlace?: boolean;
  readonly contentType?: string;
  readonly into?: string;
}

/** libxslt's memory is bounded, so a thread will do. Its trees are those of the message and of the result. */
const ON_LIBXSLT = { needsProcess: false, treePerByte: 24 };
const ON_SAXON = { needsProcess: true, treePerByte: 40 };

export const xslt = defineStep({
  name: 'xslt',
  reference: [
    '`xslt: file`',
    'replaces the body with the result of a [stylesheet](transforming.md#xslt), given its `parameters`',
  ],
  schema: (vocabulary) => ({
    xslt: source.describe('The file of a stylesheet, in XSLT 1.0, 2.0 or 3.0.'),
    parameters: z
      .record(vocabulary.name, assigned)
      .optional()
      .describe("The stylesheet's parameters, each with a template."),
    imports,
    select: vocabulary.name.optional().describe('An expression for the element that it reads, if not the whole body.'),
    inPlace: vocabulary.flag.optional().describe('The result replaces only the element that `select` gives.'),
    keepEnvelope: vocabulary.flag
      .optional()
      .describe('Where the message is SOAP, it reads and replaces only the content of the Body.'),
    contentType: vocabulary.name.optional().describe("The result's type, if not the one that `xsl:output` implies."),
    sortByCodePoint: vocabulary.flag
      .optional()
      .describe('An `xsl:sort` with no `lang` or `case-order` puts `Z` before `a`, as Saxon for Java does.'),
    into: intoKey(vocabulary),
  }),
  variables: variablesInto,
  evaluates: (step) => ({ expressions: [step.select], templates: Object.values(step.parameters ?? {}) }),
  onlyComputes: () => true,
  needsProcess: true,
  gather: async (reader, step) =>
    (await import('../../engines/xslt/index.js')).gatherStylesheet(reader, step.sortByCodePoint),
  work: compileTransformation,
  async compile({ xslt: stylesheet, imports, ...options }, tools) {
    const spec = { ...options, documents: await tools.documents(stylesheet, imports) };
    assertCanWork(spec);
    const transform = await tools.work(spec);
    return (run) => andThen(transform(run), (result) => keepResult(run, result, options.into));
  },
});

function assertCanWork({ documents, parameters = {}, contentType = '' }: Spec): void {
  const missing = requiredParametersIn(documents).find((name) => !Object.hasOwn(parameters, name));
  if (missing) throw new Error(`the stylesheet requires the parameter ${missing}, and "parameters" does not give it`);
  const { charset } = mediaTypeOf(contentType);
  if (charset && !isKnownCharset(charset)) throw new Error(`the charset ${charset} of "contentType" is unknown`);
}

async function compileTransformation(spec: Spec, xpath: XPathSettings): Promise<Work<void, Payload>> {
  const { documents, select, keepEnvelope, into } = spec;
  const selected = select === undefined ? undefined : await compileExpression(select, xpath);
  const place = spec.inPlace ? await compilePlacing(select ?? '/*', xpath) : undefined;
  const parameters = await compileEach(spec.parameters, plainValue, xpath);

  async function load(): Promise<Work<void, Payload>> {
    const stylesheet = (await import('../../engines/xslt/index.js')).loadStylesheet(documents);
    const { output } = stylesheet;
    return (scene) => {
      // A parameter that finds nothing keeps the stylesheet's default.
      const values = parameters.map(([name, value]) => [name, value(scene)]).filter(([, value]) => value !== undefined);
      const text = stylesheet.transform(
        inputOf(scene, selected, keepEnvelope),
        Object.fromEntries(values) as Parameters,
      );
      if (place) return place(scene, text, output.method === 'text');
      const contentType = spec.contentType ?? contentTypeOf(text, output);
      const fillsBody =
        keepEnvelope && into === undefined && mediaTypeOf(contentType).isXml && !envelopeVersionIn(text);
      const payload =
        (fillsBody ? inSameEnvelope(scene, withoutProlog(text)) : undefined) ?? payloadOf(text, contentType, output);
      return into === undefined ? withContent(scene, payload) : payload;
    };
  }

  const cost = costIn(documents);
  const work = await (cost === 'unbounded' ? onlyInWorker(load) : onPayload(cost, await load()));
  return Object.assign(work, runsOnSaxon(documents) ? ON_SAXON : ON_LIBXSLT);
}

/**
 * Gives the function that puts a result in the place of the selected element, for `inPlace`. A text result is wrapped
 * in the element that XPath sees around plain text. A SOAP Body or Header stays, and takes the result's children.
 */
async function compilePlacing(select: string, xpath: XPathSettings) {
  const selected = await compileExpression(select, xpath);
  const options = { first: true, keepXml: true };
  const replacing = await compileEnrichment(select, 'replace', xpath, options);
  const filling = await compileEnrichment(select, 'child', xpath, { ...options, removing: `(${select})[1]/*` });
  return (scene: Scene, result: string, isText: boolean): Payload => {
    const root = childElement(ifValid(() => scene.parse(isText ? textElement(result) : withoutProlog(result))));
    if (!root) throw new Fault('internal', 'not-sent', 'the result of the stylesheet is not one well-formed element');
    const element = elementsOf(selected(scene), scene)[0] as Node;
    const isPart = (['Body', 'Header'] as const).some((part) => partOf(documentAbove(element), part) === element);
    const added = nodesAddition(isPart ? childElements(root) : [root], scene.run.maxBody);
    return (isPart ? filling : replacing).edit(scene, added as never) as Payload;
  };
}

/** A result as it can stand inside an element. */
const withoutProlog = (xml: string) => withoutDeclaration(xml).replace(/^\s*<!DOCTYPE(?:"[^"]*"|'[^']*'|[^>"'])*>/, '');

/** The document that the stylesheet reads. */
function inputOf(scene: Scene, selected: Expression | undefined, isInBody: boolean | undefined): Input {
  const isXml = scene.read(content).format === 'other';
  if (!selected && !(isInBody && isXml))
    return { utf8: () => (isXml ? scene.read(contentUtf8) : toPlainXml(scene).body), parsed: () => wholeXml(scene) };
  const [element] = selected ? elementsOf(selected(scene), scene) : contentElementsOf(scene.read(asXml));
  if (element === undefined) throw unfit('there is no element for the stylesheet to read');
  const xml = writeXml(element);
  return { utf8: () => Buffer.from(xml), parsed: () => scene.parse(xml) };
}

function payloadOf(text: string, contentType: string, { method }: Output): Payload {
  const { charset = 'utf-8' } = mediaTypeOf(contentType);
  const needsReferences = charset !== 'utf-8' && method !== 'text' && method !== 'json';
  return payloadInCharset(needsReferences ? markupForCharset(text, charset) : text, contentType);
}

function contentTypeOf(text: string, output: Output): string {
  const method = output.method ?? (/^\s*(<!DOCTYPE html|<html)/i.test(text) ? 'html' : 'xml');
  const version = method === 'xml' ? envelopeVersionIn(text) : undefined;
  if (version) return envelopeType(version);
  const implied = { text: 'text/plain', html: 'text/html', xhtml: 'application/xhtml+xml', json: 'application/json' };
  const type = output['media-type'] ?? implied[method as keyof typeof implied] ?? 'application/xml';
  const charset = output.encoding?.toLowerCase() ?? 'utf-8';
  return charset === 'utf-8' || mediaTypeOf(type).charset ? type : `${type}; charset=${charset}`;
}
