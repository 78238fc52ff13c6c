// A histogram of how long calls took.

/** Upper bounds of the buckets, in milliseconds. */
export const LATENCY_BOUNDS = [1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000];

export class Latencies {
  /** One count for each bound, and a last for all slower calls. */
  readonly buckets = new Float64Array(LATENCY_BOUNDS.length + 1);
  totalMilliseconds = 0;

  add(milliseconds: number): void {
    let bucket = 0;
    while (milliseconds > (LATENCY_BOUNDS[bucket] ?? Infinity)) bucket++;
    (this.buckets[bucket] as number)++;
    this.totalMilliseconds += milliseconds;
  }
}
