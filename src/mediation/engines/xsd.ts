// Compiles an XML Schema 1.0 into a check, places a schema's mistakes in its file, and words an element's violations.
import type { Violation } from '../../proxy/fault.js';
import { placeIn, type Shelf } from '../documents.js';
import { loadLibxml2 } from '../../formats/xml/libxml2.js';
import { isElement, localNameOf, namesakesOf, parentOf, TYPE, typeOf, type Node } from '../../formats/xml/nodes.js';
import { XmlSchema, type LibraryError } from '../../formats/xml/schema.js';
import { xsdCost } from './schema-cost.js';
import { MOST_VIOLATIONS, type CompiledSchema } from './violations.js';

/** Rejects with the place of a mistake. */
export async function compileXsd(shelf: Shelf): Promise<CompiledSchema<Node>> {
  const { documents } = shelf;
  await loadLibxml2();
  const schema = new XmlSchema(documents.main, (url) => shelf.read(url));
  if (schema.mistake) {
    const { file, line, message } = schema.mistake;
    const reason = message?.trim().replaceAll('{http://www.w3.org/2001/XMLSchema}', 'xs:');
    throw new Error(`${placeIn(documents, file || documents.main, line)}: ${reason}`);
  }
  return {
    cost: xsdCost(Object.values(documents.texts)),
    judge(element) {
      const errors = schema.errorsIn(element);
      return { violations: errors.slice(0, MOST_VIOLATIONS).map(violationOf), count: errors.length };
    },
  };
}

/** libxml2's words without the value, which is the sender's data and would be logged. */
function violationOf({ message, node }: LibraryError): Violation {
  const [subject = '', attribute] = /^Element '[^']*'(?:, attribute '(?:\{[^}]*\})?([^']*)')?: /.exec(message) ?? [];
  const reason = message
    .slice(subject.length)
    .replace(/^\[facet '\w+'\] /, '')
    .replace(/^(The (?:\w+ )?value )?'.*' (?=is (not|less|greater)|has |must |does not|of the)/s, 'The value ')
    .replace(/ \['.*'\]/s, '')
    .trim();
  return { path: pathOf(node) + (attribute ? `/@${attribute}` : ''), message: reason.replace(/\.$/, '') };
}

/** A node's path by local names. libxml2's own path has `*` for an element in a default namespace. */
function pathOf(node: Node): string {
  if (!node || typeOf(node) === TYPE.document) return '';
  if (!isElement(node)) return pathOf(parentOf(node));
  const name = localNameOf(node);
  const namesakes = namesakesOf(node);
  return `${pathOf(parentOf(node))}/${name}${namesakes.length > 1 ? `[${namesakes.indexOf(node) + 1}]` : ''}`;
}
