// In a stored message of format 1, the translation's state lies among the properties, under plain names.
import { ownVariable, variableName } from './names.js';

const STATE = /^(message_type|came_as_soap|to_address|operation_name|api_resource|thrown_error|failed_status)$/;

/** A name with more underscores than this is not tried in every spelling. */
const MOST_SEPARATORS = 4;

/** Every name under which a variable of format 1 may now be looked for. It could not tell some of them apart. */
export function namesInFormat2(name: string): string[] {
  const names = [name, variableName(name)];
  if (STATE.test(name)) names.push(ownVariable(name));
  const [, prefix, rest = ''] = /^(vars|properties|uri)_(.+)$/s.exec(name) ?? [];
  if (prefix === 'vars') names.push(ownVariable(`variable_${rest}`));
  if (prefix === 'properties') names.push(ownVariable(`property_${rest}`), variableName(rest));
  if (prefix === 'uri') names.push(...spellingsOf(rest).map((spelling) => variableName(`uri.var.${spelling}`)));
  return [...new Set(names)];
}

/** Format 1 wrote `uri.var.order-id` and `uri.var.order.id` as `uri_order_id`. */
function spellingsOf(name: string): string[] {
  const [first = '', ...others] = name.split('_');
  if (others.length > MOST_SEPARATORS) return ['-', '.'].map((separator) => name.replaceAll('_', separator));
  return others.reduce(
    (starts, word) => starts.flatMap((start) => ['_', '-', '.'].map((separator) => start + separator + word)),
    [first],
  );
}
