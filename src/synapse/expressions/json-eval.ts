import { literal } from '../lookups.js';
import { formulaOf, translateFormula, type Surroundings } from './formulas.js';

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

/** What stands inside `json-eval()`: as JSONPath where that can say it, or else as a formula. */
export function translateJsonEval(written: string, around: Surroundings): string {
  const [property = '', scope = '', name = ''] = PROPERTY.exec(written.trim()) ?? [];
  const computed: string[] = [];
  const withHoles = written
    .trim()
    .replace(PROPERTY, () => '$')
    .replace(/(['"]?)(\.?)\{([^\s",<>}\]]+)\}\1/g, (_all, quote: string, dot: string, xpath: string) => {
      const hole = `hole_${computed.push(`${quote || dot ? 'string' : 'numeric'}(${formulaOf(around.select(xpath))})`) - 1}_`;
      return dot ? `[${hole}]` : hole;
    });
  const path = standardized(withHoles);
  const isStandard = (text: string) =>
    !property && computed.length === 0 && !BEYOND_THE_STANDARD.test(text.replace(/'[^']*'|"[^"]*"/g, ''));
  if (isStandard(path)) return path;
  const counted = /^(.*)\.(?:length|size)\(\)$/s.exec(path)?.[1];
  if (counted !== undefined && isStandard(counted)) return `json-length(${literal(counted)})`;
  const start = property ? around.lookUp(SCOPES[scope] ?? '', name) : '$';
  if (path === '$') return start;
  const steps = formulaOf(translateFormula(path, around)).slice(1);
  return `= keepNull(${formulaOf(start)}${steps.replace(/hole_(\d+)_/g, (_hole, at: string) => computed[Number(at)] ?? '')})`;
}
