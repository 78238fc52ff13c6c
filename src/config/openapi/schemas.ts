// The schemas of an OpenAPI document, in the form in which requests are checked against them.
import { expressionOf } from '../../mediation/engines/schema-cost.js';
import { isObject, memberOf, type Json } from '../../formats/json.js';
import type { Schema } from '../../mediation/openapi/contract.js';
import { reasonOf } from '../../proxy/fault.js';
import type { Bundle, Node } from './bundle.js';

const PLAIN =
  /^(type|enum|const|format|pattern|multipleOf|(exclusiveM|m)(in|ax)imum|(min|max)(Length|Items|Contains|Properties)|uniqueItems|required|dependentRequired)$/;
/** Keywords whose schemas apply to the value itself, to a part of it, and to members by their names. */
const IN_PLACE = /^(allOf|anyOf|oneOf|not|if|then|else)$/;
const OF_PARTS = /^(items|prefixItems|contains|propertyNames|additionalProperties|unevaluated(Items|Properties))$/;
const BY_NAME = /^(properties|patternProperties|dependentSchemas)$/;

const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const referenceIn = (schema: Json | undefined) => {
  const reference = memberOf(schema, '$ref');
  return typeof reference === 'string' ? reference : undefined;
};
const choicesOf = (schema: Json | undefined) => listOf(memberOf(schema, 'oneOf') ?? memberOf(schema, 'anyOf'));

/** How a schema is used, where that changes its meaning. */
interface Use {
  /** Members that a schema beside it calls `readOnly`. */
  readonly readOnly: readonly string[];
  /** One of its own choices extends it, and has thereby been chosen. */
  readonly isBase?: boolean;
}

const ALONE: Use = { readOnly: [] };

/** Turns a document's schemas into plain JSON Schema 2020-12 for requests, and reports their mistakes. */
export class RequestSchemas {
  readonly table: Record<string, Schema> = {};
  /** What each was made from. */
  readonly sources = new Map<string, Json>();
  readonly #keys = new Map<Json, Map<string, string>>();
  readonly #pending: [key: string, use: Use][] = [];
  readonly #isOld: boolean;

  constructor(private readonly bundle: Bundle) {
    this.#isOld = (bundle.root.openapi as string).startsWith('3.0');
  }

  /** The key of a schema in the table. */
  add(schema: Json = true): string {
    const key = this.#keyFor(schema, ALONE);
    for (let next; (next = this.#pending.pop());)
      this.table[next[0]] = this.#translate(this.sources.get(next[0]) as Json, next[1]) as Schema;
    return key;
  }

  /** Reports each schema that comes back to itself without going into the value, and so would never finish. */
  checkCircles(): void {
    const states = new Map<Json, 'open' | 'done'>();
    const visit = (schema: Json | undefined, key: string): void => {
      if (!isObject(schema) || states.get(schema) === 'done') return;
      if (states.has(schema)) return this.bundle.report(this.sources.get(key) as Node, [], 'is defined by itself');
      states.set(schema, 'open');
      const reference = referenceIn(schema);
      if (reference) visit(this.table[reference], reference);
      for (const [keyword, value] of Object.entries(schema))
        if (IN_PLACE.test(keyword)) for (const part of [value].flat()) visit(part, key);
      states.set(schema, 'done');
    };
    for (const [key, schema] of Object.entries(this.table)) visit(schema, key);
  }

  #keyFor(schema: Json, { readOnly, isBase }: Use): string {
    const own = readOnly.length > 0 ? this.#readOnlyIn(schema) : [];
    const use = { readOnly: [...new Set(readOnly)].filter((name) => !own.includes(name)).sort(), isBase };
    const [variants, variant] = [
      this.#keys.get(schema) ?? new Map<string, string>(),
      JSON.stringify([use.readOnly, !!isBase]),
    ];
    let key = variants.get(variant);
    if (key) return key;
    this.#keys.set(schema, variants.set(variant, (key = `schema${this.sources.size}`)));
    this.sources.set(key, schema);
    this.#pending.push([key, use]);
    return key;
  }

  /** A schema and those that it is made of. */
  #partsOf(schema: Json | undefined, found = new Set<Node>()): Set<Node> {
    if (!isObject(schema) || found.has(schema)) return found;
    const reference = referenceIn(schema);
    found.add(schema);
    for (const part of [reference && this.bundle.at(reference), ...listOf(schema.allOf)]) this.#partsOf(part, found);
    return found;
  }

