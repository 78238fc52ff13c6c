// Values as JSONata and scripts see them: plain JavaScript, with stand-ins for long numbers.
import { jsonTextIn, stringOf, type Value } from '../../expressions/values.js';
import { opened } from '../../expressions/variables.js';
import type { Json } from '../../formats/json.js';
import { MAX_DEPTH, tooDeep, tooMuchOutput } from '../../formats/limits.js';
import { LongNumbers } from '../../formats/long-numbers.js';
import { bodyText, content, jsonDocumentOf } from '../../expressions/readings.js';
import type { Scene } from '../../expressions/scene.js';

/** `source` is that of the expression, if its own numbers count too. */
export function longNumbersFor(scene: Scene, source = ''): LongNumbers {
  const { message, variables, http } = scene.run;
  const body = () => (scene.read(content).format === 'json' ? scene.read(bodyText) : message.body.toString('latin1'));
  return new LongNumbers(() => [
    source,
    body(),
    JSON.stringify([message.headers, http]),
    ...[...variables.values()].map(stringOf),
  ]);
}

/** A value for JavaScript: JSON is parsed, and XML is its text. */
export function plainValueOf(value: Value, scene: Scene, numbers: LongNumbers): Json | undefined {
  if (typeof value !== 'object') return value;
  const json = jsonTextIn(value.kind === 'payload' ? opened(value, scene) : value);
  return json === undefined ? value.text : numbers.valueOf(jsonDocumentOf(json));
}

/** How much of `room` is left after about the least that a value takes as JSON. Throws a Fault if it is too large or deep. */
function roomLeftBy(value: unknown, room: number, depth: number, limit: number): number {
  if (typeof value !== 'object' || value === null) room -= typeof value === 'string' ? value.length + 1 : 1;
  else if (depth > MAX_DEPTH) throw tooDeep('result');
  else if (Array.isArray(value)) {
    room--;
    for (let at = 0; at < value.length; at++) room = roomLeftBy(value[at], room, depth + 1, limit);
  } else {
    room--;
    const members = value as Record<string, unknown>;
    for (const key in members) room = roomLeftBy(members[key], room - key.length, depth + 1, limit);
  }
  if (room < 0) throw tooMuchOutput(limit);
  return room;
}

/** Writes a result as JSON. It is measured first, since a value may hold one part many times and so be far larger as text. */
export function jsonTextOf(value: unknown, limit: number, numbers: LongNumbers): string {
  roomLeftBy(value, limit, 1, limit);
  return numbers.restore(JSON.stringify(value) ?? 'null');
}
