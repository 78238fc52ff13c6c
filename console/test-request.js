import { askProxy, byId, duration, element, pill, quiet, show } from './page.js';

const dialog = byId('test');
const form = dialog.querySelector('form');
const result = byId('test-result');
const send = form.querySelector('button');
let proxy;

export function openTestRequest(chosen) {
  if (chosen.name !== proxy?.name) {
    form.elements.method.value = chosen.from.methods?.[0] ?? 'POST';
    form.elements.path.value = chosen.from.name.replace(/\*$/, '');
    show(result);
  }
  proxy = chosen;
  for (const field of form.querySelectorAll('[data-http]')) field.hidden = proxy.from.type !== 'http';
  show(byId('test-title'), `Send a test request through ${proxy.name}`);
  send.disabled = false;
  dialog.showModal();
}

function headersOf(text) {
  const lines = text.split('\n').filter((line) => line.trim());
  const pairs = lines.map((line) => /^\s*([^\s:]+):\s*(.*)$/.exec(line)?.slice(1));
  if (pairs.includes(undefined)) throw new Error('Write each header as "Name: value".');
  return Object.fromEntries(pairs);
}

function describeReply({ status, contentType, headers, body, encoding }) {
  const lines = Object.entries({ 'Content-Type': contentType, ...headers }).filter(([, value]) => value !== undefined);
  const summary = element('summary', 'quiet', `Status ${status}, ${encoding ? 'bytes in base64' : contentType}`);
  const head = element('details', '', summary, element('pre', '', lines.map((line) => line.join(': ')).join('\n')));
  return [head, element('pre', '', body)];
}

function describe({ requestId, milliseconds, fault, replies = [], complete, expected }) {
  const worst = Math.max(0, ...replies.map(({ status }) => status));
  let outcome = pill(worst >= 400 ? 'warn' : 'good', replies.length > 0 ? 'replied' : 'accepted');
  if (fault) outcome = pill('bad', fault.kind);
  else if (!complete) outcome = pill('warn', `${replies.length} of ${expected} replies`);
  return [
    element('div', 'line', outcome, duration(milliseconds), element('code', 'quiet end', requestId)),
    fault && element('pre', '', `${fault.detail}\ndelivery: ${fault.delivery}`),
    ...replies.flatMap(describeReply),
  ];
}

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const { name } = proxy;
  const { body, contentType, headers, method, path } = form.elements;
  const route = proxy.from.type === 'http' && { method: method.value, path: path.value };
  send.disabled = true;
  show(result, quiet('Waiting for the reply…'));
  let shown;
  try {
    const request = { body: body.value, contentType: contentType.value, headers: headersOf(headers.value), ...route };
    shown = describe(await askProxy(proxy, 'test', request));
  } catch (error) {
    shown = element('p', 'note bad', error.message);
  }
  // The dialog may since have been opened for another proxy.
  if (proxy.name !== name) return;
  show(result, shown);
  send.disabled = false;
});
