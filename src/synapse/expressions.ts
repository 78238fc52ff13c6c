import { literal, propertyLookup, type Scope } from './lookups.js';
import type { Tag } from './tag.js';

const QUOTED = String.raw`'[^']*'|"[^"]*"`;
const NAME = String.raw`[\p{L}_][\p{L}\d_.-]*`;
const TOKEN = new RegExp(
  [
    QUOTED,
    String.raw`(?:\w+:)?get-property\s*\(\s*(?<first>${QUOTED})\s*(?:,\s*(?<second>${QUOTED})\s*)?\)`,
    String.raw`json-eval\s*\((?<json>(?:${QUOTED}|[^()'"]|\((?:[^()]|\([^()]*\))*\))*)\)`,
    String.raw`\$(?<scope>\w+):(?<property>[\w.-]+)`,
    String.raw`\$(?<variable>${NAME})`,
    String.raw`(?:(?<prefix>${NAME}):(?!:))?(?<local>${NAME}|\*)(?<call>\s*\()?`,
  ].join('|'),
  'gu',
);

const SCOPES: Record<string, string> = { ctx: 'default', trp: 'transport' };
const FUNCTIONS: Record<string, string> = {
  base64Encode: 'base64-encode',
  base64Decode: 'base64-decode',
  exists: 'boolean',
};
const HEADER = '(/*/soap11:Header | /*/soap12:Header)';

/** The expressions of Micro Integrator 4.4 that only look a value up. */
const DOTTED =
  /^(vars|headers|configs|(?:properties|props)\.(?:synapse|axis2)|params\.(?:uri|path|query)Params)(?:\.([\w.-]+)|\[["']([^"']+)["']\])$/;

/** Text that stays as it is in a template. */
export const plain = (text: string): string => text.replaceAll('{{', "{{ '{{' }}");

export const placeholder = (expression: string): string => `{{ ${expression} }}`;

export interface ExpressionUse {
  /** A value that the bridge does not have is left empty, since only a line in the log changes. */
  readonly isLogged?: boolean;
  /** The result becomes part of a larger XPath expression. */
  readonly isEmbedded?: boolean;
}

/** A Synapse expression in the bridge's own language. */
export function translateExpression(written: string, tag: Tag, scope: Scope, use: ExpressionUse = {}): string {
  const { translation } = scope;
  const lookup = (scopeName: string, name: string) => {
    const found = propertyLookup(scopeName, name, tag, scope);
    if (found !== undefined) return found;
    const reason = `the ${scopeName} property ${name} is not available`;
    if (!use.isLogged)
      tag.refuse(`${reason}; pass the value in a header, or read the environment with get-property('env', 'NAME')`);
    translation.report.note(tag.location, `${reason}, so it is logged as empty`);
    return "''";
  };
  const source = written.trim();
  const json = (path: string, isWhole: boolean) => {
    translation.readsPayload = true;
    const counted = /^(.*)\.(?:length|size)\(\)\s*$/s.exec(path)?.[1];
    if (counted !== undefined) return `json-length(${literal(jsonPath(counted, tag))})`;
    return isWhole && !use.isEmbedded ? jsonPath(path, tag) : `json(${literal(jsonPath(path, tag))})`;
  };

  const modern = /^\$\{(.*)\}$/s.exec(source)?.[1]?.trim();
  if (modern !== undefined) {
    if (/^(payload|\$)(\.[\w*-]+|\[[^\]]*\])*$/.test(modern)) return json(modern.replace(/^payload/, '$'), true);
    const [, root = '', dotted, bracketed] =
      DOTTED.exec(modern) ?? tag.refuse(`${source} is not supported; write it in XPath or with json-eval()`);
    const name = dotted ?? bracketed ?? '';
    if (root === 'configs') return lookup('env', name);
    if (root.startsWith('params'))
      return root.includes('query') ? lookup('url', name) : lookup('default', `uri.var.${name}`);
    return lookup(root === 'headers' ? 'transport' : root.endsWith('axis2') ? 'axis2' : 'default', name);
  }

  return source.replace(TOKEN, (token, ...rest: unknown[]) => {
    const groups = rest.at(-1) as Record<string, string | undefined>;
    const { first, second, prefix, local, call, variable } = groups;
    if (first) return second ? lookup(first.slice(1, -1), second.slice(1, -1)) : lookup('default', first.slice(1, -1));
    if (groups.json !== undefined) return json(groups.json, token === source);
    if (groups.scope) return lookup(SCOPES[groups.scope] ?? groups.scope, groups.property ?? '');
    if (local === 'get-property')
      tag.refuse('get-property() with a computed name is not supported; write the name in quotes');
    if (/^(text|node)$/.test(local ?? '')) translation.readsPayload = true;
    if (local && call) return (Object.hasOwn(FUNCTIONS, local) ? FUNCTIONS[local] : local) + call;
    if (variable ?? (local && !/^(and|or|div|mod)$/.test(local))) translation.readsPayload = true;
    if (variable)
      return variable === 'body'
        ? token
        : variable === 'header'
          ? HEADER
          : tag.refuse(`${token} is not a known variable`);
    if (!prefix || prefix === 'xml') return token;
    const namespace = tag.namespaceOf(prefix);
    if (namespace) return `${translation.prefixFor(prefix, namespace)}:${local}`;
    if (/^(soapenv|s11|s12)$/.test(prefix)) return `*[local-name() = '${local}']`;
    return tag.refuse(`the prefix "${prefix}" is not declared`);
  });
}

