import type { Project } from './project/index.js';
import { readStandIns } from './stand-ins.js';
import type { Tag } from './tag.js';

/** What a project's mediators do anywhere, which decides how some of them are translated. */
export class Usage {
  /** The names that a mediator sets as a property. */
  readonly properties = new Set<string | undefined>();
  /** The types that the variable mediator gives each name. */
  readonly variables = new Map<string | undefined, Set<string | undefined>>();
  /** The words in expressions. */
  readonly words = new Set<string>();
  readonly blocks: boolean;
  /** The script that stands in for each class. */
  readonly standIns;

  constructor({ roots, registryRoots }: Project, classes?: readonly string[]) {
    this.standIns = readStandIns(classes);
    const tags = [...roots, ...registryRoots].flatMap((root) => [root, ...root.descendants()]);
    this.blocks = tags.some(isBlocking);
    for (const tag of tags.filter(({ name }) => name !== 'log').flatMap(({ children }) => children)) {
      const name = tag.peek('name');
      if (tag.name === 'property') this.properties.add(name);
      if (tag.name === 'variable')
        this.variables.set(name, (this.variables.get(name) ?? new Set<string | undefined>()).add(tag.peek('type')));
    }
    for (const { name, children } of tags) {
      const target = /^call(out)?$/.test(name) ? children.find((child) => child.name === 'target') : undefined;
      if (target && target.peek('type') !== 'variable') this.properties.add(target.peek('key') ?? target.text);
    }
    for (const tag of tags) {
      const inline = /^(message|format)$/.test(tag.name) ? tag.text : '';
      const expressions = [inline, ...['expression', 'source', 'xpath'].map((name) => tag.peek(name))].join(' ');
      for (const [word] of expressions.matchAll(/\w+/g)) this.words.add(word);
    }
  }
}

/** Such a call takes a backend's error status as a fault. */
export const isBlocking = (tag: Tag): boolean =>
  tag.name === 'callout' || (tag.name === 'call' && tag.peek('blocking')?.toLowerCase() === 'true');
