// Copies a small map, which every branch and every changed header does.

/** For a few entries this takes about half as long as `new Map(map)`, which makes an array of each. */
export function copyOfMap<Key, Value>(map: ReadonlyMap<Key, Value>): Map<Key, Value> {
  const copy = new Map<Key, Value>();
  for (const [key, value] of map) copy.set(key, value);
  return copy;
}