  #readOnlyIn(schema: Json): string[] {
    return [...this.#partsOf(schema)]
      .flatMap(({ properties }) => (isObject(properties) ? Object.entries(properties) : []))
      .filter(([, member]) => [...this.#partsOf(member)].some(({ readOnly }) => readOnly === true))
      .map(([name]) => name);
  }

  /** What is no schema stays as it is, for the check against the meta-schema to find. */
  #translate(schema: Json, use: Use, holder?: Node): Json {
    if (!isObject(schema)) return schema;
    const result: Node = {};
    const reference = referenceIn(schema);
    const readOnly = [...use.readOnly, ...this.#readOnlyIn(schema)];
    if (reference) {
      const target = this.bundle.at(reference) ?? true;
      const isChoice = (choice: Json) => this.bundle.at(referenceIn(choice) ?? '#') === holder;
      result.$ref = this.#keyFor(target, { readOnly, isBase: use.isBase || choicesOf(target).some(isChoice) });
      if (this.#isOld) return result;
    }
    const each = (value: Json, how: Use, parent?: Node) =>
      Array.isArray(value) ? value.map((one) => this.#translate(one, how, parent)) : this.#translate(value, how);
    for (const [keyword, value] of Object.entries(schema)) {
      if (PLAIN.test(keyword)) result[keyword] = value;
      else if (OF_PARTS.test(keyword) || keyword === 'not' || keyword === 'if') result[keyword] = each(value, ALONE);
      else if (IN_PLACE.test(keyword) && !(use.isBase && /^(one|any)Of$/.test(keyword)))
        result[keyword] = each(value, { readOnly }, keyword === 'allOf' ? schema : undefined);
      else if (BY_NAME.test(keyword))
        result[keyword] = isObject(value)
          ? Object.fromEntries(Object.entries(value).map(([name, one]) => [name, this.#translate(one, ALONE)]))
          : value;
    }
    if (Array.isArray(result.required))
      result.required = result.required.filter((name) => !readOnly.includes(name as string));
    if (this.#isOld && schema.nullable === true && typeof schema.type === 'string') result.type = [schema.type, 'null'];
    modernizeBounds(result);
    this.#check(schema);
    return use.isBase ? result : this.#discriminated(result, schema);
  }

  #check(schema: Node): void {
    if ('$dynamicRef' in schema) this.bundle.report(schema, ['$dynamicRef'], 'is not supported; use $ref');
    const { pattern, patternProperties } = schema;
    const patterns = Object.keys(isObject(patternProperties) ? patternProperties : {}).map((one) => [
      one,
      'patternProperties',
    ]);
    for (const [text = '', keyword = ''] of typeof pattern === 'string'
      ? [[pattern, 'pattern'], ...patterns]
      : patterns) {
      try {
        expressionOf(text);
      } catch (error) {
        this.bundle.report(schema, [keyword], `cannot be used: ${reasonOf(error)}`);
      }
    }
  }

  /** With a discriminator, a value is judged by the one choice that it names, so the violations are that choice's. */
  #discriminated(result: Node, schema: Node): Node {
    const [name, mapping] = ['propertyName', 'mapping'].map((key) => memberOf(schema.discriminator, key));
    const references = choicesOf(schema).flatMap((choice) => referenceIn(choice) ?? []);
    if (typeof name !== 'string' || references.length === 0 || references.length < choicesOf(schema).length)
      return result;
    const mapped = Object.entries(isObject(mapping) ? (mapping as Record<string, string>) : {});
    const cases = references.map((reference, at) => {
      const own = this.bundle.nameOf(reference);
      const values = mapped.filter(([, to]) => to === reference || to === own).map(([value]) => value);
      return { values: values.length > 0 ? values : [own], then: choicesOf(result)[at] as Json };
    });
    const naming = (values: string[]) => ({ required: [name], properties: { [name]: { enum: values } } });
    const rules = cases.map(({ values, then }) => ({ if: naming(values), then }));
    const rest = Object.entries(result).filter(([keyword]) => keyword !== (schema.oneOf ? 'oneOf' : 'anyOf'));
    const allOf = [...listOf(result.allOf), naming([...new Set(cases.flatMap(({ values }) => values))]), ...rules];
    return { ...Object.fromEntries(rest), allOf };
  }
}

/** OpenAPI 3.0 and draft 4 exclude a bound with a flag. */
function modernizeBounds(result: Node): void {
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (typeof result[exclusive] !== 'boolean') continue;
    const limit = result[exclusive] ? result[bound] : undefined;
    Reflect.deleteProperty(result, limit === undefined ? exclusive : bound);
    if (limit !== undefined) result[exclusive] = limit;
  }
}
