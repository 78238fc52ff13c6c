/** An element. Children that are strings become text nodes, so nothing that a message holds can become markup. */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const byId = (id) => document.getElementById(id);
export const pill = (tone, text) => element('span', `pill ${tone}`, text);
export const quiet = (text) => element('p', 'quiet', text);

export function button(text, onClick) {
  const made = element('button', '', text);
  made.addEventListener('click', onClick);
  return made;
}

/** Replaces the children only where they differ, so that a refresh does not undo a selection. */
export function show(parent, ...children) {
  const next = element('div', '', ...children).childNodes;
  const isSame =
    next.length === parent.childNodes.length && [...next].every((node, at) => node.isEqualNode(parent.childNodes[at]));
  if (!isSame) parent.replaceChildren(...next);
}

/** Asks the admin port: a POST where there is a body. Rejects with the reason that it gives. */
export async function ask(path, body) {
  // An address that holds a login cannot be fetched, so the page's own is rebuilt without one.
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const post = { method: 'POST', headers: { 'Content-Type': 'application/json' }, body: JSON.stringify(body) };
  const response = await fetch(url, body ? post : { signal: AbortSignal.timeout(15_000) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

export const askProxy = ({ name }, action, body) => ask(`proxies/${encodeURIComponent(name)}/${action}`, body);

export const number = (value) => value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
export const clock = (time) => new Date(time).toLocaleTimeString('en-GB');

const UNITS = [
  [86_400_000, 'd'],
  [3_600_000, 'h'],
  [60_000, 'min'],
  [1000, 's'],
];

export function duration(milliseconds) {
  const [size, unit] = UNITS.find(([least]) => milliseconds >= least) ?? [1, 'ms'];
  return `${number(milliseconds / size)} ${unit}`;
}
