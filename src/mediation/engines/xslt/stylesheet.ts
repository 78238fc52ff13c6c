// What a step knows of a stylesheet, whichever engine runs it.
import type { Cost } from '../../../formats/cost.js';
import type { Node } from '../../../formats/xml/nodes.js';
import type { Documents } from '../../documents.js';

export type Parameters = Readonly<Record<string, string | number | boolean>>;

/** The attributes of `xsl:output`. */
export type Output = Readonly<Record<string, string | undefined>>;

/** The document that a stylesheet reads. An engine asks for the form that suits it. */
export interface Input {
  /** The text, which may not be well-formed. */
  utf8(): Buffer;
  /** Throws a Fault for a document that is malformed or past a limit. */
  parsed(): Node;
}

export interface Stylesheet {
  readonly output: Output;
  /** Throws a StylesheetError if the stylesheet fails. */
  transform(input: Input, parameters: Parameters): string;
}

export interface Place {
  readonly url: string;
  readonly line?: number | undefined;
}

/** Why a stylesheet failed: it is wrong, it cannot use this message, or it has ended the call with `xsl:message`. */
export type Blame = 'stylesheet' | 'message' | 'terminate';

export class StylesheetError extends Error {
  constructor(
    reason: string,
    readonly place: Place | undefined,
    readonly blame: Blame = 'stylesheet',
    /** The name that the standard gives the error. Only SaxonJS has those. */
    readonly code?: string,
  ) {
    super(reason);
  }
}

export const tooDeep = (place?: Place): StylesheetError =>
  new StylesheetError('its templates or functions call each other too deeply, or without end', place);

export const isStackOverflow = (error: unknown): boolean =>
  error instanceof RangeError && error.message.includes('call stack');

/** The keys under which a step's documents hold what was made of them at load. Each holds JSON. */
export const PREPARED = {
  libxslt: 'libxslt:',
  saxon: 'saxon:',
  requiredParameters: 'required:',
  cost: 'cost:',
  sortsByCodePoint: 'code-points:',
} as const;

export const requiredParametersIn = ({ texts }: Documents): string[] =>
  JSON.parse(texts[PREPARED.requiredParameters] ?? '[]') as string[];

export const costIn = ({ texts }: Documents): Cost => JSON.parse(texts[PREPARED.cost] ?? '"unbounded"') as Cost;

export const runsOnSaxon = ({ texts }: Documents): boolean => PREPARED.saxon in texts;

export const sortsByCodePoint = ({ texts }: Documents): boolean => PREPARED.sortsByCodePoint in texts;

export const WRITES_NO_FILES = 'a stylesheet has one result, and writes no files';

/** The reason to refuse a call of a function that the engine lacks. */
export function lackOf(name: string, namespace: string): string {
  if (/^(java:|xalan:\/\/)|\/java(\/|$)|^http:\/\/xml\.apache\.org\/xalan\/./.test(namespace))
    return `${name}() calls Java, which is not available; work the value out in an earlier step, and pass it in "parameters"`;
  return `${name}() is not a known function`;
}
