// The log, payloadFactory and makefault mediators.
import { endsInQuotes } from '../../../expressions/escaping/json.js';
import { isJsonTemplate } from '../../../expressions/payload-template.js';
import { SOAP_NAMESPACES } from '../../../formats/soap.js';
import { escapeXml } from '../../../formats/xml-text.js';
import type { Tag } from '../../project/tag.js';
import { wso2 } from '../expressions/building.js';
import { literal, lookup, template, type Expression, type Template } from '../expressions/expression.js';
import { inlineTemplate, isJsonExpression, templateOf, translateExpression } from '../expressions/index.js';
import { argumentsOf, startingVariable } from '../expressions/xpath-shapes.js';
import { change, type Flow, type Mediator } from '../flow.js';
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
    hasId && template('MessageID: ', lookup('request', 'id')),
    message &&
      inlineTemplate(message.text, (one) =>
        one[1] === '{' ? translateExpression(one, message, flow, use) : undefined,
      ),
    level !== 'custom' && flow.source.isHttp && template('To: ', lookup('request', 'path')),
    level !== 'custom' && template(`Direction: ${end.state.phase}`),
    ...tag.all('property').map((one) => template(`${one.required('name')} = `, templateOf(one, flow, use) ?? '')),
    (level === 'full' || hasPayload) && template('Payload: ', lookup('message', 'preview')),
  ];
  if (level === 'headers')
    flow.translation.report.note(tag.location, 'SOAP headers are not logged, since they often hold credentials');
  const separator = tag.raw('separator') || ', ';
  const filled = parts.filter((part) => part && part.text !== '') as Template[];
  const line = template(...filled.flatMap((part, at) => (at === 0 ? [part] : [separator, part])));
  flow.emit(end, tag, { log: line, level: LEVELS[tag.attribute('category')?.toUpperCase() ?? ''] });
};

