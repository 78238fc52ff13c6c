// xslt, validate and jsontransform.
import { escapeXml } from '../../../formats/xml-text.js';
import type { Resource } from '../../project/index.js';
import type { Tag } from '../../project/tag.js';
import { wso2 } from '../expressions/building.js';
import { template, variable } from '../expressions/expression.js';
import { isJsonExpression, patternOf, templateOf, translateExpression } from '../expressions/index.js';
import type { End, Flow, Mediator } from '../flow.js';
import { resourceAt, sourceOf, stepByKey } from '../keys.js';
import { variableName } from '../lookups.js';
import type { Mapping, Source, Step } from '../steps.js';
import { keepType } from './formatting.js';

type Imports = Record<string, Source>;

const FIRST_IN_BODY = '$body/*[1]';
const STYLESHEET = { what: 'stylesheet', looks: /<(\w+:)?(stylesheet|transform)\s/ };
const MAY_SORT = /<([\w.-]+:)?(sort|include|import)[\s/>]/;
const SCHEMA = { what: 'schema', looks: /<(\w+:)?schema\s|^\s*\{.*"(\$schema|type|properties)"\s*:/s };

const isXml = ({ text }: Resource) => text.startsWith('<');

function importsOf(tag: Tag, flow: Flow): Imports {
  const imports = tag.all('resource').map((one) => {
    return [one.required('location'), sourceOf(resourceAt(one.required('key'), 'resource', one, flow))];
  });
  return Object.fromEntries(imports) as Imports;
}

function noteSettings(tag: Tag, { translation }: Flow): void {
  for (const { location, name } of [...tag.all('feature'), ...tag.all('attribute')].map((one) => one.done()))
    translation.report.note(location, `this ${name} is for Java's XML libraries, and has no effect here`);
}

const emitAll = (steps: Step[], tag: Tag, end: End, flow: Flow) => steps.forEach((step) => flow.emit(end, tag, step));

const xslt: Mediator = (tag, end, flow) => {
  const source = tag.attribute('source');
  const target = tag.attribute('target');
  const select = translateExpression(source ?? FIRST_IN_BODY, tag, flow, { keepsNodes: true });
  const parameters = Object.fromEntries(
    tag.all('property').map((one) => [one.required('name'), templateOf(one, flow)]),
  );
  const imports = importsOf(tag, flow);
  const into = target && variableName(target);
  noteSettings(tag, flow);
  tag.attribute('useCache');
  const steps = stepByKey(tag.required('key'), STYLESHEET, tag, flow, (stylesheet) => [
    flow.translation.from(tag, {
      xslt: sourceOf(stylesheet),
      select,
      parameters,
      imports,
      into,
      inPlace: !into || undefined,
      sortByCodePoint: MAY_SORT.test(stylesheet.text) || undefined,
    }),
  ]);
  if (into) {
    const value = variable(into);
    const isMarkup = wso2`matches(${value}, ${String.raw`(?s)\s*<.*`}) ? as(${value}, 'xml') : ${value}`;
    if (!flow.translation.usage.properties.has('transform.xslt.result.disableBuild'))
      steps.push({ setVariable: { [into]: template(isMarkup) } });
  } else keepType(tag, end, flow);
  // With nothing in the Body, the mediator does nothing.
  emitAll(source ? steps : [{ if: select, then: steps }], tag, end, flow);
};

/** One schema that takes in several. */
function joinedSchemas(schemas: readonly Resource[]): { validate: Source; imports: Imports } {
  const namespaces = schemas.map(
    ({ text }) => /<(?:\w+:)?schema\s[^>]*?targetNamespace\s*=\s*["']([^"']*)/.exec(text)?.[1],
  );
  const wrap = (inner: string, more = '') =>
    `<schema xmlns="http://www.w3.org/2001/XMLSchema"${more}>${inner}</schema>`;
  const imports: Imports = {};
  const parts = [...new Set(namespaces)].map((namespace, group) => {
    const includes = schemas.flatMap((schema, at) => {
      if (namespaces[at] !== namespace) return [];
      imports[`schema-${at + 1}/main.xsd`] = sourceOf(schema);
      return [`<include schemaLocation="schema-${at + 1}/main.xsd"/>`];
    });
    if (!namespace) return includes.join('');
    imports[`namespace-${group + 1}.xsd`] = {
      text: wrap(includes.join(''), ` targetNamespace="${escapeXml(namespace)}"`),
    };
    return `<import namespace="${escapeXml(namespace)}" schemaLocation="namespace-${group + 1}.xsd"/>`;
  });
  return { validate: { text: wrap(parts.join('')) }, imports };
}

const FIRST_VIOLATION = template(variable('violations.0.path'), ' ', variable('violations.0.message'));

const validate: Mediator = (tag, end, flow) => {
  const source = tag.attribute('source');
  const keys = tag.all('schema').map((one) => one.required('key'));
  const onFail = tag.child('on-fail') ?? tag.refuse('<validate> needs an <on-fail>');
  const imports = importsOf(tag, flow);
  noteSettings(tag, flow);
  tag.attribute('cache-schema');
  const selectFor = (isXsd: boolean) => {
    if (source && isXsd === isJsonExpression(source))
      tag.refuse(`the source for ${isXsd ? 'an XSD must be XPath' : 'a JSON Schema must be json-eval() or ${…}'}`);
    const select = translateExpression(source ?? (isXsd ? FIRST_IN_BODY : 'json-eval($)'), tag, flow, {
      keepsNodes: true,
    });
    // WSO2 checks an empty object where there is no JSON.
    return !isXsd && select.isWholeJson ? wso2`exists($) ? $ : object('{}')` : select;
  };
  const onInvalid: Step[] = [
    { setVariable: { ERROR_MESSAGE: FIRST_VIOLATION, ERROR_DETAIL: template(variable('violations')) } },
  ];
  const stepFor = (schemas: readonly Resource[]): Step[] => {
    const last = schemas.at(-1) as Resource;
    const joined =
      isXml(last) && schemas.length > 1 ? joinedSchemas(schemas) : { validate: sourceOf(last), imports: {} };
    const select = selectFor(isXml(last));
    const draft = isXml(last) ? undefined : 4;
    return [
      flow.translation.from(tag, { ...joined, imports: { ...imports, ...joined.imports }, select, draft, onInvalid }),
    ];
  };
  const [only = tag.refuse('<validate> needs a <schema>'), second] = keys;
  const steps = second
    ? stepFor(keys.map((key) => resourceAt(key, 'schema', tag, flow)))
    : stepByKey(only, SCHEMA, tag, flow, (schema) => stepFor([schema]));
  emitAll(steps, tag, end, flow);
  const ends = flow.run(onFail, { steps: onInvalid, state: end.state });
  return flow.join(end, [{ steps: [], state: end.state }, ...ends]).length === 1
    ? [end]
    : separately(tag, end, onInvalid, ends, flow);
};

/** Where `<on-fail>` goes on in another state, it moves to a branch of its own, and valid messages to the other. */
function separately(tag: Tag, end: End, onInvalid: Step[], ends: End[], flow: Flow): End[] {
  const [invalid, valid]: [Step[], Step[]] = [onInvalid.splice(0), []];
  onInvalid.push({ log: template('the message does not fit its schema'), level: 'debug' });
  end.steps.splice(-1, 0, { removeVariable: 'violations' });
  end.steps.push(flow.translation.from(tag, { if: variable('violations'), then: invalid, else: valid }));
  const moved = ends.map((open) => (open.steps === onInvalid ? { ...open, steps: invalid } : open));
  return [{ steps: valid, state: end.state }, ...moved];
}

const isTrue = (one: Tag) => one.required('value').toLowerCase() === 'true';

/** What each of WSO2's settings, after `synapse.commons.`, adds to the style of `convert`. Undefined refuses that value. */
const STYLES: Record<string, (setting: Tag) => Mapping | undefined> = {
  'json.output.autoPrimitive': (one) => (isTrue(one) ? {} : { keepsAll: true }),
  'json.output.disableAutoPrimitive.regex': (one) => ({ keepText: patternOf(one, 'value').pattern }),
  'json.json.output.disableAutoPrimitive.customReplaceRegex': () => undefined,
  'json.json.output.disableAutoPrimitive.customReplaceSequence': () => undefined,
  'json.preserve.namespace': (one) => ({ keepsPrefixes: isTrue(one) }),
  'json.output.namespaceSepChar': (one) => ({ separator: one.required('value')[0] }),
  'json.output.enableNSDeclarations': (one) => ({ declarations: isTrue(one) || undefined }),
  'json.output.jsonoutAutoArray': (one) => (isTrue(one) ? {} : undefined),
  'json.output.jsonoutMultiplePI': (one) => (isTrue(one) ? {} : undefined),
  'json.buildValidNCNames': (one) => (isTrue(one), {}),
  enableXmlNilReadWrite: (one) => ({ nil: isTrue(one) || undefined }),
  enableXmlNullForEmptyElement: (one) => ({ empty: isTrue(one) ? undefined : 'text' }),
};

function styleBy(setting: Tag, { translation }: Flow): Mapping {
  const name = setting.required('name');
  const key = /^synapse\.commons\.(.*)$/s.exec(name)?.[1] ?? '';
  if (!Object.hasOwn(STYLES, key)) {
    translation.report.note(
      setting.done().location,
      `<jsontransform> has no setting ${name}, so it does nothing, in WSO2 too`,
    );
    return {};
  }
  return (
    STYLES[key]?.(setting) ?? setting.refuse(`this value of ${name} is not supported; shape the JSON with a script`)
  );
}

function styleOf(settings: readonly Tag[], flow: Flow): Mapping {
  const { keepsAll, keepsPrefixes, separator, keepText, ...style } = settings.reduce<Mapping>(
    (all, one) => ({ ...all, ...styleBy(one, flow) }),
    {},
  );
  const prefixes = keepsPrefixes ? (separator ?? '_') : undefined;
  return {
    empty: 'null',
    keepText: keepsAll ? '(?s).*' : keepText,
    prefixes,
    ...(JSON.parse(JSON.stringify(style)) as Mapping),
  };
}

const jsontransform: Mediator = (tag, end, flow) => {
  const schema = tag.attribute('schema');
  const settings = tag.all('property');
  if (!schema && settings.length === 0) tag.refuse('<jsontransform> needs a schema or a property');
  flow.translation.readsPayload = true;
  keepType(tag, end, flow);
  if (settings.length > 0) flow.emit(end, tag, { convert: 'json', style: styleOf(settings, flow) });
  const stepFor = (resource: Resource) => [{ validate: sourceOf(resource), draft: 4, coerce: true }];
  if (schema) emitAll(stepByKey(schema, SCHEMA, tag, flow, stepFor), tag, end, flow);
};

export const TRANSFORMING_MEDIATORS: Record<string, Mediator> = { xslt, validate, jsontransform };
