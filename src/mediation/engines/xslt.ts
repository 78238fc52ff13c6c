// Compiles and runs stylesheets in XSLT 1.0 to 3.0, and words their errors. Only workers load this.
import { fileURLToPath } from 'node:url';
import { Fault, reasonOf } from '../../proxy/fault.js';
import { placeIn, shelfOf, type DocumentReader, type Documents } from '../documents.js';
import { abridged, unfit } from '../../formats/limits.js';
import type { Node } from '../../formats/xml/nodes.js';
import { workload } from '../../formats/workload.js';
import { copyForSaxon } from './saxon-tree.js';
import { runCompiler, Stylesheet, type SaxonError, type StylesheetParameters } from './saxon.js';

/** Where the compiled stylesheet is kept among the documents. */
const COMPILED = 'compiled:';
/** Quoted text that could be a file's name, as in `document('codes.xml')` or `href="codes.xml"`. */
const FILE_NAME = /(?<=['"]|&quot;|&apos;)[^'"<>&:{}()$*\n]+\.\w+(?=['"]|&quot;|&apos;)/g;

const logMessage = (text: string) => workload.log('info', text);

/** The place of a line in the document whose URL ends as SaxonJS names it. */
function placeOf(documents: Documents, ending = '', line?: string): string {
  const url = Object.keys(documents.texts).find((one) => [one, decodeURI(one)].some((form) => form.endsWith(ending)));
  return placeIn(documents, url ?? documents.main, line);
}

/** Compiles the stylesheet, and reads each file beside it whose whole name it spells out. No other can be read later. */
export async function gatherStylesheet(reader: DocumentReader): Promise<void> {
  const { documents } = reader;
  const compiled = await runCompiler(reader, fileURLToPath(documents.main)).catch((error: unknown) => {
    const printed = reasonOf(error).replace(/\s*Failed to compile stylesheet/, '');
    const [, line, file] = /on line (\d+) in (\S+?):?\s/.exec(printed) ?? [];
    // The XML parser counts its lines from 0.
    const [, badFile, linesBefore] = /parsing XML in (\S+): .* at line (\d+)/.exec(printed) ?? [];
    const badLine = linesBefore && String(Number(linesBefore) + 1);
    const reason = printed
      .replace(/ on line \d+ in \S+?(?=:?\s)| in file:\S+(?=:)| at line \d+ column \d+/g, '')
      .replace(/\s+/g, ' ');
    throw new Error((line ?? badLine) ? `${placeOf(documents, file ?? badFile, line ?? badLine)}: ${reason}` : reason);
  });
  for (const [url, text] of Object.entries(documents.texts)) {
    for (const name of new Set(text.match(FILE_NAME))) {
      try {
        reader.read(new URL(name, url).href);
      } catch {
        // Most quoted text names no file.
      }
    }
  }
  documents.texts[COMPILED] = compiled;
}

/** Takes the documents that `gatherStylesheet` left. */
export function loadStylesheet(documents: Documents) {
  const shelf = shelfOf(documents);
  const stylesheet = new Stylesheet(shelf.read(COMPILED), shelf);

  function transform(root: Node, parameters: StylesheetParameters): string {
    const source = copyForSaxon(root);
    try {
      return stylesheet.transform(source, parameters, logMessage);
    } catch (error) {
      throw error instanceof RangeError ? error : faultOf(error as SaxonError, documents);
    }
  }
  return { output: stylesheet.output, transform };
}

/** SaxonJS's words may quote the payload or a path, so only those of `xsl:message terminate` reach the caller. */
function faultOf({ code = '', message, xsltModule, xsltLineNr }: SaxonError, documents: Documents): Fault {
  if (code.endsWith('XTMM9000')) return unfit(abridged(message.replace(/^Terminated with /, '')));
  const name = code.replace(/^Q\{.*\}/, '') || 'an error';
  const reason = abridged(message.replace(/"[^]*"|'[^]*'/, '…'), 400);
  const cause = `${placeOf(documents, xsltModule, xsltLineNr)}: ${reason}`;
  const detail = `the stylesheet failed with ${name}${xsltLineNr ? ` at line ${xsltLineNr}` : ''}`;
  return new Fault('bad-request', 'not-sent', detail, cause).with({ isUnreadable: true });
}
