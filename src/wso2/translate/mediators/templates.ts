// call-template and throwError.
import { ownVariable } from '../../runtime/names.js';
import { attributeExpression, placeholder, plain, translateExpression } from '../expressions/index.js';
import { change, type End, type Flow, type Mediator } from '../flow.js';
import { literal, type TemplateArgument } from '../lookups.js';
import type { Tag } from '../../project/tag.js';

/** The variable that holds the ERROR_CODE of a fault which a mediator has raised. */
export const THROWN = ownVariable('thrown_error');

const throwing = (code: string, message: string) => [
  { setVariable: { [THROWN]: plain(code) } },
  { fail: message, kind: 'internal' },
];

const throwError: Mediator = (tag, end, flow) => {
  const written = tag.attribute('errorMessage') ?? 'Error occurred in the mediation flow';
  const expression = attributeExpression(written, tag, flow);
  const message = expression ? placeholder(expression) : plain(written);
  for (const step of throwing(tag.attribute('type') ?? 'ANY', message)) flow.emit(end, tag, step);
  return [];
};

/** `{…}` is evaluated at the call, and `{{…}}` wherever the template uses it. */
function argumentOf(given: Tag, variable: string, end: End, flow: Flow): TemplateArgument {
  const written = given.raw('value') ?? given.refuse('<with-param> needs a value');
  const deferred = /^\{\{(.*)\}\}$/s.exec(written.trim())?.[1];
  if (deferred?.includes('get-property'))
    given.refuse('an expression that a property spells is not supported; pass the expression itself');
  if (deferred)
    return { expression: translateExpression(deferred, given, flow, { keepsNodes: true }), isDeferred: true };
  const expression = attributeExpression(written, given, flow);
  if (expression === undefined) return { expression: literal(written) };
  if (/^'[^']*'$/.test(expression)) return { expression };
  // Of several nodes, a parameter takes the first.
  flow.emit(end, given, {
    setVariable: { [variable]: placeholder(expression.replace(/^trimmed\((.*)\)$/s, '($1)[1]')) },
  });
  return { expression: `$var.${variable}` };
}

const callTemplate: Mediator = (tag, end, flow) => {
  const key = tag.required('target');
  const template = flow.translation.project.find('template', key, tag);
  const sequence = template.child('sequence') ?? tag.refuse(`"${key}" is not the template of a sequence`);
  template.attribute('name');
  const given = new Map(tag.all('with-param').map((one) => [one.required('name'), one]));
  const values = new Map<string, TemplateArgument>();
  for (const parameter of template.all('parameter')) {
    const [name, fallback] = [parameter.required('name'), parameter.raw('defaultValue')];
    const [argument, isMandatory] = [given.get(name), parameter.attribute('isMandatory') === 'true'];
    given.delete(name);
    if (argument)
      values.set(name, argumentOf(argument, flow.translation.ownVariableFor('argument', key, name), end, flow));
    else if (isMandatory) tag.refuse(`the template "${key}" needs the parameter ${name}`);
    else if (fallback) values.set(name, { expression: literal(fallback) });
  }
  for (const [name, unknown] of given)
    flow.translation.report.note(unknown.done().location, `the template "${key}" has no parameter ${name}`);
  const outer = end.state.onError;
  const onError = flow.onErrorOf(template) ?? flow.onErrorOf(tag);
  tag.attribute('onError');
  if (onError && end.state.phase !== 'fault') change(end, { onError });
  const around = flow.templateArguments;
  flow.templateArguments = values;
  try {
    const ends = flow.enter(sequence, end);
    for (const open of ends) change(open, { onError: outer });
    return ends;
  } finally {
    flow.templateArguments = around;
  }
};

export const TEMPLATE_MEDIATORS: Record<string, Mediator> = { throwError, 'call-template': callTemplate };