/** Synapse takes paths that the standard does not: with no `$`, a stray dot, or a hyphen in a name. */
function jsonPath(written: string, tag: Tag): string {
  const path = written
    .trim()
    .replace(/^(?!\$)/, '$.')
    .replace(/\.$/, '')
    .replace(/(?<!\.)\.\[/g, '[');
  if (/^\$(ctx|trp|axis2):/.test(path))
    tag.refuse('json-eval() on a property is not supported; put the value that you need in the property');
  return path.replace(/'[^']*'|"[^"]*"|(\.?)\.([\w@$][\w@$:-]*)/g, (part, descent?: string, name?: string) =>
    name === undefined || /^[A-Za-z_]\w*$/.test(name) ? part : `${descent ? '..' : ''}['${name}']`,
  );
}

/** The template for a tag's `value` or `expression`. */
export function templateOf(tag: Tag, scope: Scope, use?: ExpressionUse): string | undefined {
  const [value, expression] = [tag.raw('value'), tag.attribute('expression')];
  if (expression) return placeholder(translateExpression(expression, tag, scope, use));
  return value === undefined ? undefined : plain(value);
}

/** The template for text with `${…}` in it, and with `$1` where there are `args`. */
export function inlineTemplate(
  text: string,
  tag: Tag,
  scope: Scope,
  use: ExpressionUse,
  args: readonly string[] = [],
): string {
  return text.replace(/\{\{|\$(\d+)|\$\{[^{}]*\}/g, (token, number?: string) => {
    if (token === '{{') return plain(token);
    if (number === undefined) return placeholder(translateExpression(token, tag, scope, use));
    const argument = args[Number(number) - 1];
    return argument === undefined ? token : placeholder(argument);
  });
}

/** A Java regular expression, unless it has syntax that JavaScript would silently read another way. */
export function patternOf(tag: Tag, attribute: string): string {
  const pattern = tag.raw(attribute) ?? tag.refuse(`<${tag.name}> needs the attribute "${attribute}"`);
  const [foreign] = /\\[AEGQRZhpPz]|&&/.exec(pattern.replaceAll('\\\\', '')) ?? [];
  return foreign
    ? tag.refuse(`${foreign} in a regular expression is not supported; write it with plain character classes`)
    : pattern;
}
