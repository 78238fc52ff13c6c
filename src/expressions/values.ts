// What an expression gives, and what a variable holds.
import type { Json } from '../formats/json.js';
import type { Node } from '../formats/xml/nodes.js';

interface Written {
  /** As text, a JSON string has no quotes, and an element with no child element no tags. */
  readonly text: string;
  /** What it is as a condition. */
  readonly isTrue: boolean;
}

/** A JSON value. */
export interface JsonValue extends Written {
  readonly kind: 'json';
  readonly json: string;
  /** What `json` is written from, where that is at hand. */
  readonly exact?: Json;
  /** The same as `JSON.parse` gave it, where `exact` has yet to be made. */
  readonly parsed?: Json;
  /** A formula takes it as text, though a template still copies its JSON. */
  readonly isText?: boolean;
  /** XPath takes it as this number, whatever its text. */
  readonly number?: number;
}

interface Markup extends Written {
  /** Undefined where it is only text, as attributes and elements with no child element are. */
  readonly xml?: string;
  /** Set where `text` is the texts of several nodes run together: how many those are. */
  readonly joinedCount?: number;
}

/** What XPath selected. The nodes last only as long as the work that selected them. */
export interface NodesValue extends Markup {
  readonly kind: 'nodes';
  readonly nodes: readonly Node[];
}

/** XML that is part of no tree, as a variable holds it. */
export interface XmlValue extends Markup {
  readonly kind: 'xml';
  /** Where it came from XPath, a document whose root has a copy of each node. */
  readonly copies?: string;
}

/** A whole body, which its content type says is JSON or XML. */
export interface PayloadValue extends Written {
  readonly kind: 'payload';
  readonly format: 'json' | 'xml';
  /** Once `opened` has been called, the one of these that it has proved to be. */
  readonly json?: string;
  readonly xml?: string;
}

/** A value that is more than text, a number or a boolean. */
export type Fragment = JsonValue | NodesValue | XmlValue | PayloadValue;

/** Undefined where a look-up or a path finds nothing. */
export type Value = string | number | boolean | Fragment | undefined;

export const stringOf = (value: Value): string => (typeof value === 'object' ? value.text : String(value ?? ''));

export const isTrue = (value: Value): boolean => (typeof value === 'object' ? value.isTrue : Boolean(value));

/** The value, if it is of this kind. */
export function ifKind<Kind extends Fragment['kind']>(
  value: Value,
  kind: Kind,
): Extract<Fragment, { kind: Kind }> | undefined {
  return typeof value === 'object' && value.kind === kind ? (value as Extract<Fragment, { kind: Kind }>) : undefined;
}

/** A value as JSON text, if it is JSON. */
export const jsonTextIn = (value: Value): string | undefined =>
  (ifKind(value, 'json') ?? ifKind(value, 'payload'))?.json;

const markupIn = (value: Value) => ifKind(value, 'nodes') ?? ifKind(value, 'xml');

/** A value as XML text, if it has elements that hold others. */
export const xmlTextIn = (value: Value): string | undefined => (markupIn(value) ?? ifKind(value, 'payload'))?.xml;

/** How many nodes there are, if a value is the texts of several run together. */
export const joinedCountOf = (value: Value): number | undefined => markupIn(value)?.joinedCount;

export const jsonValue = (json: string, isTrue = true): JsonValue => ({ kind: 'json', json, text: json, isTrue });

export const payloadValue = (text: string, format: PayloadValue['format']): PayloadValue => ({
  kind: 'payload',
  format,
  text,
  isTrue: true,
});

/** About how much memory a stored value takes. */
export function sizeOf(value: Value): number {
  if (typeof value !== 'object') return typeof value === 'string' ? value.length : 0;
  const written = jsonTextIn(value) ?? xmlTextIn(value) ?? '';
  return value.text.length + written.length + (ifKind(value, 'xml')?.copies?.length ?? 0);
}
