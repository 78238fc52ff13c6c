// Puts a value into a payload, as JSON or as XML by the kind of path that points to its place.
import type { Payload } from '../proxy/message.js';
import { envelopeVersion } from '../proxy/soap.js';
import { mediaTypeOf } from '../proxy/text.js';
import { compileExpression, isJsonPath } from './expressions/compile.js';
import type { XPathSettings } from './expressions/expression.js';
import { elementsOf } from './expressions/elements.js';
import { nodesOf } from './expressions/fragments.js';
import { stringOf, type Value } from './expressions/values.js';
import type { Action } from './formats/edits.js';
import { contentElementsOf, partOf, versionOf } from './formats/envelope.js';
import { jsonAsDocument } from './formats/json-to-xml.js';
import { unfit } from './formats/limits.js';
import { XmlToJson } from './formats/xml-to-json.js';
import { editXml, nodesAddition, textAddition, type Addition } from './formats/xml/edits.js';
import { childElements, documentAbove, isElement, textIn, type Node } from './formats/xml/nodes.js';
import { writeXml } from './formats/xml/write.js';
import { contentTypeByLook, textPayload } from './payloads.js';
import { anyAsJson, asEnvelope, asXml, content, contentUtf8, jsonDocumentOf, withContent } from './readings.js';
import { forgetReadings, type Scene } from './scene.js';

/** The value is taken from one scene and the edit made in another, which may show a variable as its payload. */
export interface Enrichment {
  take(value: Value, scene: Scene): unknown;
  /** Undefined where nothing changes. */
  edit(this: void, scene: Scene, taken: never): Payload | undefined;
}

export const compileEnrichment = (path: string, action: Action, xpath: XPathSettings): Promise<Enrichment> =>
  isJsonPath(path) ? intoJson(path.trim(), action) : intoXml(path, action, xpath);

/** What XPath selected, or what is in a reply or a template that is XML. */
function nodesIn(value: Value, scene: Scene): readonly Node[] | undefined {
  if (typeof value !== 'object' || value.json !== undefined) return undefined;
  const selected = nodesOf(value, scene);
  return selected?.every((node) => node !== documentAbove(node)) ? selected : nonEmpty(elementsOf(value, scene));
}

const nonEmpty = (nodes: Node[]) => (nodes.length > 0 ? nodes : undefined);

async function intoJson(path: string, action: Action): Promise<Enrichment> {
  const editJson = (await import('./formats/json-edits.js')).compileJsonEdit(path, action);
  return {
    take(value, scene): string {
      const jsonOf = (node: Node) =>
        isElement(node) ? new XmlToJson(scene.run.maxBody).content(node) : JSON.stringify(textIn(node));
      const parts = nodesIn(value, scene)?.map(jsonOf);
      if (parts) return parts.length === 1 ? parts.join() : `[${parts.join()}]`;
      return typeof value === 'object' ? (value.json ?? JSON.stringify(value.text)) : JSON.stringify(value ?? null);
    },
    edit(scene, json: string) {
      const { payload, format } = scene.read(content);
      if (path === '$' && action === 'replace') return withContent(scene, textPayload(json, 'application/json'));
      const document = format === 'empty' ? jsonDocumentOf('{}') : scene.read(anyAsJson);
      const type = format === 'json' ? (payload.contentType as string) : 'application/json';
      return withContent(scene, textPayload(editJson(document, json, scene.run.maxBody), type));
    },
  };
}

async function intoXml(path: string, action: Action, xpath: XPathSettings): Promise<Enrichment> {
  if (action === 'rename') throw new Error('rename is only for a member of JSON');
  const select = await compileExpression(path, xpath);
  return {
    take(value, scene): Addition {
      const { maxBody } = scene.run;
      const json = typeof value === 'object' && /^\s*[[{]/.test(value.json ?? '') ? value.json : undefined;
      const nodes = json
        ? childElements(scene.parse(jsonAsDocument(jsonDocumentOf(json).exact, maxBody)))
        : nodesIn(value, scene);
      return nodes ? nodesAddition(nodes, maxBody) : textAddition(stringOf(value));
    },
    edit(scene, added: Addition) {
      const selected = select(scene);
      const targets = typeof selected === 'object' ? selected.nodes : undefined;
      if (!targets && action === 'remove') return undefined;
      const document = scene.read(xpath.root === 'envelope' ? asEnvelope : asXml);
      if (!targets?.every((node) => documentAbove(node) === document))
        throw unfit(`enrich cannot change ${path}: there is no such place`);
      const { payload, format } = scene.read(content);
      const isWrapped = versionOf(document) !== undefined && !envelopeVersion(scene.read(contentUtf8));
      // To replace the SOAP Body is to replace what is in it.
      const isBody = action === 'replace' && targets[0] === partOf(document, 'Body');
      let xml: string;
      try {
        if (isBody) editXml(targets, 'replace', textAddition(''), Infinity);
        xml = editXml(targets, isBody ? 'child' : action, added, scene.run.maxBody);
      } finally {
        forgetReadings();
      }
      if (isWrapped) return withContent(scene, unwrapped(xml, format === 'json', payload, scene));
      return withContent(scene, xmlLike(payload, xml));
    },
  };
}

/** XML with the payload's content type, unless that no longer fits. */
function xmlLike({ contentType = '', body }: Payload, xml: string): Payload {
  const isSameKind =
    mediaTypeOf(contentType).isXml && envelopeVersion(body) === envelopeVersion(Buffer.from(xml.slice(0, 8192)));
  return textPayload(xml, isSameKind ? contentType : contentTypeByLook(xml));
}

/** Takes off the envelope in which XPath saw the payload, unless the edit has given it a header or a second root. */
function unwrapped(xml: string, wasJson: boolean, before: Payload, scene: Scene): Payload {
  const document = scene.parse(xml);
  const [root, second] = contentElementsOf(document);
  if (second !== undefined || partOf(document, 'Header') || !versionOf(document)) return xmlLike(before, xml);
  if (root === undefined) return textPayload('', before.contentType ?? 'application/xml');
  if (wasJson) return textPayload(new XmlToJson(scene.run.maxBody).document(root), before.contentType as string);
  return xmlLike(before, writeXml(root));
}
