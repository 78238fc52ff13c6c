// Compiles JSON Schemas into checks, places a schema's mistakes in its file, and words the violations of a value.
import type { AnySchema, AnySchemaObject, ErrorObject, ValidateFunction } from 'ajv';
import { isNode, parseDocument } from 'yaml';
import { reasonOf, type Violation } from '../../proxy/fault.js';
import { lineAt, placeIn, type Shelf } from '../documents.js';
import type { Json } from '../../formats/json.js';
import { addFormatsTo, validatorFor, type Draft } from './ajv.js';
import { keysOf, memberPath } from './json-paths.js';
import { jsonSchemaCosts, resolverAmong } from './schema-cost.js';
import { MOST_VIOLATIONS, type CompiledSchema, type Verdict } from './violations.js';

/** By the number in a `$schema`. Draft 7 only adds to draft 6. */
const DRAFTS: Record<string, Draft> = { '04': '4', '06': '7', '07': '7', '2019': '2019-09', '2020': '2020-12' };

function mistakeAt(shelf: Shelf, url: string, offset: number, reason: string): Error {
  return new Error(`${placeIn(shelf.documents, url, lineAt(shelf.read(url), offset))}: ${reason}`);
}

/** Reads a schema in JSON or YAML. Its `document` knows where each part stands. */
function parseSchemaFile(shelf: Shelf, url: string) {
  const document = parseDocument(shelf.read(url), { prettyErrors: false, uniqueKeys: false });
  const [error] = document.errors;
  if (error) throw mistakeAt(shelf, url, error.pos[0], error.message);
  const schema = document.toJS() as unknown;
  if (typeof schema !== 'object' || !schema || Array.isArray(schema)) {
    throw mistakeAt(shelf, url, 0, 'a schema is an object');
  }
  return { url, document, schema: schema as AnySchemaObject };
}

