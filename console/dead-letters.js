// The dead-letter dialog: the list, and what is done to the letters on it.
import { ask, pathOf, Refusal, turns } from './api.js';
import { busy, button, byId, confirmed, element, keyed, show } from './dom.js';
import { counted, number, sentence } from './format.js';
import { closeLetter, headOf, letterCloser, openLetter } from './letter.js';
import { followReplay, showReport } from './letter-reports.js';

const PAGE = 25;
/** Each question reads the whole queue, so it asks for several pages. */
const BLOCK = 250;
const PREVIEW_LENGTH = 240;

const dialog = byId('letters');
const [list, search] = [byId('letters-list'), byId('letters-search')];
const nextTurn = turns();
/** What the dialog is open on. Each opening makes a new one, so work that outlasts it can tell. */
let view;

export function openDeadLetters(proxy, wanted = '', proxyNamed) {
  view = { proxy, proxyNamed, search: wanted, offset: 0, listing: undefined, from: 0, doing: undefined };
  search.value = wanted;
  show(byId('letters-title'), `Dead letters of ${proxy.name}`);
  showReport();
  closeLetter();
  if (!dialog.open) dialog.showModal();
  void load();
}

const listingOf = ({ proxy, search }, query) =>
  ask(pathOf(proxy, `dead-letters?${new URLSearchParams({ search, ...query })}`));

async function load() {
  const [own, isLatest] = [view, nextTurn()];
  const from = own.offset - (own.offset % BLOCK);
  own.isLoading = true;
  render();
  const answer = await listingOf(own, { offset: from, limit: BLOCK }).catch((error) => error);
  if (!isLatest()) return;
  const failure = answer instanceof Error ? answer : undefined;
  Object.assign(own, { isLoading: false, from, failure, listing: failure ? undefined : answer });
  if (own.offset > 0 && own.offset >= answer.matching) return turnTo(lastPageOf(answer));
  render();
}

const lastPageOf = ({ matching }) => Math.max(0, Math.ceil(matching / PAGE) - 1) * PAGE;

function turnTo(offset) {
  view.offset = offset;
  list.scrollTop = 0;
  return offset >= view.from && offset < view.from + BLOCK ? render() : load();
}

/** Changes the queue, and then lists it again. `work` shows its own report, and resolves with whether it took a letter. */
async function change(doing, work) {
  const own = view;
  if (own.doing) return;
  own.doing = doing;
  showReport('', `${doing}…`);
  render();
  const [isCurrent, close] = [() => own === view, letterCloser()];
  const tookAny = await work(own, isCurrent).catch((error) => {
    if (isCurrent()) showReport('bad', sentence(`${doing} failed: ${error.message}`));
    return false;
  });
  own.doing = undefined;
  if (!isCurrent()) return;
  // An edit that was not sent stays, to be mended.
  if (tookAny) close();
  await load();
}

/** Asks for a change. Where no answer comes, the bridge may have made some of it, and `doubt` says what that means. */
function post({ proxy }, action, body, doubt) {
  return ask(pathOf(proxy, `dead-letters/${action}`), body).catch((error) => {
    const wasTurnedAway = error instanceof Refusal && (error.status < 500 || error.delivery === 'not-sent');
    throw wasTurnedAway ? error : new Error(`${sentence(error.message)} ${doubt}`);
  });
}

async function sendBack(selection, own, isCurrent) {
  showReport('', 'Replaying…');
  const doubt = 'Letters may have been sent back and still be listed, so they may repeat.';
  const report = await post(own, 'replay', selection, doubt);
  if (isCurrent()) void followReplay(report, () => isCurrent() && dialog.open, load);
  return report.replayed > 0;
}

const replay = (selection) => change('Replaying', (own, isCurrent) => sendBack(selection, own, isCurrent));

/**
 * Names every letter that matches the text in the search box. That comes before the question, so that a letter which
 * arrives while the operator reads it is left alone.
 */
async function matchingNow(own) {
  if (own.search !== typedSearch()) await applySearch();
  const { search } = own;
  const { keys, replayableKeys } = await listingOf(own, { limit: 0, keys: true });
  return { keys, replayableKeys, condition: search && ` with “${search}”` };
}

const replayAll = () =>
  change('Replaying', async (own, isCurrent) => {
    const { keys, replayableKeys: ids, condition } = await matchingNow(own);
    if (!isCurrent() || !dialog.open) return false;
    const staying = keys.length - ids.length;
    const others = staying > 0 && `${counted(staying, 'letter')} cannot go back with the rest. Open one to see why.`;
    if (ids.length === 0) {
      showReport('warn', 'There is nothing to replay.', others);
      return false;
    }
    showReport();
    const question = `Replay ${counted(ids.length, 'dead letter')}${condition}?`;
    const detail = `They go back to ${own.proxy.from.name}. Where a letter was sent before, the service may act on it twice. `;
    return (await confirmed(question, [detail, others], 'Replay', 'primary')) && sendBack({ ids }, own, isCurrent);
  });

