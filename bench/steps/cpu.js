// Measures the CPU that an operation takes, in this process, its threads and its child processes.
import { readdirSync, readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';

const ROUNDS = 7;
const WARM_UP_ROUNDS = 8;

/** Linux gives each thread's time on a core in nanoseconds. */
function childMicroseconds() {
  const children = readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').split(' ').filter(Boolean);
  const threads = children.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}`));
  return threads.reduce((sum, thread) => sum + parseInt(readFileSync(`${thread}/schedstat`, 'utf8')) / 1000, 0);
}

function microsecondsSoFar() {
  const { user, system } = process.cpuUsage();
  // Those that have ended are counted in ticks of 10 ms.
  const [endedUser, endedSystem] = readFileSync('/proc/self/stat', 'utf8')
    .split(') ')[1]
    .split(' ')
    .slice(13, 15)
    .map(Number);
  return user + system + childMicroseconds() + (endedUser + endedSystem) * 10_000;
}

/** Several calls are in progress in each turn of the event loop, as they are in a busy bridge. */
async function round(operation, atOnce, milliseconds) {
  const before = microsecondsSoFar();
  const end = performance.now() + milliseconds;
  let count = 0;
  do {
    await Promise.all(Array.from({ length: atOnce }, operation));
    await nextTurn();
    count += atOnce;
  } while (performance.now() < end);
  return (microsecondsSoFar() - before) / count;
}

/** The first round is for what has yet to be loaded. */
async function warmUp(operation, atOnce, milliseconds) {
  await round(operation, atOnce, 0);
  await round(operation, atOnce, milliseconds * WARM_UP_ROUNDS);
}

const middleOf = (items, measure) =>
  items.toSorted((one, other) => measure(one) - measure(other))[Math.floor(items.length / 2)];

/** The microseconds of one call of an operation, after a warm-up. */
export async function cpuOf(operation, atOnce, milliseconds) {
  await warmUp(operation, atOnce, milliseconds);
  const figures = [];
  while (figures.length < ROUNDS) figures.push(await round(operation, atOnce, milliseconds));
  return middleOf(figures, (figure) => figure);
}

/** The same for two operations. The machine's speed drifts, so they take turns, and the turn with the middle ratio counts. */
export async function cpuOfBoth(first, second, atOnce, milliseconds) {
  await warmUp(first, atOnce, milliseconds);
  await warmUp(second, atOnce, milliseconds / 2);
  const pairs = [];
  while (pairs.length < ROUNDS) {
    pairs.push([await round(first, atOnce, milliseconds), await round(second, atOnce, milliseconds)]);
  }
  return middleOf(pairs, ([one, other]) => one / other);
}
