import { until } from '../support/processes.js';

/** The trace of a test request, with the rest of the answer. A body that is no string is sent as JSON. */
export async function traceOfTest(bridge, body, more = {}, proxy = 'proxy') {
  const payload = typeof body === 'string' ? { body } : { body: JSON.stringify(body), contentType: 'application/json' };
  return (
    await bridge.admin
      .post(`/api/proxies/${proxy}/test`)
      .send({ ...payload, ...more })
      .expect(200)
  ).body;
}

export const startTrace = (bridge, calls, proxy = 'proxy') =>
  bridge.admin.post(`/api/proxies/${proxy}/trace`).send({ calls });

export const reportOf = async (bridge, proxy = 'proxy') =>
  (await bridge.admin.get(`/api/proxies/${proxy}/trace`).expect(200)).body;

/** The live traces, once all that were asked for are there. */
export const tracesOf = (bridge, proxy) =>
  until(async () => {
    const { state, traces } = await reportOf(bridge, proxy);
    return state === 'done' && traces;
  }, 'the traces');

/** Every entry within a section, at any depth. */
export const entriesIn = ({ entries = [] }) => entries.flatMap((entry) => [entry, ...entriesIn(entry)]);

/** A trace as indented lines, without times, places, headers and the addresses of backends. */
export function outlineOf({ entries }) {
  return entries.flatMap((entry) => {
    const { type, name, hasFailed, role, summary, body, of, before, after, text } = entry;
    if (type === 'change') return `${of}: ${before === undefined ? '' : `${before} > `}${after ?? 'gone'}`;
    if (type === 'message') return [role, summary.replace(/http:\/\/[^/]+/, ''), body].filter(Boolean).join(' ');
    if (text !== undefined) return `${type}: ${text}`;
    const title = type === 'call' ? `to ${name.replace(/http:\/\/[^/]+/, '')}` : name;
    return [hasFailed ? `${title} (failed)` : title, ...outlineOf(entry).map((line) => `  ${line}`)];
  });
}
