// What the tests of consumers share.
import { backend, times } from './bridges.js';

/** A backend that answers with the status that `statusOf` gives. It lists the texts that it has `taken` with 200. */
export async function statusBackend(statusOf = () => 200) {
  const taken = [];
  const service = await backend(async ({ text }, response) => {
    const status = await statusOf(text);
    if (status === 200) taken.push(text);
    response.writeHead(status).end();
  });
  return { ...service, taken, triesOf: (wanted) => service.requests.filter(({ text }) => text === wanted).length };
}

/** Sends persistent messages with these texts, in order. */
export async function sendAll(peer, to, texts, more) {
  await Promise.all(texts.map((text) => peer.send(to, { text, persistent: true, ...more })));
}

export const numbered = (count, prefix = '') => times(count, (index) => `${prefix}${index}`);

export const inGroup = (group) => ({ properties: { JMSXGroupID: group } });

/** The value of a metric of a bridge's only proxy. */
export async function metricOf({ admin }, name) {
  const { text } = await admin.get('/metrics');
  return Number(new RegExp(`^replyway_${name}\\{.* (\\d+)$`, 'm').exec(text)[1]);
}
