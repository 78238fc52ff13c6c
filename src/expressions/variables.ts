// Reads variables, and the fields of those that hold JSON or XML.
import { contentRootOf } from '../formats/envelope.js';
import { isObject, type Json } from '../formats/json.js';
import { ifValid } from '../formats/limits.js';
import { keyFor } from '../formats/xml-names.js';
import { attributesOf, childElements, isElement, localNameOf, type Node } from '../formats/xml/nodes.js';
import { writeXml } from '../formats/xml/write.js';
import { jsonDocumentOf } from './readings.js';
import type { Scene } from './scene.js';
import type { Expression } from './expression.js';
import { jsonFragment, NodeFragment, nodesOf, stored } from './fragments.js';
import { ifKind, jsonTextIn, stringOf, type Fragment, type PayloadValue, type Value } from './values.js';

/** Undefined where the text is not JSON. */
export const jsonIn = (text: string, scene: Scene): Json | undefined =>
  scene.remember(`json ${text}`, () => ifValid(() => jsonDocumentOf(text).exact));

/** A variable is parsed once, however many steps and branches read it. */
const parsed = new WeakMap<Fragment, Json | undefined>();

/** The JSON that a value has or spells. Undefined where it is none. */
export function jsonOfFragment(fragment: Fragment): Json | undefined {
  const held = fragment instanceof Opened ? fragment.reply : fragment;
  if (!parsed.has(held))
    parsed.set(
      held,
      ifValid(() => jsonDocumentOf(jsonTextIn(held) ?? held.text).exact),
    );
  return parsed.get(held);
}

/** Whether text is a JSON object or array. */
export const spellsJson = (text: string, scene: Scene): boolean =>
  /^\s*[[{]/.test(text) && jsonIn(text, scene) !== undefined;

/** A reply is checked only if it is to be copied as JSON or XML. */
class Opened implements PayloadValue {
  readonly kind = 'payload';
  readonly text: string;
  readonly isTrue = true;
  readonly format: PayloadValue['format'];
  readonly #scene: Scene;

  constructor(
    readonly reply: PayloadValue,
    scene: Scene,
  ) {
    this.text = reply.text;
    this.format = reply.format;
    this.#scene = scene;
  }

  get json(): string | undefined {
    return this.format === 'json' && jsonOfFragment(this.reply) !== undefined ? this.text.trim() : undefined;
  }

  get xml(): string | undefined {
    return this.format === 'xml' ? ifValid(() => writeXml(this.#scene.parse(this.text))) : undefined;
  }
}

export const opened = (reply: PayloadValue, scene: Scene): PayloadValue => new Opened(reply, scene);

function fieldOfJson(root: Json | undefined, path: readonly string[]): Value {
  const found = path.reduce<Json | undefined>((parent, key) => {
    if (Array.isArray(parent)) return /^\d+$/.test(key) ? parent[Number(key)] : undefined;
    return isObject(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
  }, root);
  return found === undefined ? undefined : jsonFragment(found);
}

/** A name takes the child elements of that name, or else the attribute. A number takes one of several. */
function fieldOfXml(roots: readonly Node[], path: readonly string[], limit: number): Value {
  const found = path.reduce((parents, key) => {
    if (/^\d+$/.test(key)) return parents.slice(Number(key), Number(key) + 1);
    const named = (list: (element: Node) => Node[]) =>
      parents
        .filter(isElement)
        .flatMap(list)
        .filter((node) => keyFor(localNameOf(node)) === key);
    const children = named(childElements);
    return children.length > 0 ? children : named(attributesOf);
  }, roots);
  return found.length > 0 ? new NodeFragment(found, limit) : undefined;
}

export function fieldOf(value: Value, path: readonly string[], scene: Scene): Value {
  const selected = typeof value === 'object' ? nodesOf(value, scene) : undefined;
  if (selected) return fieldOfXml(selected, path, scene.run.maxBody);
  const text = stringOf(value);
  // A JSON string that spells JSON is read as what it spells.
  const isOwnJson = typeof value === 'object' && (jsonTextIn(value) ?? text) === text;
  if (!/^\s*</.test(text)) return fieldOfJson(isOwnJson ? jsonOfFragment(value) : jsonIn(text, scene), path);
  const document = ifValid(() => scene.parse(text));
  const root = document && contentRootOf(document);
  return root ? fieldOfXml([root], path, scene.run.maxBody) : undefined;
}

/** The variables that a reference may mean, the longest name first: `a.tier`, or else `a` with its field `tier`. */
export function namesOfVariable(reference: string): string[] {
  const words = reference.split('.');
  return words.map((_, index) => words.slice(0, words.length - index).join('.'));
}

export function compileVariable(reference: string): Expression {
  const readings = namesOfVariable(reference).map((name) => ({
    name,
    path: reference.slice(name.length).split('.').slice(1),
  }));
  /** The field of each value that it has been read of, since finding it in XML takes a parse. */
  const fields = new WeakMap<Fragment, Value>();
  return (scene) => {
    const { variables } = scene.run;
    const found = readings.length === 1 ? readings[0] : readings.find((one) => variables.has(one.name));
    if (!found) return undefined;
    const { name, path } = found;
    const value = variables.get(name);
    if (path.length === 0) return wholeOf(value, scene);
    const isXml = ifKind(value, 'payload')?.format === 'xml' || ifKind(value, 'xml')?.copies !== undefined;
    if (typeof value !== 'object' || !isXml) return fieldOf(value, path, scene);
    if (!fields.has(value)) fields.set(value, stored(fieldOf(value, path, scene), scene));
    return fields.get(value);
  };
}

/** The variable of just this name, even if it holds dots. */
export const compileWholeVariable =
  (name: string): Expression =>
  (scene) =>
    wholeOf(scene.run.variables.get(name), scene);

export function wholeOf(value: Value, scene: Scene): Value {
  return typeof value === 'object' && value.kind === 'payload' ? opened(value, scene) : value;
}
