// The log, payloadFactory and makefault mediators.
import { isJsonPath } from '../../../expressions/compile.js';
import { splitTemplate } from '../../../expressions/template.js';
import { isJsonTemplate } from '../../../expressions/payload-template.js';
import { escapeXml, SOAP_NAMESPACES } from '../../../formats/soap.js';
import { formulaOf, wso2 } from '../expressions/formulas.js';
import {
  inlineTemplate,
  isJsonExpression,
  placeholder,
  plain,
  templateOf,
  translateExpression,
} from '../expressions/index.js';
import { change, type Flow, type Mediator } from '../flow.js';
import { literal } from '../lookups.js';
import type { Tag } from '../../project/tag.js';
import { forgetType } from './formatting.js';

const LEVELS: Record<string, string> = { TRACE: 'debug', DEBUG: 'debug', WARN: 'warn', ERROR: 'error', FATAL: 'error' };
const MAP_WRAPPER = 'http://axis.apache.org/axis2/java/transports/jms/map-payload';
const TEXT_WRAPPER = 'http://ws.apache.org/commons/ns/payload';

const log: Mediator = (tag, end, flow) => {
  const message = tag.child('message');
  const [hasId, hasPayload] = ['logMessageID', 'logFullPayload'].map((name) => tag.attribute(name) === 'true');
  const level = tag.attribute('level')?.toLowerCase() ?? (message ? 'custom' : 'simple');
  const use = { isLogged: true };
  const parts = [
    hasId && `MessageID: ${placeholder('$request.id')}`,
    message &&
      inlineTemplate(message.text, (one) =>
        one[1] === '{' ? translateExpression(one, message, flow, use) : undefined,
      ),
    level !== 'custom' && flow.source.isHttp && `To: ${placeholder('$request.path')}`,
    level !== 'custom' && `Direction: ${end.state.phase}`,
    ...tag.all('property').map((one) => `${plain(one.required('name'))} = ${templateOf(one, flow, use) ?? ''}`),
    (level === 'full' || hasPayload) && `Payload: ${placeholder('$message.preview')}`,
  ];
  if (level === 'headers')
    flow.translation.report.note(tag.location, 'SOAP headers are not logged, since they often hold credentials');
  const line = parts.filter(Boolean).join(plain(tag.raw('separator') || ', '));
  flow.emit(end, tag, { log: line, level: LEVELS[tag.attribute('category')?.toUpperCase() ?? ''] });
};

interface Argument {
  readonly expression: string;
  /** What its value may be besides text, which a format of the other kind then converts. */
  readonly mayBe?: 'json' | 'xml' | 'either';
}

function inlineArgument(written: string, tag: Tag, flow: Flow): Argument {
  const expression = translateExpression(written, tag, flow);
  const variable = /^\$\{\s*vars\.([\w-]+)\s*\}$/.exec(written)?.[1];
  const types = variable === undefined ? undefined : flow.translation.usage.variables.get(variable);
  const isText = types
    ? String([...types]) === 'STRING'
    : /^\$\{\s*(prop|params|headers|configs)[\w.-]*\s*\}$/.test(written);
  return { expression, mayBe: isText ? undefined : 'either' };
}

