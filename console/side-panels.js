import { byId, clock, duration, element, number, pill, quiet, show } from './page.js';

const FAILURES_SHOWN = 50;
const EXPLAINED_WITHIN = 4000;
const NOTABLE_SKEW = 2000;

function row(title, aside, ...below) {
  return element(
    'li',
    '',
    element('div', 'line', element('strong', '', title), element('span', 'end', aside)),
    ...below,
  );
}

const orElse = (rows, text) => (rows.length > 0 ? rows : element('li', 'quiet', text));
const linkPill = (problem) => (problem ? pill('bad', 'down') : pill('good', 'connected'));

export function showConnections({ brokers, resultStore }) {
  const rows = brokers.map(({ name, url, server, problem, clockSkew = 0 }) => {
    const skew = `Its clock is ${duration(Math.abs(clockSkew))} ${clockSkew > 0 ? 'ahead of' : 'behind'} ours.`;
    const warning = Math.abs(clockSkew) > NOTABLE_SKEW && element('p', 'note warn', skew);
    return row(name, linkPill(problem), quiet(problem ?? `${server} at ${url}`), warning);
  });
  const { description, problem } = resultStore;
  if (description !== 'memory')
    rows.push(row('results', linkPill(problem), quiet(problem ?? `Redis at ${description}`)));
  show(byId('connections'), orElse(rows, 'No broker is configured.'));
}

export function showReplyQueues({ replyQueues }) {
  const rows = replyQueues.map(({ description, proxies, pending, problem }) =>
    row(
      description,
      problem ? pill('bad', 'down') : `${number(pending)} pending`,
      quiet(problem ?? `for ${proxies.join(', ')}`),
    ),
  );
  show(byId('replies'), orElse(rows, 'No proxy waits for replies on a broker.'));
}

const likenessOf = ({ proxy, kind, detail }) => JSON.stringify([proxy, kind, detail]);

/** A run of like failures is one row, that of the latest. */
function grouped(failures) {
  const groups = new Map();
  const explained = new Set(failures.filter(({ causes }) => causes.length > 0).map(likenessOf));
  for (const failure of failures) {
    // Its cause is probably on its way, and a row of its own would come and go.
    const isFresh = Math.abs(Date.now() - failure.time) < EXPLAINED_WITHIN;
    if (isFresh && failure.causes.length === 0 && explained.has(likenessOf(failure))) continue;
    const key = `${likenessOf(failure)} ${failure.causes}`;
    groups.set(key, [...(groups.get(key) ?? []), failure]);
  }
  return [...groups.values()];
}

function failureRow([{ time, proxy, kind, detail, causes, delivery, requestId, traceId }, ...earlier]) {
  const when = element('span', 'quiet end', earlier.length > 0 && 'repeated, last at ', clock(time));
  const ids = [delivery, requestId, traceId && `trace ${traceId}`].filter(Boolean).join(' · ');
  return element(
    'li',
    '',
    element('div', 'line', pill(delivery ? 'bad' : 'warn', kind), element('strong', '', proxy), when),
    element('p', '', detail),
    causes.map((cause) => element('p', 'cause', cause)),
    ids && element('code', 'quiet', ids),
  );
}

/** Rows hold still while the pointer is on them, so that an id can be copied from a busy list. */
export function showFailures(failures) {
  const list = byId('failures');
  const isHeld = list.matches(':hover');
  show(byId('held'), isHeld && 'held while you point at it');
  if (!isHeld) show(list, orElse(grouped(failures).slice(0, FAILURES_SHOWN).map(failureRow), 'Nothing has failed.'));
}
