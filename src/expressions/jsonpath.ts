import { jsonQueryOf } from '../formats/json-query.js';
import { writeJsonArray, type Json } from '../formats/json.js';
import { Output, tooMuchOutput } from '../formats/limits.js';
import { anyAsJson, asJson } from './readings.js';
import { LIGHT, needWorkerIf } from '../formats/workload.js';
import type { Expression, XPathSettings } from './expression.js';
import { jsonFragment } from './fragments.js';

/** RFC 9535. A path that can match several values gives them as an array. */
export function compileJsonPath(source: string, { root }: XPathSettings): Expression {
  const query = jsonQueryOf(source);
  const isSingular = query.singularQuery();
  return (scene) => {
    if (scene.run.message.body.length === 0) return undefined;
    const document = scene.read(root === 'envelope' ? anyAsJson : asJson);
    // Only what may hold an inexact number needs the second parse that keeps its digits.
    const exactOf = ({ value, location }: { value: unknown; location: readonly (string | number)[] }) =>
      document.isExact(value as Json)
        ? (value as Json)
        : location.reduce((parent, key) => (parent as Record<string, Json>)[key] as Json, document.exact);
    // `match` stops at the first, but costs a generator for each segment.
    const first = isSingular ? query.query(document.value).nodes[0] : query.match(document.value);
    if (isSingular) return first && jsonFragment(exactOf(first));
    const all = () => {
      const output = new Output(scene.run.maxBody);
      writeJsonArray(mapped(query.lazyQuery(document.value), exactOf), output);
      return output.text;
    };
    let json: string | undefined;
    return {
      isTrue: first !== undefined,
      get exact() {
        return Array.from(query.lazyQuery(document.value), (node, count) => {
          needWorkerIf(count > LIGHT.nodes);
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
