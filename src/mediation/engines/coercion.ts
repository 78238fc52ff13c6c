// Gives JSON values the types that a schema names, where their text allows it. What does not fit is left to the validator.
import { cautiously } from '../expressions/patterns.js';
import { parse } from 'yaml';
import type { Payload } from '../../proxy/message.js';
import type { Documents } from '../documents.js';
import { digitsOf, isObject, JsonDocument, writeJson, type Json } from '../formats/json.js';
import { loadLibxml2 } from '../formats/xml/libxml2.js';
import { textPayload } from '../payloads.js';
import { anyAsJson, withContent } from '../readings.js';
import type { Scene } from '../scene.js';

interface Schema {
  readonly type?: string | string[];
  readonly properties?: Record<string, Schema>;
  readonly patternProperties?: Record<string, Schema>;
  readonly additionalProperties?: Schema;
  readonly items?: Schema | Schema[];
  readonly additionalItems?: Schema;
}

export async function compileCoercion({ texts, main }: Documents): Promise<(scene: Scene) => Payload> {
  if (/^\s*</.test(texts[main] ?? '')) throw new Error('"coerce" needs a JSON Schema');
  const schema = parse(texts[main] ?? '', { uniqueKeys: false }) as Schema;
  await loadLibxml2();
  return (scene) =>
    withContent(scene, textPayload(writeJson(coerced(scene.read(anyAsJson).exact, schema)), 'application/json'));
}

function coerced(value: Json, schema: Schema | undefined): Json {
  const types = [schema?.type ?? []].flat();
  if (!schema || types.length === 0) return value;
  if (isObject(value) && types.includes('object')) {
    const members = Object.entries(value).map(([key, member]) => [key, coerced(member, schemaOfMember(key, schema))]);
    return Object.fromEntries(members) as Json;
  }
  // XML has no array of one.
  if (types.includes('array') && (types.length === 1 || (typeof value === 'object' && value !== null))) {
    const { items, additionalItems } = schema;
    return (Array.isArray(value) ? value : [value]).map((item, at) =>
      coerced(item, Array.isArray(items) ? (items[at] ?? additionalItems) : items),
    );
  }
  return typeof value === 'object' ? value : primitiveAs(types, digitsOf(value) ?? String(value), value);
}

function schemaOfMember(key: string, { properties = {}, patternProperties = {}, additionalProperties }: Schema) {
  if (Object.hasOwn(properties, key)) return properties[key];
  const matching = Object.entries(patternProperties).find(([pattern]) => cautiously(pattern, 'u').test(key));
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
