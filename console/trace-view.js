// Draws a trace: the steps of one call, what each changed, and the messages that were sent and answered.
import { element, pill } from './dom.js';
import { duration, size } from './format.js';

const ROLES = { request: 'Request', reply: 'Reply', sent: 'Sent', answer: 'Answer' };
/** Where a step has run more lists than this, as a loop does, only the first and those that failed start open. */
const FEW_LISTS = 3;
/** A longer value goes in a block of its own. */
const SHORT_VALUE = 80;

export const traceView = (trace) => entriesView(trace.entries);

export function timeOf({ milliseconds }) {
  if (milliseconds === undefined) return 'still running';
  return milliseconds === null ? '' : duration(milliseconds);
}

function entriesView(entries) {
  const lists = entries.filter(({ type }) => type === 'list');
  const folded = new Set(lists.length > FEW_LISTS ? lists.slice(1).filter(({ hasFailed }) => !hasFailed) : []);
  const rows = entries.map((entry) => element('li', `trace-${entry.type}`, entryView(entry, !folded.has(entry))));
  return element('ul', 'trace', rows);
}

function entryView(entry, isOpen) {
  if (entry.entries) return sectionView(entry, isOpen);
  if (entry.type === 'message') return messageView(entry);
  if (entry.type === 'change') return changeView(entry);
  return entry.type === 'log' ? [element('span', 'quiet', 'log '), valueView(entry.text)] : entry.text;
}

function sectionView(section, isOpen) {
  const { type, name, place, hasFailed, entries } = section;
  const heading = [
    element('strong', '', type === 'call' ? `→ ${name}` : name),
    place && element('code', 'quiet', place),
    hasFailed && pill('bad', 'failed'),
    element('span', 'quiet trace-time', timeOf(section)),
  ];
  if (entries.length === 0) return element('div', 'trace-heading', heading);
  const details = element('details', '', element('summary', 'trace-heading', heading), entriesView(entries));
  details.open = isOpen;
  return details;
}

function messageView({ role, summary, headers, body, bytes }) {
  const heading = [
    element('span', '', ROLES[role]),
    summary && element('code', '', summary),
    bytes > 0 && element('span', 'quiet', size(bytes)),
  ];
  return element(
    'details',
    '',
    element('summary', 'trace-heading', heading),
    headers.length > 0 && element('pre', 'quiet', headers.map((pair) => pair.join(': ')).join('\n')),
    body && element('pre', '', body),
  );
}

function changeView({ of, before, after }) {
  return [
    element('span', 'quiet', `${of} `),
    before !== undefined && element('del', '', valueView(before)),
    before !== undefined && ' ',
    after === undefined ? element('span', 'quiet', 'is removed') : element('ins', '', valueView(after)),
  ];
}

function valueView(text) {
  if (text === '') return element('span', 'quiet', '(empty)');
  return element(text.length > SHORT_VALUE || text.includes('\n') ? 'pre' : 'code', '', text);
}
