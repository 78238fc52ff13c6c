// Edits to SaxonJS's source, where it would lose digits of a number or write them with an exponent.
import type { Edit } from '../../source-edits.js';
import { plainDecimal } from '../decimal-format.js';

/** The source is minified. In it `qa` makes a number of big.js, `sf` is its remainder, and `Ib` its quotient. */
export const FOR_EXACT_DIGITS: readonly Edit[] = [
  {
    // It keeps five decimals of a float. The standard's `1.25E7` is no decimal, so a backend would refuse large amounts.
    name: 'conversions of a double to text',
    find: /var a=this\.value,b=Math\.abs\(a\);(?=if\(1E6<=b\|\|1E-6>b\))/g,
    replacement: 'return writeDouble(this.value,"AF"===this.code);$&',
    count: 1,
  },
  {
    // `round(4.35e0, 2)` would be 4.3500000000000005.
    name: 'roundings of a double',
    find: /\(a=Math\.pow\(10,-a\),a\*=Math\.round\(this\.value\/a\)\)/g,
    replacement: 'a=0<a?Math.round(this.value/10**-a)/10**a:Math.round(this.value/10**-a)*10**-a',
    count: 1,
  },
  {
    // `mod` and `idiv` go by doubles whenever the result is short, which spoils the check of an IBAN.
    name: 'remainders of integers',
    find: /a\(I\)\?z\.fromNumber\(I\):z\.ab\(qa\(p\.toBig\(\)\.sf\(f\.toBig\(\)\)\)\)/g,
    replacement: 'z.fromString(p.toBig().sf(f.toBig()).toFixed())',
    count: 1,
  },
  {
    name: 'quotients of integers',
    find: /a\(I\)\?z\.fromNumber\(Math\.trunc\(I\)\):z\.ab\(qa\(p\.toBig\(\)\.Ib\(f\.toBig\(\)\)\)\.round\(0,0\)\)/g,
    replacement: 'z.fromString(String(BigInt(p.toString())/BigInt(f.toString())))',
    count: 1,
  },
  {
    // `format-number` makes a double of a decimal. This gives its formatter the decimal too, which the next edit reads.
    name: 'calls of the formatter',
    find: /null===u\?u=Number\.NaN:u=u\.toDouble\(\)\.value;return Yb\(ke\.yj\(u,(c\[1\]\.next\(\)\.toString\(\)),n,d\)\)/g,
    replacement: 'return Yb(ke.yj(u?u.toDouble().value:NaN,$1,n,/^AD/.test(u?.code)?u.toBig():undefined))',
    count: 1,
  },
  {
    // `cd` and `we` say that the pattern is one for percent or per mille.
    name: 'readings of digits',
    find: /999999>K\?K\.toString\(\):qa\(K\)\.toFixed\(\)/g,
    replacement: 'qa(arguments[3]??O).abs().times(B.cd?100:B.we?1000:1).toFixed()',
    count: 1,
  },
  {
    // `format-number` takes a half to the even neighbour, which is mode 2 of big.js. `toString` may give an exponent.
    name: 'roundings to a pattern',
    find: /qa\(C\)\.round\((B\.re|0),1\)\.toString\(\)/g,
    replacement: 'qa(C).round($1,2).toFixed()',
    count: 2,
  },
  {
    // `format-integer`. Other callers give it a plain number.
    name: 'paddings of an integer',
    find: /999999>x\?x\.toString\(\):qa\(x\)\.toFixed\(\)/g,
    replacement: '(O.toBig?.()??qa(x)).abs().toFixed()',
    count: 1,
  },
];

const MOST_DIGITS_OF_FLOAT = 9;

/** The number with the fewest digits that is the same float. */
function shortestFloat(number: number): number {
  for (let digits = 1; digits <= MOST_DIGITS_OF_FLOAT; digits++) {
    const shorter = Number(number.toPrecision(digits));
    if (Math.fround(shorter) === Math.fround(number)) return shorter;
  }
  return number;
}

/** Writes a finite number. Only one whose last whole digits are unknown gets the standard's exponent. */
export function writeDouble(value: number, isFloat: boolean): string {
  const number = isFloat ? shortestFloat(value) : value;
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return plainDecimal(number);
  const [mantissa = '', exponent] = number.toExponential().split('e+');
  return `${mantissa.includes('.') ? mantissa : `${mantissa}.0`}E${exponent}`;
}
