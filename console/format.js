export const number = (value) => value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
export const clock = (time) => new Date(time).toLocaleTimeString('en-GB');
export const moment = (time) => new Date(time).toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'medium' });
export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, '')}.`;

const TIME_UNITS = [
  [86_400_000, 'd'],
  [3_600_000, 'h'],
  [60_000, 'min'],
  [1000, 's'],
];
const SIZE_UNITS = [
  [2 ** 20, 'MiB'],
  [1024, 'KiB'],
];

function inUnits(value, units, smallest) {
  const [scale, unit] = units.find(([least]) => value >= least) ?? [1, smallest];
  return `${number(value / scale)} ${unit}`;
}

export const duration = (milliseconds) => inUnits(milliseconds, TIME_UNITS, 'ms');
export const size = (bytes) => inUnits(bytes, SIZE_UNITS, bytes === 1 ? 'byte' : 'bytes');

/** How many messages a queue holds. */
export const backlog = ({ messages, isAtLeast }) => `${number(messages)}${isAtLeast ? '+' : ''}`;

/** A backlog is measured every few seconds, unless the queue is long or its broker slow. */
const CURRENT_FOR = 15_000;

/** When a queue's messages were counted, if that is too long ago to pass for now. */
export const ageOf = ({ messages, age }) => messages !== undefined && age > CURRENT_FOR && `${duration(age)} ago`;

/** Lines of `Name: value` as an object. `what` is what one line is called. */
export function pairsOf(text, what) {
  const lines = text.split('\n').filter((line) => line.trim());
  const pairs = lines.map((line) => /^\s*([^\s:]+):\s?(.*)$/s.exec(line)?.slice(1));
  if (pairs.includes(undefined)) throw new Error(`Write each ${what} as "Name: value".`);
  return Object.fromEntries(pairs);
}

export const linesOf = (pairs) =>
  Object.entries(pairs)
    .filter(([, value]) => value !== undefined)
    .map((pair) => pair.join(': '))
    .join('\n');
