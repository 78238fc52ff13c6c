// The payload's content in another format. XML that needs no change is checked and then copied as it is.
import type { Payload } from '../../../proxy/message.js';
import { envelopeOf, envelopeVersion, type SoapVersion } from '../../../formats/soap.js';
import {
  contentElementsOf,
  convertBody,
  headerBlocksOf,
  isFault,
  partOf,
  versionOf,
} from '../../../formats/envelope.js';
import { restyled, type JsonStyle } from '../../../formats/json-style.js';
import { jsonAsDocument } from '../../../formats/json-to-xml.js';
import { unfit } from '../../../formats/limits.js';
import { XmlToJson } from '../../../formats/xml-to-json.js';
import { childElements, parentOf, type Node } from '../../../formats/xml/nodes.js';
import { rootOffsetOf } from '../../../formats/xml/parse.js';
import { writeXml } from '../../../formats/xml/write.js';
import { envelopePayload, envelopeVersionIn, textPayload, withoutDeclaration } from '../../runtime/payloads.js';
import {
  asJson,
  asXml,
  content,
  contentUtf8,
  exactJson,
  formAsXml,
  looksLikeJson,
} from '../../../expressions/readings.js';
import type { Scene } from '../../../expressions/scene.js';

export interface Converted extends Payload {
  /** It was a SOAP fault, which nothing in its new form shows. */
  readonly wasFault?: boolean;
}

/** The root of the XML, or the elements in its SOAP Body. */
function unwrapped(scene: Scene): { roots: Node[]; wasFault: boolean } {
  const document = scene.read(asXml);
  const roots = contentElementsOf(document);
  return { roots, wasFault: versionOf(document) !== undefined && isFault(roots[0]) };
}

/** The bytes of the root element, without what stands before or after it. */
function rootBytes(scene: Scene): Buffer {
  const [document, utf8] = [scene.read(asXml), scene.read(contentUtf8)];
  const end = utf8.lastIndexOf('>') + 1;
  const hasEpilogue = /[-?]/.test(utf8.toString('latin1', end - 2, end - 1));
  return hasEpilogue ? Buffer.from(writeXml(document)) : utf8.subarray(rootOffsetOf(utf8), end);
}

/** The XML for content that is not XML. */
function builtXml(scene: Scene): string | undefined {
  const [{ format }, { maxBody }] = [scene.read(content), scene.run];
  if (format === 'json' || format === 'csv') return jsonAsDocument(scene.read(exactJson), maxBody);
  return format === 'form' ? formAsXml(scene, maxBody) : format === 'empty' ? '' : undefined;
}

/** The whole payload as an XML document. */
export function wholeXml(scene: Scene): Node {
  const built = builtXml(scene);
  return built ? scene.parse(built) : scene.read(asXml);
}

export function toJson(scene: Scene, arrays?: readonly string[], style?: JsonStyle): Converted {
  const { format } = scene.read(content);
  const labelled = (json: string) => textPayload(json, 'application/json');
  if (format === 'empty') return labelled('');
  // JSON from a queue often comes as plain text.
  if (format !== 'other' || looksLikeJson(scene))
    return labelled(style ? restyled(scene.read(asJson).exact, style) : scene.read(asJson).text);
  const {
    roots: [root, second],
    wasFault,
  } = unwrapped(scene);
  const writer = new XmlToJson(scene.run.maxBody, arrays, style);
  return { ...labelled(!root ? '' : second ? writer.content(parentOf(root)) : writer.document(root)), wasFault };
}

export function toPlainXml(scene: Scene): Converted {
  const labelled = (xml: string | Buffer) => textPayload(xml, 'application/xml');
  const built = builtXml(scene);
  if (built !== undefined) return labelled(built);
  if (!partOf(scene.read(asXml), 'Body')) return labelled(rootBytes(scene));
  const { roots, wasFault } = unwrapped(scene);
  if (roots.length > 1) throw unfit(`the SOAP Body has ${roots.length} elements, and plain XML can have only one root`);
  return { ...labelled(roots.map(writeXml).join('')), wasFault };
}

export function toEnvelope(scene: Scene, version: SoapVersion): Converted {
  const built = builtXml(scene);
  if (built !== undefined) return envelopePayload(envelopeOf(version, built), version);
  const [document, { maxBody }] = [scene.read(asXml), scene.run];
  const own = versionOf(document);
  // The very text is kept where it can be, since a signature may cover it.
  if (own === version) return envelopePayload(scene.read(contentUtf8), version);
  if (own) {
    const [body, header] = [convertBody(document, version, maxBody), headerBlocksOf(document, version, maxBody)];
    return envelopePayload(envelopeOf(version, body, header), version);
  }
  const [opening = '', closing = ''] = envelopeOf(version, '\0').split('\0');
  return envelopePayload(Buffer.concat([Buffer.from(opening), rootBytes(scene), Buffer.from(closing)]), version);
}

/** The prefix of an envelope that is there only because XML has one root, and so does not make a message SOAP. */
const SEVERAL = 'several';

export const holdsSeveral = (body: Buffer): boolean => body.toString('latin1', 0, 10).startsWith(`<${SEVERAL}:`);

/** Any number of elements as the content of a payload. An envelope among them is content too. */
export function plainXml(xml: string, scene: Scene): Payload {
  const envelope = envelopeOf('1.1', xml, '', SEVERAL);
  const isSeveral = childElements(partOf(scene.parse(envelope), 'Body')).length > 1;
  if (envelopeVersionIn(xml)) return envelopePayload(envelope, '1.1');
  return textPayload(isSeveral ? envelope : xml, 'application/xml');
}

/** An envelope like the payload's, with its header, around `xml`. Undefined where the payload is not SOAP. */
export function inSameEnvelope(scene: Scene, xml: string): Payload | undefined {
  const { fault, message, maxBody } = scene.run;
  // Fault steps must be able to answer a request that is not well-formed.
  const isUnread = fault && fault.status < 500;
  const version = envelopeVersion(isUnread ? message.body : scene.read(content).payload.body);
  if (!version || holdsSeveral(message.body)) return undefined;
  const header = isUnread ? '' : headerBlocksOf(scene.read(asXml), version, maxBody);
  return envelopePayload(envelopeOf(version, withoutDeclaration(xml), header), version);
}
