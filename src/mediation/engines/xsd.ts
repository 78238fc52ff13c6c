// XML Schema 1.0, by libxml2.
import { reasonOf, type Violation } from '../../proxy/fault.js';
import { placeIn, type Shelf } from '../documents.js';
import { outOfMemory } from '../formats/limits.js';
import {
  callback,
  collectingErrors,
  errorHandler,
  libxml2,
  loadLibxml2,
  memory,
  stringAt,
  withString,
  type LibraryError,
  type Pointer,
} from '../formats/xml/libxml2.js';
import { isElement, localNameOf, namesakesOf, parentOf, TYPE, typeOf, type Node } from '../formats/xml/nodes.js';
import { freeXml } from '../formats/xml/parse.js';
import { MOST_VIOLATIONS, type Verdict } from './violations.js';

/** A schema's own entities are replaced, and its lines are counted past 65,535. */
const SCHEMA_OPTIONS = (1 << 1) | (1 << 22);

/** The schema that is being compiled. At any other time the library can open nothing. */
let compiling: { readonly shelf: Shelf; readonly unread: Buffer[]; refusal?: string } | undefined;

/** The library skips, without a word, an import whose location has a space or a letter beyond ASCII. */
const bytesOf = (shelf: Shelf, url: string) =>
  Buffer.from(
    shelf
      .read(url)
      .replace(/(?<=\sschemaLocation\s*=\s*)("[^"]*"|'[^']*')/g, (location) => location.replace(/[^!-~]+/g, encodeURI)),
  );

const inputCallbacks = [
  callback('ii', () => 1),
  callback('ii', (url: Pointer) => {
    try {
      return compiling?.unread.push(bytesOf(compiling.shelf, new URL(stringAt(url)).href)) ?? 0;
    } catch (error) {
      // The library would only warn, and go on without the import.
      if (compiling) compiling.refusal ??= reasonOf(error);
      return 0;
    }
  }),
  callback('iiii', (handle: number, target: Pointer, length: number) => {
    const unread = compiling?.unread as Buffer[];
    const copied = (unread[handle - 1] as Buffer).copy(memory(), target, 0, length);
    unread[handle - 1] = (unread[handle - 1] as Buffer).subarray(copied);
    return copied;
  }),
  callback('ii', () => 0),
];

const unused = new FinalizationRegistry<[schema: Pointer, document: Node]>(([schema, document]) => {
  libxml2()._xmlSchemaFree(schema);
  freeXml(document);
});

function parseSchema(shelf: Shelf): [schema: Pointer, document: Node] {
  const [library, { main }] = [libxml2(), shelf.documents];
  const [text, parser] = [bytesOf(shelf, main), library._xmlNewParserCtxt()];
  library._xmlCtxtSetErrorHandler(parser, errorHandler(), 0);
  const document = withString(text, (source) =>
    withString(main, (url) => library._xmlCtxtReadMemory(parser, source, text.length, url, 0, SCHEMA_OPTIONS)),
  );
  library._xmlFreeParserCtxt(parser);
  if (!document) return [0, 0];
  const context = library._xmlSchemaNewDocParserCtxt(document);
  library._xmlSchemaSetParserStructuredErrors(context, errorHandler(), 0);
  const schema = library._xmlSchemaParse(context);
  library._xmlSchemaFreeParserCtxt(context);
  return [schema, document];
}

/** Gives the function that judges an element. Rejects with the place of a mistake. */
export async function compileXsd(shelf: Shelf): Promise<(element: Node) => Verdict> {
  await loadLibxml2();
  const library = libxml2();
  const own: typeof compiling = (compiling = { shelf, unread: [] });
  library._xmlRegisterInputCallbacks(...(inputCallbacks.map((address) => address()) as [0, 0, 0, 0]));
  const [[schema, document], [error]] = collectingErrors(() => parseSchema(shelf));
  library._xmlCleanupInputCallbacks();
  compiling = undefined;

  function judge(element: Node): Verdict {
    const context = library._xmlSchemaNewValidCtxt(schema);
    if (!context) throw outOfMemory();
    library._xmlSchemaSetValidStructuredErrors(context, errorHandler(), 0);
    const [status, errors] = collectingErrors(() => library._xmlSchemaValidateOneElement(context, element));
    library._xmlSchemaFreeValidCtxt(context);
    if (status !== 0 && errors.length === 0) throw outOfMemory();
    return { violations: errors.slice(0, MOST_VIOLATIONS).map(violationOf), count: errors.length };
  }

  unused.register(judge, [schema, document]);
  if (own.refusal) throw new Error(own.refusal);
  if (schema) return judge;
  const place = placeIn(shelf.documents, error?.file || shelf.documents.main, error?.line);
  throw new Error(`${place}: ${error?.message.trim().replaceAll('{http://www.w3.org/2001/XMLSchema}', 'xs:')}`);
}

/** The library's words without the value, which is the sender's data and would be logged. */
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

/** By local names, since the library writes `*` for an element in a default namespace. */
function pathOf(node: Node): string {
  if (!node || typeOf(node) === TYPE.document) return '';
  if (!isElement(node)) return pathOf(parentOf(node));
  const name = localNameOf(node);
  const namesakes = namesakesOf(node);
  return `${pathOf(parentOf(node))}/${name}${namesakes.length > 1 ? `[${namesakes.indexOf(node) + 1}]` : ''}`;
}
