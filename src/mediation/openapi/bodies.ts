// Checks a request's body against an OpenAPI operation: JSON, plain text, a form or multipart form data.
import { Fault } from '../../proxy/fault.js';
import type { Payload } from '../../proxy/message.js';
import { mediaTypeOf, textOf } from '../../formats/text.js';
import { memberPath } from '../engines/json-paths.js';
import { repeatedKeyIn } from '../engines/repeated-keys.js';
import type { Verdict } from '../engines/violations.js';
import { fieldsOfForm } from '../../formats/form.js';
import type { Json } from '../../formats/json.js';
import { dispositionOf, Multipart } from '../../formats/multipart.js';
import { asJson, bodyText, plainBody } from '../../expressions/readings.js';
import type { Scene } from '../../expressions/scene.js';
import type { Encoding, Media, RequestTerms } from './contract.js';
import { VALID, unlessMiswritten, violation, type Judge, type Judges } from './judges.js';
import type { Shape } from './shape.js';
import { Fields, grouped, jsonIn, Miswritten, only } from './styles.js';

/** The ranges that a content type lies in, the narrowest first. */
function rangesOf(contentType = 'application/octet-stream'): string[] {
  const { essence } = mediaTypeOf(contentType);
  return [essence, essence.replace(/\/.*\+/, '/*+'), essence.replace(/\/.*/, '/*'), '*/*'];
}

/** Throws a Fault for a body of a type that the operation does not take. */
export function judgeBody({ body: terms }: RequestTerms, scene: Scene, judges: Judges): Verdict[] {
  const { body, contentType } = scene.run.message;
  if (!terms) return [];
  if (body.length === 0) return terms.required ? [violation('$', 'is required')] : [];
  const [media] = rangesOf(contentType).flatMap((range) => terms.media.filter((one) => one.range === range));
  if (!media) {
    const taken = terms.media.map(({ range }) => range).join(' or ');
    throw new Fault('unsupported-media', 'not-sent', `the Content-Type must be ${taken}`);
  }
  try {
    return media.schema === undefined ? [] : judgeContent(scene, media, judges(media.schema));
  } catch (error) {
    if (!(error instanceof Fault) || error.kind !== 'bad-request') throw error;
    return [violation('$', error.message.replace(/^the (multipart )?body /, ''))];
  }
}

function judgeContent(scene: Scene, { encodings }: Media, schema: Judge): Verdict[] {
  const { isJson, isForm, essence } = mediaTypeOf(scene.run.message.contentType ?? '');
  const { shape } = schema;
  if (isJson && shape.isBytes && shape.allows('string')) return [];
  if (isJson) return [repeatedKeyIn(scene.read(asJson)) ?? schema.judge(scene.read(asJson).value, '$')];
  if (essence === 'text/plain') return [schema.judge(shape.valueOf(scene.read(bodyText)), '$')];
  if (!isForm && essence !== 'multipart/form-data') return [];
  const members = new Map<string, Json>();
  const unread = new Map<string, Verdict>();
  for (const [name, read] of (isForm ? membersOfForm : membersOfParts)(scene.read(plainBody), shape, encodings)) {
    const path = memberPath('$', name);
    const verdict = unlessMiswritten(path, () => {
      const value = read();
      if (value !== undefined) members.set(name, value);
      return VALID;
    });
    if (verdict !== VALID) unread.set(path, verdict);
  }
  // A field that could not be read is not also missing.
  const { violations, count } = schema.judge(Object.fromEntries(members), '$');
  const others = violations.filter(({ path }) => !unread.has(path));
  return [...unread.values(), { violations: others, count: count - violations.length + others.length }];
}

/** Each field's name, with the function that reads its value. Call it before taking the next field. */
type Members = Iterable<[name: string, read: () => Json | undefined]>;

const asItIs = (text: string) => text;

function* membersOfForm(payload: Payload, shape: Shape, encodings: Media['encodings']): Members {
  const texts = Object.entries(fieldsOfForm(payload)).map(([name, value]) => [name, [value].flat()] as const);
  const fields = new Fields(new Map(texts as [string, string[]][]), asItIs);
  for (const [name, { serialization }] of encodings) {
    if (serialization) yield [name, () => fields.read(name, serialization, shape.member(name), shape.names)];
  }
  for (const [name, values] of fields.values) {
    if (fields.used.has(name)) continue;
    const isJson = encodings.get(name)?.mediaRanges?.every((range) => mediaTypeOf(range).isJson);
    const read = (text: string, one: Shape) => (isJson ? jsonIn(text) : valueOfText(text, one));
    yield [name, () => fieldOf(values, shape.member(name), read)];
  }
}

function* membersOfParts(payload: Payload, shape: Shape, encodings: Media['encodings']): Members {
  const { parts } = new Multipart(payload);
  for (const [name, payloads] of grouped(parts.map((part) => [dispositionOf(part, 'name') ?? '', part.payload]))) {
    const member = shape.member(name);
    const { serialization, mediaRanges } = encodings.get(name) ?? {};
    if (serialization && !serialization.explode) {
      const fields = new Fields(new Map([[name, payloads.map(textOf)]]), asItIs);
      yield [name, () => fields.read(name, serialization, member, shape.names)];
    } else yield [name, () => fieldOf(payloads, member, (part, one) => valueOfPart(part, one, mediaRanges))];
  }
}

/** A list is a repeated field, or one field of JSON. */
function fieldOf<Text>(texts: readonly Text[], shape: Shape, read: (text: Text, shape: Shape) => Json): Json {
  if (!shape.allows('array'))
    return shape.isBytes && texts.length > 1 ? texts.map((text) => read(text, shape)) : read(only(texts), shape);
  const items = texts.map((text) => read(text, shape.items));
  return items.length === 1 && Array.isArray(items[0]) && !shape.items.allows('array') ? items[0] : items;
}

const valueOfText = (text: string, shape: Shape): Json =>
  (shape.allows('object') || shape.allows('array')) && !shape.allows('string') ? jsonIn(text) : shape.valueOf(text);

function valueOfPart(part: Payload, shape: Shape, mediaRanges: Encoding['mediaRanges']): Json {
  const { contentType, body } = part;
  // A browser gives no type to a field that is not a file.
  if (mediaRanges && contentType && !rangesOf(contentType).some((range) => mediaRanges.includes(range)))
    throw new Miswritten(`must have the Content-Type ${mediaRanges.join(' or ')}`);
  // One character for each byte, so that `maxLength` counts bytes.
  if (shape.isBytes) return body.toString('latin1');
  return mediaTypeOf(contentType ?? '').isJson ? jsonIn(textOf(part)) : valueOfText(textOf(part), shape);
}
