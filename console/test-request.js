import { ask, pathOf, turns } from './api.js';
import { byId, element, keyed, pill, quiet, show } from './dom.js';
import { duration, linesOf, pairsOf } from './format.js';

const FIELDS = ['method', 'path', 'contentType', 'headers', 'body'];
const PARAMETER = /(?<!\?.*)(?:\{([^{}/]+)\}|(?<=\/):(\w+)(?=[/?]|$))/g;

const dialog = byId('test');
const form = dialog.querySelector('form');
const [result, parameters] = [byId('test-result'), byId('test-parameters')];
/** What was typed and answered, for each proxy apart: one's credentials must never be sent through another. */
const drafts = new Map();
let draft;

function newDraft(proxy) {
  const { methods, name } = proxy.from;
  const fields = { method: methods?.[0] ?? 'POST', path: name.replace(/\*$/, ''), contentType: 'text/plain' };
  return { proxy, fields, values: new Map(), nextTurn: turns(), describe: () => [] };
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
  show(result, draft.describe());
  dialog.showModal();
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

// A double click sends one request.
form.querySelector('button').addEventListener('click', (event) => event.detail > 1 && event.preventDefault());

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const sent = draft;
  const isLatest = sent.nextTurn();
  const tell = (words) => {
    if (!isLatest()) return;
    sent.describe = words;
    if (sent !== draft) return;
    show(result, words());
    result.scrollIntoView({ block: 'nearest' });
  };
  tell(() => quiet('Waiting for the reply…'));
  try {
    const answer = await ask(pathOf(sent.proxy, 'test'), requestOf(sent));
    tell(() => describe(answer));
  } catch (error) {
    tell(() => element('p', 'note bad', error.message));
  }
});
