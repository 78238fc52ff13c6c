// A key that an expression chooses. The project's files are known, so it becomes a switch over those that it can name.
import { escapeRegExp } from '../../formats/regex/java-regex.js';
import { nameOf, type Resource } from '../project/index.js';
import type { Tag } from '../project/tag.js';
import { annotate } from './annotations.js';
import { template, type Expression } from './expressions/expression.js';
import { attributeExpression } from './expressions/index.js';
import { knownEndOf, knownStartOf, knownTextOf } from './expressions/known-text.js';
import { FileName } from './file-name.js';
import type { Flow } from './flow.js';
import type { Case, Source, Step } from './steps.js';

export interface Choice {
  readonly expression: Expression;
  /** Each key that it may give, with the test of a switch's case for it. */
  readonly keys: readonly (readonly [key: string, test: Omit<Case, 'then'>])[];
}

const SPELLINGS: Record<string, string> = {
  gov: '(gov:|/?_system/governance)?',
  conf: '(conf:|/?_system/config)',
  local: '(local:|/?_system/local)',
};

/** The key, or else the choice among the artifacts of a kind and the registry's keys. */
export function keyOrChoice(written: string, kind: string, tag: Tag, flow: Flow): string | Choice {
  const expression = attributeExpression(written, tag, flow);
  if (!expression) return written;
  const fixed = knownTextOf(expression, flow);
  if (fixed !== undefined) return fixed;
  const { project, usage } = flow.translation;
  const values = usage.valuesOf(expression.variable);
  if (values) return { expression, keys: values.map((equals) => [equals, { equals }]) };
  const names = project.artifacts.filter(({ name }) => name === kind || name === 'localEntry').map(nameOf);
  const inRegistry = project.registry.keys.map((canonical) => {
    const [, root = '', path = ''] = /^(\w+)\/(.*)$/s.exec(canonical) ?? [];
    const short = path.startsWith('mi-resources/') ? `|resources:/*${escapeRegExp(path.slice(13))}` : '';
    return [`${root}:${path}`, { matches: `${SPELLINGS[root]}/*${escapeRegExp(path)}${short}` }] as const;
  });
  // What concat() starts and ends with narrows the choice.
  const start = knownStartOf(expression, flow);
  const ending = knownEndOf(expression, flow);
  const keys = [...names.map((equals) => [equals, { equals }] as const), ...inRegistry].filter(
    ([key]) => key.endsWith(ending) && (key.startsWith(start) || (key.includes(':') && /[:/]/.test(start))),
  );
  return { expression, keys };
}

export const noSuch = (what: string): Step[] => [{ fail: template(`the key names no ${what}`), kind: 'internal' }];

/** A document as a step names it. */
export const sourceOf = ({ file, text, name }: Resource): Source =>
  file ? new FileName(file) : annotate({ text }, { name });

export function resourceAt(key: string, what: string, tag: Tag, { translation: { project } }: Flow): Resource {
  return project.resource(key, tag) ?? project.refuseMissing(what, key, tag);
}

/** The step for the resource that a key names. `looks` tells the resources that it could be meant for. */
export function stepByKey(
  written: string,
  { what, looks }: { what: string; looks: RegExp },
  tag: Tag,
  flow: Flow,
  stepFor: (resource: Resource) => Step[],
): Step[] {
  const choice = keyOrChoice(written, 'localEntry', tag, flow);
  if (typeof choice === 'string') return stepFor(resourceAt(choice, what, tag, flow));
  const cases = choice.keys.flatMap(([key, test]) => {
    const resource = flow.translation.project.resource(key, tag);
    return resource && looks.test(resource.text) ? [{ ...test, then: stepFor(resource) }] : [];
  });
  if (cases.length === 0) tag.refuse(`the project has no ${what} that this key could name`);
  return [{ switch: choice.expression, cases, default: noSuch(what) }];
}
