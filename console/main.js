import { ask, byId, duration, element, pill, show } from './page.js';
import { createProxyCard } from './proxy-card.js';
import { showConnections, showFailures, showReplyQueues } from './side-panels.js';

const REFRESH_EVERY = 1000;

const filter = byId('filter');
let cards = new Map();
let status;

function showState(label, tone, problems) {
  document.title = tone === 'good' ? 'Replyway' : `Replyway: ${label}`;
  show(byId('readiness'), pill(tone, label));
  show(
    byId('problems'),
    problems.map((problem) => element('li', '', problem)),
  );
}

function showProxies() {
  const wanted = filter.value.trim().toLowerCase();
  const matches = ({ name, from, to }) =>
    [{ name }, from, ...to].some((part) => part.name.toLowerCase().includes(wanted));
  const names = status.proxies.map(({ name }) => name);
  if (JSON.stringify(names) !== JSON.stringify([...cards.keys()])) {
    cards = new Map(names.map((name) => [name, cards.get(name) ?? createProxyCard(name, refresh)]));
    byId('proxies').replaceChildren(...[...cards.values()].map(({ node }) => node));
  }
  for (const proxy of status.proxies) {
    const card = cards.get(proxy.name);
    card.node.hidden = !matches(proxy);
    card.update(proxy);
  }
  showFailures(status.failures.filter(({ proxy }) => !wanted || cards.get(proxy)?.node.hidden === false));
}

async function refresh() {
  try {
    status = await ask('status');
  } catch (error) {
    document.body.classList.add('stale');
    return showState('no answer', 'bad', [`The bridge does not answer, so this page is out of date: ${error.message}`]);
  }
  const { ready, problems, url, startedAt } = status;
  document.body.classList.remove('stale');
  showState(ready ? 'ready' : 'not ready', ready ? 'good' : 'bad', problems);
  show(byId('instance'), url && `listening on ${url} · `, `up ${duration(Math.max(0, Date.now() - startedAt))}`);
  showProxies();
  showConnections(status);
  showReplyQueues(status);
}

filter.addEventListener('input', () => status && showProxies());
for (const close of document.querySelectorAll('[data-close]')) {
  close.addEventListener('click', () => close.closest('dialog').close());
}

async function keepRefreshing() {
  if (!status || !document.hidden) await refresh();
  setTimeout(keepRefreshing, REFRESH_EVERY);
}
await keepRefreshing();
