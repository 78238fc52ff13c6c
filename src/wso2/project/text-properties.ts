// A property with no type is a String in WSO2, whatever its expression gives. A variable here keeps a number, a
// boolean or nothing as that, which only a script can tell from text.
import type { Project } from './index.js';
import { possibleSetters, type Tag } from './tag.js';

/** A look-up that finds nothing gives null. Any other expression gives empty text. */
const LOOK_UP = /^(\$(ctx|trp|axis2|func|var):[\w.-]+|(\w+:)?get-property\([^()]*\))$/;

const settersByProject = new WeakMap<Project, Map<string | undefined, Tag[]>>();

function settersIn(project: Project): Map<string | undefined, Tag[]> {
  const known = settersByProject.get(project);
  if (known) return known;
  const setters = new Map<string | undefined, Tag[]>();
  for (const tag of possibleSetters(project.everyTag())) {
    const isSetter = tag.name === 'property' && /^(default|synapse)$/.test(tag.peek('scope') ?? 'default');
    if (isSetter) setters.set(tag.peek('name'), [...(setters.get(tag.peek('name')) ?? []), tag]);
  }
  settersByProject.set(project, setters);
  return setters;
}

/** What a script gets of a property that expressions set, and no mediator gives a type. Undefined for any other. */
export function textPropertyKind(name: string, project: Project): 'text' | 'text or null' | undefined {
  const setters = settersIn(project).get(name) ?? [];
  const expressions = setters.flatMap((tag) => tag.peek('expression') || []);
  const isTyped = (tag: Tag) => tag.children.length > 0 || !/^string$/i.test(tag.peek('type') || 'string');
  if (expressions.length === 0 || setters.some(isTyped)) return undefined;
  return expressions.every((one) => LOOK_UP.test(one)) ? 'text or null' : 'text';
}
