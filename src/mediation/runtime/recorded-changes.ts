// Tells a trace how a run's message and variables differ from what it last showed of them.
import { jsonTextIn, stringOf, xmlTextIn, type Value } from '../../expressions/values.js';
import type { Message } from '../../proxy/message.js';
import { detailsOf } from '../../proxy/recording/details.js';
import type { Recording } from '../../proxy/recording/recording.js';
import type { RunState } from './run.js';

export function recordChanges(recording: Recording, earlier: RunState, later: RunState): void {
  const { message, lastCall } = later.current;
  if (lastCall !== earlier.current.lastCall && message === lastCall?.reply) {
    recording.addLine('note', 'the answer is now the message');
  } else if (message !== earlier.current.message) recordMessage(recording, earlier.current.message, message);

  const before = earlier.variables.values;
  const after = later.variables.values;
  if (before === after) return;
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    if (before.get(name) === after.get(name)) continue;
    const was = written(before.get(name));
    const is = written(after.get(name));
    if (was !== is) recording.addChange(`variable ${name}`, name, was, is);
  }
}

const written = (value: Value) =>
  value === undefined ? undefined : (jsonTextIn(value) ?? xmlTextIn(value) ?? stringOf(value));

function recordMessage(recording: Recording, earlier: Message, later: Message): void {
  if (!earlier.body.equals(later.body)) recording.addChangeOfBody(earlier, later);

  const detailsBefore = detailsOf(earlier);
  for (const [name, value] of Object.entries(detailsOf(later))) {
    const was = detailsBefore[name];
    if (was !== value) recording.addChange(name, name, was?.toString(), value?.toString());
  }

  const before = headersOf(earlier);
  const after = headersOf(later);
  for (const [key, { name }] of new Map([...before, ...after])) {
    const was = before.get(key)?.value;
    const is = after.get(key)?.value;
    if (was !== is) recording.addChange(`header ${name}`, name, was, is);
  }
}

/** By their names in lower case. */
function headersOf({ headers }: Message): Map<string, { name: string; value: string }> {
  return new Map(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), { name, value: String(value) }]));
}
