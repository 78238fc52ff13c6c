// The value that a property, a variable or a header is given, by its type and its pattern.
import { quoted } from '../../../expressions/formula/tokens.js';
import type { Assigned } from '../../../expressions/template.js';
import { formulaOf, wso2 } from '../expressions/formulas.js';
import { patternOf, placeholder, plain, translateExpression } from '../expressions/index.js';
import type { Flow } from '../flow.js';
import { reference } from '../lookups.js';
import type { Tag } from '../../project/tag.js';
import type { Mapping, Step } from '../translation.js';

const TYPES: Record<string, string> = {
  INTEGER: 'integer',
  SHORT: 'integer',
  LONG: 'integer',
  FLOAT: 'float',
  DOUBLE: 'float',
  JSON: 'json',
  OM: 'xml',
  XML: 'xml',
};

/** A path goes on from the element in a variable, and not from a document around it. */
export const asElement = (variable: string): Step => ({
  setVariable: { [variable]: placeholder(wso2(`as(${formulaOf(reference('var', variable))}, 'xml')`)) },
});

export const isOn = (tag: Tag, attribute: string): boolean => tag.attribute(attribute)?.toLowerCase() === 'true';

/** Undefined to remove it. */
export function valueOf(tag: Tag, flow: Flow): string | number | boolean | undefined {
  const type = tag.attribute('type')?.toUpperCase();
  if (tag.attribute('action') === 'remove') return void [tag.raw('value'), tag.raw('expression')];
  const converted = (formula: string, to: string) => placeholder(wso2(`as(${formula}, '${to}')`));
  if (tag.children.length > 0) return converted(quoted(tag.innerXml()), 'xml');
  const [value, written] = [tag.raw('value'), tag.attribute('expression')];
  if (value === undefined && !written) tag.refuse(`<${tag.name}> needs a value or an expression`);
  const keepsNodes = TYPES[type ?? ''] === 'xml';
  const expression = written && translateExpression(written, tag, flow, { keepsNodes });
  const formula = expression ? formulaOf(expression) : quoted(value ?? '');

  if (type === 'BOOLEAN') {
    if (!expression) return /^(true|1|yes)$/i.test(value?.trim() ?? '');
    return placeholder(wso2(`matches(as(${formula}, 'string'), '(?i)true|1|yes')`));
  }
  if (type && Object.hasOwn(TYPES, type)) {
    const to = TYPES[type] as string;
    if (expression || (to !== 'integer' && to !== 'float')) return converted(formula, to);
    const isNumber =
      to === 'float' ? value?.trim() && Number.isFinite(Number(value)) : /^\s*[+-]?\d+\s*$/.test(value ?? '');
    if (!isNumber) tag.refuse(`"${value}" is not of the type ${type}`);
    return to === 'integer' && Number.isSafeInteger(Number(value))
      ? Number(value)
      : converted(quoted(value?.trim() ?? ''), to);
  }
  if (tag.attribute('pattern')) {
    const { pattern, groups } = patternOf(tag, 'pattern');
    const group = groups[Number(tag.attribute('group') ?? 0)];
    return group === undefined
      ? ''
      : placeholder(wso2(`group(as(${formula}, 'string'), ${quoted(pattern)}, ${group})`));
  }
  if (!expression) return plain(value ?? '');
  // Only a variable's type is seen by the expressions that read it.
  return tag.name === 'variable' && type === 'STRING' ? converted(formula, 'string') : placeholder(expression);
}

/** An `enrich` step with WSO2's rule: where the source finds nothing, the target stays as it is. */
export function enrichStep(enrich: Mapping): Step {
  const replaces = (enrich.action ?? 'replace') === 'replace';
  const mayBeMissing = enrich.from !== undefined || String(enrich.value).startsWith('{{');
  return { enrich: replaces && mayBeMissing ? { ...enrich, keepIfMissing: true } : enrich };
}

/** A step that sets REST_URL_POSTFIX, whose value is a part of a URL and so is never encoded. */
export function suffixStep(template: Assigned): Step {
  const isRaw = String(template).includes('{{') && template !== placeholder('$request.urlSuffix');
  return { set: isRaw ? { rawUrlSuffix: template } : { urlSuffix: template } };
}
