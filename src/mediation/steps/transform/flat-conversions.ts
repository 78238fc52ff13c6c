// The payload's content as a table, as a form's fields, or as text.
import type { Payload } from '../../../proxy/message.js';
import { mediaTypeOf, textOf } from '../../../formats/text.js';
import { jsonAsCsv, type CsvOptions } from '../../../formats/csv.js';
import { contentRootOf } from '../../../formats/envelope.js';
import { isObject, jsonAsText, type Json } from '../../../formats/json.js';
import { malformed, tooMuchOutput } from '../../../formats/limits.js';
import { keyFor, WRAPPER } from '../../../formats/xml-names.js';
import { XmlToJson } from '../../../formats/xml-to-json.js';
import {
  attributesOf,
  childElement,
  childElements,
  localNameOf,
  namespaceOf,
  textIn,
  type Node,
} from '../../../formats/xml/nodes.js';
import { writeXml } from '../../../formats/xml/write.js';
import { textPayload } from '../../runtime/payloads.js';
import {
  anyAsJson,
  asXml,
  content,
  jsonDocumentOf,
  looksLikeJson,
  TEXT_NAMESPACE,
} from '../../../expressions/readings.js';
import type { Scene } from '../../../expressions/scene.js';

const isXml = (scene: Scene) =>
  mediaTypeOf(scene.read(content).payload.contentType ?? '').isXml && !looksLikeJson(scene);

const exactOf = (scene: Scene): Json => (scene.read(content).format === 'empty' ? null : scene.read(anyAsJson).exact);

export const toCsv = (scene: Scene, options: CsvOptions): Payload =>
  textPayload(jsonAsCsv(exactOf(scene), options, scene.run.maxBody), 'text/csv');

/** The members of an object, or the children of XML's root. An array repeats its field. */
function fieldsOf(scene: Scene): [name: string, value: Json][] {
  const root = isXml(scene) ? contentRootOf(scene.read(asXml)) : undefined;
  if (root && localNameOf(root) !== WRAPPER.array && childElement(root))
    return childElements(root).map((element) => fieldOfElement(element, scene));
  const exact = exactOf(scene);
  const fields =
    (isObject(exact) && isXml(scene) && Object.keys(exact).length === 1 ? Object.values(exact)[0] : exact) ?? {};
  if (!isObject(fields)) throw malformed('a form needs a JSON object, or XML with an element for each field');
  let size = 0;
  return Object.entries(fields).flatMap(([name, value]) => {
    const values = Array.isArray(value) ? value : [value];
    if ((size += name.length * values.length) > scene.run.maxBody) throw tooMuchOutput(scene.run.maxBody);
    return values.map((one): [string, Json] => [name, one]);
  });
}

const FILE_NAMESPACE = 'http://org.apache.axis2/xsd/form-data';

/** As in WSO2, an element with a `filename`, or in the namespace for files, is a file in base64. */
function fieldOfElement(element: Node, scene: Scene): [name: string, value: Json] {
  const name = keyFor(localNameOf(element));
  if (childElement(element)) {
    const members = jsonDocumentOf(new XmlToJson(scene.run.maxBody).content(element)).exact;
    return [name, isObject(members) && 'base64' in members ? members : writeXml(element)];
  }
  const attributes = new Map(attributesOf(element).map((one) => [localNameOf(one), textIn(one)]));
  if (!attributes.has('filename') && namespaceOf(element) !== FILE_NAMESPACE) return [name, textIn(element)];
  const filename = attributes.get('filename') ?? 'esb-generated-file';
  const contentType = attributes.get('content-type') ?? 'text/plain';
  const base64 = /^[\w\s+/=]*$/.test(textIn(element))
    ? textIn(element)
    : Buffer.from(textIn(element)).toString('base64');
  return [attributes.get('name') ?? name, { filename, contentType, base64 }];
}

const fieldText = (value: Json) => (value === null ? '' : jsonAsText(value));

export function toForm(scene: Scene): Payload {
  const fields = fieldsOf(scene).map(([name, value]): [string, string] => [name, fieldText(value)]);
  return textPayload(new URLSearchParams(fields).toString(), 'application/x-www-form-urlencoded');
}

/** An object with `base64` is a file, as it is when a multipart body is read. */
export async function toMultipart(scene: Scene): Promise<Payload> {
  const form = new FormData();
  for (const [name, value] of fieldsOf(scene)) {
    if (!isObject(value) || typeof value.base64 !== 'string') form.append(name, fieldText(value));
    else {
      const file = new Blob([Buffer.from(value.base64, 'base64')], { type: fieldText(value.contentType ?? null) });
      form.append(name, file, fieldText(value.filename ?? name));
    }
  }
  const encoded = new Response(form);
  const contentType = encoded.headers.get('content-type') as string;
  return { body: Buffer.from(await encoded.arrayBuffer()), kind: 'bytes', contentType };
}

/** The payload's own text, without an envelope or the `<text>` in which XPath sees plain text. */
export function toText(scene: Scene): Payload {
  const { payload, format } = scene.read(content);
  if (format !== 'other' || !isXml(scene)) return textPayload(textOf(payload), 'text/plain');
  const root = contentRootOf(scene.read(asXml));
  const text = root === undefined ? '' : namespaceOf(root) === TEXT_NAMESPACE ? textIn(root) : writeXml(root);
  return textPayload(text, 'text/plain');
}
