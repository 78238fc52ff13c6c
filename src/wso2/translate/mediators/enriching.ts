// The enrich mediator.
import { isJsonPath } from '../../../expressions/compile.js';
import { quoted } from '../../../expressions/formula/tokens.js';
import { ownVariable } from '../../runtime/names.js';
import { formulaOf, wso2 } from '../expressions/formulas.js';
import { isJsonExpression, jsonPlaceOf, placeholder, plain, translateExpression } from '../expressions/index.js';
import type { End, Flow, Mediator } from '../flow.js';
import { resourceAt } from '../keys.js';
import { propertyLookup, propertyVariable, variableName } from '../lookups.js';
import type { Tag } from '../../project/tag.js';
import type { Mapping, Step } from '../translation.js';
import { keepType } from './formatting.js';
import { asElement, enrichStep } from './values.js';

const CONTENT = wso2(`select("contains($message.contentType, 'json')") ? body() : select('$body/*[1]')`);
const INLINE_EXPRESSION = /\{([^\s",<>}\]]+)\}/g;
const PROPERTY = /^get-property\(\s*(?:'(default|axis2|operation)'\s*,\s*)?'([^']+)'\s*\)$/;
const MOVED = ownVariable('enrich_moved');

/** An expression, or else a template. */
type Source = { readonly type: string } & ({ readonly from: string } | { readonly value: string });

function inlineOf(tag: Tag, flow: Flow): string {
  const [root] = tag.children;
  const key = tag.attribute('key');
  const text = root?.xml() ?? (tag.text || (key && resourceAt(key, 'resource', tag, flow).text));
  if (!text) tag.refuse('an inline source needs XML, JSON, text or a key');
  // WSO2 looks for expressions only in the source's own text.
  if (root || !tag.text) return plain(text.replace(/^<\?xml\s.*?\?>\s*/s, ''));
  const parts = text.split(INLINE_EXPRESSION);
  const valueAt = (at: number) => {
    const expression = translateExpression(parts[at] as string, tag, flow);
    // Outside quotes, text that spells JSON is that JSON.
    const isInJson = /[:,[]\s*$/.test(parts[at - 1] as string) && /^[[{]/.test(text) && !isJsonPath(expression);
    const isQuoted = parts.slice(0, at).join('').split('"').length % 2 === 0;
    return placeholder(isInJson && !isQuoted ? wso2(`as(${formulaOf(expression)}, 'json')`) : expression);
  };
  return parts.map((part, at) => (at % 2 ? valueAt(at) : plain(part))).join('');
}

function sourceOf(tag: Tag, flow: Flow): Source {
  const type = tag.attribute('type') ?? 'custom';
  flow.translation.readsPayload = true;
  if (type === 'inline') return { type, value: inlineOf(tag, flow) };
  if (type === 'body' || type === 'envelope') return { type, from: type === 'body' ? CONTENT : '/*' };
  if (type === 'property') {
    const name = tag.required('property');
    return {
      type,
      from: propertyLookup('default', name, tag, flow) ?? tag.refuse(`the property ${name} is not available`),
    };
  }
  if (type !== 'custom') tag.refuse(`a source cannot be of the type ${type}`);
  const written = tag.required('xpath');
  const from = translateExpression(written, tag, flow, { keepsNodes: true });
  return { type: isJsonExpression(written) ? 'json' : 'xpath', from };
}

const inVariable = (name: string) => (/^[\w-]+$/.test(name) ? `$var.${name}` : `lookup('var.${name}')`);

/** A path into a variable starts at its document, where Synapse's starts at its element. */
const rooted = (path: string) => path.replace(/^(\$var\.[\w-]+)\//, '$1/*/');

/** The source as the keys of an enrich step. A property's text is parsed for JSON, and is not for XML. */
function valueFor(source: Source, isJson: boolean): Mapping {
  if ('value' in source) {
    const isPrimitive = isJson && /^(".*"|true|false|null|-?\d+(\.\d+)?)$/s.test(source.value);
    if (!isPrimitive) return { value: source.value };
    if (source.value.includes('{{')) return { value: source.value.slice(1, -1) };
    return { from: wso2(`keepNull(as(${quoted(source.value)}, 'json'))`) };
  }
  if (source.type !== 'property') return { from: source.from };
  const value = formulaOf(source.from);
  return { from: wso2(`exists(${value}) ? as(${value}, '${isJson ? 'json' : 'string'}') : ${value}`) };
}

function intoProperty(variable: string, source: Source, action: string): Step[] {
  if (action === 'child') {
    const value = 'from' in source ? { from: source.from } : valueFor(source, true);
    return [{ enrich: { ...value, to: inVariable(variable), action } }];
  }
  // WSO2 keeps the spelling of JSON, and so the quotes of a string.
  if (source.type === 'json' && 'from' in source)
    return [{ payload: placeholder(source.from), contentType: 'application/json', into: variable }];
  if ('from' in source) return [{ setVariable: { [variable]: placeholder(source.from) } }];
  const { value } = source;
  if (value.startsWith('<')) return [{ payload: value, into: variable }, asElement(variable)];
  return [/^(\[|\{(?!\{ ))/.test(value) ? { payload: value, into: variable } : { setVariable: { [variable]: value } }];
}

function remove(from: Tag, target: Tag, end: End, flow: Flow): void {
  const paths = /^json-eval\((.*)\)$/s.exec(from.required('xpath'))?.[1] ?? from.refuse('only JSON can be removed');
  const variable = target.attribute('type') === 'property' ? variableName(target.required('property')) : undefined;
  const root = variable ? inVariable(variable) : '$';
  from.attribute('type');
  for (const written of paths.split(/,(?=\s*\$[.[])/)) {
    const path = jsonPlaceOf(`json-eval(${written})`, from, flow);
    const whole = variable ? { setVariable: { [variable]: '' } } : { payload: '' };
    flow.emit(end, from, path === '$' ? whole : { enrich: { to: root + path.slice(1), action: 'remove' } });
  }
}

export const enrich: Mediator = (tag, end, flow) => {
  const [from, target] = [tag.child('source'), tag.child('target')];
  if (!from || !target) return tag.refuse('<enrich> needs a <source> and a <target>');
  const [type = 'custom', action = 'replace'] = [target.attribute('type'), target.attribute('action')];
  if (!/^(replace|child|sibling|remove)$/.test(action)) target.refuse(`"${action}" is not an action of enrich`);
  const moves = from.attribute('clone')?.toLowerCase() === 'false';
  if (action === 'remove') return remove(from, target, end, flow);
  const emit = (step: Step) => flow.emit(end, tag, step);
  let source = sourceOf(from, flow);
  if (source.type === 'json' && 'from' in source && source.from !== '$') {
    const { from: path } = source;
    emit({
      if: wso2(`exists(keepNull(${formulaOf(path)}))`),
      else: [{ fail: 'the source of an <enrich> is missing' }],
    });
    if (moves && isJsonPath(path)) {
      emit({ setVariable: { [MOVED]: placeholder(path) } });
      emit({ enrich: { to: path, action: 'remove' } });
      source = { type: 'json', from: `$var.${MOVED}` };
    }
  }
  const written = type === 'custom' || type === 'key' ? target.required('xpath') : '';
  const [, scope = 'default', name = type === 'property' ? target.required('property') : ''] =
    PROPERTY.exec(written) ?? [];
  if (name) return intoProperty(propertyVariable(scope, name), source, action).forEach(emit);
  if (type === 'key' || isJsonExpression(written)) {
    const to = jsonPlaceOf(written, target, flow);
    return emit(enrichStep({ ...valueFor(source, true), to, action: type === 'key' ? 'rename' : action }));
  }
  if (!/^(body|envelope|custom)$/.test(type)) target.refuse(`a target cannot be of the type ${type}`);
  const path = written && rooted(translateExpression(written, target, flow, { keepsNodes: true }));
  const to = path || (type === 'body' ? '$message.body' : '/*');
  const isInPayload = !to.startsWith('$var.');
  const isSelected = source.type === 'xpath' || source.type === 'body';
  const selected = 'from' in source && source.type === 'xpath' ? source.from : '$body/*[1]';
  const removing = moves && isSelected && isInPayload ? selected : undefined;
  if (isInPayload) keepType(tag, end, flow);
  const options = {
    first: Boolean(path) || undefined,
    removing,
    keepXml: (isInPayload && type !== 'body') || undefined,
  };
  const value: Mapping = type === 'body' && 'from' in source ? { from: source.from } : valueFor(source, false);
  // Of several texts, an element keeps the last, and a text or an attribute the first.
  if (typeof value.from === 'string' && value.from.endsWith('text()'))
    value.from = `(${value.from})[${/(text\(\)|@[\w:.-]+)$/.test(to) ? 1 : 'last()'}]`;
  return emit(enrichStep({ ...value, to, action: action === 'replace' ? undefined : action, ...options }));
};
