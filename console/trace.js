// The dialog in which an operator traces the next live calls of one proxy.
import { ask, pathOf, read, turns } from './api.js';
import { busy, button, element, pill, quiet, show } from './dom.js';
import { clock, counted, sentence } from './format.js';
import { timeOf, traceView } from './trace-view.js';

const REFRESH_EVERY = 1000;
const ABOUT =
  "Records what the steps do to the next calls that this instance takes. Secrets are hidden, but callers' other data is shown to whoever may use this console.";

const title = element('h2');
const calls = Object.assign(element('input'), { type: 'number', min: 1, max: 20, value: 5, required: true });
const start = element('button', 'primary', 'Start');
const stop = button('Stop', () => act('trace/stop', {}));
const discard = button('Discard', () => act('trace/discard', {}));
const form = element('form', 'line wraps', element('label', '', 'Calls to trace', calls), start, stop, discard);
const state = element('div');
const list = element('ul', 'rows');
const close = button('Close', () => dialog.close());
const dialog = element('dialog', '', element('header', '', title, close), quiet(ABOUT), form, state, list);
dialog.id = 'trace';
title.id = 'trace-title';
dialog.setAttribute('aria-labelledby', title.id);
state.setAttribute('role', 'status');
document.body.append(dialog);

const nextTurn = turns();
let proxy;
/** What the bridge last said of the proxy's traces. The list has all those that it has sent. */
let report;
/** Why the last action, and the last reading, failed. */
let refusal;
let trouble;
let isActing = false;
let timer;

export function openTrace(wanted) {
  proxy = wanted;
  report = undefined;
  refusal = undefined;
  trouble = undefined;
  list.replaceChildren();
  show(title, `Trace the next calls of ${proxy.name}`);
  showState();
  dialog.showModal();
  void refresh();
}

function describeState() {
  if (!report) return 'Loading…';
  const { state, wanted, inProgress, waitsUntil, keptUntil } = report;
  const traced = list.childElementCount;
  if (state === 'off') return 'Nothing is being traced.';
  if (state === 'done')
    return traced ? `${counted(traced, 'call')} traced, and kept until ${clock(keptUntil)}.` : 'No call came.';
  const running = inProgress ? `, and ${inProgress} in progress` : '';
  return `${traced} of ${wanted} traced${running}.${waitsUntil ? ` Waiting for calls until ${clock(waitsUntil)}.` : ''}`;
}

function showState() {
  const problems = [refusal, trouble].map((text) => text && element('p', 'note bad', text));
  show(state, quiet(describeState()), problems);
  stop.hidden = !report?.waitsUntil;
  discard.hidden = !report || report.state === 'off';
  for (const control of [start, stop, discard]) busy(control, isActing);
}

function outcomeOf({ hasFailed, entries }) {
  if (hasFailed) return pill('bad', 'failed');
  const reply = entries.find(({ role }) => role === 'reply');
  const status = Number(/^status (\d+)/.exec(reply?.summary ?? '')?.[1]);
  if (status >= 400) return pill(status >= 500 ? 'bad' : 'warn', `answered ${status}`);
  return pill('good', reply ? 'replied' : 'accepted');
}

/** A trace may have thousands of entries, so it is drawn only once it is opened. */
function rowOf(trace) {
  const heading = [
    outcomeOf(trace),
    element('span', '', clock(trace.time)),
    element('code', 'quiet', trace.requestId),
    element('span', 'quiet trace-time', timeOf(trace)),
  ];
  const details = element('details', '', element('summary', 'trace-heading', heading));
  details.addEventListener('toggle', () => details.append(traceView(trace)), { once: true });
  details.open = list.childElementCount === 0;
  return element('li', '', details);
}

async function refresh() {
  clearTimeout(timer);
  const isLatest = nextTurn();
  const known = list.childElementCount;
  const answer = await read(pathOf(proxy, `trace?skip=${known}`)).catch((error) => error);
  if (!isLatest() || !dialog.open) return;
  if (answer instanceof Error) trouble = sentence(`This is out of date: ${answer.message}`);
  else {
    // Those in the list are of an earlier start, which has been replaced or discarded.
    if (known > 0 && answer.startedAt !== report.startedAt) {
      list.replaceChildren();
      return refresh();
    }
    trouble = undefined;
    report = answer;
    for (const trace of answer.traces) list.append(rowOf(trace));
  }
  showState();
  timer = setTimeout(refresh, REFRESH_EVERY);
}

async function act(action, body) {
  if (isActing) return;
  isActing = true;
  showState();
  refusal = await ask(pathOf(proxy, action), body).then(
    () => undefined,
    ({ message }) => sentence(message),
  );
  isActing = false;
  await refresh();
}

start.addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
form.addEventListener('submit', (event) => {
  event.preventDefault();
  void act('trace', { calls: calls.valueAsNumber });
});
dialog.addEventListener('close', () => dialog.open || clearTimeout(timer));
