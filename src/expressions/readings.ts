// The ways in which work reads the payload. Each goes to `scene.read`, which keeps its result.
import { inflate } from '../formats/compression.js';
import { Fault } from '../proxy/fault.js';
import { headerOf, type Message, type Payload } from '../proxy/message.js';
import { envelopeOf, envelopeVersion } from '../formats/soap.js';
import { escapeXml } from '../formats/xml-text.js';
import { mediaTypeOf, textOf, utf8Of } from '../formats/text.js';
import { contentRootOf, versionOf } from '../formats/envelope.js';
import { CSV_TYPE, csvAsJson } from '../formats/csv.js';
import {
  assertFormIsText,
  fieldListOfForm,
  fieldListOfParts,
  fieldsByName,
  partsAsElements,
  type Field,
  type Fields,
} from '../formats/form.js';
import { jsonAsXml } from '../formats/json-to-xml.js';
import { JsonDocument, type Json } from '../formats/json.js';
import { malformed } from '../formats/limits.js';
import { Multipart } from '../formats/multipart.js';
import { XmlToJson, type XmlToJsonOptions } from '../formats/xml-to-json.js';
import { wrapInEnvelope } from '../formats/xml/edits.js';
import type { Node } from '../formats/xml/nodes.js';
import type { Scene, Snapshot } from './scene.js';
import { MOST_ON_MAIN_THREAD } from '../formats/cost.js';

export const TEXT_NAMESPACE = 'http://ws.apache.org/commons/ns/payload';
export const FORM_ELEMENT = 'xformValues';
const PARTS_ELEMENT = 'mediate';
const LESS_THAN = 0x3c;

/** How much larger than `maxBody` a payload may be in another format, where that is only looked at. */
const VIEW_GROWTH = 4;

const encodingOf = ({ kind, headers }: Message) =>
  kind === 'bytes' ? headerOf(headers, 'Content-Encoding') : undefined;

/** The whole body, with any compression undone. */
export function plainBody({ run: { message, maxBody } }: Scene): Payload {
  const encoding = encodingOf(message);
  if (encoding === undefined) return message;
  return { body: inflate(message.body, encoding, maxBody), kind: 'bytes', contentType: message.contentType };
}

const plainSizes = new WeakMap<Buffer, number>();

/** A compressed body does not show its size, so its start is inflated. One that is not small counts as the largest allowed. */
export function sizeOfPlainBody({ message, maxBody }: Snapshot): number {
  const { body } = message;
  const encoding = encodingOf(message);
  if (encoding === undefined) return body.length;
  if (!plainSizes.has(body)) {
    try {
      plainSizes.set(body, inflate(body, encoding, MOST_ON_MAIN_THREAD.linear).length);
    } catch (error) {
      // Any other fault is the work's to report.
      plainSizes.set(body, Fault.from(error).kind === 'too-large' ? maxBody : body.length);
    }
  }
  return plainSizes.get(body) as number;
}

export const bodyText = (scene: Scene): string => textOf(scene.read(plainBody));

export interface Content {
  /** The plain body, or the main part of a multipart one. */
  readonly payload: Payload;
  readonly format: 'empty' | 'json' | 'form' | 'csv' | 'other';
  readonly multipart?: Multipart;
}

export function content(scene: Scene): Content {
  const whole = scene.read(plainBody);
  const isMultipart = whole.body.length > 0 && mediaTypeOf(whole.contentType ?? '').essence.startsWith('multipart/');
  if (!isMultipart) return { payload: whole, format: formatOf(whole), multipart: undefined };
  const multipart = new Multipart(whole);
  const main = multipart.main?.payload;
  return { payload: main ?? whole, format: main ? formatOf(main) : 'form', multipart };
}

