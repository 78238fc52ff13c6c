// What libxml2 finds wrong with an element, and how its words name a node and a type.
import { attributesOf, isElement, localNameOf, namespaceOf, type Node } from '../../../formats/xml/nodes.js';
import type { LibraryError } from '../../../formats/xml/schema.js';

/** One of libxml2's errors, or one in its words. */
export type Finding = Pick<LibraryError, 'node' | 'message'>;

/** How a message names its element and any attribute, with that attribute's namespace and local name. */
export const SUBJECT = /^Element '[^']*'(?:, attribute '(?:\{([^}]*)\})?([^']*)')?: /;
/** Text that its type cannot read at all, as opposed to a value that breaks a facet. It has the type's variety and name. */
export const UNREADABLE = /' is not a valid value of the (?:local )?(atomic|union) type(?: '([^']*)')?\.\s*$/;

/** The element or the attribute that a finding is about. */
export function subjectOf({ node, message }: Finding): Node | undefined {
  const [, namespace = '', name] = SUBJECT.exec(message) ?? [];
  if (!node || name === undefined || !isElement(node)) return node;
  return attributesOf(node).find((one) => localNameOf(one) === name && namespaceOf(one) === namespace);
}
