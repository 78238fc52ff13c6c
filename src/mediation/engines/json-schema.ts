import type { AnySchema, AnySchemaObject, ErrorObject, FuncKeywordDefinition, Options, ValidateFunction } from 'ajv';
import addFormats from 'ajv-formats';
import { isNode, parseDocument } from 'yaml';
import { reasonOf, type Violation } from '../../proxy/fault.js';
import { lineAt, placeIn, type Shelf } from '../documents.js';
import type { Json } from '../formats/json.js';
import { enterSchema, UNIQUE_ITEMS, weighed, withBoundedEffort } from './schema-effort.js';
import { MOST_VIOLATIONS, type Verdict } from './violations.js';

export type Draft = '4' | '7' | '2019-09' | '2020-12';

/** Draft 7 only adds to draft 6. */
const DRAFTS: Record<string, Draft> = { '04': '4', '06': '7', '07': '7', '2019': '2019-09', '2020': '2020-12' };

/** A pattern as a regular expression. Many are written for engines that allow any escape, such as `\_`. */
export function expressionOf(pattern: string): RegExp {
  try {
    return new RegExp(pattern, 'u');
  } catch {
    return new RegExp(pattern);
  }
}

/** The validator copies all its errors so far for each `$ref` that fails, which takes minutes for a long list. */
const appendingErrors = (code: string) =>
  code.replace(/vErrors\.concat\(([\w.]+)\)/g, '$1.reduce((all, one) => (all.push(one), all), vErrors)');

/** `self` is the validator, and each compiled schema starts by declaring its errors. */
const countingEntries = (code: string) => code.replace('let vErrors = null;', 'self.enterSchema();$&');

/** Division leaves an error that grows with the quotient. The validator's own allows a fixed one, and refuses large amounts. */
const MULTIPLE_OF: FuncKeywordDefinition = {
  keyword: 'multipleOf',
  type: 'number',
  schemaType: 'number',
  errors: false,
  error: { message: ({ schema }) => `must be multiple of ${String(schema)}` },
  validate(unit: number, value: number) {
    const quotient = value / unit;
    return Math.abs(Math.round(quotient) - quotient) <= Math.max(1e-7, Math.abs(quotient) * 2 * Number.EPSILON);
  },
};

/** The library's own expression takes stack for every four characters, and is content with one good line. */
const isBase64 = (text: string) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text);

/** Unknown keywords and formats are ignored, as the drafts say. */
const OPTIONS: Options = {
  allErrors: true,
  strict: false,
  logger: false,
  ownProperties: true,

  validateSchema: false,
  code: {
    process: (code) => countingEntries(appendingErrors(code)),
    regExp: Object.assign((pattern: string) => weighed(expressionOf(pattern)), { code: 'weighed' }),
  },
};

async function validatorFor(draft: Draft, options: Options) {
  const ajv = await plainValidatorFor(draft, options);
  ajv.removeKeyword('uniqueItems').addKeyword(UNIQUE_ITEMS);
  ajv.removeKeyword('multipleOf').addKeyword(MULTIPLE_OF);
  return Object.assign(ajv, { enterSchema });
}

function addFormatsTo(ajv: Awaited<ReturnType<typeof validatorFor>>): void {
  addFormats.default(ajv).addFormat('byte', isBase64);
}

async function plainValidatorFor(draft: Draft, options: Options) {
  if (draft === '4') return new (await import('ajv-draft-04')).default.default(options);
  if (draft === '7') return new (await import('ajv')).Ajv(options);
  if (draft === '2019-09') return new (await import('ajv/dist/2019.js')).Ajv2019(options);
  return new (await import('ajv/dist/2020.js')).Ajv2020(options);
}

/** The keys of a JSON Pointer. */
export const keysOf = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));

