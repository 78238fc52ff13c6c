// XSLT 1.0 to 3.0. Only workers load this.
import { fileURLToPath } from 'node:url';
import { Fault, reasonOf } from '../../proxy/fault.js';
import { placeIn, shelfOf, type DocumentReader, type Documents } from '../documents.js';
import { abridged, unfit } from '../formats/limits.js';
import type { Node } from '../formats/xml/nodes.js';
import { workload } from '../workers/workload.js';
import { fillDocument } from './saxon-tree.js';
import { lend, runCompiler, saxon, type SaxonError } from './saxon.js';

/** Where the compiled stylesheet is kept among the documents. */
const COMPILED = 'compiled:';
/** Quoted text that could be a file's name, as in `document('codes.xml')` or `href="codes.xml"`. */
const FILE_NAME = /(?<=['"]|&quot;|&apos;)[^'"<>&:{}()$*\n]+\.\w+(?=['"]|&quot;|&apos;)/g;

const deliverMessage = ({ textContent }: { textContent: string }) => workload.log('info', textContent);

interface CompiledPart {
  readonly N: string;
  readonly name?: string;
  readonly value?: string;
  readonly C?: readonly CompiledPart[];
}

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

export function loadStylesheet(documents: Documents) {
  const [engine, shelf] = [saxon(), shelfOf(documents)];
  const stylesheetInternal = JSON.parse(shelf.read(COMPILED)) as CompiledPart;
  const declared = stylesheetInternal.C?.find(({ N, name }) => N === 'output' && name === undefined)?.C ?? [];
  /** The attributes of `xsl:output`. */
  const output = new Map(declared.map(({ name, value }) => [name, value]));

  function transform(root: Node, parameters: Readonly<Record<string, string | number | boolean>>): string {
    // Untyped text becomes whatever type the parameter is declared with.
    const typed = (value: unknown) => (typeof value === 'string' ? engine.XS.untypedAtomic.fromString(value) : value);
    const stylesheetParams = Object.fromEntries(Object.entries(parameters).map(([name, one]) => [name, typed(one)]));
    const sourceNode = fillDocument(engine.getPlatform().createDocument(), root);
    lend(shelf);
    try {
      const options = { stylesheetInternal, stylesheetParams, deliverMessage, destination: 'serialized' };
      // SaxonJS writes out each enumerable option for a log line, whether or not it logs, and this is a whole document.
      Object.defineProperty(options, 'sourceNode', { value: sourceNode });
      return engine.transform(options, 'sync').principalResult ?? '';
    } catch (error) {
      throw error instanceof RangeError ? error : faultOf(error as SaxonError, documents);
    }
  }
  return { output, transform };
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
