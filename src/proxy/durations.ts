// Durations: parsing and printing them, waits between retries, and waits with a limit.

const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** Timers fire at once beyond this, which is almost 25 days. */
export const LONGEST_DURATION = 2 ** 31 - 1;

export const DURATION_PATTERN = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/;

/** Whole milliseconds in text such as `250ms` or `1.5s`. */
export function parseDuration(text: string): number | undefined {
  const match = DURATION_PATTERN.exec(text);
  return match ? Math.round(Number(match[1]) * MILLISECONDS[match[2] as keyof typeof MILLISECONDS]) : undefined;
}

export function formatDuration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.round(milliseconds)} ms` : `${Math.round(milliseconds / 100) / 10} s`;
}

export interface Backoff {
  readonly delay: number;
  readonly maxDelay: number;
}

/** The wait after so many failures in a row: doubling, and jittered so that instances fall out of step. */
export function backoffDelay({ delay, maxDelay }: Backoff, failures: number): number {
  return Math.ceil(Math.min(maxDelay, delay * 2 ** (failures - 1)) * (0.5 + Math.random() / 2));
}

/** Waits for `work`, but no longer than `limit` milliseconds, and leaves no timer behind. */
export async function waitAtMost(limit: number, work: Promise<unknown>): Promise<'done' | 'late'> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<'late'>((resolve) => (timer = setTimeout(resolve, limit, 'late')));
  try {
    return await Promise.race([work.then(() => 'done' as const), late]);
  } finally {
    clearTimeout(timer);
  }
}
