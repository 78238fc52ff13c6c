// Takes a value apart into items, and puts their results together again.
import { Fault } from '../../../proxy/fault.js';
import type { Payload } from '../../../proxy/message.js';
import { escapeXml } from '../../../formats/xml-text.js';
import { jsonFragment, nodesOf } from '../../../expressions/fragments.js';
import { ifKind, jsonTextIn, payloadValue, type Value } from '../../../expressions/values.js';
import { opened } from '../../../expressions/variables.js';
import { jsonAsXml } from '../../../formats/json-to-xml.js';
import { writeJson, type Json } from '../../../formats/json.js';
import { ifValid, joinWithin, malformed, tooMuchOutput } from '../../../formats/limits.js';
import { isElement, textIn, type Node } from '../../../formats/xml/nodes.js';
import { writeXml } from '../../../formats/xml/write.js';
import { textPayload } from '../../runtime/payloads.js';
import { jsonDocumentOf } from '../../../expressions/readings.js';
import type { Scene } from '../../../expressions/scene.js';

const MOST_ITEMS = 10_000;

// Items and results may pass between threads, where lists of strings cost a fraction of what lists of objects do.
export interface Items {
  /** What the items came from, and so what their results are put together as. */
  readonly format: 'json' | 'xml';
  readonly texts: readonly string[];
  /** Of XML, which items are elements. The others are plain text. */
  readonly areElements?: readonly boolean[];
}

export interface Results {
  readonly format: Items['format'];
  /** Each item's last message, or the facts of its fault as JSON. */
  readonly texts: readonly string[];
  /** What each text is said to be. Only a fault's is known to be right. */
  readonly labels: readonly (Items['format'] | 'fault' | undefined)[];
}

export const contentTypeOf = ({ format, areElements }: Items, index: number): string =>
  format === 'json' ? 'application/json' : areElements?.[index] ? 'application/xml' : 'text/plain';

export const sizeOfResults = ({ texts }: Results): number => texts.reduce((sum, { length }) => sum + length, 0);

export interface JsonParts {
  readonly format: 'json';
  /** These may have lost the spelling of their numbers and the order of their keys, which `exactParts` has. */
  readonly parts: readonly Json[];
  exactParts(): readonly Json[];
}

/** What an expression gives as items, still in their document. */
export type Parts = JsonParts | { readonly format: 'xml'; readonly parts: readonly Node[] };

/** A JSON value that is no array is one item, as XML gives an element that is not repeated. Nothing is none. */
export function partsOf(value: Value, isJsonPath: boolean, scene: Scene): Parts {
  if (value === undefined) return isJsonPath ? jsonPartsOf(jsonFragment([])) : { format: 'xml', parts: [] };
  const nodes = typeof value === 'object' ? nodesOf(value, scene) : undefined;
  return nodes ? { format: 'xml', parts: nodes } : jsonPartsOf(value);
}

const listOf = (json: Json) => (Array.isArray(json) ? json : json === null ? [] : [json]);

function jsonPartsOf(value: Value): JsonParts {
  let exact: readonly Json[] | undefined;
  const exactParts = () => (exact ??= listOf(exactOf(value)));
  const parsed = ifKind(value, 'json')?.parsed;
  return { format: 'json', parts: parsed === undefined ? exactParts() : listOf(parsed), exactParts };
}

function exactOf(value: Value): Json {
  const atHand = ifKind(value, 'json')?.exact;
  if (atHand !== undefined) return atHand;
  const json = jsonTextIn(value);
  if (json === undefined) throw malformed('forEach needs JSON or XML nodes, and got text');
  return jsonDocumentOf(json).exact;
}

export function itemsOf(found: Parts, scene: Scene): Items {
  if (found.format === 'json') return { format: 'json', texts: textsOf(scene, found.exactParts(), writeJson) };
  const { format, parts } = found;
  const texts = textsOf(scene, parts, (node) => (isElement(node) ? writeXml(node) : textIn(node)));
  return { format, texts, areElements: parts.map(isElement) };
}

/** A text for each part, within the limits. Parts may hold each other, and so together be far larger than their document. */
export function textsOf<Part>(
  { run: { maxBody } }: Scene,
  parts: readonly Part[],
  write: (part: Part, index: number) => string,
): string[] {
  if (parts.length > MOST_ITEMS)
    throw new Fault('too-large', 'not-sent', `forEach takes at most ${MOST_ITEMS} items, and got ${parts.length}`);
  let size = 0;
  return parts.map((part, index) => {
    const text = write(part, index);
    if ((size += text.length) > maxBody) throw tooMuchOutput(maxBody);
    return text;
  });
}

const isJson = (text: string) => ifValid(() => jsonDocumentOf(text).value) !== undefined;

/** A JSON array, or `<results>`. A result of another format, or one that is not what its label says, stays text. */
export function combined(scene: Scene, results: Results): Payload {
  const { maxBody } = scene.run;
  const { format, texts, labels } = results;
  const write = (index: number) => {
    const text = texts[index] as string;
    if (labels[index] === 'fault')
      return format === 'xml' ? jsonAsXml(JSON.parse(text) as Json, maxBody, 'fault') : `,{"fault":${text}}`;
    const isLabelled = labels[index] === format;
    if (format === 'json') return `,${isLabelled && isJson(text) ? text.trim() : JSON.stringify(text)}`;
    const xml = isLabelled ? opened(payloadValue(text, format), scene).xml : undefined;
    return xml ?? `<result>${escapeXml(text)}</result>`;
  };
  const joined = joinWithin(maxBody, texts.keys(), write);
  return format === 'xml'
    ? textPayload(`<results>${joined}</results>`, 'application/xml')
    : textPayload(`[${joined.slice(1)}]`, 'application/json');
}
