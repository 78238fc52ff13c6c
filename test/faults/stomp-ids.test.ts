import { expect, it, onTestFinished, vi } from 'vitest';
import { bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ_STOMP, describeOn, linkTo, unique } from '../support/sites.js';

const PROBES = 'destination:/temp-queue/probe';

describeOn([ACTIVEMQ_STOMP], "the minute's check of message ids", (site) => {
  /** A bridge whose service answers by message id. `check` brings on its next probe. */
  async function checked() {
    const [queue, peer, link] = [unique('service'), await site.peer(), await linkTo(site)];
    await peer.echo(queue, { correlation: 'message-id' });
    await peer.echo(`${queue}.plain`);
    const intervals = vi.spyOn(globalThis, 'setInterval');
    onTestFinished(() => intervals.mockRestore());
    const bridge = await bridgeOn(link.url, {
      byId: { from: { http: '/id' }, to: { queue, reply: { correlation: 'message-id' } } },
      plain: { from: { http: '/plain' }, to: { queue: `${queue}.plain` } },
    });
    const [check] = intervals.mock.calls.findLast(([, every]) => every === 60_000);
    const post = (path) => bridge.http.post(path).type('text').send('x');
    const edit = (change) =>
      (link.onData = (chunk, direction) =>
        direction === 'out' ? Buffer.from(change(chunk.toString('latin1')), 'latin1') : chunk);
    const losses = () => bridge.logs.filter(({ msg }) => msg.includes('lost the connection'));
    return { link, check, post, edit, losses, ready: bridge.ready };
  }

  it('drops a connection on which the broker has counted differently', async () => {
    const { link, check, post, edit, losses, ready } = await checked();
    edit((frames) => frames.replace(`SEND\n${PROBES}`, 'SEND\ndestination:/topic/uncounted\n\n\0$&'));
    check();
    await until(() => losses()[0]?.msg.includes('not the predicted ones'));
    link.onData = undefined;
    link.cut();
    await ready();
    await until(async () => (await post('/id')).text === 'x');
  });

  it('keeps a connection whose probes are refused, and finds its count again', async () => {
    const { link, check, post, edit, losses } = await checked();
    // The broker refuses a frame with no destination, and does not count it.
    edit((frames) => frames.replaceAll(PROBES, 'other:header'));
    check();
    await until(async () => (await post('/id').set('Replyway-Timeout', '300ms')).body.kind === 'refused');
    await post('/plain').expect(200, 'x');
    link.onData = undefined;
    await until(async () => (await post('/id')).text === 'x');
    expect(losses()).toEqual([]);
  });
});
