// The dialog that sends a test request through a proxy, and shows its reply and its trace.
import { ask, pathOf, Refusal } from './api.js';
import { busy, byId, element, keyed, pill, quiet, show } from './dom.js';
import { duration, linesOf, pairsOf } from './format.js';
import { traceView } from './trace-view.js';

const FIELDS = ['method', 'path', 'contentType', 'headers', 'body'];
const PARAMETER = /(?<!\?.*)(?:\{([^{}/]+)\}|(?<=\/):(\w+)(?=[/?]|$))/g;

const dialog = byId('test');
const form = dialog.querySelector('form');
const send = form.querySelector('button');
const parameters = byId('test-parameters');
const result = byId('test-result');
/** Apart from the result, all of which a screen reader reads out. */
const steps = element('section', 'test-trace');
result.after(steps);
/** What was typed and answered, for each proxy apart: one's credentials must never be sent through another. */
const drafts = new Map();
let draft;

function newDraft(proxy) {
  const { methods, name } = proxy.from;
  const fields = { method: methods?.[0] ?? 'POST', path: name.replace(/\*$/, ''), contentType: 'text/plain' };
  return { proxy, fields, values: new Map(), isWaiting: false, describe: () => [], trace: undefined };
}

export function openTestRequest(proxy) {
  const key = JSON.stringify([proxy.name, proxy.from, proxy.to]);
  draft = drafts.get(key) ?? newDraft(proxy);
  drafts.set(key, draft);
  for (const name of FIELDS) form.elements[name].value = draft.fields[name] ?? '';
  for (const field of form.querySelectorAll('[data-http]')) field.hidden = proxy.from.type !== 'http';
  parameters.replaceChildren();
  showParameters();
  show(byId('test-title'), `Send a test request through ${proxy.name}`);
  showOutcome();
  dialog.showModal();
}

function showOutcome() {
  const { isWaiting, describe, trace } = draft;
  busy(send, isWaiting);
  show(result, describe());
  steps.replaceChildren(...(trace ? [element('h3', '', 'Trace'), traceView(trace)] : []));
}

/** A field for each `{name}` in the path. */
function showParameters() {
  const path = draft.proxy.from.type === 'http' ? draft.fields.path : '';
  const names = new Set([...path.matchAll(PARAMETER)].map(([, braced, bare]) => braced ?? bare));
  const fields = [...names].map((name) => {
    const input = Object.assign(element('input'), { required: true, value: draft.values.get(name) ?? '' });
    input.dataset.parameter = name;
    return keyed(name, element('label', 'wide', `Value of {${name}}`, input));
  });
  show(parameters, fields);
}

function describeReply({ status, contentType, headers, body, encoding }) {
  const summary = element(
    'summary',
    'quiet',
    `Status ${status}, ${encoding ? 'bytes in base64' : (contentType ?? 'no content type')}`,
  );
  const head = element(
    'details',
    '',
    summary,
    element('pre', '', linesOf({ 'Content-Type': contentType, ...headers })),
  );
  return [head, element('pre', '', body)];
}

function outcomeOf({ fault, replies = [], complete, expected }) {
  const worst = Math.max(0, ...replies.map(({ status }) => status));
  if (fault) return pill('bad', fault.kind);
  if (worst >= 400) return pill(worst >= 500 ? 'bad' : 'warn', `answered ${worst}`);
  if (!complete) return pill('warn', `${replies.length} of ${expected} replies`);
  return pill('good', replies.length > 0 ? 'replied' : 'accepted');
}

function describe(answer) {
  const { requestId, milliseconds, fault, replies = [] } = answer;
  return [
    element('div', 'line', outcomeOf(answer), duration(milliseconds), element('code', 'quiet end', requestId)),
    fault && element('pre', '', `${fault.detail}\ndelivery: ${fault.delivery}`),
    ...replies.flatMap(describeReply),
  ];
}

function requestOf({ proxy, fields: { method, path, contentType, headers = '', body = '' }, values }) {
  const filled = path.replace(PARAMETER, (_all, braced, bare) => encodeURIComponent(values.get(braced ?? bare)));
  const route = proxy.from.type === 'http' && { method, path: filled };
  return { body, contentType, headers: pairsOf(headers, 'header'), ...route };
}

form.addEventListener('input', ({ target: { name, value, dataset } }) => {
  if (dataset.parameter) draft.values.set(dataset.parameter, value);
  else draft.fields[name] = value;
  if (name === 'path') showParameters();
});

/** A request whose answer was lost may still have reached its service. */
function describeError(error, hasLeft) {
  const doubt = hasLeft && (!(error instanceof Refusal) || error.status === 502 || error.status === 504);
  return element('p', 'note bad', error.message, doubt && '. The request may have been sent all the same.');
}

// The request is real, so a double click or a key that is held down sends it once, however soon it is answered.
send.addEventListener('click', (event) => event.detail > 1 && event.preventDefault());
form.addEventListener('keydown', (event) => {
  if (event.repeat && event.key === 'Enter' && event.target.localName !== 'textarea') event.preventDefault();
});

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const sent = draft;
  if (sent.isWaiting) return;
  const tell = (outcome) => {
    Object.assign(sent, { isWaiting: false, trace: undefined }, outcome);
    if (sent !== draft) return;
    showOutcome();
    result.scrollIntoView({ block: 'nearest' });
  };
  tell({ isWaiting: true, describe: () => quiet('Waiting for the reply…') });
  let request;
  try {
    request = requestOf(sent);
    const answer = await ask(pathOf(sent.proxy, 'test'), request);
    tell({ describe: () => describe(answer), trace: answer.trace });
  } catch (error) {
    tell({ describe: () => describeError(error, request !== undefined) });
  }
});
