// Which proxies need an operator's attention, and the strip that leads to them.
import { button, byId, element, keyed, show } from './dom.js';
import { backlog, counted, number } from './format.js';

/** How long a failure counts, where later calls have succeeded. */
const RECENT = 60_000;
const STATE_TONES = { down: 'bad', degraded: 'warn', waiting: 'bad' };

/** The figures of one of a proxy's endpoints. Where it feeds several consumer groups, they are those of the slowest. */
export function figuresOf({ type, broker, name }, proxy, queues) {
  const isMeant = (queue) =>
    queue.broker === broker && queue.name === name && (type === 'queue' || queue.consumerGroup);
  const own = queues.filter((queue) => isMeant(queue) && queue.proxies.includes(proxy.name));
  return own.sort((one, other) => other.messages - one.messages)[0];
}

export const lettersOf = (proxy, queues) =>
  figuresOf({ type: 'queue', broker: proxy.from.broker, name: proxy.deadLetterQueue }, proxy, queues);

/** False while the bridge stops, and once it no longer answers. */
export const isRunning = ({ state }) => state !== 'stopping' && state !== 'unknown';

/** The share of its latest calls that failed. A proxy that is seldom called is judged by the last that it had. */
export function failingShareOf({ history }) {
  const lastCalled = history.findLast(({ rate }) => rate > 0);
  const recent = history.filter((sample) => sample === lastCalled || history.at(-1).time - sample.time < RECENT);
  const sumOf = (field) => recent.reduce((sum, sample) => sum + sample[field], 0);
  return lastCalled ? sumOf('failureRate') / sumOf('rate') : 0;
}

export const failingText = (share) => `${share < 0.01 ? 'under 1' : Math.floor(share * 100)}% failing`;

const hasFailedLastRun = ({ schedule }) => schedule?.lastEnded.failed > schedule?.lastEnded.succeeded;

/** The worst that is wrong with a proxy, if anything is. A lower `rank` is worse. */
export function troubleOf(proxy, queues) {
  const { state, to } = proxy;
  if (!isRunning(proxy)) return undefined;
  if (STATE_TONES[state]) return { rank: 0, tone: STATE_TONES[state], text: state };
  if (hasFailedLastRun(proxy)) return { rank: 1, tone: 'bad', text: 'last run failed' };
  const share = failingShareOf(proxy);
  if (share > 0) return { rank: 2 - share, tone: 'bad', text: failingText(share) };
  const targets = to.map((target) => figuresOf(target, proxy, queues));
  if (targets.some((queue) => queue?.consumers === 0 && queue.messages > 0)) {
    return { rank: 2, tone: 'warn', text: 'no consumer' };
  }
  const letters = lettersOf(proxy, queues);
  if (letters?.messages > 0) {
    const count = `${backlog(letters)} dead letter${letters.messages === 1 ? '' : 's'}`;
    return { rank: 3, tone: 'warn', text: letters.proxies.length > 1 ? `shares ${count}` : count };
  }
  return state === 'paused' ? { rank: 4, tone: 'warn', text: state } : undefined;
}

/** One line whatever it holds, so that no card moves under the pointer. `troubles` is by the proxy's name. */
export function showAttention(troubles, proxies, { isFiltering, toggle, goTo }) {
  const links = [...troubles]
    .sort(([, one], [, other]) => one.rank - other.rank)
    .map(([name, { tone, text }]) =>
      keyed(
        name,
        button([element('strong', '', name), text], () => goTo(name), `pill ${tone}`),
      ),
    );
  const count = `${number(troubles.size)} of ${number(proxies.length)} need${troubles.size === 1 ? 's' : ''} attention`;
  const only = button(isFiltering ? `${count}: show all` : count, toggle, 'small');
  only.setAttribute('aria-pressed', String(isFiltering));
  const allWell =
    proxies.every(isRunning) &&
    element('span', 'quiet', `Nothing needs attention in ${counted(proxies.length, 'proxy', 'proxies')}.`);
  show(byId('attention'), troubles.size > 0 || isFiltering ? [only, element('div', 'line', links)] : allWell);
}
