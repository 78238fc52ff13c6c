import { askProxy, button, byId, counted, element, pill, quiet, show } from './page.js';

const dialog = byId('letters');
const [list, note, replayAll] = [byId('letters-list'), byId('letters-note'), byId('replay-all')];
let proxy;
/** Tells the latest question from earlier ones, whose answers are stale. */
let asked = 0;

export function openDeadLetters(chosen) {
  proxy = chosen;
  show(byId('letters-title'), `Dead letters on ${proxy.deadLetterQueue}`);
  list.replaceChildren();
  dialog.showModal();
  void load('Reading the queue…', async () => '');
}

/** Does `work`, and then lists the queue under what it reports. */
async function load(meanwhile, work) {
  const [question, owner] = [++asked, proxy];
  show(note, meanwhile);
  for (const control of [replayAll, ...list.querySelectorAll('button')]) control.disabled = true;
  const report = await work().catch((error) => `${error.message}.`);
  const {
    letters = [],
    hasMore,
    failure,
  } = await askProxy(owner, 'dead-letters').catch((error) => ({ failure: error.message }));
  if (question !== asked) return;
  const count = hasMore
    ? `Showing the oldest ${letters.length}.`
    : `${counted(letters.length, 'message')} on the queue.`;
  show(note, `${report} ${failure ?? count}`);
  list.replaceChildren(...letters.map(describe));
  replayAll.disabled = letters.length === 0;
}

function replay(selection) {
  return load('Replaying…', async () => {
    const { replayed, left, isComplete } = await askProxy(proxy, 'dead-letters/replay', selection);
    const reasons = Object.entries(left).map(([reason, count]) => `Left ${count}: ${reason}.`);
    return [`Replayed ${replayed}.`, ...reasons, ...(isComplete ? [] : ['Not every message was reached.'])].join(' ');
  });
}

function describe({ id, kind, reason, time, delivery, attempts, requestId, properties, body, bytes, encoding }) {
  const facts = [
    time && new Date(time).toLocaleString('en-GB'),
    attempts > 0 && counted(attempts, 'attempt'),
    delivery && `delivery: ${delivery}`,
    `${counted(bytes, 'byte')}${encoding === 'base64' ? ', shown in base64' : ''}`,
  ];
  const action =
    id &&
    kind &&
    element(
      'span',
      'end',
      button('Replay', () => replay({ ids: [id] })),
    );
  const lines = Object.entries({ 'request id': requestId, 'message id': id, ...properties }).filter(
    ([, value]) => value,
  );
  return element(
    'li',
    '',
    element(
      'div',
      'line',
      pill('bad', kind ?? 'foreign'),
      element('span', '', reason ?? 'Replyway did not park it'),
      action,
    ),
    quiet(facts.filter(Boolean).join(' · ')),
    element('pre', '', body),
    element(
      'details',
      '',
      element('summary', 'quiet', 'Properties'),
      element('pre', '', lines.map((line) => line.join(': ')).join('\n')),
    ),
  );
}

replayAll.addEventListener('click', () => {
  if (confirm(`Send every message on ${proxy.deadLetterQueue} back to ${proxy.from.name}?`)) void replay({ all: true });
});
