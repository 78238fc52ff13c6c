import { JSONPathEnvironment } from 'json-p3';
import { reasonOf } from '../../fault.js';
import type { XPathSettings } from '../definitions.js';
import { parseJson, writeJson, type Json } from '../payloads/json.js';
import { MAX_DEPTH } from '../payloads/limits.js';
import type { Expression } from './values.js';

const environment = new JSONPathEnvironment({ maxRecursionDepth: MAX_DEPTH + 2 });

/** RFC 9535. A path that can match several values gives them as an array. */
export async function compileJsonPath(source: string, { root }: XPathSettings): Promise<Expression> {
  const query = parse(source);
  const read = root === 'envelope' ? (await import('../payloads/envelope.js')).parseAsJson : parseJson;
  const isSingular = query.singularQuery();
  return (run) => {
    if (run.message.body.length === 0) return undefined;
    const { value, exact } = run.read(read);
    const exactAt = (location: readonly (string | number)[]) =>
      location.reduce((parent, key) => (parent as Record<string, Json>)[key] as Json, exact);
    const matches = Array.from(query.lazyQuery(value), ({ location }) => exactAt(location));
    const found = isSingular ? matches[0] : matches;
    if (found === undefined) return undefined;
    const json = writeJson(found);
    const text = json.startsWith('"') ? (found as string) : json;
    const isTrue = isSingular ? !['null', 'false', '0', '""'].includes(json) : matches.length > 0;
    return { json, text, isTrue };
  };
}

function parse(source: string) {
  try {
    return environment.compile(source);
  } catch (error) {
    const hint = /[<>=]/.test(source.replace(/\[.*\]/s, '')) ? "; to compare a value, write json('$.total') > 100" : '';
    throw new Error(`${source} is not JSONPath: ${reasonOf(error)}${hint}`);
  }
}
