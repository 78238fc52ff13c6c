// Sets up Ajv, the JSON Schema validator. Where it is slow or inexact, a keyword or a format is replaced through its
// own interface. This is the only file that knows anything of its internals, and the package is pinned for that.
import { _, Ajv, Name, str, type CodeKeywordDefinition, type FuncKeywordDefinition, type Options } from 'ajv';
import addFormats from 'ajv-formats';
import { isObject, type Json } from '../../formats/json.js';
import { expressionOf } from './schema-cost.js';

export type Draft = '4' | '7' | '2019-09' | '2020-12';

/** Unknown keywords and formats are ignored, as the drafts say. Schemas are checked apart, to place their mistakes. */
const OPTIONS: Options = { allErrors: true, strict: false, logger: false, ownProperties: true, validateSchema: false };
/** Ajv uses `code` only when it writes a validator to a file. */
const REGULAR_EXPRESSIONS = Object.assign((pattern: string) => expressionOf(pattern), { code: 'expressionOf' });

/** Division leaves an error that grows with the quotient. Ajv's keyword allows a fixed one, and refuses large amounts. */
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

const withSortedKeys = (_key: string, value: Json) =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1))) : value;

/** The places of the first two items that are equal, as "3 and 7". */
function firstEqualItems(items: readonly Json[]): string | undefined {
  const places = new Map<string, number>();
  for (const [at, item] of items.entries()) {
    const text = JSON.stringify(item, withSortedKeys);
    if (places.has(text)) return `${places.get(text)} and ${at}`;
    places.set(text, at);
  }
  return undefined;
}

/** Takes linear time. Ajv's keyword compares each object with every other. */
const UNIQUE_ITEMS: CodeKeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  schemaType: 'boolean',
  error: { message: ({ params }) => str`must NOT have duplicate items (items ## ${params.places} are identical)` },
  code(context) {
    if (!context.schema) return;
    const find = context.gen.scopeValue('func', { ref: firstEqualItems });
    const places = context.gen.const('places', _`${find}(${context.data})`);
    context.setParams({ places });
    context.fail(_`${places} !== undefined`);
  },
};

/** Ajv's expression takes stack for every four characters, and is content with one good line. */
const isBase64 = (text: string) => text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(text);

/** Internals: the variables in which a compiled schema keeps its errors so far (or null), and their number. */
const ERRORS = new Name('vErrors');
const ERROR_COUNT = new Name('errors');

/** Each keyword that calls another schema, with the one that it precedes. That keeps the order of the violations. */
const REFERENCES = { $dynamicRef: '$recursiveAnchor', $recursiveRef: '$comment', $ref: 'type' };

function appendErrors(earlier: unknown[] | null, added: unknown[] | null): unknown[] | null {
  if (!earlier) return added;
  for (const error of added ?? []) earlier.push(error);
  return earlier;
}

/**
 * Ajv copies all the errors so far for each reference that fails, which takes minutes for a long list of bad items.
 * This runs Ajv's keyword with an empty list of errors, and then appends what it found to the earlier ones.
 */
function withOwnErrors(reference: CodeKeywordDefinition, before: string): CodeKeywordDefinition {
  return {
    ...reference,
    before,
    code(context) {
      const { gen } = context;
      const earlier = gen.const('earlier', ERRORS);
      gen.assign(ERRORS, null).assign(ERROR_COUNT, 0);
      gen.block(() => reference.code(context));
      const isValid = gen.const('isValid', _`${ERROR_COUNT} === 0`);
      const append = gen.scopeValue('func', { ref: appendErrors });
      gen.assign(ERRORS, _`${append}(${earlier}, ${ERRORS})`);
      gen.assign(ERROR_COUNT, _`${ERRORS} === null ? 0 : ${ERRORS}.length`);
      context.ok(isValid);
    },
  };
}

function replaceKeywords(ajv: Ajv): Ajv {
  ajv.removeKeyword('uniqueItems').addKeyword(UNIQUE_ITEMS);
  ajv.removeKeyword('multipleOf').addKeyword(MULTIPLE_OF);
  for (const [keyword, before] of Object.entries(REFERENCES)) {
    const reference = ajv.getKeyword(keyword);
    if (typeof reference !== 'object') continue;
    ajv.removeKeyword(keyword).addKeyword(withOwnErrors(reference as CodeKeywordDefinition, before));
  }
  return ajv;
}

/** Throws unless errors still pass through the two variables that `withOwnErrors` names. */
function checkInternals(): void {
  const ajv = replaceKeywords(new Ajv({ ...OPTIONS, meta: false }));
  try {
    const validate = ajv.compile({ type: 'array', items: { $ref: '#' } });
    if (validate([[], 1, [2]]) || String(validate.errors?.map(({ instancePath }) => instancePath)) !== '/1,/2/0') {
      throw new Error('the errors of a reference were lost');
    }
  } catch (cause) {
    throw new Error('the installed ajv is not the version that Replyway is pinned to', { cause });
  }
}

checkInternals();

async function plainValidatorFor(draft: Draft, options: Options): Promise<Ajv> {
  if (draft === '4') return new (await import('ajv-draft-04')).default.default(options);
  if (draft === '7') return new Ajv(options);
  if (draft === '2019-09') return new (await import('ajv/dist/2019.js')).Ajv2019(options);
  return new (await import('ajv/dist/2020.js')).Ajv2020(options);
}

/** A validator for one draft. It knows no formats until `addFormatsTo` gives them. */
export async function validatorFor(draft: Draft, options: Options = {}): Promise<Ajv> {
  const code = { ...options.code, regExp: REGULAR_EXPRESSIONS };
  return replaceKeywords(await plainValidatorFor(draft, { ...OPTIONS, ...options, code }));
}

export function addFormatsTo(ajv: Ajv): void {
  addFormats.default(ajv).addFormat('byte', isBase64);
}
