// The console's page: it asks for the bridge's state again and again, and shows it.
import { read, Refusal, turns } from './api.js';
import { showAttention, troubleOf } from './attention.js';
import { openDeadLetters } from './dead-letters.js';
import { button, byId, element, pill, show } from './dom.js';
import { showFailures } from './failures.js';
import { clock, duration } from './format.js';
import { createProxyCard } from './proxy-card.js';
import { showConnections, showQueues, showReplyQueues } from './side-panels.js';

const REFRESH_EVERY = 1000;
const QUEUES_EVERY = 2000;

const filter = byId('filter');
const nextTurn = turns();
let cards = new Map();
let status;
let queues = [];
/** When `queues` came, on the page's own clock. */
let queuesCameAt = 0;
/** While only those in trouble are shown, their names. One that recovers stays, so that its card does not vanish. */
let watched;

function showState(label, tone, ...problems) {
  document.title = tone === 'good' ? 'Replyway' : `Replyway: ${label}`;
  show(byId('readiness'), pill(tone, label));
  show(
    byId('problems'),
    problems.map((problem) => element('li', '', problem)),
  );
}

function showRejectedReload({ time, problems } = {}) {
  const heading = `The reload at ${clock(time)} was rejected. The earlier configuration is still running.`;
  show(byId('reload'), problems && [element('strong', '', heading), element('pre', '', problems.join('\n'))]);
}

function openLettersOf(name, search) {
  const proxyNamed = (wanted) => status.proxies.find((proxy) => proxy.name === wanted && proxy.deadLetterQueue);
  if (proxyNamed(name)) openDeadLetters(proxyNamed(name), search, proxyNamed);
}

function toggleWatched() {
  watched = watched ? undefined : new Set();
  showProxies();
  scrollTo(0, 0);
}

/** Brings a proxy's card into view, past any filter that hides it. */
function goTo(name) {
  const node = cards.get(name)?.node;
  if (!node) return;
  if (!node.isConnected) {
    filter.value = '';
    watched?.add(name);
    showProxies();
  }
  node.scrollIntoView();
  node.focus({ preventScroll: true });
}

function isWanted({ name, state, from, to }) {
  const wanted = filter.value.trim().toLowerCase();
  const words = [name, from.name, ...to.map((target) => target.name)];
  const matches = state === wanted || words.some((word) => word.toLowerCase().includes(wanted));
  return matches && (!watched || watched.has(name));
}

function showProxies() {
  const { proxies, failures } = status;
  const sinceQueuesCame = Date.now() - queuesCameAt;
  const agedQueues = queues.map((queue) => ({ ...queue, age: queue.age + sinceQueuesCame }));
  const troubles = new Map(proxies.map((proxy) => [proxy.name, troubleOf(proxy, queues)]).filter(([, what]) => what));
  for (const name of troubles.keys()) watched?.add(name);
  showAttention(troubles, proxies, { isFiltering: watched !== undefined, toggle: toggleWatched, goTo });

  const cardFor = (name) => cards.get(name) ?? createProxyCard(name, { refresh, openLettersOf });
  cards = new Map(proxies.map(({ name }) => [name, cardFor(name)]));
  const shown = new Set(proxies.filter(isWanted).map(({ name }) => name));
  for (const proxy of proxies) if (shown.has(proxy.name)) cards.get(proxy.name).update(proxy, agedQueues);
  const isFiltered = shown.size < proxies.length;
  const none = element('p', 'panel empty', isFiltered ? 'No proxy matches the filter.' : 'No proxy is configured.');
  show(byId('proxies'), shown.size > 0 ? [...shown].map((name) => cards.get(name).node) : none);

  const isShown = (name) => !isFiltered || shown.has(name);
  showFailures(
    failures.filter(({ proxy }) => isShown(proxy)),
    { openLettersOf, goTo },
  );
  showQueues(
    agedQueues.filter((queue) => queue.proxies.some(isShown)),
    openLettersOf,
  );
}

function showTrouble(error) {
  document.body.classList.add('stale');
  if (status) {
    status = { ...status, proxies: status.proxies.map((proxy) => ({ ...proxy, state: 'unknown' })) };
    showProxies();
  }
  if (error.status === 401) {
    const signIn = button('Sign in', () => location.reload());
    showState('signed out', 'bad', [
      'The admin token is missing or has changed, so this page is out of date. ',
      signIn,
    ]);
  } else if (error instanceof Refusal) {
    showState(`error ${error.status}`, 'bad', `This page is out of date: ${error.message}`);
  } else showState('no answer', 'bad', `The bridge does not answer, so this page is out of date: ${error.message}`);
}

async function refresh() {
  const isLatest = nextTurn();
  const answer = await read('status').catch((error) => error);
  if (!isLatest()) return;
  if (answer instanceof Error) return showTrouble(answer);
  status = answer;
  const { ready, isStopping, problems, url, startedAt, version, configHash } = status;
  document.body.classList.remove('stale');
  if (isStopping) showState('stopping', 'warn', 'The bridge is stopping, and finishes the calls in progress.');
  else if (ready && problems.length > 0) showState('degraded', 'warn', ...problems);
  else showState(ready ? 'ready' : 'not ready', ready ? 'good' : 'bad', ...problems);
  const uptime = `up ${duration(Math.max(0, Date.now() - startedAt))}`;
  const facts = [url && `listening on ${url}`, uptime, version, configHash && `configuration ${configHash}`];
  show(byId('instance'), facts.filter(Boolean).join(' · '));
  showRejectedReload(status.rejectedReload);
  showProxies();
  showConnections(status);
  showReplyQueues(status);
}

/** Apart from the status, which a slow broker must not hold up. Figures that cannot be renewed are not left standing. */
async function refreshQueues() {
  ({ queues } = await read('queues').catch(() => ({
    queues: queues.map((queue) => ({ ...queue, messages: undefined, consumers: undefined })),
  })));
  queuesCameAt = Date.now();
  if (status) showProxies();
}

/** A page that nobody can see asks for nothing. */
async function keepUp(work, every) {
  if (!status || !document.hidden) await work();
  setTimeout(() => keepUp(work, every), every);
}

filter.addEventListener('input', () => status && showProxies());
for (const close of document.querySelectorAll('[data-close]')) {
  close.addEventListener('click', () => close.closest('dialog').close());
}
void keepUp(refresh, REFRESH_EVERY);
void keepUp(refreshQueues, QUEUES_EVERY);
