// The form in which a dead letter is edited.
import { byId, confirmed } from './dom.js';
import { linesOf, pairsOf } from './format.js';

const form = byId('letter-edit');
const FIELDS = ['body', 'contentType', 'properties'];
/** The letter that is being edited, and what each field held at first. */
let editing;

/** A property that does not fit on one `Name: value` line cannot be edited, and is sent as it is. */
const editableOf = ({ properties }) =>
  Object.fromEntries(
    Object.entries(properties).filter(([name, value]) => /^[^\s:]+$/.test(name) && !/[\r\n]/.test(value)),
  );

export function startEditing(letter) {
  const { body, contentType, properties } = form.elements;
  body.value = letter.encoding === 'utf8' ? letter.body : '';
  contentType.value = letter.contentType ?? '';
  properties.value = linesOf(editableOf(letter));
  editing = { letter, atFirst: Object.fromEntries(FIELDS.map((name) => [name, form.elements[name].value])) };
}

export const stopEditing = () => void (editing = undefined);
export const isEditing = () => editing !== undefined;

const isChanged = (name) => form.elements[name].value !== editing.atFirst[name];
export const hasChanges = () => isEditing() && FIELDS.some(isChanged);

/** Resolves with true if there is no edit to lose, or the operator gives it up. */
export const mayDropEdit = async () =>
  !hasChanges() || confirmed('Drop your edit?', 'It has not been sent. The letter stays as it was.', 'Drop', 'danger');

/** Only what was changed, so that the rest keeps its bytes and types, and a hidden value is not overwritten. */
export function changes() {
  const { body, contentType, properties } = form.elements;
  const before = editableOf(editing.letter);
  const after = pairsOf(properties.value, 'property');
  const removed = Object.keys(before).filter((name) => !Object.hasOwn(after, name));
  const changed = Object.entries(after).filter(([name, value]) => value !== before[name]);
  return {
    properties: Object.fromEntries([...removed.map((name) => [name, null]), ...changed]),
    contentType: isChanged('contentType') ? contentType.value.trim() : undefined,
    // A text area turns every line end into a line feed, so the bridge is left to put them back.
    lines: isChanged('body') ? body.value.split('\n') : undefined,
  };
}

form.addEventListener('submit', (event) => event.preventDefault());
addEventListener('beforeunload', (event) => hasChanges() && event.preventDefault());
