// What the dead-letter dialog says of the last thing that was done.
import { read, turns } from './api.js';
import { byId, element, show } from './dom.js';
import { counted, number, sentence } from './format.js';

const ASK_EVERY = 1000;
const nextTurn = turns();

function write(tone, lines) {
  const report = byId('letters-report');
  report.className = `report ${tone}`;
  show(
    report,
    lines.filter(Boolean).map((line) => element('p', '', line)),
  );
}

/** Replaces the last report. With no arguments it clears it. */
export function showReport(tone = '', ...lines) {
  nextTurn();
  write(tone, lines);
}

function describe({ replayed, cameBack, problems }, { succeeded, failed, parked, reason }) {
  // A letter that another instance took is seen here only if it came back at once.
  const lost = Math.max(failed, cameBack);
  const waiting = replayed - succeeded - lost;
  const hasFailed = lost > 0 || problems.length > 0;
  const sent = replayed > 0 ? `Sent ${counted(replayed, 'letter')} back.` : 'No letter was sent back.';
  const lines = [
    `${hasFailed ? `The replay failed${succeeded + waiting > 0 ? ' in part' : ''}. ` : ''}${sent}`,
    succeeded > 0 && `${number(succeeded)} succeeded.`,
    failed > cameBack && sentence(`${number(failed)} failed again${parked > 0 ? ' and came back' : ''}: ${reason}`),
    ...problems.filter((problem) => failed <= cameBack || !problem.startsWith(`${cameBack} failed`)).map(sentence),
    waiting > 0 && `${number(waiting)} not finished here yet: waiting, being tried, or taken by another instance.`,
    waiting > 0 && lost === 0 && reason && sentence(`The last attempt failed: ${reason}`),
  ];
  return [hasFailed ? 'bad' : waiting > 0 ? 'warn' : 'good', lines];
}

/** Shows a replay's report, and keeps it true while `isWanted`. `onParked` is called when letters have come back. */
export async function followReplay(report, isWanted, onParked) {
  const isLatest = nextTurn();
  let { outcome } = report;
  write(...describe(report, outcome));
  while (outcome.waiting > 0 || outcome.failed > outcome.parked) {
    await new Promise((resolve) => setTimeout(resolve, ASK_EVERY));
    const next = isLatest() && isWanted() && (await read(`replays/${outcome.id}`).catch(() => undefined));
    if (!next || !isLatest()) return;
    if (next.parked > outcome.parked) void onParked();
    write(...describe(report, (outcome = next)));
  }
}
