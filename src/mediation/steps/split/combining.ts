// The work of `gather`: takes a piece of each result, and makes one payload of the pieces.
import type { Payload } from '../../../proxy/message.js';
import { escapeXml } from '../../../formats/xml-text.js';
import { inSameEnvelope, plainXml } from '../transform/conversions.js';
import { additionOf, jsonOf } from '../transform/enrichment.js';
import { compileExpression } from '../../../expressions/compile.js';
import { elementsOf } from '../../../expressions/elements.js';
import type { XPathSettings } from '../../../expressions/expression.js';
import { compileValue, type Assigned } from '../../../expressions/template.js';
import { stringOf, type Value } from '../../../expressions/values.js';
import { isObject, setMember, writeJson, type Json } from '../../../formats/json.js';
import { joinWithin, malformed, unfit } from '../../../formats/limits.js';
import { childElement, childElements, localNameOf, qualifiedNameOf, type Node } from '../../../formats/xml/nodes.js';
import { nodesAddition } from '../../../formats/xml/edits.js';
import { writeXml } from '../../../formats/xml/write.js';
import { textPayload } from '../../runtime/payloads.js';
import { jsonDocumentOf } from '../../../expressions/readings.js';
import type { Scene, Work } from '../../../expressions/scene.js';
import { onPayload } from '../../payload-work.js';

export interface GatherSpec {
  readonly as: 'json' | 'xml';
  readonly select?: string;
  readonly root?: string;
  readonly merge?: boolean;
  readonly first?: Assigned;
}

export type GatherRequest =
  | { readonly asks: 'enough' }
  | { readonly asks: 'piece' }
  | { readonly asks: 'whole'; readonly pieces: readonly string[]; readonly standsAlone: boolean };

export const sizeOfPieces = (request: GatherRequest): number =>
  request.asks === 'whole' ? request.pieces.reduce((sum, { length }) => sum + length, 0) : 0;

export async function compileGather(
  { as, select = '= body()', root, merge, first = 0 }: GatherSpec,
  xpath: XPathSettings,
): Promise<Work<GatherRequest, string | number | Payload>> {
  if (merge && as !== 'json') throw new Error('"merge" is only for JSON');
  const selected = await compileExpression(select, xpath);
  const count = await compileValue(first, xpath);
  const enclosing = root === undefined ? undefined : await compileValue(root, xpath);

  return onPayload('linear', (scene, request) => {
    if (request.asks === 'enough') {
      const enough = Math.trunc(Number(stringOf(count(scene))));
      return enough > 0 ? enough : Infinity;
    }
    if (request.asks === 'piece') return as === 'json' ? jsonOf(selected(scene), scene) : xmlOf(selected(scene), scene);
    const { pieces, standsAlone } = request;
    const around = enclosing && (pieces.length > 0 || !root?.includes('{{')) ? enclosing(scene) : undefined;
    if (enclosing && pieces.length > 0 && around === undefined) throw malformed('the root to gather in is missing');
    if (as === 'json') return asJson(pieces, around, merge, scene);
    const content = joinWithin(scene.run.maxBody, pieces, String);
    const xml = around === undefined ? content : enclosed(content, around, scene);
    return (standsAlone ? undefined : inSameEnvelope(scene, xml)) ?? plainXml(xml, scene);
  });
}

function xmlOf(value: Value, scene: Scene): string {
  const { elements, xml } = additionOf(value, scene);
  if (elements === 0) throw unfit('a result has no element to gather');
  return xml[0];
}

function enclosed(content: string, root: Value, scene: Scene): string {
  const [given] = elementsOf(root, scene);
  const element = (given ?? childElement(scene.parse(asTag(stringOf(root))))) as Node;
  const closing = `</${qualifiedNameOf(element)}>`;
  const opening = writeXml(element).replace(/\/>$/, `>${closing}`).slice(0, -closing.length);
  if (!opening.includes(' xmlns="')) return opening + content + closing;
  // The pieces must not fall into the root's default namespace.
  const pieces = childElements(childElement(scene.parse(`<pieces>${content}</pieces>`)));
  return opening + nodesAddition(pieces, scene.run.maxBody).xml[1] + closing;
}

const asTag = (text: string) => (/^\s*</.test(text) ? text : `<${escapeXml(text)}/>`);

function asJson(pieces: readonly string[], root: Value, merges: boolean | undefined, scene: Scene): Payload {
  const whole = merges
    ? writeJson(pieces.reduce((all, piece) => merged(all, objectIn(piece)), {}))
    : `[${joinWithin(scene.run.maxBody, pieces, (piece) => `,${piece}`).slice(1)}]`;
  const [element] = elementsOf(root, scene);
  const name = JSON.stringify(element ? localNameOf(element) : stringOf(root));
  return textPayload(root === undefined ? whole : `{${name}:${whole}}`, 'application/json');
}

type Members = Record<string, Json>;

/** An array of objects counts as all of them. */
function objectIn(piece: string): Members {
  const objects = [jsonDocumentOf(piece).exact].flat();
  if (!objects.every(isObject)) throw unfit('a result to merge is not a JSON object');
  return objects.reduce(merged, {});
}

/** Objects are merged and arrays joined. Other values of one name become an array. */
function merged(target: Members, added: Members): Members {
  for (const [key, value] of Object.entries(added)) {
    const own = Object.hasOwn(target, key) ? target[key] : undefined;
    if (Array.isArray(own)) for (const item of Array.isArray(value) ? value : [value]) own.push(item);
    else if (isObject(own) && isObject(value)) merged(own, value);
    else setMember(target, key, own === undefined ? value : [own, value]);
  }
  return target;
}
