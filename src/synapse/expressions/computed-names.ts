// `get-property()` with a name that an expression gives.
import {
  DEFAULT_SCOPE,
  JAVA_SYSTEM,
  literal,
  orElse,
  propertyLookup,
  TRANSPORT_SCOPE,
  variableName,
  type Scope,
} from '../lookups.js';
import { nameOf } from '../project/index.js';
import type { Tag } from '../tag.js';

/** The most text that a look-up by a computed key may choose from, since all of it goes into the expression. */
const MAX_TABLE_LENGTH = 262_144;

/** XPath for a property whose name is the value of the XPath `name`. */
export function computedLookup(scopeName: string, name: string, tag: Tag, scope: Scope): string {
  const { project, settings, server, usage, report } = scope.translation;
  const valuesOf = (names: Iterable<string>) =>
    [...new Set(names)].map((one) => [one, propertyLookup(scopeName, one, tag, scope) ?? "''"] as const);
  const pick = (key: string, entries: (readonly [name: string, xpath: string])[]) => {
    const choices = entries.map(([one, value]) => `, ${literal(one)}, ${value}`).join('');
    if (choices.length > MAX_TABLE_LENGTH)
      tag.refuse(`the ${scopeName} scope is too large to be read by a computed name; use a switch`);
    if (entries.length === 0)
      report.note(tag.location, `the project has nothing in the ${scopeName} scope, so this is empty`);
    return `pick(${key}${choices})`;
  };
  if (scopeName === 'file') return pick(name, valuesOf(settings.fileProperties().keys()));
  if (scopeName === 'registry') {
    const entries = project.registry.keys.flatMap((canonical) => {
      const key = canonical.replace('/', ':');
      const text = project.resource(key, tag)?.text ?? '';
      return /[\0\ufffd]/.test(text) ? [] : [[key, literal(text)] as const];
    });
    return pick(`replace(replace(${name}, '^resources:/*', 'gov:mi-resources/'), ':/+', ':')`, entries);
  }
  const own = { default: 'var', transport: 'header', env: 'env', system: 'env' }[scopeName];
  if (!own) tag.refuse(`a computed name in the scope ${scopeName} is not supported; write the name in quotes`);
  const byName = `lookup('${own}', ${name})`;
  // The environment stands for the system scope, and also holds what WSO2 keeps in its vault.
  const isNarrowed = /^concat\(\s*'[^']/.test(name) || usage.valuesOf(/^\$var\.([\w.-]+)$/.exec(name)?.[1]);
  if (scopeName === 'system' && !isNarrowed)
    tag.refuse("this name could be that of a secret in the environment; start it with text, as in concat('shop.', …)");
  if (scopeName === 'system')
    return orElse(pick(name, valuesOf([...server.system.keys(), ...JAVA_SYSTEM.keys()])), byName);
  if (scopeName === 'transport') return orElse(pick(name, valuesOf(TRANSPORT_SCOPE.keys())), byName);
  if (scopeName === 'env') return byName;
  // These are not kept in a variable of their name.
  const others = [
    ...[...usage.properties].filter((one): one is string => one !== undefined && variableName(one) !== one),
    ...[...scope.builtIn.keys()].filter((one) => !one.includes(' ')),
    ...[...DEFAULT_SCOPE].flatMap(([one, value]) => (value.includes("'Header'") ? [] : one)),
    ...project.artifacts
      .filter((one) => one.name === 'localEntry' && one.children.length === 0 && one.text)
      .map(nameOf),
    'SYSTEM_DATE',
    ...(scope.isInFault ? ['ERROR_CODE'] : []),
  ];
  const query = `lookup('query', substring-after(${name}, 'query.param.'))`;
  const isQuery = `starts-with(${name}, 'query.param.')`;
  return orElse(pick(name, valuesOf(others)), `pick(${isQuery}, 'true', ${query}, 'false', ${byName})`);
}