/** `choose` gives the `keys` of the letters that are meant. */
const discard = (choose) =>
  change('Discarding', async (own, isCurrent) => {
    const { keys: ids, condition = '' } = await choose(own);
    if (!isCurrent() || !dialog.open) return false;
    if (ids.length === 0) {
      showReport('warn', 'There is nothing to discard.');
      return false;
    }
    showReport();
    const question = `Discard ${counted(ids.length, 'dead letter')}${condition}?`;
    const detail = `This removes ${ids.length === 1 ? 'it' : 'them'} from ${own.proxy.deadLetterQueue} for good.`;
    if (!(await confirmed(question, detail, 'Discard', 'danger'))) return false;
    showReport('', 'Discarding…');
    const { discarded, problems } = await post(own, 'discard', { ids }, 'Some letters may be gone.');
    const done = discarded > 0 ? `Discarded ${counted(discarded, 'letter')}.` : 'Nothing was discarded.';
    if (isCurrent()) showReport(problems.length > 0 ? 'bad' : 'good', done, ...problems.map(sentence));
    return discarded > 0;
  });

const discardAll = () => discard(matchingNow);

function row(letter, action) {
  const { key, body, encoding, obstacle, needsQueue, isCut } = letter;
  const actions = {
    replay: (more) => replay({ ids: [key], ...more }),
    discard: () => discard(() => ({ keys: [key] })),
  };
  const buttons = element(
    'div',
    'actions',
    button('Open', () => openLetter(view.proxy, letter, actions)),
    !obstacle && !needsQueue && action('Replay', actions.replay),
    action('Discard', actions.discard),
  );
  const start = `${body.slice(0, PREVIEW_LENGTH)}${isCut || body.length > PREVIEW_LENGTH ? '…' : ''}`;
  const preview = element('code', 'preview', encoding === 'utf8' ? start || '(empty)' : '(not text)');
  return keyed(key, element('li', '', element('div', 'about', headOf(letter), preview), buttons));
}

function summaryOf({ proxy, search, listing, failure, isLoading }) {
  if (failure) return element('span', 'note bad', sentence(`The queue could not be read: ${failure.message}`));
  if (!listing || isLoading) return 'Reading the queue…';
  const { total, matching, gap } = listing;
  const count = `${search ? `${number(matching)} of ` : ''}${counted(total, 'letter')} on ${proxy.deadLetterQueue}`;
  const warning = gap && element('span', 'note warn', ` There may be more: ${gap}.`);
  return [`${count}${search ? ' match' : ''}.`, warning];
}

function othersOf({ listing, proxyNamed }) {
  const links = Object.entries(listing?.others ?? {}).map(([name, count]) =>
    button(
      `${number(count)} of ${name}`,
      () => openDeadLetters(proxyNamed(name) ?? view.proxy, '', proxyNamed),
      'link',
    ),
  );
  return links.length > 0 && ['The queue also holds', ...links];
}

function pagerOf({ offset, listing, isLoading }) {
  if (!listing || listing.matching <= PAGE) return [];
  const last = lastPageOf(listing);
  const turn = (text, to) =>
    busy(
      button(text, () => turnTo(to)),
      isLoading || to === offset || to < 0 || to > last,
    );
  const range = `${number(offset + 1)}–${number(Math.min(offset + PAGE, listing.matching))} of ${number(listing.matching)}`;
  return [
    turn('Oldest', 0),
    turn('Previous', offset - PAGE),
    element('span', 'quiet', range),
    turn('Next', offset + PAGE),
    turn('Newest', last),
  ];
}

function render() {
  const { listing, offset, from, doing, isLoading } = view;
  const isIdle = !doing && !isLoading;
  const action = (text, onClick, className) => busy(button(text, onClick, className), !isIdle);
  const which = typedSearch() ? 'matching' : 'all';
  show(byId('letters-note'), summaryOf(view));
  show(byId('letters-others'), othersOf(view));
  show(
    byId('letters-actions'),
    action('Refresh', refresh),
    listing?.matching > 0 && [action(`Replay ${which}`, replayAll, 'primary'), action(`Discard ${which}`, discardAll)],
  );
  const letters = offset < from ? [] : (listing?.letters.slice(offset - from, offset - from + PAGE) ?? []);
  show(
    list,
    letters.map((letter) => row(letter, action)),
  );
  list.setAttribute('aria-busy', String(!isIdle));
  show(byId('letters-pages'), pagerOf(view));
}

const typedSearch = () => search.value.trim();

function applySearch() {
  Object.assign(view, { search: typedSearch(), offset: 0, listing: undefined });
  return load();
}

function refresh() {
  showReport();
  return view.search === typedSearch() ? load() : applySearch();
}

search.form.addEventListener('submit', (event) => {
  event.preventDefault();
  void applySearch();
});
search.addEventListener('input', () => (search.value === '' && view.search !== '' ? applySearch() : render()));
