// Keeps a JSON Schema's check of a small value from holding up the main thread, and that of a list from being quadratic.
import type { FuncKeywordDefinition, SchemaValidateFunction } from 'ajv';
import { effortOf } from '../expressions/patterns.js';
import { isObject, type Json } from '../formats/json.js';
import { LIGHT, needWorkerIf } from '../workers/workload.js';

/** In steps of a regular expression. */
const EFFORT_OF_A_SCHEMA = 100;

/** There is no bound between checks, when the validator reads schemas. */
let effortLeft = Infinity;

function spend(effort: number): void {
  if (effortLeft !== Infinity) needWorkerIf((effortLeft -= effort) < 0);
}

/** Runs a check, which moves to a worker as soon as it may take long. */
export function withBoundedEffort<Result>(check: () => Result): Result {
  effortLeft = LIGHT.patternSteps;
  try {
    return check();
  } finally {
    effortLeft = Infinity;
  }
}

/** Choices that each refer back to their schema are tried exponentially often in a value's depth. */
export const enterSchema = (): void => spend(EFFORT_OF_A_SCHEMA);

/** An expression that counts, before each match, the most that it could backtrack. A match cannot be interrupted. */
export function weighed(expression: RegExp): { test(text: string): boolean; toString(): string } {
  const effort = effortOf(expression);
  return {
    test(text) {
      spend(effort(text.length));
      return expression.test(text);
    },
    toString: () => String(expression),
  };
}

const inOrder = (_key: string, value: Json) =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1))) : value;

const hasUniqueItems: SchemaValidateFunction = (isAsked: boolean, items: Json[]) => {
  const places = new Map<string, number>();
  for (const [at, item] of isAsked ? items.entries() : []) {
    const text = JSON.stringify(item, inOrder);
    if (places.has(text)) {
      const message = `must NOT have duplicate items (items ## ${places.get(text)} and ${at} are identical)`;
      hasUniqueItems.errors = [{ keyword: 'uniqueItems', message, params: {} }];
      return false;
    }
    places.set(text, at);
  }
  return true;
};

/** The validator's own compares each object with every other. */
export const UNIQUE_ITEMS: FuncKeywordDefinition = {
  keyword: 'uniqueItems',
  type: 'array',
  schemaType: 'boolean',
  validate: hasUniqueItems,
};
