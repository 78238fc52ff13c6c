// The list of failures, and its search.
import { read, turns } from './api.js';
import { button, byId, element, keyed, pill, show } from './dom.js';
import { clock, counted, number, sentence } from './format.js';

const SHOWN = 50;
const EXPLAINED_WITHIN = 4000;
const DELIVERIES = { sent: 'sent', 'not-sent': 'not sent', unknown: 'may have been sent' };

const [list, search, note] = [byId('failures'), byId('failure-search'), byId('failures-note')];
const nextTurn = turns();
let latest = [];
/** What a row leads to: `openLettersOf` and `goTo`. */
let links;
let isPointedAt = false;
let isSearching = false;

/** The failing step and the backend's own words, of a failure or a dead letter. */
export function evidenceOf({ step, backend }) {
  const answer = backend && [
    element('p', 'quiet', `The backend answered ${backend.status}${backend.text ? ':' : ' with no text.'}`),
    backend.text && element('pre', 'said', backend.text),
  ];
  return [step && element('p', 'cause', 'in the step at ', element('code', '', step)), answer].flat();
}

/** The part of a letter's id that finds it also after it has been replayed and has come back. */
const stemOf = (letterId) => letterId.split('.')[0];

const likenessOf = ({ proxy, kind, detail, step }) => JSON.stringify([proxy, kind, detail, step]);

/** A run of like failures is one row, that of the latest. */
function grouped(failures) {
  const explained = new Set(failures.filter(({ causes }) => causes.length > 0).map(likenessOf));
  // Its cause is probably on its way, and a row of its own would come and go.
  const awaitsCause = (failure) =>
    Math.abs(Date.now() - failure.time) < EXPLAINED_WITHIN &&
    failure.causes.length === 0 &&
    explained.has(likenessOf(failure));
  const settled = failures.filter((failure) => !awaitsCause(failure));
  return [...Map.groupBy(settled, (failure) => `${likenessOf(failure)} ${failure.causes}`)];
}

function row(key, failure, isRepeated) {
  const { time, proxy, kind, detail, causes, backend, delivery, requestId, traceId, letterId } = failure;
  const when = element('span', 'quiet end', isRepeated && 'repeated, last at ', clock(time));
  const ids = [DELIVERIES[delivery], requestId, traceId && `trace ${traceId}`].filter(Boolean).join(' · ');
  const made = element(
    'li',
    '',
    element(
      'div',
      'line wraps',
      pill(delivery ? 'bad' : 'warn', kind),
      proxy && button(element('strong', '', proxy), () => links.goTo(proxy), 'link'),
      when,
    ),
    detail !== `the backend answered ${backend?.status}` && element('p', '', detail),
    evidenceOf(failure),
    causes.map((cause) => element('p', 'cause', cause)),
    element(
      'div',
      'line',
      ids && element('code', 'quiet', ids),
      letterId && button('Open letter', () => links.openLettersOf(proxy, stemOf(letterId)), 'end small'),
    ),
  );
  return keyed(key, made);
}

/** Rows hold still under a mouse or a selection, so that an id can be copied from a busy list. */
function isHeld() {
  const selection = getSelection();
  return isPointedAt || (!selection.isCollapsed && list.contains(selection.anchorNode));
}

function showLatest() {
  show(note);
  const rows = grouped(latest).map(([key, [failure, ...earlier]]) => row(key, failure, earlier.length > 0));
  show(list, rows.length > 0 ? rows.slice(0, SHOWN) : element('li', 'quiet', 'Nothing has failed.'));
}

async function showFound(text) {
  const isLatest = nextTurn();
  isSearching = true;
  const answer = await read(`failures?${new URLSearchParams({ search: text })}`).catch((error) => error);
  isSearching = false;
  if (!isLatest() || text !== search.value.trim()) return;
  if (answer instanceof Error) {
    show(note);
    return show(list, element('li', 'note bad', sentence(`The search failed: ${answer.message}`)));
  }
  const { failures, matching, keptForEachProxy } = answer;
  const none =
    `No failure on record matches. This instance keeps the last ${number(keptForEachProxy)} of each proxy, so the ` +
    'request succeeded, went to another instance, or is only in the log.';
  const rows = failures.map((failure) => row(`${failure.time} ${failure.requestId}`, failure, false));
  show(note, matching > failures.length && `${failures.length} of `, matching > 0 && counted(matching, 'failure'));
  show(list, rows.length > 0 ? rows : element('li', 'quiet', none));
}

function showWanted() {
  const text = search.value.trim();
  if (text) void showFound(text);
  else showLatest();
}

export function showFailures(failures, rowLinks) {
  latest = failures;
  links = rowLinks;
  const held = isHeld() && list.querySelector('[data-key]') !== null;
  show(byId('held'), held && 'held while you read');
  if (!held && !isSearching) showWanted();
}

search.addEventListener('input', showWanted);
// A touch leaves `:hover` set until the next touch elsewhere, so only a mouse counts.
list.addEventListener('pointerenter', ({ pointerType }) => (isPointedAt = pointerType === 'mouse'));
list.addEventListener('pointerleave', () => (isPointedAt = false));
