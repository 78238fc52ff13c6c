// Chooses the lines of a bridge's log that help to explain a failed test.
import type { LogLine } from './stage/index.js';

const WARN = 40;

/** The line of a `log` step or a script names its proxy and its request. The bridge's own have further fields. */
const FIELDS_OF_STEPS = new Set(['level', 'time', 'pid', 'hostname', 'msg', 'proxy', 'requestId']);

const isFromStep = (line: LogLine) => 'requestId' in line && Object.keys(line).every((key) => FIELDS_OF_STEPS.has(key));

function written({ proxy, msg, cause, step }: LogLine): string {
  return `${proxy ? `${proxy}: ` : ''}${msg}${cause ? `: ${cause}` : ''}${step ? ` (${step})` : ''}`;
}

/** Every line that a step wrote and, if they are wanted, each of the bridge's warnings and errors once. */
export function loggedLines(log: readonly LogLine[], wantsWarnings: boolean): string[] {
  const warnings = new Set<string>();
  return log.flatMap((line) => {
    const text = written(line);
    if (isFromStep(line)) return text;
    if (!wantsWarnings || line.level < WARN || warnings.has(text)) return [];
    warnings.add(text);
    return text;
  });
}