interface Argument {
  readonly expression: Expression;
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

const isJson = (format: Template) => isJsonTemplate(template(format.outline('0')).print());

/** JSON or XML that the files themselves spell is copied. A message's own text never is. */
function markupIn(expression: Expression, values: readonly string[] | undefined): Argument | undefined {
  const isJsonText = (value: string) => /^\s*[[{]/.test(value) && isJson(template(value));
  const isXml = (value: string) => /^\s*<([\w:.-]+)(\s[^>]*)?(\/|>.*<\/\1)>\s*$/s.test(value);
  const mayBe = values?.every(isJsonText) ? 'json' : values?.every(isXml) ? 'xml' : undefined;
  return mayBe && { expression: wso2`exists(${expression}) ? as(${expression}, ${mayBe}) : ${expression}`, mayBe };
}

function argumentOf(tag: Tag, flow: Flow): Argument {
  const written = tag.attribute('expression');
  const evaluator = tag.attribute('evaluator');
  const isLiteral = tag.attribute('literal') === 'true';
  if (!written) {
    const value = tag.raw('value') ?? tag.refuse('<arg> needs a value or an expression');
    return (!isLiteral && markupIn(literal(value), [value])) || { expression: literal(value) };
  }
  const source = evaluator === 'json' && !/^(json-eval|\$\{)/.test(written) ? `json-eval(${written})` : written;
  const expression = translateExpression(source, tag, flow);
  if (isLiteral) return { expression: wso2`string(${expression})` };
  const fixed = markupIn(expression, flow.translation.usage.valuesOf(expression.variable));
  const mayBeNodes = startingVariable(expression) ?? argumentsOf('trimmed', expression);
  return (
    fixed ?? {
      expression,
      mayBe: isJsonExpression(source) ? 'json' : mayBeNodes ? 'xml' : undefined,
    }
  );
}

/** JSON in an XML format becomes elements, and XML in a JSON format an object, unless it stands in quotes. */
function inFormat({ expression, mayBe }: Argument, mediaType: string, before: string): Expression {
  if (!mayBe || mayBe === mediaType || mediaType === 'text' || /["']/.test(before.slice(-1))) return expression;
  const value = expression.isJsonPath ? wso2`keepNull(${expression})` : expression;
  return mediaType === 'xml' ? wso2`toXml(${value})` : wso2`toJson(${value})`;
}

/** Fixed text that no format would escape is written out, unless JSON would put it in quotes. */
function spelledOut({ text }: Expression, mediaType: string, before: string): string | undefined {
  const isText = mediaType === 'json' ? endsInQuotes(before) : mediaType === 'text' || before.includes('<');
  return isText && /^[\p{L}\d .,:;!?()/@_-]+$/u.test(text ?? '') ? text : undefined;
}

const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"' };

/** An expression in a format that was written out again as XML. */
const unescaped = (xml: string) => xml.replace(/&(lt|gt|amp|quot);/g, (_all, name: string) => ENTITIES[name] ?? '');

function hasValueInSingleQuotes(format: Template): boolean {
  const strings = format.outline('\0').match(/"(?:\\.|[^"\\])*"|'[^']*'/g) ?? [];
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
  const filledIn = (text: string, type: string) =>
    inlineTemplate(text, (one, before) => {
      const argument =
        one[1] === '{'
          ? inlineArgument(type === 'xml' && format.children.length > 0 ? unescaped(one) : one, format, flow)
          : args[Number(one.slice(1)) - 1];
      return argument && (spelledOut(argument.expression, type, before) ?? inFormat(argument, type, before));
    });
  const key = format.attribute('key');
  const [root] = format.children;
  forgetType(tag, end, flow);

  if (root?.namespace === TEXT_WRAPPER && root.name === 'text') {
    return flow.emit(end, tag, { payload: filledIn(root.done().text, 'text'), contentType: 'text/plain' });
  }
  if (root?.namespace === MAP_WRAPPER) {
    root.done();
    const members = root.children.map(({ name, text }, at) =>
      template(at === 0 ? '' : ', ', `${JSON.stringify(name)}: `, filledIn(JSON.stringify(text), 'text')),
    );
    change(end, { jms: { ...end.state.jms, body: 'map' } });
    return flow.emit(end, tag, { payload: template('{ ', ...members, ' }') });
  }
  const written = key
    ? (translation.project.resource(key, format) ?? translation.project.refuseMissing('format', key, format)).text
    : root
      ? format.innerXml()
      : format.text;
  const payload = filledIn(mediaType === 'json' ? written.replace(/\s*\n\s*/g, ' ') : written, mediaType);
  const looks = /^(\{(?!\{)|\[)/.test(payload.opening) ? 'json' : payload.opening.startsWith('<') ? 'xml' : 'text';
  const contentType =
    mediaType === looks ? undefined : mediaType === 'text' ? 'text/plain' : `application/${mediaType}`;
  const unchecked = (mediaType === 'json' && !isJson(payload)) || undefined;
  if (unchecked && hasValueInSingleQuotes(payload))
    format.refuse('a value between single quotes cannot be kept text in JSON; use double quotes');
  if (unchecked) translation.report.note(format.location, 'this is not valid JSON, and is sent as it is, as in WSO2');
  flow.emit(end, tag, { payload, contentType, unchecked, keepEnvelope: mediaType === 'xml' || undefined });
};

function faultCode(tag: Tag | undefined, flow: Flow): Template | undefined {
  const value = tag?.attribute('value');
  if (!tag || !value) return tag && templateOf(tag, flow);
  const [name = '', prefix] = value.split(':').reverse();
  const namespace = prefix && (tag.namespaceOf(prefix) ?? tag.refuse(`the prefix "${prefix}" is not declared`));
  const isStandard = !namespace || Object.values<string>(SOAP_NAMESPACES).includes(namespace);
  return template(isStandard ? name : `{${namespace}}${name}`);
}

const unlessEmpty = (text: string | undefined) => (text ? template(text) : undefined);

function faultDetail(tag: Tag | undefined, flow: Flow): Template | undefined {
  if (!tag) return undefined;
  return templateOf(tag, flow) ?? unlessEmpty(tag.children.length > 0 ? tag.innerXml() : escapeXml(tag.text));
}

const makefault: Mediator = (tag, end, flow) => {
  const version = tag.attribute('version');
  if (version && !/^(soap1[12]|pox)$/.test(version)) tag.refuse('the version of a fault must be soap11, soap12 or pox');
  const reasonTag = tag.child('reason');
  const reason = (reasonTag && templateOf(reasonTag, flow)) ?? template();
  const code = faultCode(tag.child('code'), flow);
  const detail = faultDetail(tag.child('detail'), flow);
  if (version === 'pox') {
    const text = reasonTag?.attribute('expression') ? reason : escapeXml(reasonTag?.raw('value') ?? '');
    const isXml = tag.child('detail')?.children.length === 1;
    flow.emit(end, tag, {
      payload: isXml && detail ? detail : template('<Exception>', detail ?? text, '</Exception>'),
    });
    flow.emit(end, tag, { set: { status: 500 } });
  } else {
    const actor = unlessEmpty(tag.child('role')?.text);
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