/** Ajv does not say where a bad pattern or reference stands. It quotes it, so the quoted text is looked for. */
function withPlace(error: unknown, shelf: Shelf, baseUrl: string): unknown {
  const reason = reasonOf(error)
    .replaceAll(baseUrl || '\0', '')
    .replace(/^AnySchema \S+ is loaded but /, '');
  const quoted = /expression: \/(.*)\/u?:|(#\S+)/.exec(reason)?.slice(1).join('');
  if (!quoted) return error;
  const written = JSON.stringify(quoted).slice(1, -1);
  for (const [url, text] of Object.entries(shelf.documents.texts)) {
    if (text.includes(written)) return mistakeAt(shelf, url, text.indexOf(written), reason);
  }
  return error;
}

/** Compiles a schema in JSON or YAML. `defaultDraft` is for one with no `$schema`. Rejects with the place of a mistake. */
export async function compileJsonSchema(shelf: Shelf, defaultDraft: Draft = '2020-12'): Promise<CompiledSchema<Json>> {
  const { documents } = shelf;
  const rootFile = parseSchemaFile(shelf, documents.main);
  const draftNumber = /draft[-/](\d+)/.exec(String(rootFile.schema.$schema))?.[1];
  const draft = DRAFTS[draftNumber ?? ''] ?? defaultDraft;
  const idKeyword = draft === '4' ? 'id' : '$id';
  const rootId = new URL(String(rootFile.schema[idKeyword] ?? ''), documents.main).href.replace(/#.*/, '');
  const baseUrl = rootId.slice(0, rootId.lastIndexOf('/') + 1);
  const schemasByUrl = new Map<string, AnySchemaObject>();

  /** A reference is resolved against the root's id. Its file lies as near to the root's file as it does to that id. */
  function fileFor(url: string): string {
    const isBesideRoot = baseUrl && url.startsWith(baseUrl) && !(url in documents.texts);
    return isBesideRoot ? new URL(url.slice(baseUrl.length), documents.main).href : url;
  }

  function checkedAgainstDraft({ url, document, schema }: typeof rootFile): AnySchemaObject {
    // People write the address of a draft with and without its "s" and its "#", and Ajv knows one spelling.
    delete schema.$schema;
    const [error] = ajv.validateSchema(schema) ? [] : (ajv.errors ?? []);
    if (!error) return schema;
    const node = document.getIn(keysOf(error.instancePath), true);
    throw mistakeAt(shelf, url, (isNode(node) && node.range?.[0]) || 0, `${error.instancePath} ${error.message}`);
  }

  function loadSchema(url: string): Promise<AnySchemaObject> {
    const schema = checkedAgainstDraft(parseSchemaFile(shelf, fileFor(url)));
    schemasByUrl.set(url, schema);
    return Promise.resolve(schema);
  }

  const ajv = await validatorFor(draft, { loadSchema });
  addFormatsTo(ajv);
  const root = { ...checkedAgainstDraft(rootFile), [idKeyword]: rootId, $async: false as const };
  schemasByUrl.set(rootId, root);
  const validate = await ajv.compileAsync(root).catch((error: unknown) => {
    throw withPlace(error, shelf, baseUrl);
  });

  const costOf = jsonSchemaCosts(resolverAmong(schemasByUrl, idKeyword));
  return { cost: costOf(root), judge: (value) => verdictOf(validate, value, '$') };
}

/** Takes some 2020-12 schemas that refer to each other by their keys. Gives the function that compiles one of them. */
export async function schemaSet(schemas: Readonly<Record<string, AnySchema>>) {
  const ajv = await validatorFor('2020-12', { meta: false, code: { optimize: false } });
  addFormatsTo(ajv);
  for (const [key, schema] of Object.entries(schemas)) ajv.addSchema(schema, key);
  return (key: string) => {
    const validate = ajv.getSchema(key) as ValidateFunction;
    return (value: Json, rootPath: string): Verdict => verdictOf(validate, value, rootPath);
  };
}

/** Gives the function that finds the first mistake in a 2020-12 schema. */
export async function schemaMistakes() {
  const ajv = await validatorFor('2020-12');
  return (schema: AnySchema): { keys: string[]; reason: string } | undefined => {
    const [error] = ajv.validateSchema(schema) ? [] : (ajv.errors ?? []);
    return error && { keys: keysOf(error.instancePath), reason: violationOf(error, schema, '').message };
  };
}

function verdictOf(validate: ValidateFunction, value: Json, rootPath: string): Verdict {
  const all = validate(value) ? [] : (validate.errors ?? []);
  validate.errors = null;
  // The error of an `if` only says that its branch has errors.
  const errors = all.filter(({ keyword }) => keyword !== 'if');
  const listed = errors.slice(0, MOST_VIOLATIONS).map((error) => violationOf(error, value, rootPath));
  // A schema may be applied to a value twice, as a parent and as a part of its child.
  const violations = [...new Map(listed.map((one) => [`${one.path} ${one.message}`, one])).values()];
  return { violations, count: errors.length - listed.length + violations.length };
}

/** Words one of Ajv's errors, with a JSONPath to the member that is wrong, missing or not allowed. */
function violationOf(error: ErrorObject, value: Json, rootPath: string): Violation {
  const { instancePath, keyword, params, message = '' } = error;
  const pathTo = (...member: string[]) => jsonPathOf([...keysOf(instancePath), ...member], value, rootPath);
  if (keyword === 'required') return { path: pathTo(params.missingProperty as string), message: 'is required' };
  const extra = (params.additionalProperty ?? params.unevaluatedProperty) as string | undefined;
  if (extra !== undefined) return { path: pathTo(extra), message: 'is not allowed' };
  if (keyword !== 'enum' && keyword !== 'const') return { path: pathTo(), message };
  const allowed = (keyword === 'enum' ? params.allowedValues : [params.allowedValue]) as Json[];
  return { path: pathTo(), message: `must be ${allowed.map((one) => JSON.stringify(one)).join(' or ')}` };
}

/** A key of digits may be an index or a name, and only the value tells which. */
function jsonPathOf(keys: readonly string[], value: Json, rootPath: string): string {
  let path = rootPath;
  let parent: Json | undefined = value;
  for (const key of keys) {
    path = Array.isArray(parent) ? `${path}[${key}]` : memberPath(path, key);
    parent = (parent as Record<string, Json> | undefined)?.[key];
  }
  return path;
}
