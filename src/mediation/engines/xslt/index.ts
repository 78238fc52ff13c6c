// Chooses a stylesheet's engine, prepares it at load, and words its errors.
//
// XSLT 1.0 runs on libxslt. Versions 2.0 and 3.0 run on SaxonJS, and so does a stylesheet that says 1.0 and uses them.
import { Fault } from '../../../proxy/fault.js';
import { abridged, unfit } from '../../../formats/limits.js';
import { isKnownCharset } from './charsets.js';
import { placeIn, shelfOf, type DocumentReader, type Documents } from '../../documents.js';
import { checkAsVersion1 } from './check/index.js';
import { versionOf } from './check/modules.js';
import { LibxsltStylesheet, readElements, type Outline } from './libxslt/engine.js';
import { requiredParametersOf } from './saxon/compiled.js';
import { compileForSaxon, saxonStylesheet } from './saxon/engine.js';
import { isSaxonInstalled, outputOf, type CompiledNode } from './saxon/library.js';
import { PREPARED, runsOnSaxon, StylesheetError, type Output, type Stylesheet } from './stylesheet.js';

/** Quoted text that could be a file's name, as in `document('codes.xml')` or `href="codes.xml"`. */
const FILE_NAME = /(?<=['"]|&quot;|&apos;)[^'"<>&:{}()$*\n]+\.\w+(?=['"]|&quot;|&apos;)/g;
const NO_SAXON = 'later versions need the optional packages saxon-js and xslt3, which are not installed';

const located = (documents: Documents, { place, message }: StylesheetError, reason = message) =>
  place ? `${placeIn(documents, place.url, place.line)}: ${reason}` : reason;

/** Checks the stylesheet, and reads each file beside it whose whole name it spells out. No other can be read later. */
export async function gatherStylesheet(reader: DocumentReader, sortsByCodePoint = false): Promise<void> {
  if (sortsByCodePoint) reader.documents.texts[PREPARED.sortsByCodePoint] = 'true';
  try {
    Object.assign(reader.documents.texts, await prepare(reader));
  } catch (error) {
    throw error instanceof StylesheetError ? new Error(located(reader.documents, error)) : error;
  }
}

/** Gives what is kept among the documents, by the keys in `PREPARED`. */
async function prepare(reader: DocumentReader): Promise<Record<string, string>> {
  const main = readElements(reader, reader.documents.main);
  const version = versionOf(main);
  const isLater = Number(version) >= 2;
  const verdict = isLater
    ? { later: new StylesheetError(`version ${version} is not XSLT 1.0`, main.place) }
    : checkAsVersion1(reader, main, () => readSpelledFiles(reader));
  if ('outline' in verdict) {
    assertKnownEncoding(verdict.outline.output, reader.documents);
    return { [PREPARED.libxslt]: JSON.stringify(verdict.outline), [PREPARED.cost]: JSON.stringify(verdict.cost) };
  }

  const { later } = verdict;
  if (!isSaxonInstalled()) throw new StylesheetError(`${later.message}; ${NO_SAXON}`, later.place);
  const compiled = await compileForSaxon(reader).catch((error: unknown) => {
    if (isLater || !(error instanceof StylesheetError)) throw error;
    const why = `It was read as a later version, because of ${located(reader.documents, later)}`;
    throw new StylesheetError(`${error.message.trim().replace(/\.?$/, '.')} ${why}`, error.place ?? later.place);
  });
  readSpelledFiles(reader);
  assertKnownEncoding(outputOf(compiled), reader.documents);
  return {
    [PREPARED.saxon]: JSON.stringify(compiled),
    [PREPARED.requiredParameters]: JSON.stringify(requiredParametersOf(compiled)),
  };
}

function readSpelledFiles(reader: DocumentReader): void {
  for (const [url, text] of Object.entries(reader.documents.texts)) {
    for (const name of new Set(text.match(FILE_NAME))) {
      try {
        reader.read(new URL(name, url).href);
      } catch {
        // Most quoted text names no file.
      }
    }
  }
}

function assertKnownEncoding({ encoding = 'utf-8' }: Output, { main }: Documents): void {
  if (!isKnownCharset(encoding))
    throw new StylesheetError(`the encoding ${encoding} of xsl:output is unknown`, { url: main });
}

/** Takes the documents that `gatherStylesheet` left. What it gives throws a Fault if the stylesheet fails. */
export function loadStylesheet(documents: Documents): Stylesheet {
  const shelf = shelfOf(documents);
  const stylesheet = runsOnSaxon(documents)
    ? saxonStylesheet(JSON.parse(shelf.read(PREPARED.saxon)) as CompiledNode, shelf)
    : new LibxsltStylesheet(JSON.parse(shelf.read(PREPARED.libxslt)) as Outline, shelf);
  return {
    output: stylesheet.output,
    transform(input, parameters) {
      try {
        return stylesheet.transform(input, parameters);
      } catch (error) {
        throw error instanceof StylesheetError ? faultOf(error, documents) : error;
      }
    },
  };
}

/** An engine's words may quote the payload or a path, so only those of `xsl:message terminate` reach the caller. */
function faultOf(error: StylesheetError, documents: Documents): Fault {
  const { blame, code, message, place } = error;
  if (blame === 'terminate') return unfit(abridged(message) || 'the stylesheet has refused the message');
  const cause = located(documents, error, abridged(message.replace(/"[^]*"|'[^]*'/, '…'), 400));
  const where = place?.line ? ` at line ${place.line}` : '';
  if (blame === 'stylesheet')
    return new Fault('internal', 'not-sent', `the stylesheet has a mistake${where}; see the log`, cause);
  const detail = `the stylesheet failed with ${code ?? 'a value that it cannot use'}${where}`;
  return new Fault('bad-request', 'not-sent', detail, cause).with({ isUnreadable: true });
}