/** Compiles a schema in JSON or YAML. `draft` is for one with no `$schema`. Rejects with the place of a mistake. */
export async function compileJsonSchema(shelf: Shelf, draft: Draft = '2020-12'): Promise<(value: Json) => Verdict> {
  const { documents } = shelf;
  const mistake = (url: string, offset: number, reason: string) =>
    new Error(`${placeIn(documents, url, lineAt(shelf.read(url), offset))}: ${reason}`);

  function parse(url: string) {
    const document = parseDocument(shelf.read(url), { prettyErrors: false, uniqueKeys: false });
    const [error] = document.errors;
    if (error) throw mistake(url, error.pos[0], error.message);
    const schema = document.toJS() as unknown;
    if (typeof schema !== 'object' || !schema || Array.isArray(schema)) throw mistake(url, 0, 'a schema is an object');
    return { url, document, schema: schema as AnySchemaObject };
  }

  function checked({ url, document, schema }: ReturnType<typeof parse>): AnySchemaObject {
    // People write the address of a draft with and without its "s" and its "#", and the validator knows one spelling.
    delete schema.$schema;
    const [error] = ajv.validateSchema(schema) ? [] : (ajv.errors ?? []);
    if (!error) return schema;
    const node = document.getIn(keysOf(error.instancePath), true);
    throw mistake(url, (isNode(node) && node.range?.[0]) || 0, `${error.instancePath} ${error.message}`);
  }

  const root = parse(documents.main);
  const named = /draft[-/](\d+)/.exec(String(root.schema.$schema))?.[1];
  const idKey = (draft = (named && DRAFTS[named]) || draft) === '4' ? 'id' : '$id';
  // A reference is resolved against the schema's id, and the file for it lies as near to the schema's file.
  const id = new URL(String(root.schema[idKey] ?? ''), documents.main).href.replace(/#.*/, '');
  const base = id.slice(0, id.lastIndexOf('/') + 1);
  const fileFor = (url: string) =>
    base && url.startsWith(base) && !(url in documents.texts)
      ? new URL(url.slice(base.length), documents.main).href
      : url;
  const loadSchema = (url: string) => Promise.resolve(checked(parse(fileFor(url))));
  const ajv = await validatorFor(draft, { ...OPTIONS, loadSchema });
  addFormatsTo(ajv);

  const validate = await ajv.compileAsync({ ...checked(root), [idKey]: id, $async: false }).catch((error: unknown) => {
    // The validator does not say where a bad pattern or reference stands, but it quotes it.
    const reason = reasonOf(error)
      .replaceAll(base || '\0', '')
      .replace(/^AnySchema \S+ is loaded but /, '');
    const quoted = /expression: \/(.*)\/u?:|(#\S+)/.exec(reason)?.slice(1).join('');
    const written = quoted && JSON.stringify(quoted).slice(1, -1);
    const [url, text] = (written && Object.entries(documents.texts).find(([, one]) => one.includes(written))) || [];
    throw url && text && written ? mistake(url, text.indexOf(written), reason) : error;
  });

  return (value) => verdictOf(validate, value, '$');
}

/** Gives what compiles one of some 2020-12 schemas, which refer to each other by their keys. */
export async function schemaSet(schemas: Readonly<Record<string, AnySchema>>) {
  const code = { ...OPTIONS.code, optimize: false };
  const ajv = await validatorFor('2020-12', { ...OPTIONS, meta: false, code });
  addFormatsTo(ajv);
  for (const [key, schema] of Object.entries(schemas)) ajv.addSchema(schema, key);
  return (key: string) => {
    const validate = ajv.getSchema(key) as ValidateFunction;
    return (value: Json, root: string): Verdict => verdictOf(validate, value, root);
  };
}

/** Gives what finds the first mistake in a 2020-12 schema. */
export async function schemaMistakes() {
  const ajv = await validatorFor('2020-12', OPTIONS);
  return (schema: AnySchema): { keys: string[]; reason: string } | undefined => {
    const [error] = ajv.validateSchema(schema) ? [] : (ajv.errors ?? []);
    return error && { keys: keysOf(error.instancePath), reason: violationOf(error, schema, '').message };
  };
}

function verdictOf(validate: ValidateFunction, value: Json, root: string): Verdict {
  const all = withBoundedEffort(() => validate(value)) ? [] : (validate.errors ?? []);
  validate.errors = null;
  // That of an `if` only says that its branch has some.
  const errors = all.filter(({ keyword }) => keyword !== 'if');
  const first = errors.slice(0, MOST_VIOLATIONS).map((error) => violationOf(error, value, root));
  // A schema may be applied to a value twice, as a parent and as a part of its child.
  const violations = [...new Map(first.map((one) => [`${one.path} ${one.message}`, one])).values()];
  return { violations, count: errors.length - first.length + violations.length };
}

export const memberPath = (path: string, key: string): string =>
  path + (/^[A-Za-z_]\w*$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);

/** With a JSONPath to the member that is wrong, missing or not allowed. */
function violationOf(
  { instancePath, keyword, params, message = '' }: ErrorObject,
  value: Json,
  root: string,
): Violation {
  const missing = keyword === 'required' ? (params.missingProperty as string) : undefined;
  const extra = (params.additionalProperty ?? params.unevaluatedProperty) as string | undefined;
  let [path, parent]: [string, Json | undefined] = [root, value];
  for (const key of [...keysOf(instancePath), ...[missing ?? extra ?? []].flat()]) {
    path = Array.isArray(parent) ? `${path}[${key}]` : memberPath(path, key);
    parent = (parent as Record<string, Json> | undefined)?.[key];
  }
  if ((missing ?? extra) !== undefined)
    return { path, message: missing === undefined ? 'is not allowed' : 'is required' };
  const allowed = keyword === 'enum' ? (params.allowedValues as Json[]) : keyword === 'const' && [params.allowedValue];
  return { path, message: allowed ? `must be ${allowed.map((one) => JSON.stringify(one)).join(' or ')}` : message };
}
