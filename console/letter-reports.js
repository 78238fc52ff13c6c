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

/** The outcome has these letters too, and those that come back later. */
const CAME_BACK = /^\d+ failed again and came back/;

function headlineOf({ replayed, mayRepeat }, { succeeded, waiting }, hasFailed) {
  const none = mayRepeat ? 'The broker confirmed no letter.' : 'No letter was sent back.';
  const sent = replayed > 0 ? `Sent ${counted(replayed, 'letter')} back.` : none;
  if (mayRepeat) return `The replay was cut short. ${sent}`;
  return hasFailed ? `The replay failed${succeeded + waiting > 0 ? ' in part' : ''}. ${sent}` : sent;
}

function failuresOf({ failed, parked, reasons }) {
  const fates = [
    parked > 0 && `${number(parked)} failed again and came back`,
    failed > parked && `${number(failed - parked)} failed again and got an error for an answer`,
  ];
  const lead = fates.filter(Boolean).join(', and ');
  const counts = Object.entries(reasons);
  if (counts.length === 1) return [sentence(`${lead}: ${counts[0][0]}`)];
  return [lead && `${lead}:`, ...counts.map(([reason, count]) => sentence(`${number(count)} × ${reason}`))];
}

function describe(report, outcome) {
  const { succeeded, failed, waiting, lastError, isFollowed } = outcome;
  const problems = report.problems.filter((problem) => !CAME_BACK.test(problem));
  const hasFailed = failed > 0 || problems.length > 0;
  const unfinished = isFollowed
    ? 'not finished here yet: waiting, being tried, or taken by another instance'
    : 'did not finish here while this page followed the replay. Refresh to see whether any came back';
  const lines = [
    headlineOf(report, outcome, hasFailed),
    succeeded > 0 && `${number(succeeded)} succeeded.`,
    ...failuresOf(outcome),
    ...problems.map(sentence),
    waiting > 0 && `${number(waiting)} ${unfinished}.`,
    lastError && sentence(`The last attempt failed: ${lastError}`),
  ];
  return [hasFailed ? 'bad' : waiting > 0 ? 'warn' : 'good', lines];
}

/**
 * Shows a replay's report, and keeps it true while `isWanted`. `onParked` is called when letters have come back, even
 * if another report has replaced this one.
 */
export async function followReplay(report, isWanted, onParked) {
  const isLatest = nextTurn();
  let { outcome } = report;
  write(...describe(report, outcome));
  while (outcome.isFollowed) {
    await new Promise((resolve) => setTimeout(resolve, ASK_EVERY));
    if (!isWanted()) return;
    const before = outcome;
    outcome = await read(`replays/${before.id}`).catch(({ status }) => ({ ...before, isFollowed: status !== 404 }));
    if (!isWanted()) return;
    if (isLatest()) write(...describe(report, outcome));
    // It is awaited, so that a slow listing is not asked for again each second.
    if (outcome.parked > before.parked) await onParked();
  }
}
