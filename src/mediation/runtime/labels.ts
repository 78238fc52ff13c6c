// The names under which a trace shows steps and their lists.
import type { StepDefinition, StepKind, StepPath } from '../step-kind.js';

const LONGEST_SUBJECT = 80;

/** A step that runs others has its expression or its sequence in its name. `element` is what it was translated from. */
export function nameOfStep(kind: StepKind, definition: StepDefinition, element: string | undefined): string {
  const subject = typeof definition === 'object' && (kind.holds ?? kind.sequence) && definition[kind.name];
  const isBrief = typeof subject === 'string' && subject.length <= LONGEST_SUBJECT && !subject.includes('\n');
  const name = isBrief ? `${kind.name} ${subject}` : kind.name;
  if (element === undefined) return name;
  return element === kind.name ? `<${element}>${name.slice(element.length)}` : `<${element}> ${name}`;
}

/** By default a list is named after its own key, such as `else`. */
export function nameOfList(kind: StepKind, definition: StepDefinition, path: StepPath, index: number): string {
  return kind.listName?.(definition, path, index) ?? String(path.at(-1));
}
