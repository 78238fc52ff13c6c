// Finds `defaults` that reach no proxy. Their author meant them for proxies that now run without them.
import type { ReadProblem } from '../problems.js';
import { valueAt } from '../schema-findings.js';
import { isMapping } from './mappings.js';
import { problemAt, type Layer, type Part } from './part.js';

const RULE =
  'defaults hold only for their own file and those that it includes. ' +
  'For the settings of a stage, run the file of that stage, and let it include the proxies';

export function checkReach(parts: readonly Part[]): ReadProblem[] {
  return parts.flatMap((part) => {
    const own = part.layers.find(({ source }) => source === part.source);
    return own ? problemsOfLayer(own, parts) : [];
  });
}

function problemsOfLayer(layer: Layer, parts: readonly Part[]): ReadProblem[] {
  const { source, defaults } = layer;
  const reached = parts.filter(({ layers }) => layers.includes(layer));
  const missesAll = (has: (part: Part) => boolean) => !reached.some(has) && parts.some(has);
  // A sequence takes only the defaults for targets.
  const isForSequences = Object.keys(defaults).every((key) => key === 'to') && reached.some(hasSequences);
  if (Object.keys(defaults).length > 0 && !isForSequences && missesAll(hasProxies))
    return [problemAt(source, ['defaults'], `reach no proxy: ${RULE}`)];
  if (valueAt(defaults, ['from', 'auth']) !== undefined && missesAll(hasHttpProxies))
    return [problemAt(source, ['defaults', 'from', 'auth'], `reaches no proxy that takes HTTP requests: ${RULE}`)];
  return [];
}

const entriesOf = (section: unknown) => (isMapping(section) ? Object.values(section) : []);
const hasSequences = ({ data }: Part) => entriesOf(data.sequences).length > 0;
const hasProxies = ({ data }: Part) => entriesOf(data.proxies).length > 0;
const hasHttpProxies = ({ data }: Part) =>
  entriesOf(data.proxies).some((proxy) => valueAt(proxy, ['from', 'http']) ?? valueAt(proxy, ['from', 'openapi']));
