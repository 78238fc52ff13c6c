// One dead letter, in place of the list: read it whole, download it, or edit it.
import { ask, pathOf, request } from './api.js';
import { button, byId, element, pill, quiet, show } from './dom.js';
import { evidenceOf } from './failures.js';
import { counted, linesOf, moment, number, sentence, size } from './format.js';
import { changes, hasChanges, isEditing, mayDropEdit, startEditing, stopEditing } from './letter-edit.js';
import { showReport } from './letter-reports.js';

/** A browser is slow to lay out more than this, so it waits to be asked. */
const LOADED_AT_ONCE = 2 ** 20;
const DELIVERIES = {
  sent: 'The service was given it, and may have acted on it.',
  unknown: 'The service may have been given it.',
  'not-sent': 'The service was not given it.',
};

const dialog = byId('letters');
const panel = byId('letter');
const form = byId('letter-edit');
/** The letter that is open, with what is being done to it. */
let opened;

/** Why a letter failed and when, in two lines. */
export function headOf({ kind, reason, time, attempts, requestId, bytes, wasReplayed }) {
  const facts = [time && moment(time), attempts > 0 && counted(attempts, 'attempt'), size(bytes), requestId];
  return [
    element(
      'div',
      'line wraps',
      pill(kind ? 'bad' : '', kind ?? 'foreign'),
      wasReplayed && pill('warn', 'failed again'),
      element('span', '', reason ?? 'Replyway did not park it'),
    ),
    quiet(facts.filter(Boolean).join(' · ')),
  ];
}

export function openLetter(proxy, letter, actions) {
  const path = pathOf(proxy, `dead-letters/${encodeURIComponent(letter.key)}`);
  opened = { letter, actions, path, opener: document.activeElement };
  stopEditing();
  form.elements.to.value = '';
  showReport();
  render();
  panel.querySelector('button').focus();
  if (letter.isCut && letter.bytes <= LOADED_AT_ONCE) void loadWhole();
}

/** Returns the function that closes the letter that is open now, and no other that is opened meanwhile. */
export function letterCloser() {
  const own = opened;
  return () => own === opened && closeLetter();
}

export function closeLetter() {
  const opener = opened?.opener;
  opened = undefined;
  stopEditing();
  [panel.hidden, byId('letters-browser').hidden] = [true, false];
  opener?.focus();
}

/** Resolves with whether the letter that is open is now whole. */
async function loadWhole() {
  const own = opened;
  if (!own.letter.isCut) return true;
  own.loading ??= ask(own.path).catch((error) => error);
  render();
  const answer = await own.loading;
  own.loading = undefined;
  if (own !== opened) return false;
  if (answer instanceof Error) showReport('bad', sentence(`The whole body could not be read: ${answer.message}`));
  else own.letter = answer;
  render();
  return !own.letter.isCut;
}

async function download() {
  const { path, letter } = opened;
  try {
    const href = URL.createObjectURL(await (await request(`${path}/body`)).blob());
    const type = /\b(json|xml|csv)\b/.exec(letter.contentType)?.[0] ?? (letter.encoding === 'utf8' ? 'txt' : 'bin');
    Object.assign(element('a'), { href, download: `${letter.requestId ?? letter.key}.${type}` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    showReport('bad', sentence(`The download failed: ${error.message}`));
  }
}

async function edit() {
  if (opened.letter.encoding === 'utf8' && !(await loadWhole())) return;
  const { letter } = opened;
  startEditing(letter);
  render();
  form.elements[letter.encoding === 'utf8' ? 'body' : 'properties'].focus();
}

function replay() {
  const { letter, actions } = opened;
  const to = letter.needsQueue ? form.elements.to.value.trim() : undefined;
  if (!form.reportValidity()) return;
  try {
    void actions.replay({ to, edit: isEditing() ? changes() : undefined });
  } catch (error) {
    showReport('bad', error.message);
  }
}

function bodyOf({ letter: { body, bytes, encoding, isCut, contentType }, loading }) {
  const kind = [contentType, size(bytes), encoding === 'base64' && 'not text, shown in base64'].filter(Boolean);
  const cut = `This is only the start of its ${number(bytes)} bytes. `;
  return [
    element('h3', '', 'Body ', element('span', 'quiet', kind.join(' · '))),
    isCut && element('p', 'note warn', cut, loading ? 'Reading the rest…' : button('Show all', loadWhole, 'link')),
    Object.assign(element('pre', 'body', body), { tabIndex: 0 }),
  ];
}

const listed = (title, pairs) => [element('h3', '', title), element('pre', '', linesOf(pairs) || '(none)')];

async function cancelEdit() {
  if (!(await mayDropEdit()) || !opened) return;
  stopEditing();
  showReport();
  render();
}

const backToList = async () => (await mayDropEdit()) && closeLetter();

function render() {
  const { letter, actions } = opened;
  const { id, messageId, correlationId, group, source, properties, delivery, obstacle, needsQueue, encoding } = letter;
  [panel.hidden, byId('letters-browser').hidden] = [false, true];
  const buttons = isEditing()
    ? [button('Cancel', cancelEdit), button('Replay edited', replay, 'primary')]
    : [
        button('Download', download),
        !obstacle && [button('Edit', edit), button('Replay', replay, 'primary')],
        button('Discard', actions.discard),
      ].flat();
  show(byId('letter-actions'), button('← All letters', backToList), element('div', 'actions end', buttons));
  const ids = {
    'message id': id,
    'correlation id': correlationId,
    'group or key': group,
    source,
    'id at the source': messageId,
  };
  show(
    byId('letter-facts'),
    headOf(letter),
    evidenceOf(letter),
    delivery && element('p', 'cause', DELIVERIES[delivery]),
    obstacle && element('p', 'note warn', sentence(`It cannot be replayed: ${obstacle}`)),
    !obstacle && needsQueue && element('p', 'note warn', sentence(`It needs a queue to go to: ${needsQueue}`)),
  );
  // The sender chooses the properties, so they stand apart from what Replyway knows.
  const stored = [listed('Origin', ids), listed('Properties', properties)].flat();
  show(byId('letter-content'), !isEditing() && [...bodyOf(opened), ...stored]);
  const shown = {
    to: needsQueue && !obstacle,
    body: isEditing() && encoding === 'utf8',
    contentType: isEditing(),
    properties: isEditing(),
  };
  for (const [name, isShown] of Object.entries(shown)) form.elements[name].closest('label').hidden = !isShown;
  form.elements.to.required = Boolean(shown.to);
}

/** Stands in for whatever would close the dialog over an edit. */
async function askBeforeClosing(event) {
  if (!dialog.open || byId('confirm').open || !hasChanges()) return;
  event.preventDefault();
  event.stopPropagation();
  if (await mayDropEdit()) dialog.close();
}

// A browser lets `cancel` be refused only once in a row, so the key itself is caught too.
document.addEventListener('keydown', (event) => event.key === 'Escape' && askBeforeClosing(event));
dialog.addEventListener('cancel', askBeforeClosing);
dialog.addEventListener('click', (event) => event.target.matches('[data-close]') && askBeforeClosing(event), true);
dialog.addEventListener('close', () => dialog.open || closeLetter());
