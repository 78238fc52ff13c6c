const present = (children) => children.flat(2).filter(Boolean);

/** An element. Children that are strings become text nodes, so nothing that a message holds can become markup. */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...present(children));
  return made;
}

export const byId = (id) => document.getElementById(id);
export const pill = (tone, text) => element('span', `pill ${tone}`, text);
export const quiet = (...children) => element('p', 'quiet', ...children);

/** Names a row of a list, so that `show` knows it again wherever it moves. */
export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

/** A button that takes a double click as one. */
export function button(text, onClick, className = '') {
  const made = element('button', className, text);
  made.type = 'button';
  made.onclick = ({ detail, currentTarget }) => detail < 2 && !isBusy(currentTarget) && onClick();
  return made;
}

const isBusy = (control) => control.getAttribute('aria-disabled') === 'true';

/** Disables a button. The `disabled` attribute would take the focus from it. */
export function busy(control, isSo) {
  control.setAttribute('aria-disabled', String(Boolean(isSo)));
  return control;
}

/** Makes `parent` show these children. It changes only what differs, so that the focus and a selection stay. */
export function show(parent, ...children) {
  const focused = document.activeElement;
  patch(
    parent,
    present(children).map((child) => (child instanceof Node ? child : new Text(child))),
  );
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ''}`;

function patch(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, kindOf);
  const nodes = wanted.map((node) => updated(spare.get(kindOf(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function updated(node, model) {
  if (!node || node === model) return model;
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // Whether details are open is the reader's choice.
    if (name === 'open' || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
  patch(node, [...model.childNodes]);
  return node;
}

/** Asks before something that cannot be undone. Resolves with true if the operator agrees. */
export function confirmed(question, detail, verb, className) {
  const [dialog, yes] = [byId('confirm'), byId('confirm-yes')];
  show(byId('confirm-title'), question);
  show(byId('confirm-detail'), detail);
  show(yes, verb);
  yes.className = className;
  yes.onclick = ({ detail: clicks }) => clicks < 2 && dialog.close('yes');
  dialog.returnValue = '';
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener('close', () => resolve(dialog.returnValue === 'yes'), { once: true });
  });
}
