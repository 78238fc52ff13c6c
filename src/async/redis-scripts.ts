// What Replyway's Redis scripts have in common.

/**
 * Opens a script whose few small keys must be written even when Redis is at `maxmemory`. Redis refuses a script only at
 * its first write, and a DEL is never refused. KEYS[#KEYS] is a key that holds nothing.
 */
export const EVEN_WHEN_FULL = `redis.call('DEL', KEYS[#KEYS])`;

/** The last key of such a script. */
export const emptyKey = (prefix: string): string => `${prefix}probe:a`;
