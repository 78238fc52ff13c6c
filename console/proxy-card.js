// The card that shows one proxy.
import { ask, pathOf } from './api.js';
import { failingShareOf, failingText, figuresOf, isRunning, lettersOf } from './attention.js';
import { createChart } from './chart.js';
import { busy, button, element, keyed, pill, show } from './dom.js';
import { ageOf, backlog, counted, duration, number, sentence } from './format.js';
import { openTestRequest } from './test-request.js';
import { openTrace } from './trace.js';

const TONES = {
  serving: 'good',
  consuming: 'good',
  scheduled: 'good',
  finished: 'good',
  waiting: 'warn',
  paused: 'warn',
  degraded: 'warn',
  stopping: 'warn',
  down: 'bad',
  unknown: '',
};
const REFUSAL_SHOWN_FOR = 8000;
const OWN_STEPS = { type: 'steps', name: 'answered by the proxy itself' };
const NOTES = {
  waiting: 'Its target is down. Messages stay on the queue, and it resumes by itself.',
  paused: 'Paused on this instance. Messages stay on the queue, or go to other instances.',
  stopping: 'It finishes its calls in progress.',
};

function scheduleNote({ state, schedule: { nextRunAt, skipped } }) {
  if (state === 'paused') return 'Paused on this instance. Other instances still take its runs.';
  const next = nextRunAt ? `Next run: ${new Date(nextRunAt).toLocaleString()}.` : 'No further run is due.';
  return skipped ? `${next} ${number(skipped)} skipped while an earlier run went on.` : next;
}

function noteOn(proxy) {
  if (!isRunning(proxy)) return NOTES[proxy.state];
  return proxy.problems.join('; ') || (proxy.schedule ? scheduleNote(proxy) : NOTES[proxy.state]);
}

const rateChart = () =>
  createChart(
    'Calls and failures a second',
    [
      { tone: 'calls', read: ({ rate }) => rate, isFilled: true },
      { tone: 'bad', read: ({ failureRate }) => failureRate || null, isFilled: true },
    ],
    ({ rate = 0, failureRate }) => [number(rate), failureRate ? `calls/s, ${number(failureRate)} failing` : 'calls/s'],
    number,
  );

const latencyChart = () =>
  createChart(
    'Mean and slowest latency',
    [
      { tone: 'slowest', read: ({ slowest }) => slowest },
      { tone: 'mean', read: ({ mean }) => mean, isFilled: true },
    ],
    ({ mean }) => [mean ? duration(mean) : '–', 'mean latency'],
    duration,
  );

function endpoint({ type, name, broker, methods }, queue = {}) {
  const aside = broker ?? methods?.join(' ');
  const { messages, consumers } = queue;
  const load = [
    messages !== undefined && element('span', '', `${backlog(queue)} waiting`, ageOf(queue) && ` ${ageOf(queue)}`),
    consumers !== undefined && element('span', consumers ? '' : 'note bad', counted(consumers, 'consumer')),
  ];
  return element(
    'div',
    'endpoint',
    element('span', 'type', type),
    element('code', '', name),
    aside && element('span', 'quiet', aside),
    load.some(Boolean) && element('p', 'quiet load', load),
  );
}

function figures({ pending, outcomes, retries, deadLetters, deadLetterQueue }) {
  const rows = [
    ['Pending', pending, ''],
    ['Succeeded', outcomes.replied + outcomes.accepted + outcomes.partial, ''],
    ['Failed', outcomes.failed, 'bad'],
    deadLetterQueue ? ['Parked', deadLetters, 'warn'] : ['Retries', retries, 'warn'],
  ];
  return rows.flatMap(([name, value, tone]) => [
    element('dt', '', name),
    element('dd', value ? tone : '', number(value)),
  ]);
}

/** One proxy. It is built once and updated in place, so that a refresh takes no button from under the pointer. */
export function createProxyCard(name, { refresh, openLettersOf }) {
  let proxy;
  /** Why the last pause or resume failed. It is shown for a while, or until the state changes. */
  let refusal;
  const [state, note, route] = [element('span', 'line'), element('p'), element('div', 'route')];
  const [charts, counts] = [[rateChart(), latencyChart()], element('dl', 'figures')];
  const letters = button('Dead letters', () => openLettersOf(name));
  const pause = button('Pause', async () => {
    const action = proxy.state === 'paused' ? 'resume' : 'pause';
    busy(pause, true);
    refusal = await ask(pathOf(proxy, action), {}).then(
      () => undefined,
      ({ message }) => ({ text: sentence(`Could not ${action}: ${message}`), state: proxy.state, time: Date.now() }),
    );
    showNote();
    await refresh();
    busy(pause, false);
  });
  const test = button('Test', () => openTestRequest(proxy));
  const trace = button('Trace', () => openTrace(proxy));
  const actions = element('div', 'actions end', pause, letters, test, trace);
  const heading = element('div', 'line wraps', element('h3', '', name), state, actions);
  const measures = element(
    'div',
    'measures',
    charts.map(({ node }) => node),
    counts,
  );
  const node = keyed(name, element('article', 'panel proxy', heading, route, note, measures));
  node.setAttribute('aria-label', name);
  node.tabIndex = -1;

  function showNote() {
    if (refusal?.state !== proxy.state || Date.now() - refusal.time > REFUSAL_SHOWN_FOR) refusal = undefined;
    note.className = `note ${refusal ? 'bad' : TONES[proxy.state]}`;
    show(note, refusal?.text ?? noteOn(proxy));
  }

  function update(latest, queues) {
    proxy = latest;
    const tone = TONES[proxy.state];
    const manner = proxy.oneWay || proxy.schedule ? 'one way' : `reply within ${duration(proxy.timeout)}`;
    const shown = (end) => endpoint(end, figuresOf(end, proxy, queues));
    const targets = (proxy.to.length > 0 ? proxy.to : [OWN_STEPS]).map(shown);
    const share = isRunning(proxy) ? failingShareOf(proxy) : 0;
    show(state, pill(tone, proxy.state), share > 0 && pill('bad', failingText(share)));
    show(
      route,
      shown(proxy.from),
      element('div', `arrow ${tone}`, element('span', '', manner)),
      element('div', 'ends', targets),
    );
    showNote();
    show(pause, proxy.state === 'paused' ? 'Resume' : 'Pause');
    // The length of a shared queue is not this proxy's count.
    const parked = lettersOf(proxy, queues);
    const hasCount = parked?.messages > 0 && parked.proxies.length === 1;
    show(
      letters,
      'Dead letters',
      hasCount && element('span', 'badge', backlog(parked), ageOf(parked) && `, ${ageOf(parked)}`),
    );
    pause.hidden = !proxy.canPause || !isRunning(proxy);
    trace.hidden = !isRunning(proxy);
    test.hidden = Boolean(proxy.schedule) || !isRunning(proxy);
    letters.hidden = !proxy.deadLetterQueue;
    for (const chart of charts) chart.update(proxy.history);
    show(counts, figures(proxy));
  }
  return { node, update };
}
