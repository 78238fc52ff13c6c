import { onTestFinished } from 'vitest';
import { parseDuration } from '../../src/proxy/durations.ts';

/** Gives a function that moves this process's clocks ahead by a time such as `5m`, until the test ends. */
export function movableClock() {
  let skipped = 0;
  for (const clock of [Date, performance]) {
    const { now } = clock;
    clock.now = () => now.call(clock) + skipped;
    onTestFinished(() => void (clock.now = now));
  }
  return (time) => void (skipped += parseDuration(time));
}
