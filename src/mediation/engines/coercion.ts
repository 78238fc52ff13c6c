// Gives JSON values the types that a schema names, where their text allows it. What does not fit is left to the validator.
import { parse } from 'yaml';
import type { Payload } from '../../proxy/message.js';
import type { Documents } from '../documents.js';
import { digitsOf, isObject, JsonDocument, memberOf, writeJson, type Json } from '../../formats/json.js';
import { orderedObject } from '../../formats/ordered-object.js';
import { schemaPattern } from '../../formats/regex/schema-pattern.js';
import { memoize } from '../../proxy/memoize.js';
import { textPayload } from '../runtime/payloads.js';
import { anyAsJson, withContent } from '../../expressions/readings.js';
import type { Scene } from '../../expressions/scene.js';
import { keysOf } from './json-paths.js';

interface Schema {
  readonly $ref?: string;
  readonly type?: string | string[];
  readonly properties?: Record<string, Schema>;
  readonly patternProperties?: Record<string, Schema>;
  readonly additionalProperties?: Schema;
  readonly prefixItems?: Schema[];
  readonly items?: Schema | Schema[];
  readonly additionalItems?: Schema;
}

const expressionOf = memoize(schemaPattern);

export function compileCoercion({ texts, main }: Documents): (scene: Scene) => Payload {
  if (/^\s*</.test(texts[main] ?? '')) throw new Error('"coerce" needs a JSON Schema');
  const schema = parse(texts[main] ?? '', { uniqueKeys: false }) as Schema;
  return (scene) =>
    withContent(
      scene,
      textPayload(writeJson(coerced(scene.read(anyAsJson).exact, schema, schema)), 'application/json'),
    );
}

/** A schema that only refers to another in the same document stands for that one. */
function withReferencesFollowed(start: Schema | undefined, root: Schema): Schema | undefined {
  const passed = new Set<Schema>();
  let schema = start;
  while (schema?.$ref?.startsWith('#') && !schema.type && !passed.has(schema)) {
    passed.add(schema);
    const isPointer = /^#(\/|$)/.test(schema.$ref);
    const keys = keysOf(decodeURIComponent(schema.$ref));
    schema = isPointer ? (keys.reduce<Json | undefined>(memberOf, root as Json) as Schema | undefined) : undefined;
  }
  return schema;
}

function coerced(value: Json, written: Schema | undefined, root: Schema): Json {
  const schema = withReferencesFollowed(written, root);
  const types = [schema?.type ?? []].flat();
  if (!schema || types.length === 0) return value;
  if (isObject(value) && types.includes('object')) {
    return orderedObject(
      Object.entries(value).map(([key, member]) => [key, coerced(member, schemaOfMember(key, schema), root)]),
    );
  }
  // A lone value becomes an array, because XML cannot tell an array of one from a single element.
  if (types.includes('array') && (types.length === 1 || (typeof value === 'object' && value !== null))) {
    return (Array.isArray(value) ? value : [value]).map((item, at) => coerced(item, schemaOfItem(at, schema), root));
  }
  return typeof value === 'object' ? value : primitiveAs(types, digitsOf(value) ?? String(value), value);
}

function schemaOfItem(at: number, { prefixItems = [], items, additionalItems }: Schema) {
  return Array.isArray(items) ? (items[at] ?? additionalItems) : (prefixItems[at] ?? items);
}

function schemaOfMember(key: string, { properties = {}, patternProperties = {}, additionalProperties }: Schema) {
  if (Object.hasOwn(properties, key)) return properties[key];
  const matching = Object.entries(patternProperties).find(([pattern]) => expressionOf(pattern).test(key));
  return matching?.[1] ?? additionalProperties;
}

function primitiveAs(types: readonly string[], text: string, value: Json): Json {
  if (types.includes('boolean') && /^(true|false)$/.test(text)) return text === 'true';
  const isNumeric = types.includes('number') || types.includes('integer');
  if (isNumeric && /^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$/.test(text))
    return new JsonDocument(text.replace(/^\+?(-?)0*(?=\d)/, '$1')).exact;
  if (types.includes('string')) return text;
  return types.includes('null') && /^(null)?$/.test(text) ? null : value;
}
