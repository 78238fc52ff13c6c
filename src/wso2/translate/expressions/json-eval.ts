// Translates the paths of `json-eval()`.
import { quoted } from '../../../expressions/formula/tokens.js';
import { literal } from '../lookups.js';
import { formulaOf, translateFormula, wso2, type Surroundings } from './formulas.js';

const PROPERTY = /^\$(ctx|trp|axis2):([\w-]+)/;
const SCOPES: Record<string, string> = { ctx: 'default', trp: 'transport', axis2: 'axis2' };
/** The functions and operators of Jayway's JSONPath, and Synapse's `{xpath}`. */
const BEYOND_THE_STANDARD = /\(\)|=~|\{|\s(n?in|subsetof|anyof|noneof|size|empty|contains)\s/;

/** Synapse takes paths that the standard does not: with no `$`, a stray dot, or a hyphen in a name. */
function standardized(written: string): string {
  const path = written
    .replace(/^(?!\$)/, '$.')
    .replace(/\.$/, '')
    .replace(/(?<!\.)\.\[/g, '[');
  return path.replace(
    /'[^']*'|"[^"]*"|=~\s*\/(?:\\.|[^/\\])*\/|\d\.\d+(?=\s*[)&|,\]])|(\.?)\.([\w@$][\w@$:-]*)/g,
    (part, descent?: string, name?: string) =>
      name === undefined || /^[A-Za-z_]\w*$/.test(name) ? part : `${descent ? '..' : ''}['${name}']`,
  );
}

const HOLE = /hole_(\d+)_/g;
const COMPUTED = String.raw`\{[^\s",<>}\]]+\}`;
/** Text in quotes, a name after a dot, or a value by itself. */
const WITH_COMPUTED = new RegExp(
  String.raw`(?<quoted>'(?:${COMPUTED}|[^'])*'|"[^"]*")|(?<dots>\.\.?)(?<name>(?:${COMPUTED}|[\w-])+)|${COMPUTED}`,
  'g',
);

/** The path with a hole for each key or literal that has an `{xpath}` in it, and the formula for each hole. */
function withHoles(written: string, around: Surroundings): { path: string; computed: string[] } {
  const computed: string[] = [];
  const valueOf = (braced: string) => formulaOf(around.select(braced.slice(1, -1)));
  const path = written.replace(WITH_COMPUTED, (all, ...rest: unknown[]) => {
    const { quoted: inQuotes, dots, name } = rest.at(-1) as Record<string, string | undefined>;
    const text = inQuotes?.slice(1, -1) ?? name;
    const parts = text?.split(new RegExp(`(${COMPUTED})`));
    if (parts?.length === 1) return all;
    const terms = parts?.flatMap((part, at) => (at % 2 ? `string(${valueOf(part)})` : part ? quoted(part) : []));
    const hole = `hole_${computed.push(terms?.join(' + ') ?? `numeric(${valueOf(all)})`) - 1}_`;
    return dots ? `${dots === '..' ? dots : ''}[${hole}]` : hole;
  });
  return { path: standardized(path), computed };
}

/** A `json-eval()` that names a place to change, as JSONPath with a `{{ }}` for each key that is computed. */
export function translateJsonPlace(written: string, around: Surroundings): string {
  const { path, computed } = withHoles(written.trim(), around);
  if (PROPERTY.test(path) || BEYOND_THE_STANDARD.test(path.replace(/'[^']*'|"[^"]*"/g, '')))
    around.refuse('enrich can change only what standard JSONPath selects in the body; use a script');
  return path.replace(HOLE, (_hole, at: string) => `{{ ${wso2(computed[Number(at)] as string)} }}`);
}

/** What stands inside `json-eval()`: as JSONPath where that can say it, or else as a formula. */
export function translateJsonEval(written: string, around: Surroundings): string {
  const [property = '', scope = '', name = ''] = PROPERTY.exec(written.trim()) ?? [];
  const { path, computed } = withHoles(
    written.trim().replace(PROPERTY, () => '$'),
    around,
  );
  const isStandard = (text: string) =>
    !property && computed.length === 0 && !BEYOND_THE_STANDARD.test(text.replace(/'[^']*'|"[^"]*"/g, ''));
  if (isStandard(path)) return path;
  const counted = /^(.*)\.(?:length|size)\(\)$/s.exec(path)?.[1];
  if (counted !== undefined && isStandard(counted)) return `json-length(${literal(counted)})`;
  const start = property ? around.lookUp(SCOPES[scope] ?? '', name) : '$';
  if (path === '$') return start;
  const steps = formulaOf(translateFormula(path, around)).slice(1);
  return wso2(`keepNull(${formulaOf(start)}${steps.replace(HOLE, (_hole, at: string) => computed[Number(at)] ?? '')})`);
}