/** JSON or XML that the files themselves spell is copied. A message's own text never is. */
function markupIn(expression: string, values: readonly string[] | undefined): Argument | undefined {
  const isJson = (value: string) => /^\s*[[{]/.test(value) && isJsonTemplate(plain(value));
  const isXml = (value: string) => /^\s*<([\w:.-]+)(\s[^>]*)?(\/|>.*<\/\1)>\s*$/s.test(value);
  const mayBe = values?.every(isJson) ? 'json' : values?.every(isXml) ? 'xml' : undefined;
  const value = formulaOf(expression);
  return mayBe && { expression: wso2(`exists(${value}) ? as(${value}, '${mayBe}') : ${value}`), mayBe };
}

function argumentOf(tag: Tag, flow: Flow): Argument {
  const [written, evaluator] = [tag.attribute('expression'), tag.attribute('evaluator')];
  const isLiteral = tag.attribute('literal') === 'true';
  if (!written) {
    const value = tag.raw('value') ?? tag.refuse('<arg> needs a value or an expression');
    return (!isLiteral && markupIn(literal(value), [value])) || { expression: literal(value) };
  }
  const source = evaluator === 'json' && !/^(json-eval|\$\{)/.test(written) ? `json-eval(${written})` : written;
  const expression = translateExpression(source, tag, flow);
  if (isLiteral) return { expression: wso2(`string(${formulaOf(expression)})`) };
  const fixed = markupIn(expression, flow.translation.usage.valuesOf(/^\$var\.([\w.-]+)$/.exec(expression)?.[1]));
  return (
    fixed ?? {
      expression,
      mayBe: isJsonExpression(source) ? 'json' : /^(trimmed\(|\$var\.)/.test(expression) ? 'xml' : undefined,
    }
  );
}

/** JSON in an XML format becomes elements, and XML in a JSON format an object, unless it stands in quotes. */
function inFormat({ expression, mayBe }: Argument, mediaType: string, before: string): string {
  if (!mayBe || mayBe === mediaType || mediaType === 'text' || /["']/.test(before.slice(-1))) return expression;
  const formula = isJsonPath(expression) ? `keepNull(${formulaOf(expression)})` : formulaOf(expression);
  return wso2(`${mediaType === 'xml' ? 'toXml' : 'toJson'}(${formula})`);
}

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"' };

/** An expression in a format that was written out again as XML. */
const unescaped = (xml: string) => xml.replace(/&(lt|gt|amp|quot);/g, (_all, name: string) => ENTITIES[name] ?? '');

function hasValueInSingleQuotes(template: string): boolean {
  const outline = splitTemplate(template).map((part, at) => (at % 2 === 0 ? part : '\0'));
  const strings = outline.join('').match(/"(?:\\.|[^"\\])*"|'[^']*'/g) ?? [];
  return strings.some((one) => one.startsWith("'") && one.includes('\0'));
}

const payloadFactory: Mediator = (tag, end, flow) => {
  const { translation } = flow;
  if (/freemarker/i.test(tag.attribute('template-type') ?? '')) {
    tag.refuse('FreeMarker templates are not supported; use the default template type, with arguments');
  }
  const mediaType = tag.attribute('media-type') ?? 'xml';
  const format = tag.child('format') ?? tag.refuse('<payloadFactory> needs a <format>');
  const args = (tag.child('args')?.all('arg') ?? []).map((one) => argumentOf(one, flow));
  const template = (text: string, type = 'text') =>
    inlineTemplate(text, (one, before) => {
      const argument =
        one[1] === '{'
          ? inlineArgument(type === 'xml' && format.children.length > 0 ? unescaped(one) : one, format, flow)
          : args[Number(one.slice(1)) - 1];
      return argument && inFormat(argument, type, before);
    });
  const key = format.attribute('key');
  const [root] = format.children;
  forgetType(tag, end, flow);

  if (root?.namespace === TEXT_WRAPPER && root.name === 'text') {
    return flow.emit(end, tag, { payload: template(root.done().text), contentType: 'text/plain' });
  }
  if (root?.namespace === MAP_WRAPPER) {
    root.done();
    const members = root.children.map(({ name, text }) => `${JSON.stringify(name)}: ${template(JSON.stringify(text))}`);
    change(end, { jms: { ...end.state.jms, body: 'map' } });
    return flow.emit(end, tag, { payload: `{ ${members.join(', ')} }` });
  }
  const written = key
    ? (translation.project.resource(key, format) ?? translation.project.refuseMissing('format', key, format)).text
    : root
      ? format.innerXml()
      : format.text;
  const payload = template(mediaType === 'json' ? written.replace(/\s*\n\s*/g, ' ') : written, mediaType);
  const looks = /^(\{(?!\{ )|\[)/.test(payload) ? 'json' : payload.startsWith('<') ? 'xml' : 'text';
  const contentType =
    mediaType === looks ? undefined : mediaType === 'text' ? 'text/plain' : `application/${mediaType}`;
  const unchecked = (mediaType === 'json' && !isJsonTemplate(payload)) || undefined;
  if (unchecked && hasValueInSingleQuotes(payload))
    format.refuse('a value between single quotes cannot be kept text in JSON; use double quotes');
  if (unchecked) translation.report.note(format.location, 'this is not valid JSON, and is sent as it is, as in WSO2');
  flow.emit(end, tag, { payload, contentType, unchecked, keepEnvelope: mediaType === 'xml' || undefined });
};

function faultCode(tag: Tag | undefined, flow: Flow): string | undefined {
  const value = tag?.attribute('value');
  if (!tag || !value) return tag && templateOf(tag, flow);
  const [name = '', prefix] = value.split(':').reverse();
  const namespace = prefix && (tag.namespaceOf(prefix) ?? tag.refuse(`the prefix "${prefix}" is not declared`));
  const isStandard = !namespace || Object.values<string>(SOAP_NAMESPACES).includes(namespace);
  return isStandard ? name : `{${namespace}}${name}`;
}

function faultDetail(tag: Tag | undefined, flow: Flow): string | undefined {
  if (!tag) return undefined;
  return templateOf(tag, flow) ?? (plain(tag.children.length > 0 ? tag.innerXml() : escapeXml(tag.text)) || undefined);
}

const makefault: Mediator = (tag, end, flow) => {
  const version = tag.attribute('version');
  if (version && !/^(soap1[12]|pox)$/.test(version)) tag.refuse('the version of a fault must be soap11, soap12 or pox');
  const reasonTag = tag.child('reason');
  const reason = (reasonTag && templateOf(reasonTag, flow)) ?? '';
  const [code, detail] = [faultCode(tag.child('code'), flow), faultDetail(tag.child('detail'), flow)];
  if (version === 'pox') {
    const text = reasonTag?.attribute('expression') ? reason : plain(escapeXml(reasonTag?.raw('value') ?? ''));
    const isXml = tag.child('detail')?.children.length === 1;
    flow.emit(end, tag, { payload: isXml ? detail : `<Exception>${detail ?? text}</Exception>` });
    flow.emit(end, tag, { set: { status: 500 } });
  } else {
    const actor = plain(tag.child('role')?.text ?? '') || undefined;
    const node = tag.child('node');
    if (node?.text) flow.translation.report.note(node.location, "a fault's node is left out");

    flow.emit(end, tag, { soapFault: reason, version: version?.replace(/soap(1)(\d)/, '$1.$2'), code, actor, detail });
  }
  tag.attribute('response');
  const { contentType } = end.state;
  forgetType(tag, end, flow);
  change(end, { isResponse: true, hasStatus: end.state.phase === 'fault', contentType });
};

export const CONTENT_MEDIATORS: Record<string, Mediator> = { log, payloadFactory, makefault };
