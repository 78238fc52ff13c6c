// Compiles JSONPath.
import { FunctionExpressionType, JSONPathEnvironment, type JSONPathQuery } from 'json-p3';
import { jsonQueryOf, keysOf } from '../formats/json-query.js';
import { JSON_NUMBER, valueAt, writeJsonArray, type Json, type JsonDocument, type JsonPath } from '../formats/json.js';
import { MAX_DEPTH, Output, tooMuchOutput } from '../formats/limits.js';
import { LongNumbers, mayHaveLongNumbers } from '../formats/long-numbers.js';
import { anyAsJson, asJson } from './readings.js';
import type { Scene } from './scene.js';
import type { Expression, XPathSettings } from './expression.js';
import { fragmentAt } from './fragments.js';
import type { JsonValue } from './values.js';

/** RFC 9535. A path that can match several values gives them as an array. */
export const compileJsonPath = (source: string, settings: XPathSettings): Expression =>
  compileQuery(source, jsonQueryOf, settings);

const QUOTED = String.raw`'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"`;
const ONE_VALUE = String.raw`[@$](?:\.[\w\u0080-\uffff-]+|\[\s*(?:-?\d+|${QUOTED})\s*\])*`;
/** A path that a filter orders against a number. Quoted text is matched too, so that nothing is found inside it. */
const BESIDE_NUMBER = new RegExp(
  String.raw`${QUOTED}|(${ONE_VALUE}(?=\s*[<>]=?\s*-?\d)|(?<=[^\w.-]-?\d[\d.eE+-]*\s*[<>]=?\s*)${ONE_VALUE}(?=\s*[)\],&|]))`,
  'gs',
);

const withNumeric = new JSONPathEnvironment({ maxRecursionDepth: MAX_DEPTH + 2 });
withNumeric.functionRegister.set('numeric', {
  argTypes: [FunctionExpressionType.ValueType],
  returnType: FunctionExpressionType.ValueType,
  call: (value: unknown) => (typeof value === 'string' && JSON_NUMBER.test(value.trim()) ? Number(value) : value),
});

/** By the RFC, "5000" is not more than 1000. In a condition it is, as in a formula, so that no caller can quote its way past one. */
export function compileJsonPathCondition(source: string, settings: XPathSettings): Expression {
  // A mistake is reported in the words of the path as it was written.
  jsonQueryOf(source);
  const numeric = source.replace(BESIDE_NUMBER, (text, path?: string) => (path ? `numeric(${path})` : text));
  return compileQuery(numeric, numeric === source ? jsonQueryOf : (text) => withNumeric.compile(text), settings);
}

type Compile = (source: string) => JSONPathQuery;

function compileQuery(source: string, compile: Compile, { root }: XPathSettings): Expression {
  const query = compile(source);
  const documentOf = (scene: Scene) =>
    scene.run.message.body.length === 0 ? undefined : scene.read(root === 'envelope' ? anyAsJson : asJson);
  if (query.singularQuery()) return findingOne(keysOf(query), documentOf);
  const hasFilter = source.includes('?');
  return findingAll(documentOf, (document) =>
    hasFilter && mayHaveLongNumbers(document.text)
      ? searchAmongLongNumbers(document, source, query, compile)
      : { query, searched: document.value },
  );
}

/** A query, and the value that it is run on. */
interface Search {
  readonly query: JSONPathQuery;
  readonly searched: Json;
}

/** A number that a filter compares with. Quoted text is matched too, so that nothing is found inside it. */
const LITERAL_NUMBER = new RegExp(String.raw`${QUOTED}|(?<![\w.\u0080-\uffff])\d[\d.]*(?:[eE][-+]?\d+)?`, 'gs');

/** The library compares doubles, in which neighbouring ids are equal. So it is given a stand-in for each. */
function searchAmongLongNumbers(
  document: JsonDocument,
  source: string,
  query: JSONPathQuery,
  compile: Compile,
): Search {
  const numbers = new LongNumbers(() => [source, document.text]);
  const searched = numbers.valueOf(document);
  const respelled = source.replace(LITERAL_NUMBER, (text) => String(numbers.numberFor(text) ?? text));
  return { query: respelled === source ? query : compile(respelled), searched };
}

/** The payload as JSON. Undefined where it is empty. */
type DocumentOf = (scene: Scene) => JsonDocument | undefined;

function findingOne(keys: JsonPath, documentOf: DocumentOf): Expression {
  return (scene) => {
    const document = scene.run.parsedPayload ?? documentOf(scene);
    return document && fragmentAt(document, keys);
  };
}

function findingAll(documentOf: DocumentOf, searchIn: (document: JsonDocument) => Search): Expression {
  return (scene) => {
    const document = documentOf(scene);
    return document && new Matches(document, searchIn(document), scene.run.maxBody);
  };
}

/** All that a query finds, as an array. It searches only when it is read, since a condition needs no more than the first. */
class Matches implements JsonValue {
  readonly kind = 'json';
  #json: string | undefined;

  constructor(
    private readonly document: JsonDocument,
    private readonly search: Search,
    private readonly limit: number,
  ) {}

  get isTrue(): boolean {
    return this.search.query.match(this.search.searched) !== undefined;
  }

  get exact(): Json {
    return Array.from(this.#exactItems(), (item, count) => {
      // As text, each takes at least a character and a comma.
      if (count * 2 > this.limit) throw tooMuchOutput(this.limit);
      return item;
    });
  }

  get json(): string {
    if (this.#json !== undefined) return this.#json;
    const output = new Output(this.limit);
    writeJsonArray(this.#exactItems(), output);
    return (this.#json = output.text);
  }

  get text(): string {
    return this.json;
  }

  *#exactItems(): Generator<Json> {
    const { document } = this;
    const { query, searched } = this.search;
    for (const { value, location } of query.lazyQuery(searched)) {
      yield searched === document.value
        ? document.exactPart(value as Json, location)
        : (valueAt(document.exact, location) as Json);
    }
  }
}
