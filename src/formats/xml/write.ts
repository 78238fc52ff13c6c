// Writes a node of a parsed tree as XML text.
import { memoize } from '../../proxy/memoize.js';
import { escapeXml } from '../xml-text.js';
import { outOfMemory } from '../limits.js';
import { allocateString, callback, libxml2, memory, type Pointer } from './libxml2.js';
import {
  childElement,
  declarationsOn,
  isElement,
  namespacesInScope,
  parentOf,
  textIn,
  TYPE,
  typeOf,
  type Node,
} from './nodes.js';

const NO_DECLARATION = 1 << 1;
const NO_XHTML_RULES = 1 << 3;
const AS_XML = 1 << 5;
const OPTIONS = NO_DECLARATION | NO_XHTML_RULES | AS_XML;

let chunks: Buffer[] = [];
/** The name of the encoding, in the library's memory. It is allocated once. */
let encodingName = 0;

const onChunk = callback('iiii', (_context: Pointer, start: Pointer, length: number) => {
  chunks.push(Buffer.from(memory().subarray(start, start + length)));
  return length;
});

function serialize(element: Node): string {
  const library = libxml2();
  encodingName ||= allocateString('UTF-8');
  const saver = library._xmlSaveToIO(onChunk(), 0, 0, encodingName, OPTIONS);
  if (!saver) throw outOfMemory();
  library._xmlSaveTree(saver, element);
  const isWhole = (library._xmlSaveClose(saver) as unknown as number) >= 0;
  const written = Buffer.concat(chunks);
  chunks = [];
  if (!isWhole) throw outOfMemory();
  return written.toString();
}

/** A pattern that finds a prefix in a name or in a value. */
const patternForPrefix = memoize((prefix) => new RegExp(`[<>"\\s/(]${prefix.replaceAll('.', '\\.')}:`));

/** XML that stands alone. An element takes along the prefixes that it uses, also in values such as `xsi:type="tns:Order"`. */
export function writeXml(node: Node): string {
  if (typeOf(node) === TYPE.document) return writeXml(childElement(node) as Node);
  if (!isElement(node)) return escapeXml(textIn(node));
  const xml = serialize(node);
  const inherited = namespacesInScope(parentOf(node));
  for (const [prefix] of declarationsOn(node)) inherited.delete(prefix);
  let declarations = '';
  for (const [prefix, uri] of inherited) {
    const isUsed = prefix ? patternForPrefix(prefix).test(xml) : uri !== '';
    if (isUsed) declarations += ` xmlns${prefix && ':'}${prefix}="${escapeXml(uri)}"`;
  }
  const afterName = xml.search(/[ />]/);
  return xml.slice(0, afterName) + declarations + xml.slice(afterName);
}