function formatOf({ body, contentType = '' }: Payload): Content['format'] {
  if (body.length === 0) return 'empty';
  const { isJson, isForm, essence } = mediaTypeOf(contentType);
  if (isJson) return 'json';
  // curl labels whatever it is given as a form.
  if (isForm && !/^(\xef\xbb\xbf)?\s*[<[{]/.test(body.toString('latin1', 0, 64))) return 'form';
  return CSV_TYPE.test(essence) ? 'csv' : 'other';
}

/** The message's payload once `replacement` has taken the place of its content. */
export function withContent(scene: Scene, replacement: Payload): Payload {
  const { multipart } = scene.read(content);
  return multipart?.main ? multipart.replacing(multipart.main, replacement) : replacement;
}

/** A form's fields in their order. None where the payload is not a form. */
export function formFieldList(scene: Scene): Field[] {
  const { payload, format, multipart } = scene.read(content);
  if (multipart) return fieldListOfParts(multipart);
  if (format !== 'form') return [];
  // WSO2 reads a wrong escape as U+FFFD.
  if (!scene.run.followsWso2) assertFormIsText(payload);
  return fieldListOfForm(payload);
}

export const formFields = (scene: Scene): Fields => fieldsByName(scene.read(formFieldList));

export const contentUtf8 = (scene: Scene): Buffer => utf8Of(scene.read(content).payload);

export const jsonDocumentOf = (text: string): JsonDocument =>
  new JsonDocument(text.startsWith('\ufeff') ? text.slice(1) : text);

function unparsedJson(scene: Scene): JsonDocument {
  const { payload, format } = scene.read(content);
  if (format === 'csv') return jsonDocumentOf(csvAsJson(payload, {}, scene.run.maxBody * VIEW_GROWTH));
  return jsonDocumentOf(format === 'form' ? JSON.stringify(scene.read(formFields)) : textOf(payload));
}

/** JSON, a form's fields, or the rows of CSV. It has been parsed, and so found valid. */
export function asJson(scene: Scene): JsonDocument {
  const document = scene.read(unparsedJson);
  void document.value;
  return document;
}

const exactJson = (scene: Scene): Json => scene.read(unparsedJson).exact;

export const formAsXml = (scene: Scene, limit: number): string =>
  jsonAsXml(scene.read(formFields), limit, FORM_ELEMENT);

/** XML, or in an element a form's fields or the rows of CSV. */
export function asXml(scene: Scene): Node {
  const { format } = scene.read(content);
  if (format === 'empty') throw malformed('the body is empty, and XML is needed');
  const limit = scene.run.maxBody * VIEW_GROWTH;
  if (format === 'csv') return scene.parseForReading(Buffer.from(jsonAsXml(scene.read(exactJson), limit)));
  return scene.parseForReading(format === 'form' ? Buffer.from(formAsXml(scene, limit)) : scene.read(contentUtf8));
}

export const textElement = (text: string): string => `<text xmlns="${TEXT_NAMESPACE}">${escapeXml(text)}</text>`;

export const isFormData = ({ run: { message } }: Scene): boolean =>
  message.body.length > 0 && mediaTypeOf(message.contentType ?? '').essence === 'multipart/form-data';

/** Any payload as a SOAP envelope: its own, or one of SOAP 1.1 around its XML, JSON, form fields or text. */
export function asEnvelope(scene: Scene): Node {
  const wrapped = (xml: string) => scene.parseForReading(Buffer.from(envelopeOf('1.1', xml)));
  const { payload, format, multipart } = scene.read(content);
  const limit = scene.run.maxBody * VIEW_GROWTH;
  if (format === 'empty') return wrapped('');
  if (multipart && isFormData(scene)) return wrapped(jsonAsXml(partsAsElements(multipart), limit, PARTS_ELEMENT));
  if (format === 'json' || format === 'csv') return wrapped(jsonAsXml(scene.read(exactJson), limit));
  if (format === 'form') return wrapped(formAsXml(scene, limit));
  if (mediaTypeOf(payload.contentType ?? '').essence === 'text/plain') return wrapped(textElement(textOf(payload)));
  const utf8 = scene.read(contentUtf8);
  if (envelopeVersion(utf8) && versionOf(scene.read(asXml))) return scene.read(asXml);
  const document = scene.parseForReading(utf8);
  if (!versionOf(document)) wrapInEnvelope(document);
  return document;
}

export function looksLikeJson(scene: Scene): boolean {
  const utf8 = scene.read(contentUtf8);
  return utf8[0] !== LESS_THAN && /^\s*[[{]/.test(utf8.toString('latin1', 0, 4096));
}

/** True for content that is labelled as XML, and is not JSON all the same. */
export const isXmlContent = (scene: Scene): boolean =>
  scene.read(content).format === 'other' &&
  mediaTypeOf(scene.read(content).payload.contentType ?? '').isXml &&
  !looksLikeJson(scene);

/** Converts one piece of XML to JSON, by the rules of this configuration. */
export const jsonWriterFor = (
  { run }: Scene,
  { arrays, style }: XmlToJsonOptions = {},
  limit = run.maxBody,
): XmlToJson => new XmlToJson(limit, { arrays, style, followsWso2: run.followsWso2 });

/** Like `asJson`, but it also shows the content of XML, or of its envelope, as JSON. */
export function anyAsJson(scene: Scene): JsonDocument {
  const { isXml } = mediaTypeOf(scene.read(content).payload.contentType ?? '');
  if (!isXml || looksLikeJson(scene)) return scene.read(asJson);
  const document = scene.read(asXml);
  const first = contentRootOf(document);
  if (!first) return jsonDocumentOf('{}');
  const writer = jsonWriterFor(scene, {}, scene.run.maxBody * VIEW_GROWTH);
  // WSO2 sees only the first element of a SOAP Body.
  return jsonDocumentOf(scene.run.followsWso2 ? writer.document(first) : writer.payload(document).toString());
}
