// Finds the values of a document that have one of XML Schema's own types, or a type that is derived from it.
//
// libxml2 does not say which type a node has. So nodes are suspected by their names, and are then given text that the
// type cannot read, since the error for that names the type.
import { localNameOf, type Node } from '../../../formats/xml/nodes.js';
import type { Tag } from '../../../formats/xml/schema-outline.js';
import type { XmlSchema } from '../../../formats/xml/schema.js';
import { withStandIns } from '../../../formats/xml/stand-ins.js';
import { subjectOf, UNREADABLE } from './findings.js';

/** It is no name, no number and no base64. */
const UNREADABLE_TEXT = '1!';

const localPartOf = (name: string) => name.replace(/^.*[:}]/, '').trim();

/** For the local name of each type, the declarations that use it. One in an unnamed type counts for its owner. */
function usersOfTypes(tags: readonly Tag[]): Map<string, Tag[]> {
  const users = new Map<string, Tag[]>();
  for (const tag of tags) {
    const used = ['type', 'base', 'itemType', 'memberTypes'].flatMap(
      (key) => tag.attributes.get(key)?.split(' ') ?? [],
    );
    let owner: Tag | undefined = tag;
    while (owner && !owner.attributes.has('name')) owner = owner.parent;
    if (!owner) continue;
    for (const type of used.map(localPartOf)) {
      if (!users.has(type)) users.set(type, []);
      users.get(type)?.push(owner);
    }
  }
  return users;
}

export class BuiltInType {
  /** The local names of the elements and attributes that may have the type. */
  readonly nodeNames = new Set<string>();
  readonly #derivedTypes = new Set<string>();

  /** `names` are the type's own. `sample` is a value that it reads, and that few other types do. */
  constructor(
    private readonly schema: XmlSchema,
    tags: readonly Tag[],
    private readonly names: readonly string[],
    private readonly sample: string,
  ) {
    const users = usersOfTypes(tags);
    const types = new Set(names);
    for (const type of types) {
      for (const { localName, attributes } of users.get(type) ?? []) {
        const name = attributes.get('name') as string;
        if (localName === 'element' || localName === 'attribute') {
          this.nodeNames.add(name);
        } else {
          types.add(name);
          this.#derivedTypes.add(name);
        }
      }
    }
  }

  /** Those of the suspects, at or below `root`, that have the type. One in a union counts only if `inUnions` says so. */
  among(suspects: readonly Node[], root: Node, { inUnions = false } = {}): Node[] {
    const certain: Node[] = [];
    const likely: Node[] = [];
    const refusals = this.#refusalsOf(UNREADABLE_TEXT, suspects, root);
    for (const node of suspects) {
      const refusal = refusals.get(node);
      if (!refusal || (refusal.variety === 'union' && !inUnions)) continue;
      const { type } = refusal;
      if (type?.startsWith('xs:')) {
        if (this.names.includes(localPartOf(type))) certain.push(node);
      } else if (type ? this.#derivedTypes.has(localPartOf(type)) : this.nodeNames.has(localNameOf(node))) {
        likely.push(node);
      }
    }
    // Another type, or another node with an unnamed type, may have the same local name.
    const others = this.#refusalsOf(this.sample, likely, root);
    return [...certain, ...likely.filter((node) => !others.has(node))];
  }

  /** Each of the nodes that cannot read this text, with the type that refused it first. */
  #refusalsOf(text: string, nodes: readonly Node[], root: Node) {
    const refusals = new Map<Node | undefined, { variety: string; type: string | undefined }>();
    if (nodes.length === 0) return refusals;
    const standIns = new Map(nodes.map((node) => [node, text]));
    for (const error of withStandIns(standIns, () => this.schema.errorsIn(root))) {
      const [, variety, type] = UNREADABLE.exec(error.message) ?? [];
      const node = subjectOf(error);
      if (variety && !refusals.has(node)) refusals.set(node, { variety, type });
    }
    return refusals;
  }
}
