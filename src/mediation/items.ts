// Takes a value apart into items, and puts their results together again.
import { Fault } from '../proxy/fault.js';
import type { Payload } from '../proxy/message.js';
import { escapeXml } from '../proxy/soap.js';
import { nodesOf } from './expressions/fragments.js';
import { sizeOf, stringOf, type Value } from './expressions/values.js';
import { opened } from './expressions/variables.js';
import { jsonAsXml } from './formats/json-to-xml.js';
import { writeJson, type Json } from './formats/json.js';
import { joinWithin, malformed, tooMuchOutput } from './formats/limits.js';
import { isElement, textIn } from './formats/xml/nodes.js';
import { writeXml } from './formats/xml/write.js';
import { textPayload } from './payloads.js';
import { jsonDocumentOf } from './readings.js';
import type { Scene } from './scene.js';
import { LIGHT, needWorkerIf } from './workers/workload.js';

const MOST_ITEMS = 10_000;

export interface Items {
  /** What the items came from, and so what their results are put together as. */
  readonly format: 'json' | 'xml';
  readonly items: readonly { readonly text: string; readonly contentType: string }[];
}

/** An item's last message, or the facts of its fault. */
export type Result = { readonly value: Value } | { readonly fault: Json };

export const sizeOfResults = (results: readonly Result[]): number =>
  results.reduce((sum, result) => sum + ('value' in result ? sizeOf(result.value) : 0), 0);

/** A JSON value that is no array is one item, as XML gives an element that is not repeated. Nothing is none. */
export function split(value: Value, isJsonPath: boolean, scene: Scene): Items {
  if (value === undefined) return { format: isJsonPath ? 'json' : 'xml', items: [] };
  const nodes = typeof value === 'object' ? nodesOf(value, scene) : undefined;
  if (nodes) {
    const itemOf = (node: number) =>
      isElement(node)
        ? { text: writeXml(node), contentType: 'application/xml' }
        : { text: textIn(node), contentType: 'text/plain' };
    return { format: 'xml', items: within(scene, nodes, itemOf) };
  }
  const exact =
    typeof value === 'object' ? (value.exact ?? (value.json && jsonDocumentOf(value.json).exact)) : undefined;
  if (exact === undefined) throw malformed('forEach needs JSON or XML nodes, and got text');
  const all = Array.isArray(exact) ? exact : exact === null ? [] : [exact];
  return {
    format: 'json',
    items: within(scene, all, (item) => ({ text: writeJson(item), contentType: 'application/json' })),
  };
}

/** Items may be parts of each other, and so together far larger than their document. */
function within<Part>(
  { run: { maxBody } }: Scene,
  parts: readonly Part[],
  itemOf: (part: Part) => Items['items'][number],
) {
  if (parts.length > MOST_ITEMS)
    throw new Fault('too-large', 'not-sent', `forEach takes at most ${MOST_ITEMS} items, and got ${parts.length}`);
  let size = 0;
  return parts.map((part) => {
    const item = itemOf(part);
    if ((size += item.text.length) > maxBody) throw tooMuchOutput(maxBody);
    return item;
  });
}

/** A JSON array, or `<results>`. A result of another format, or one that is not what its label says, stays text. */
export function combined(format: Items['format'], results: readonly Result[], scene: Scene): Payload {
  const { maxBody } = scene.run;
  needWorkerIf(sizeOfResults(results) > LIGHT.bytes);
  const checked = (value: Value) => (typeof value === 'object' ? opened(value, scene) : undefined);
  const asXml = (result: Result) =>
    'fault' in result
      ? jsonAsXml(result.fault, maxBody, 'fault')
      : (checked(result.value)?.xml ?? `<result>${escapeXml(stringOf(result.value))}</result>`);
  const asJson = (result: Result) =>
    'fault' in result
      ? JSON.stringify(result)
      : (checked(result.value)?.json ?? JSON.stringify(stringOf(result.value)));
  if (format === 'xml')
    return textPayload(`<results>${joinWithin(maxBody, results, asXml)}</results>`, 'application/xml');
  return textPayload(
    `[${joinWithin(maxBody, results, (result) => `,${asJson(result)}`).slice(1)}]`,
    'application/json',
  );
}
