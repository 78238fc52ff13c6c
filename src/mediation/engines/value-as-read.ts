// Tells whether a script has changed a value that it was given. One that it has only read goes on as it came.
import { isContainer, type Json } from '../../formats/json.js';

/** A copy that shares no object or array with the value. `structuredClone` would take longer than the parse. */
export function copyOf(value: Json | undefined): Json | undefined {
  if (!isContainer(value)) return value;
  if (Array.isArray(value)) return value.map(copyOf) as Json[];
  const copy = { ...value };
  for (const key in copy) if (isContainer(copy[key])) copy[key] = copyOf(copy[key]) as Json;
  return copy;
}

/** Whether `value` would be written as the same JSON as `read`. */
export function isAsRead(read: Json | undefined, value: unknown): boolean {
  if (!isContainer(read)) return read === value || (read === undefined && value === null);
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(read)) {
    return Array.isArray(value) && value.length === read.length && read.every((item, at) => isAsRead(item, value[at]));
  }
  const members = value as Record<string, unknown>;
  if (Array.isArray(value) || typeof members.toJSON === 'function') return false;
  const keys = Object.keys(read);
  let at = 0;
  for (const key in members) {
    if (members[key] === undefined) continue;
    if (key !== keys[at++] || !isAsRead(read[key], members[key])) return false;
  }
  return at === keys.length;
}
