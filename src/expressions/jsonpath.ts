// Compiles JSONPath.
import { FunctionExpressionType, JSONPathEnvironment, type JSONPathQuery } from 'json-p3';
import { jsonQueryOf, keysOf } from '../formats/json-query.js';
import { JSON_NUMBER, writeJsonArray, type Json, type JsonDocument, type JsonPath } from '../formats/json.js';
import { MAX_DEPTH, Output, tooMuchOutput } from '../formats/limits.js';
import { anyAsJson, asJson } from './readings.js';
import type { Scene } from './scene.js';
import type { Expression, XPathSettings } from './expression.js';
import { fragmentAt } from './fragments.js';

/** RFC 9535. A path that can match several values gives them as an array. */
export const compileJsonPath = (source: string, settings: XPathSettings): Expression =>
  compileQuery(jsonQueryOf(source), settings);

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
  const asWritten = jsonQueryOf(source);
  const numeric = source.replace(BESIDE_NUMBER, (text, path?: string) => (path ? `numeric(${path})` : text));
  return compileQuery(numeric === source ? asWritten : withNumeric.compile(numeric), settings);
}

function compileQuery(query: JSONPathQuery, { root }: XPathSettings): Expression {
  const documentOf = (scene: Scene) =>
    scene.run.message.body.length === 0 ? undefined : scene.read(root === 'envelope' ? anyAsJson : asJson);
  return query.singularQuery() ? findingOne(keysOf(query), documentOf) : findingAll(query, documentOf);
}

/** The payload as JSON. Undefined where it is empty. */
type DocumentOf = (scene: Scene) => JsonDocument | undefined;

function findingOne(keys: JsonPath, documentOf: DocumentOf): Expression {
  return (scene) => {
    const document = scene.run.parsedPayload ?? documentOf(scene);
    return document && fragmentAt(document, keys);
  };
}

function findingAll(query: JSONPathQuery, documentOf: DocumentOf): Expression {
  return (scene) => {
    const document = documentOf(scene);
    if (!document) return undefined;
    const exactOf = ({ value, location }: { value: unknown; location: JsonPath }) =>
      document.exactPart(value as Json, location);
    const first = query.match(document.value);
    const all = () => {
      const output = new Output(scene.run.maxBody);
      writeJsonArray(mapped(query.lazyQuery(document.value), exactOf), output);
      return output.text;
    };
    let json: string | undefined;
    return {
      kind: 'json',
      isTrue: first !== undefined,
      get exact() {
        return Array.from(query.lazyQuery(document.value), (node, count) => {
          // As text, each takes at least a character and a comma.
          if (count * 2 > scene.run.maxBody) throw tooMuchOutput(scene.run.maxBody);
          return exactOf(node);
        });
      },
      get json() {
        return (json ??= all());
      },
      get text() {
        return (json ??= all());
      },
    };
  };
}

function* mapped<From, To>(items: Iterable<From>, change: (item: From) => To): Generator<To> {
  for (const item of items) yield change(item);
}
