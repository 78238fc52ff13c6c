// Senders choose the keys, so their number and length are bounded.
const MOST_KEYS = 1024;
const LONGEST_KEY = 256;

/** `compute`, remembering its results for a while. Callers repeat a few names that are costly to judge. */
export function memoize<Result>(compute: (key: string) => Result): (key: string) => Result {
  const known = new Map<string, Result>();
  return (key) => {
    let result = known.get(key);
    if (result === undefined) {
      result = compute(key);
      if (known.size >= MOST_KEYS) known.clear();
      if (key.length <= LONGEST_KEY) known.set(key, result);
    }
    return result;
  };
}
