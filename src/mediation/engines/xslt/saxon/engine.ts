// Compiles and runs XSLT 2.0 and 3.0 on SaxonJS.
import { fileURLToPath } from 'node:url';
import { reasonOf } from '../../../../proxy/fault.js';
import { workload } from '../../../../formats/workload.js';
import { childElement, type Node } from '../../../../formats/xml/nodes.js';
import type { Documents, Shelf } from '../../../documents.js';
import {
  isStackOverflow,
  sortsByCodePoint,
  StylesheetError,
  tooDeep,
  type Blame,
  type Place,
  type Stylesheet,
} from '../stylesheet.js';
import { assertCanRun } from './compiled.js';
import { outputOf, runCompiler, runStylesheet, type CompiledNode, type SaxonError } from './library.js';
import { withNumbersMended } from './numbers.js';
import { withCodePointOrder } from './sorting.js';
import { copyForSaxon } from './tree.js';

/**
 * The errors that no value in a message causes: static ones, unknown functions and instructions, circular variables,
 * an attribute out of place, a value that is no node in a path, an unknown collation, and output settings that do
 * not fit.
 */
const OWN_MISTAKES = /^(XPST|XTSE|XTDE(14(25|50)|0640|04[12]0|0700|1260)|XPTY00(19|20)|XPDY0002|FOCH0002|SEPM|SESU)/;

/** The place of a line in the document whose URL ends as SaxonJS names it. */
function placeOf(documents: Documents, ending = '', line?: string): Place {
  const url = Object.keys(documents.texts).find((one) => [one, decodeURI(one)].some((form) => form.endsWith(ending)));
  return { url: url ?? documents.main, line: Number(line) || undefined };
}

function compilerErrorOf(error: unknown, documents: Documents): StylesheetError {
  const printed = reasonOf(error).replace(/\s*Failed to compile stylesheet/, '');
  const [, line, file] = /on line (\d+) in (\S+?):?\s/.exec(printed) ?? [];
  // The XML parser counts its lines from 0.
  const [, badFile, linesBefore] = /parsing XML in (\S+): .* at line (\d+)/.exec(printed) ?? [];
  const badLine = linesBefore && String(Number(linesBefore) + 1);
  const reason = printed
    .replace(/ on line \d+ in \S+?(?=:?\s)| in file:\S+(?=:)| at line \d+ column \d+/g, '')
    .replace(/\s+/g, ' ');
  return new StylesheetError(
    reason,
    (line ?? badLine) ? placeOf(documents, file ?? badFile, line ?? badLine) : undefined,
  );
}

/** Rejects with a StylesheetError if the stylesheet is unsound. */
export async function compileForSaxon(shelf: Shelf): Promise<CompiledNode> {
  const { documents } = shelf;
  function read(url: string): string {
    const text = withNumbersMended(shelf.read(url), Object.values(documents.texts));
    return sortsByCodePoint(documents) ? withCodePointOrder(text) : text;
  }
  const json = await runCompiler({ documents, read }, fileURLToPath(documents.main)).catch((error: unknown) => {
    throw compilerErrorOf(error, documents);
  });
  const compiled = JSON.parse(json) as CompiledNode;
  assertCanRun(compiled, shelf);
  return compiled;
}

function runErrorOf({ code = '', message, xsltModule, xsltLineNr }: SaxonError, documents: Documents): StylesheetError {
  const name = code.replace(/^Q\{.*\}/, '');
  // A message can give too many items for a function, but hardly an item of the wrong kind.
  const isOwn = OWN_MISTAKES.test(name) || (name === 'XPTY0004' && message.startsWith('Required item type'));
  const blame: Blame = name === 'XTMM9000' ? 'terminate' : isOwn ? 'stylesheet' : 'message';
  const place = placeOf(documents, xsltModule, xsltLineNr);
  return new StylesheetError(message.replace(/^Terminated with /, ''), place, blame, name || undefined);
}

const logMessage = (text: string) => workload.log('info', text);

export function saxonStylesheet(compiled: CompiledNode, shelf: Shelf): Stylesheet {
  return {
    output: outputOf(compiled),
    transform(input, parameters) {
      const source = copyForSaxon(childElement(input.parsed()) as Node);
      try {
        return runStylesheet(compiled, shelf, source, parameters, logMessage);
      } catch (error) {
        if (!(error instanceof RangeError)) throw runErrorOf(error as SaxonError, shelf.documents);
        throw isStackOverflow(error) ? tooDeep() : error;
      }
    },
  };
}
