// The payload's content in another format. XML that needs no change is checked and then copied as it is.
import type { Payload } from '../../../proxy/message.js';
import { envelopeOf, envelopeVersion, type SoapVersion } from '../../../formats/soap.js';
import {
  contentElementsOf,
  contentRootOf,
  convertBody,
  headerBlocksOf,
  isFault,
  partOf,
  versionOf,
} from '../../../formats/envelope.js';
import type { Json, JsonDocument } from '../../../formats/json.js';
import { restyled } from '../../../formats/json-style.js';
import { jsonAsDocument } from '../../../formats/json-to-xml.js';
import { joinWithin, unfit } from '../../../formats/limits.js';
import { TEXT_KEY } from '../../../formats/xml-names.js';
import type { XmlToJsonOptions } from '../../../formats/xml-to-json.js';
import { childElements, type Node } from '../../../formats/xml/nodes.js';
import { rootOffsetOf } from '../../../formats/xml/parse.js';
import { writeXml } from '../../../formats/xml/write.js';
import { repeatedKeyIn } from '../../engines/repeated-keys.js';
import { envelopePayload, envelopeVersionIn, textPayload, withoutDeclaration } from '../../runtime/payloads.js';
import {
  asJson,
  asXml,
  content,
  contentUtf8,
  FORM_ELEMENT,
  formAsXml,
  formFieldList,
  jsonWriterFor,
  looksLikeJson,
} from '../../../expressions/readings.js';
import type { Scene } from '../../../expressions/scene.js';

export interface Converted extends Payload {
  /** True if the payload was a SOAP fault, which its new format may not show. */
  readonly wasFault?: boolean;
}

/** True for an envelope whose Body holds a fault. */
const holdsFault = (document: Node) => isFault(contentRootOf(document));

/** The bytes of the root element, without what stands before or after it. */
function rootBytes(scene: Scene): Buffer {
  const document = scene.read(asXml);
  const utf8 = scene.read(contentUtf8);
  const end = utf8.lastIndexOf('>') + 1;
  const hasEpilogue = /[-?]/.test(utf8.toString('latin1', end - 2, end - 1));
  return hasEpilogue ? Buffer.from(writeXml(document)) : utf8.subarray(rootOffsetOf(utf8), end);
}

/**
 * The exact value of JSON that is to be converted. A repeated key is refused: to drop one of its values would lose
 * that, and to keep both would let a backend read the one that no step has seen.
 */
export function everyMemberOf(document: JsonDocument, { run }: Scene): Json {
  const { exact } = document;
  if (run.followsWso2 || !document.hasRepeatedKeys) return exact;
  const path = repeatedKeyIn(document)?.violations[0]?.path;
  throw unfit(`the JSON repeats the key ${path}, so it cannot be converted`);
}

/** The XML for content that is not XML. */
function builtXml(scene: Scene): Buffer | undefined {
  const { format } = scene.read(content);
  const { run } = scene;
  if (format === 'other') return undefined;
  if (format === 'empty') return Buffer.alloc(0);
  if (format !== 'form') return jsonAsDocument(everyMemberOf(scene.read(asJson), scene), run.maxBody, run);
  // WSO2 puts the fields of one name together.
  if (run.followsWso2) return Buffer.from(formAsXml(scene, run.maxBody));
  const inOrder = scene.read(formFieldList).map(([name, value]) => ({ [name]: value }));
  return jsonAsDocument({ [FORM_ELEMENT]: { [TEXT_KEY]: inOrder } }, run.maxBody, run);
}

const parsed = (built: Buffer | undefined, scene: Scene) =>
  built?.length ? scene.parse(built.toString()) : scene.read(asXml);

/** The whole payload as an XML document. */
export const wholeXml = (scene: Scene): Node => parsed(builtXml(scene), scene);

const jsonPayload = (json: string | Buffer) => textPayload(json, 'application/json');
const xmlPayload = (xml: string | Buffer) => textPayload(xml, 'application/xml');

export function toJson(scene: Scene, options: XmlToJsonOptions): Converted {
  const { format } = scene.read(content);
  if (format === 'empty') return jsonPayload('');
  // JSON from a queue often comes as plain text.
  if (format !== 'other' || looksLikeJson(scene)) {
    const json = scene.read(asJson);
    return jsonPayload(options.style ? restyled(json.exact, options.style) : json.text);
  }
  const document = scene.read(asXml);
  const json = jsonPayload(jsonWriterFor(scene, options).payload(document));
  return holdsFault(document) ? { ...json, wasFault: true } : json;
}

export function toPlainXml(scene: Scene): Converted {
  const built = builtXml(scene);
  if (built && !envelopeVersion(built)) return xmlPayload(built);
  const document = parsed(built, scene);
  if (!partOf(document, 'Body')) return xmlPayload(built ?? rootBytes(scene));
  const roots = contentElementsOf(document);
  const xml = joinWithin(scene.run.maxBody, roots, writeXml);
  if (roots.length <= 1) return { ...xmlPayload(xml), wasFault: holdsFault(document) };
  // A WSO2 project may hold several roots, which then leave in an envelope.
  if (scene.run.followsWso2) return plainXml(xml, scene);
  throw unfit(`the SOAP Body has ${roots.length} elements, and plain XML can have only one root`);
}

export function toEnvelope(scene: Scene, version: SoapVersion): Converted {
  const built = builtXml(scene);
  // JSON may spell a whole envelope, which is how it gives one a header.
  if (built && !envelopeVersion(built)) return inNewEnvelope(built, version);
  const document = parsed(built, scene);
  const own = versionOf(document);
  if (!own) return inNewEnvelope(built ?? rootBytes(scene), version);
  // The very text is kept where it can be, since a signature may cover it.
  if (own === version) return envelopePayload(built ?? scene.read(contentUtf8), version);
  const body = convertBody(document, version, scene.run.maxBody);
  const header = headerBlocksOf(document, version, scene.run.maxBody);
  return envelopePayload(envelopeOf(version, body, header), version);
}

function inNewEnvelope(xml: Buffer, version: SoapVersion): Payload {
  const [opening = '', closing = ''] = envelopeOf(version, '\0').split('\0');
  return envelopePayload(Buffer.concat([Buffer.from(opening), xml, Buffer.from(closing)]), version);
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
  const isUnread = fault && fault.status < 500 && fault.backendStatus === undefined;
  const version = envelopeVersion(isUnread ? message.body : scene.read(content).payload.body);
  if (!version || holdsSeveral(message.body)) return undefined;
  const header = isUnread ? '' : headerBlocksOf(scene.read(asXml), version, maxBody);
  return envelopePayload(envelopeOf(version, withoutDeclaration(xml), header), version);
}
