// What an OpenAPI document asks of requests. It is plain data, so that it can be sent to a worker.
import type { Json } from '../../formats/json.js';

/** JSON Schema 2020-12, in which each `$ref` is a key of the contract's `schemas`. */
export type Schema = boolean | Record<string, Json>;

export const STYLES = {
  path: ['simple', 'label', 'matrix'],
  query: ['form', 'spaceDelimited', 'pipeDelimited', 'deepObject'],
  header: ['simple'],
  cookie: ['form'],
} as const;

export type ParameterPlace = keyof typeof STYLES;

/** How a list or a map is written as text. */
export interface Serialization {
  readonly style: (typeof STYLES)[ParameterPlace][number];
  readonly explode: boolean;
}

export interface Parameter extends Serialization {
  readonly name: string;
  readonly in: ParameterPlace;
  readonly required: boolean;
  /** An empty value stands for none. */
  readonly allowEmptyValue: boolean;
  /** Set where the value is a document of this media type, and has no style. */
  readonly mediaType?: string;
  readonly schema: string;
}

/** How one field of a form is written. */
export interface Encoding {
  readonly serialization?: Serialization;
  readonly mediaRanges?: readonly string[];
}

export interface Media {
  /** Such as `application/json` or `image/*`. */
  readonly range: string;
  readonly schema: string | undefined;
  readonly encodings: ReadonlyMap<string, Encoding>;
}

export interface RequestTerms {
  readonly parameters: readonly Parameter[];
  readonly body: { readonly required: boolean; readonly media: readonly Media[] } | undefined;
}

export interface Contract {
  readonly schemas: Readonly<Record<string, Schema>>;
  readonly operations: readonly RequestTerms[];
}

/** Which operation a request is for, and its path parameters, still percent-encoded. */
export interface Asked {
  readonly operation: number;
  readonly path: Readonly<Record<string, string>>;
}
