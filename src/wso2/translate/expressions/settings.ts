// Text with settings in it, as a value that a step works out.
import type { SettingText } from '../../project/setting-text.js';
import type { Settings } from '../../project/settings.js';
import { wso2 } from './building.js';
import { EMPTY, literal, lookup, template, type Expression, type Template } from './expression.js';

/** An import reads each setting from the environment. */
function templateOfText(text: SettingText, { isForImport }: Settings): Template {
  if (!isForImport) return template(text.value);
  return template(...text.spans.map(({ text: own, from }) => (from ? lookup('env', from.use.variable) : own)));
}

export function expressionOfText(text: SettingText, settings: Settings): Expression {
  const [first = EMPTY, ...others] = templateOfText(text, settings).parts.map((part) =>
    typeof part === 'string' ? literal(part) : part,
  );
  return others.reduce((start, next) => wso2`${start} + ${next}`, first);
}
