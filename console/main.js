import { read, Refusal, turns } from './api.js';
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

function showProxies() {
  const wanted = filter.value.trim().toLowerCase();
  const matches = ({ name, from, to }) =>
    [{ name }, from, ...to].some((part) => part.name.toLowerCase().includes(wanted));
  const cardFor = (name) => cards.get(name) ?? createProxyCard(name, { refresh, openLettersOf });
  cards = new Map(status.proxies.map(({ name }) => [name, cardFor(name)]));
  const shown = new Set(status.proxies.filter(matches).map(({ name }) => name));
  for (const proxy of status.proxies) if (shown.has(proxy.name)) cards.get(proxy.name).update(proxy, queues);
  const none = element('p', 'panel empty', wanted ? 'No proxy matches the filter.' : 'No proxy is configured.');
  show(byId('proxies'), shown.size > 0 ? [...shown].map((name) => cards.get(name).node) : none);
  const isShown = (name) => !wanted || shown.has(name);
  showFailures(
    status.failures.filter(({ proxy }) => isShown(proxy)),
    openLettersOf,
  );
  showQueues(
    queues.filter(({ proxies }) => proxies.some(isShown)),
    openLettersOf,
  );
}

function showTrouble(error) {
  document.body.classList.add('stale');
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
  const { ready, isStopping, problems, url, startedAt } = status;
  document.body.classList.remove('stale');
  if (isStopping) showState('stopping', 'warn', 'The bridge is stopping, and finishes the calls in progress.');
  else showState(ready ? 'ready' : 'not ready', ready ? 'good' : 'bad', ...problems);
  show(byId('instance'), url && `listening on ${url} · `, `up ${duration(Math.max(0, Date.now() - startedAt))}`);
  showRejectedReload(status.rejectedReload);
  showProxies();
  showConnections(status);
  showReplyQueues(status);
}

/** Apart from the status, which a slow broker must not hold up. Figures that cannot be renewed are not left standing. */
async function refreshQueues() {
  ({ queues } = await read('queues').catch(() => ({
    queues: queues.map(({ broker, name, role, proxies }) => ({ broker, name, role, proxies })),
  })));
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
