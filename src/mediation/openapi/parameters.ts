// Checks a request's path, query, header and cookie parameters against an OpenAPI operation.
import { unescape } from 'node:querystring';
import { headerOf } from '../../proxy/message.js';
import { mediaTypeOf } from '../../formats/text.js';
import type { Verdict } from '../engines/violations.js';
import type { Json } from '../../formats/json.js';
import type { Snapshot } from '../../expressions/scene.js';
import type { Asked, Parameter } from './contract.js';
import { VALID, unlessMiswritten, violation, type Judges } from './judges.js';
import type { Shape } from './shape.js';
import { Fields, grouped, jsonIn, pairOf, readText } from './styles.js';

const decodeQuery = (text: string) => unescape(text.replaceAll('+', ' '));
const decodeCookie = (text: string) => unescape(text.replace(/^"(.*)"$/, '$1'));
const trimmed = (text: string) => text.trim();

function fieldsIn(text: string, separator: string, decode: (text: string) => string): Fields {
  const pairs = text.split(separator).map(trimmed).filter(Boolean).map(pairOf);
  return new Fields(grouped(pairs.map(([name, value]) => [decode(name), value])), decode);
}

/** A verdict on each of a request's parameters. */
export function judgeParameters(parameters: readonly Parameter[], run: Snapshot, asked: Asked, judges: Judges) {
  const { headers } = run.message;
  const sources: { query?: Fields; cookie?: Fields } = {};

  function read(parameter: Parameter, shape: Shape): Json | undefined {
    const { name, in: place, mediaType } = parameter;
    const asContent = (text: string | undefined) =>
      text === undefined ? text : mediaTypeOf(mediaType ?? '').isJson ? jsonIn(text) : shape.valueOf(text);
    if (place === 'path' || place === 'header') {
      const text = place === 'path' ? asked.path[name] : headerOf(headers, name);
      const decode = place === 'path' ? unescape : trimmed;
      if (text === undefined) return undefined;
      return mediaType ? asContent(decode(text)) : readText(text, name, parameter, shape, decode);
    }
    const fields = (sources[place] ??=
      place === 'query'
        ? fieldsIn(run.http?.query ?? '', '&', decodeQuery)
        : fieldsIn(headerOf(headers, 'Cookie') ?? '', ';', decodeCookie));
    if (parameter.allowEmptyValue && fields.values.get(name)?.every((text) => text === '')) return undefined;
    if (mediaType) return asContent(fields.text(name));
    const others = parameters.filter((other) => other !== parameter && other.in === place);
    return fields.read(name, parameter, shape, new Set(shape.allows('object') ? others.map((one) => one.name) : []));
  }

  return parameters.map((parameter): Verdict => {
    const path = `${parameter.in}.${parameter.name}`;
    const schema = judges(parameter.schema);
    return unlessMiswritten(path, () => {
      const value = read(parameter, schema.shape);
      if (value === undefined) return parameter.required ? violation(path, 'is required') : VALID;
      const verdict = schema.judge(value, path);
      // Digits may be meant as text where a schema takes both.
      const mayBeText = verdict.count > 0 && typeof value === 'number' && schema.shape.allows('string');
      return mayBeText && schema.judge(String(value), path).count === 0 ? VALID : verdict;
    });
  });
}
