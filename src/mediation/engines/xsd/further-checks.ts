// The rules of XML Schema that libxml2 does not enforce. Each costs nothing for a schema that does not use its type.
import {
  attributesOf,
  firstChildOf,
  hasAttributes,
  isElement,
  localNameOf,
  nameIdOf,
  nextSiblingOf,
  textIn,
  type Node,
} from '../../../formats/xml/nodes.js';
import type { Tag } from '../../../formats/xml/schema-outline.js';
import type { XmlSchema } from '../../../formats/xml/schema.js';
import { BuiltInType } from './built-in-type.js';
import type { Finding } from './findings.js';

type Check = (root: Node) => Finding[];

/** The types of which libxml2 takes values that are misspelled, each with a pattern that finds those. */
const MISSPELLINGS = [
  // It skips any character that does not belong, and so takes "cid:12345".
  { name: 'base64Binary', sample: 'AAAA', pattern: /[^A-Za-z\d+/= \t\r\n]/ },
  // It takes an exponent with no digits.
  { name: 'double', sample: '1e1', pattern: /e[-+]?\s*$/i },
  { name: 'float', sample: '1e1', pattern: /e[-+]?\s*$/i },
];

export function furtherChecksOf(schema: XmlSchema, tags: readonly Tag[]): Check[] {
  const checks: Check[] = [];
  for (const { name, sample, pattern } of MISSPELLINGS) {
    const type = new BuiltInType(schema, tags, [name], sample);
    if (type.nodeNames.size === 0) continue;
    const message = `The value is not a valid value of the atomic type 'xs:${name}'`;
    checks.push((root) => {
      const suspects = valuesNamed(type.nodeNames, root).filter((node) => pattern.test(textIn(node)));
      return type.among(suspects, root).map((node) => ({ node, message }));
    });
  }
  const id = new BuiltInType(schema, tags, ['ID'], 'a');
  const reference = new BuiltInType(schema, tags, ['IDREF', 'IDREFS'], 'a');
  if (reference.nodeNames.size > 0) checks.push((root) => danglingReferences(root, reference, id));
  return checks;
}

const wordsIn = (node: Node) => textIn(node).match(/[^ \t\r\n]+/g) ?? [];

function danglingReferences(root: Node, reference: BuiltInType, id: BuiltInType): Finding[] {
  const references = new Set(reference.among(valuesNamed(reference.nodeNames, root), root));
  if (references.size === 0) return [];
  // An ID is found by its text, since `xsi:type` can make one of a node with any name.
  const wanted = new Set([...references].flatMap(wordsIn));
  const suspects = valuesIn(root, (node) => !references.has(node) && wordsIn(node).some((word) => wanted.has(word)));
  const ids = new Set(id.among(suspects, root, { inUnions: true }).flatMap(wordsIn));
  return [...references]
    .filter((node) => wordsIn(node).some((word) => !ids.has(word)))
    .map((node) => ({ node, message: 'The value refers to an ID that the document does not have' }));
}

function valuesNamed(names: ReadonlySet<string>, root: Node): Node[] {
  // Reading a name costs more than the rest of the walk, so each is read once.
  const verdicts = new Map<number, boolean>();
  return valuesIn(root, (node) => {
    const nameId = nameIdOf(node);
    if (!verdicts.has(nameId)) verdicts.set(nameId, names.has(localNameOf(node)));
    return verdicts.get(nameId) as boolean;
  });
}

/** The attributes, and the elements with no child element, that are at or below `element` and pass the test. */
function valuesIn(element: Node, test: (node: Node) => boolean, found: Node[] = []): Node[] {
  if (hasAttributes(element)) for (const attribute of attributesOf(element)) if (test(attribute)) found.push(attribute);
  let isLeaf = true;
  for (let child = firstChildOf(element); child; child = nextSiblingOf(child)) {
    if (!isElement(child)) continue;
    isLeaf = false;
    valuesIn(child, test, found);
  }
  if (isLeaf && test(element)) found.push(element);
  return found;
}
