import { element, show } from './dom.js';
import { clock } from './format.js';

const HEIGHT = 100;
/** A young bridge's few samples are not stretched over the whole width. */
const FEWEST_STEPS = 30;

function shape(tag, attributes) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** The stretches of a series between its gaps, as lists of points. */
function stretches(values, top) {
  const found = [[]];
  values.forEach((value, x) => (value === null ? found.push([]) : found.at(-1).push([x, HEIGHT * (1 - value / top)])));
  return found.filter((points) => points.length > 0);
}

/**
 * A small chart of a proxy's history, newest at the right. Each series is `{ tone, read, isFilled }`, and `caption`
 * gives the figure and its label for one sample: the latest, or the one under the pointer.
 */
export function createChart(title, series, caption, format) {
  const label = element('figcaption');
  const svg = shape('svg', { preserveAspectRatio: 'none', role: 'img', 'aria-label': title });
  let [history, steps, peak, pointedAt] = [[], FEWEST_STEPS, 0, undefined];

  function describe() {
    const pointed = pointedAt === undefined ? undefined : history.at(-1 - Math.round((1 - pointedAt) * steps));
    const [figure, words] = caption(pointed ?? history.at(-1) ?? {});
    const aside = pointed ? clock(pointed.time) : peak > 0 && `peak ${format(peak)}`;
    show(label, element('strong', '', figure), element('span', 'quiet', words), element('span', 'quiet end', aside));
  }

  function point(at) {
    pointedAt = at;
    describe();
  }
  // The paths are replaced at each update, so they take no pointer events: a finger's would end with its path.
  for (const type of ['pointerdown', 'pointermove']) {
    svg.addEventListener(type, ({ clientX }) =>
      point(Math.min(1, (clientX - svg.getBoundingClientRect().left) / svg.clientWidth)),
    );
  }
  for (const type of ['pointerleave', 'pointercancel']) svg.addEventListener(type, () => point(undefined));

  function update(samples) {
    history = samples;
    steps = Math.max(FEWEST_STEPS, history.length - 1);
    peak = Math.max(0, ...series.flatMap(({ read }) => history.map(read)));
    svg.setAttribute('viewBox', `${history.length - 1 - steps} -8 ${steps} ${HEIGHT + 8}`);
    const paths = series.flatMap(({ tone, read, isFilled }) =>
      stretches(history.map(read), peak || 1).flatMap((points) => {
        const line = `M${points.join('L')}h0`;
        const area = isFilled
          ? [shape('path', { class: `area ${tone}`, d: `${line}V${HEIGHT}H${points[0][0]}z` })]
          : [];
        return [...area, shape('path', { class: tone, d: line })];
      }),
    );
    svg.replaceChildren(...paths);
    describe();
  }
  return { node: element('figure', '', label, svg), update };
}
