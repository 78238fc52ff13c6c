// A trace as indented lines of text.
import type { Change, Entry, Section, Trace, TracedMessage } from '../proxy/recording/trace.js';

/** An earlier value up to this long goes on the line of the new one. */
const SHORT_VALUE = 60;

const indented = (lines: readonly string[]) => lines.map((line) => `  ${line}`);

/** Each line of a message's own text is marked, so that none can pass for a line of the trace. */
const quoted = (text: string) => text.split(/\r?\n/).map((line) => `| ${line}`);

const labelled = (label: string, text: string) =>
  text.includes('\n') ? [label, ...indented(quoted(text))] : [`${label} ${text}`.trimEnd()];

export function linesOfTrace(trace: Trace): string[] {
  return linesOfSection({ ...trace, name: `trace of ${trace.name}, request ${trace.requestId}` });
}

function linesOf(entry: Entry): string[] {
  if ('entries' in entry) return linesOfSection(entry);
  if (entry.type === 'message') return linesOfMessage(entry);
  return entry.type === 'change' ? linesOfChange(entry) : labelled(`${entry.type}:`, entry.text);
}

function linesOfSection({ type, name, place, milliseconds, hasFailed, entries }: Section): string[] {
  const time = milliseconds === undefined ? 'still running' : milliseconds !== null && `${milliseconds} ms`;
  const title = type === 'call' ? `→ ${name}` : type === 'list' ? `${name}:` : name;
  const heading = [title.replace(/\s*\n\s*/g, ' '), place, time, hasFailed && 'FAILED'].filter(Boolean).join('  ');
  return [heading, ...indented(entries.flatMap(linesOf))];
}

function linesOfMessage({ role, summary, headers, body }: TracedMessage): string[] {
  const content = [...headers.flatMap(([name, value]) => labelled(`${name}:`, value)), ...(body ? quoted(body) : [])];
  return [...labelled(`${role}:`, summary), ...indented(content)];
}

function linesOfChange({ of, before, after }: Change): string[] {
  const name = of.replaceAll('\n', ' ');
  if (after === undefined) return [`${name} is removed`];
  const now = after || '(empty)';
  if (before === undefined) return labelled(`${name} =`, now);
  const was = before || '(empty)';
  const isShort = was.length <= SHORT_VALUE && !`${was}${now}`.includes('\n');
  return isShort
    ? [`${name} = ${now}  (was ${was})`]
    : [...labelled(`${name} was`, was), ...labelled(`${name} now`, now)];
}
