// Loads JSONata with edits to its source: some make it about three times as fast, and the others make it keep the digits
// of long numbers and whole characters. The package is pinned for them, and loading fails unless each edit finds
// exactly what it expects.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { compileFunction } from 'node:vm';
import type published from 'jsonata';
import { exactNumber, withDigits } from '../../formats/json.js';
import type { LongNumbers } from '../../formats/long-numbers.js';
import { withEdits, type Edit } from './source-edits.js';

const FOR_SPEED: readonly Edit[] = [
  {
    // It awaits every operation, for the sake of asynchronous functions, and we give it none. This halves the time.
    name: 'awaits',
    find: /\basync (?=function|\()|\bawait |Promise\.all(?=\()/g,
    replacement: '',
    count: 152,
  },
  {
    // It looks for a debugger's hooks at every operation. This saves two fifths of what is left.
    name: 'debugger hooks',
    find: /\w+\.lookup\(Symbol\.for\('[\w.]+'\)\)/g,
    replacement: 'undefined',
    count: 3,
  },
  {
    // The objects are the same, but V8 keeps the first kind as hash tables. This saves an eighth where many are built.
    name: 'bare objects',
    find: /Object\.create\(null\)/g,
    replacement: 'Object.setPrototypeOf({}, null)',
    count: 20,
  },
];

/** Its public interface can replace a function, but not `&`, a template or the reading of a literal. */
const FOR_EXACT_VALUES: readonly Edit[] = [
  {
    // `$string`, `&` and templates.
    name: 'conversions to text',
    find: /JSON\.stringify(?=\(arg, function)/g,
    replacement: 'longNumbers.stringify',
    count: 1,
  },
  {
    // `$number`, `$parseInteger`, and a literal, also within `$eval`.
    name: 'conversions from text',
    find: /parse(?:Float|Int)\((arg|digits|match\[0\])\);/g,
    replacement: 'longNumbers.numberFor($1) ?? $&',
    count: 3,
  },
  {
    // `$formatNumber` and `$formatInteger`.
    name: 'readings of digits',
    find: /Math\.abs\(value\)\.toString\(\)/g,
    replacement: '(longNumbers.digitsOf(Math.abs(value)) ?? $&)',
    count: 1,
  },
  {
    // `$formatBase`.
    name: 'conversions to a base',
    find: /value\.toString\(radix\)/g,
    replacement: 'longNumbers.wholeNumberOf(value).toString(radix)',
    count: 1,
  },
  {
    name: 'arithmetic operators',
    find: /(?<=result = )lhs ([-+*/%]) rhs(?=;)/g,
    replacement: "longNumbers.exactResult($&, lhs, '$1', rhs)",
    count: 5,
  },
  {
    // `$sum` and `$average`.
    name: 'running totals',
    find: /total \+= num;/g,
    replacement: "total = longNumbers.exactResult(total + num, total, '+', num);",
    count: 2,
  },
  {
    // The stand-in of a calculated number may be out of order with those of its neighbours.
    name: 'ordering operators',
    find: /(?<=result = )lhs ([<>]=?) rhs(?=;)/g,
    replacement: 'longNumbers.wholeNumberOf(lhs) $1 longNumbers.wholeNumberOf(rhs)',
    count: 4,
  },
  {
    // `$split` at the empty text, which would cut an emoji in two.
    name: 'splits at a text',
    find: /str\.split\(separator, limit\)/g,
    replacement: "(separator === '' ? Array.from(str).slice(0, limit) : $&)",
    count: 1,
  },
];

/** JSONata's source with the edits made. Throws if it is not that of the pinned version. */
export const editedSource = (source: string, edits: readonly Edit[] = [...FOR_SPEED, ...FOR_EXACT_VALUES]): string =>
  withEdits('jsonata', source, edits);

/** Each gives undefined where its result is no whole number. */
const WHOLE_OPERATIONS: Record<string, (left: bigint, right: bigint) => bigint | undefined> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => (left % right === 0n ? left / right : undefined),
  '%': (left, right) => left % right,
};
/** A result beyond this is left rounded, so that no loop can build ever longer numbers. */
const LARGEST_EXACT_RESULT = 1e100;

const isLarge = (double: number) => Math.abs(double) > Number.MAX_SAFE_INTEGER;
const isWhole = (number: number | bigint) => typeof number === 'bigint' || Number.isSafeInteger(number);

type Replacer = (key: string, value: unknown) => unknown;

/** What the edits call as `longNumbers`. `current` gives the numbers of the evaluation that is running, if one is. */
function longNumberHooks(current: () => LongNumbers | undefined) {
  const digitsOf = (double: number) => current()?.digitsOf(double)?.toLowerCase();

  /** A BigInt for a long whole number. Any other value stays as it is. */
  function wholeNumberOf(value: number): number | bigint {
    if (typeof value !== 'number' || !isLarge(value)) return value;
    const digits = digitsOf(value) ?? '';
    return /^-?\d+$/.test(digits) ? BigInt(digits) : value;
  }

  /** The result of arithmetic on whole numbers, with all its digits. `rounded` is what doubles have given. */
  function exactResult(rounded: number, left: number, operator: string, right: number): number {
    if (!isLarge(rounded) && !isLarge(left) && !isLarge(right)) return rounded;
    const [wholeLeft, wholeRight] = [wholeNumberOf(left), wholeNumberOf(right)];
    if (!isWhole(wholeLeft) || !isWhole(wholeRight) || !(Math.abs(rounded) < LARGEST_EXACT_RESULT)) return rounded;
    const exact = WHOLE_OPERATIONS[operator]?.(BigInt(wholeLeft), BigInt(wholeRight));
    return exact === undefined ? rounded : (current()?.numberFor(String(exact)) ?? Number(exact));
  }

  return {
    digitsOf,
    wholeNumberOf,
    exactResult,
    numberFor: (text: string) => current()?.numberFor(text),
    stringify(value: unknown, replacer: Replacer, indent: number): string {
      const numbers = current();
      if (!numbers || numbers.isEmpty) return JSON.stringify(value, replacer, indent);
      const keepingDigits: Replacer = (key, part) => {
        const digits = typeof part === 'number' ? numbers.digitsOf(part) : undefined;
        return digits === undefined ? replacer(key, part) : exactNumber(digits);
      };
      return withDigits(JSON.stringify(value, keepingDigits, indent));
    },
  };
}

/** Gives the function that makes one instance of the library. */
function compileLibrary(edits?: readonly Edit[]): (current: () => LongNumbers | undefined) => unknown {
  const filename = createRequire(import.meta.url).resolve('jsonata');
  const source = editedSource(readFileSync(filename, 'utf8'), edits);
  const instantiate = compileFunction(source, ['module', 'exports', 'longNumbers'], { filename });
  return (current) => {
    const module = { exports: {} };
    Reflect.apply(instantiate, undefined, [module, module.exports, longNumberHooks(current)]);
    return module.exports;
  };
}

/** An expression that gives its result at once, where the published library gives a promise. */
export interface Compiled extends Pick<published.Expression, 'ast' | 'registerFunction'> {
  evaluate(input: unknown, bindings?: object): unknown;
}

let currentNumbers: LongNumbers | undefined;

export const jsonata = compileLibrary()(() => currentNumbers) as (
  source: string,
  options?: published.JsonataOptions,
) => Compiled;

/** Runs `use`, in which `jsonata` reads and writes numbers through these. */
export function withLongNumbers<Result>(numbers: LongNumbers, use: () => Result): Result {
  currentNumbers = numbers;
  try {
    return use();
  } finally {
    currentNumbers = undefined;
  }
}

let makeAsynchronous: ReturnType<typeof compileLibrary> | undefined;

/** The library without the edits for speed, for one evaluation. It recurses on the heap, and so to any depth. */
export function asynchronousJsonata(numbers: LongNumbers): typeof published {
  makeAsynchronous ??= compileLibrary(FOR_EXACT_VALUES);
  return makeAsynchronous(() => numbers) as typeof published;
}
