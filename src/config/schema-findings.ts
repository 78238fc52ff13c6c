// Turns the schema's errors into messages for the author of a configuration.
import type { z } from 'zod';
import { alternativesAt, configJsonSchema, type JsonSchema } from './json-schema.js';
import type { Finding, Path } from './problems.js';
import { suggestion } from './suggest.js';

type Issue = z.core.$ZodIssue;

const TYPE_NAMES: Record<string, string> = {
  string: 'text; put it in quotes',
  object: 'a mapping of keys to values',
  record: 'a mapping of names to values',
  array: 'a list',
};

export function valueAt(data: unknown, path: Path): unknown {
  return path.reduce<unknown>((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], data);
}

/** Words for the schema's complaints about `data`. Only a key or a choice is ever repeated, never another value. */
export function explain(issues: readonly Issue[], data: unknown, root = configJsonSchema()): Finding[] {
  return explainAt([], issues, data, root);
}

function explainAt(base: Path, issues: readonly Issue[], data: unknown, root: JsonSchema): Finding[] {
  const findings = issues.flatMap((issue): Finding[] => {
    const path = [...base, ...issue.path];
    const value = valueAt(data, path);
    if (value === undefined) return [{ path, message: 'is required' }];
    if (value === null) return [{ path, message: 'has no value' }];
    switch (issue.code) {
      case 'unrecognized_keys':
        return issue.keys.map((key) => unknownKey(path, key, value, issue.keys, root));
      case 'invalid_union':
        return explainUnion(path, issue.errors, data, root);
      case 'invalid_key':
        return [{ path, message: issue.issues[0]?.message ?? issue.message }];
      case 'invalid_value':
        return [
          {
            path,
            message: `is not a choice${suggestion(typeof value === 'string' ? value : '', issue.values.map(String))}`,
          },
        ];
      case 'invalid_type':
        return [{ path, message: isZodsOwn(issue) ? `must be ${expectedType(issue.expected, value)}` : issue.message }];
      default:
        return [{ path, message: issue.message }];
    }
  });
  // A misspelt key is one mistake, not also a missing key.
  const isSuggested = ({ path }: Finding) =>
    findings.some(({ message }) => message.endsWith(`"${String(path.at(-1))}"?`));
  return findings.filter((finding) => finding.message !== 'is required' || !isSuggested(finding));
}

const isZodsOwn = (issue: Issue) => issue.message.startsWith('Invalid input');

const expectedType = (expected: string, value: unknown) =>
  expected === 'string' && typeof value === 'object' ? 'text' : (TYPE_NAMES[expected] ?? `a ${expected}`);

function unknownKey(path: Path, key: string, parent: unknown, unknown: readonly string[], root: JsonSchema): Finding {
  const forms = alternativesAt(path, root).map((form) => Object.keys(form.properties ?? {}));
  const known = Object.keys(parent as object).filter((written) => !unknown.includes(written));
  const fitting = forms.filter((keys) => known.every((written) => keys.includes(written)));
  const rival = known.find((written) => !forms.some((keys) => keys.includes(written) && keys.includes(key)));
  const message =
    rival && forms.some((keys) => keys.includes(key))
      ? `cannot be used together with "${rival}"`
      : `is not a known key${suggestion(key, [...new Set(fitting.flat())])}`;
  return { path: [...path, key], message };
}

/** Of the forms that a value may take, explains the one that it comes closest to. */
function explainUnion(path: Path, forms: readonly Issue[][], data: unknown, root: JsonSchema): Finding[] {
  // A choice among words is no form for a mapping or a list.
  const wrongTypeCodes = typeof valueAt(data, path) === 'object' ? ['invalid_type', 'invalid_value'] : ['invalid_type'];
  const hasWrongType = (issues: Issue[]) =>
    issues.some(({ code, path }) => wrongTypeCodes.includes(code) && !path.length);
  const lacks = (issue: Issue) => issue.path.length === 1 && valueAt(data, [...path, ...issue.path]) === undefined;
  const leadingKeys = [...new Set(alternativesAt(path, root).flatMap((form) => form.required?.slice(0, 1) ?? []))];
  // A form whose leading key is written is the one that was meant, whatever else it lacks.
  const lacksLead = (issue: Issue) => lacks(issue) && leadingKeys.includes(String(issue.path[0]));
  const costOfLack = (issue: Issue) => (lacksLead(issue) ? 100 : lacks(issue) ? 50 : 0);
  const distance = (issues: Issue[]) =>
    issues.reduce(
      (sum, issue) => sum + (issue.code === 'unrecognized_keys' ? issue.keys.length : costOfLack(issue)),
      0,
    );
  const closest = forms
    .filter((issues) => !hasWrongType(issues))
    .sort((one, other) => distance(one) - distance(other))[0];
  const needsKey = { path, message: `needs one of ${leadingKeys.join(', ')}` };
  if (!closest) return leadingKeys.length > 1 ? [needsKey] : explainAt(path, forms[0] ?? [], data, root);
  if (!closest.some(lacksLead) || leadingKeys.length < 2) return explainAt(path, closest, data, root);

  const allKeys = [...new Set(alternativesAt(path, root).flatMap((form) => Object.keys(form.properties ?? {})))];
  const misspelt = Object.keys(valueAt(data, path) as object)
    .filter((key) => !allKeys.includes(key))
    .map((key) => ({ path: [...path, key], message: `is not a known key${suggestion(key, allKeys)}` }));
  const namesLeadingKey = misspelt.some(({ message }) => leadingKeys.some((key) => message.endsWith(`"${key}"?`)));
  return namesLeadingKey ? misspelt : [needsKey, ...misspelt];
}
