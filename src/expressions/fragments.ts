// Makes values of what paths find, and copies of them that can outlast a parsed tree.
import { escapeXml } from '../formats/xml-text.js';
import {
  digitsOf,
  isContainer,
  valueAt,
  writeJson,
  type Json,
  type JsonPath,
  type ParsedJson,
} from '../formats/json.js';
import { joinWithin } from '../formats/limits.js';
import {
  childElement,
  childElements,
  isElement,
  localNameOf,
  parentOf,
  textIn,
  TYPE,
  typeOf,
  type Node,
} from '../formats/xml/nodes.js';
import { writeXml } from '../formats/xml/write.js';
import type { Scene } from './scene.js';
import { payloadValue, type Fragment, type JsonValue, type NodesValue, type Value } from './values.js';

/** It is written only if its text is read. */
class JsonFragment implements JsonValue {
  readonly kind = 'json';
  readonly isTrue: boolean;
  #json: string | undefined;

  constructor(
    readonly exact: Json,
    readonly isText?: boolean,
  ) {
    this.isTrue = Boolean(exact);
  }

  get json(): string {
    return (this.#json ??= writeJson(this.exact));
  }

  get text(): string {
    const { exact } = this;
    return typeof exact === 'string' ? (digitsOf(exact) ?? exact) : this.json;
  }
}

/** An object or an array in a document. Its exact form is made only if it is read. */
class JsonContainer implements JsonValue {
  readonly kind = 'json';
  readonly isTrue = true;
  #json: string | undefined;

  constructor(
    readonly parsed: Json,
    private readonly document: ParsedJson,
    private readonly path: JsonPath,
  ) {}

  get exact(): Json {
    return this.document.exactPart(this.parsed, this.path);
  }

  get json(): string {
    return (this.#json ??= writeJson(this.exact));
  }

  get text(): string {
    return this.json;
  }
}

/** What a document has at a path. Undefined where it has nothing. */
export function fragmentAt(document: ParsedJson, path: JsonPath): Fragment | undefined {
  const part = valueAt(document.value, path);
  if (part === undefined) return undefined;
  return isContainer(part) ? new JsonContainer(part, document, path) : new JsonFragment(document.exactPart(part, path));
}

export const jsonFragment = (exact: Json, isText?: boolean): Fragment => new JsonFragment(exact, isText);

const isMarkup = (node: Node) => childElement(node) !== undefined;

const isPieceOfText = (node: Node) => !isElement(node) && typeOf(node) !== TYPE.attribute;

export class NodeFragment implements NodesValue {
  readonly kind = 'nodes';
  readonly isTrue = true;
  #xml: string | undefined;

  constructor(
    readonly nodes: readonly Node[],
    private readonly limit: number,
    /** An element with no child element keeps its tags too. */
    private readonly keepsTags = false,
  ) {}

  get text(): string {
    if (this.keepsTags || this.nodes.every(isMarkup)) return this.xml ?? '';
    return joinWithin(this.limit, this.nodes, (node) => (isMarkup(node) ? writeXml(node) : textIn(node)));
  }

  get joinedCount(): number | undefined {
    const { nodes } = this;
    if (nodes.length < 2 || this.keepsTags || nodes.some(isMarkup)) return undefined;
    // A comment or a CDATA section cuts the text of one element into several nodes.
    const isOneText = nodes.every((node) => isPieceOfText(node) && parentOf(node) === parentOf(nodes[0] as Node));
    return isOneText ? undefined : nodes.length;
  }

  get xml(): string | undefined {
    return this.keepsTags || this.nodes.some(isMarkup)
      ? (this.#xml ??= joinWithin(this.limit, this.nodes, writeXml))
      : undefined;
  }
}

/** The root of a variable's copies. */
const COPIES = 'replyway-copies';

export const isOfCopies = (document: Node): boolean => childElement(document, COPIES) !== undefined;

/** A node that is no element is copied into one, which has the same text and the same children. */
function copyOf(node: Node): string {
  if (isElement(node)) return writeXml(node);
  const name = typeOf(node) === TYPE.attribute ? localNameOf(node) : 'node';
  return `<${name}>${typeOf(node) === TYPE.document ? writeXml(node) : escapeXml(textIn(node))}</${name}>`;
}

/** A value as plain data, for a variable. */
export function stored(value: Value, { run: { maxBody } }: Scene): Value {
  if (typeof value !== 'object') return value;
  const { kind, text, isTrue } = value;
  switch (kind) {
    case 'payload':
      return payloadValue(text, value.format);
    case 'json':
      return { kind, text, isTrue, json: value.json, isText: value.isText };
    case 'nodes': {
      const copies = `<${COPIES}>${joinWithin(maxBody, value.nodes, copyOf)}</${COPIES}>`;
      return { kind: 'xml', text, isTrue, xml: value.xml, joinedCount: value.joinedCount, copies };
    }
    case 'xml':
      return value;
  }
}

/** The nodes that a value stands for, if it came from XPath. */
export function nodesOf(value: Fragment, scene: Scene): readonly Node[] | undefined {
  if (value.kind === 'nodes') return value.nodes;
  if (value.kind !== 'xml' || value.copies === undefined) return undefined;
  return childElements(childElement(scene.parse(value.copies)));
}
