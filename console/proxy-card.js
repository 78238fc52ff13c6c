import { createChart } from './chart.js';
import { openDeadLetters } from './dead-letters.js';
import { askProxy, button, duration, element, number, pill, show } from './page.js';
import { openTestRequest } from './test-request.js';

const TONES = {
  serving: 'good',
  consuming: 'good',
  scheduled: 'good',
  finished: 'good',
  waiting: 'warn',
  paused: 'warn',
  down: 'bad',
};
const OWN_STEPS = { type: 'steps', name: 'answered by the proxy itself' };
const NOTES = {
  waiting: 'Its target is down. Messages stay on the queue, and it resumes by itself.',
  paused: 'Paused on this instance. Messages stay on the queue, or go to other instances.',
};

function scheduleNote({ state, schedule: { nextRunAt, skipped } }) {
  if (state === 'paused') return 'Paused on this instance. Other instances still take its runs.';
  const next = nextRunAt ? `Next run: ${new Date(nextRunAt).toLocaleString()}.` : 'No further run is due.';
  return skipped ? `${next} ${number(skipped)} skipped while an earlier run went on.` : next;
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

function endpoint({ type, name, broker, methods }) {
  const aside = broker ?? methods?.join(' ');
  return element(
    'div',
    'endpoint',
    element('span', 'type', type),
    element('code', '', name),
    aside && element('span', 'quiet', aside),
  );
}

function figures({ pending, outcomes, retries, deadLetters, deadLetterQueue }) {
  const rows = [
    ['Pending', pending, ''],
    ['Succeeded', outcomes.replied + outcomes.accepted + outcomes.partial, ''],
    ['Failed', outcomes.failed, 'bad'],
    deadLetterQueue ? ['Dead letters', deadLetters, 'warn'] : ['Retries', retries, 'warn'],
  ];
  return rows.flatMap(([name, value, tone]) => [
    element('dt', '', name),
    element('dd', value ? tone : '', number(value)),
  ]);
}

/** One proxy. It is built once and updated in place, so that a refresh takes no button from under the pointer. */
export function createProxyCard(name, refresh) {
  let proxy;
  let refusal;
  const [state, note, route] = [element('span'), element('p'), element('div', 'route')];
  const [charts, counts] = [[rateChart(), latencyChart()], element('dl', 'figures')];
  const letters = button('Dead letters', () => openDeadLetters(proxy));
  const pause = button('Pause', async () => {
    pause.disabled = true;
    refusal = await askProxy(proxy, proxy.state === 'paused' ? 'resume' : 'pause', {}).then(
      () => undefined,
      (error) => error.message,
    );
    await refresh();
    pause.disabled = false;
  });
  const test = button('Test', () => openTestRequest(proxy));
  const actions = element('div', 'actions end', pause, letters, test);
  const heading = element('div', 'line', element('h3', '', name), state, actions);
  const measures = element(
    'div',
    'measures',
    charts.map(({ node }) => node),
    counts,
  );
  const node = element('article', 'panel proxy', heading, route, note, measures);
  node.setAttribute('aria-label', name);

  function update(latest) {
    proxy = latest;
    const tone = TONES[proxy.state];
    const manner = proxy.oneWay || proxy.schedule ? 'one way' : `reply within ${duration(proxy.timeout)}`;
    show(state, pill(tone, proxy.state));
    show(
      route,
      endpoint(proxy.from),
      element('div', `arrow ${tone}`, element('span', '', manner)),
      element('div', 'ends', (proxy.to.length > 0 ? proxy.to : [OWN_STEPS]).map(endpoint)),
    );
    note.className = `note ${refusal ? 'bad' : tone}`;
    show(note, refusal ?? (proxy.problems.join('; ') || (proxy.schedule ? scheduleNote(proxy) : NOTES[proxy.state])));
    show(pause, proxy.state === 'paused' ? 'Resume' : 'Pause');
    pause.hidden = !proxy.canPause;
    test.hidden = Boolean(proxy.schedule);
    letters.hidden = !proxy.deadLetterQueue;
    for (const chart of charts) chart.update(proxy.history);
    show(counts, figures(proxy));
  }
  return { node, update };
}
