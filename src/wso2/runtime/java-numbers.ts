// Arithmetic as Java does it in WSO2's expressions: exact on whole numbers, and decimal on the others.
import { misfit, needs, Numeral, whole, type Term } from '../../expressions/formula/terms.js';

export const numeralOf = (term: Term): Numeral => (term instanceof Numeral ? term : needs('a number', term));

/** A number that is not whole always has a point, and an exponent below 0.001 and from 10,000,000. */
export function decimal(value: number): Numeral {
  if (!Number.isFinite(value)) misfit('the result is not a number');
  const isPlain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7);
  const [digits = '', exponent] = (isPlain ? String(value) : value.toExponential()).split('e');
  return new Numeral(`${digits}${digits.includes('.') ? '' : '.0'}${exponent ? `E${Number(exponent)}` : ''}`);
}

/** The number is `units` divided by ten to the power of `scale`. */
function scaled(value: number): { units: bigint; scale: number } {
  const [digits = '', exponent = 0] = decimal(value).text.split('E');
  return { units: BigInt(digits.replace('.', '')), scale: digits.length - digits.indexOf('.') - 1 - Number(exponent) };
}

const unscaled = (units: bigint, scale: number) => decimal(Number(`${units}e${-scale}`));
const ten = (power: number) => 10n ** BigInt(Math.max(0, power));

/** A half is rounded away from zero. */
function quotient(dividend: bigint, divisor: bigint): bigint {
  const doubled = (dividend * 2n) / divisor;
  return (doubled + (doubled < 0n ? -1n : 1n)) / 2n;
}

export function roundTo(value: number, places: number): Numeral {
  const { units, scale } = scaled(value);
  return scale <= places ? decimal(value) : unscaled(quotient(units, ten(scale - places)), places);
}

function exactly(operator: string, left: bigint, right: bigint): bigint {
  if (operator === '+') return left + right;
  if (operator === '-') return left - right;
  return operator === '*' ? left * right : left % right;
}

export function calculate(operator: string, left: Numeral, right: Numeral): Numeral {
  if ((operator === '/' || operator === '%') && right.value === 0) misfit('it divides by zero');
  if (left.isWhole && right.isWhole) {
    const one = BigInt(left.text);
    const other = BigInt(right.text);
    if (operator !== '/') return whole(exactly(operator, one, other));
    const areSmall = [one, other].every((operand) => BigInt.asIntN(32, operand) === operand);
    return areSmall && one % other === 0n ? whole(one / other) : decimal(left.value / right.value);
  }
  const one = scaled(left.value);
  const other = scaled(right.value);
  if (operator === '*') return unscaled(one.units * other.units, one.scale + other.scale);
  // The quotient has as many decimal places as the dividend.
  if (operator === '/')
    return unscaled(quotient(one.units * ten(other.scale), other.units * ten(-other.scale)), one.scale);
  const scale = Math.max(one.scale, other.scale);
  return unscaled(exactly(operator, one.units * ten(scale - one.scale), other.units * ten(scale - other.scale)), scale);
}

/** Negative, zero or positive. */
export const compare = (left: Numeral, right: Numeral): number =>
  left.isWhole && right.isWhole ? Number(BigInt(left.text) - BigInt(right.text)) : left.value - right.value;
