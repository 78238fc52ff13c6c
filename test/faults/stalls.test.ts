import { expect, it } from 'vitest';
import { backend, bridgeOn, configWith, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, ACTIVEMQ_STOMP, describeOn, EACH_PROTOCOL, linkTo, RABBITMQ, unique } from '../support/sites.js';

describeOn(EACH_PROTOCOL, 'a frozen broker', (site) => {
  it('does not keep a stopping bridge until the heartbeats find it', async () => {
    const [queue, link] = [unique('service'), await linkTo(site)];
    const proxy = { from: { http: '/' }, to: { queue, reply: { correlation: 'none' } }, timeout: '1h' };
    const shared = {
      from: { queue: unique('in') },
      to: { queue, reply: { queue: unique('r'), exclusive: site.name === RABBITMQ } },
    };
    const bridge = await bridgeOn({ url: link.url, heartbeat: '1h' }, { proxy, shared }, { shutdownGrace: '1ms' });
    const started = new Promise((resolve) => bridge.events.once('started', resolve));
    link.freeze();
    const answer = bridge.http.post('/').then(({ body }) => body);
    await started;
    await bridge.close();
    expect(await answer).toMatchObject({ status: 503, kind: 'cancelled', delivery: 'not-sent' });
  });
});

describeOn([RABBITMQ], 'a late queue that the broker refuses', (site) => {
  it('holds up no call, and loses no stray reply', async () => {
    const [queue, replies, peer] = [unique('service'), unique('replies'), await site.peer()];
    await Promise.all([peer.echo(queue), peer.declare(replies)]);
    await Promise.all(times(1100, (n) => peer.send(replies, { text: 'stray', correlationId: `gone-${n}` })));
    const reply = { queue: replies, exclusive: true };
    const parkingOn = (lateQueue) => ({
      proxy: { from: { http: '/' }, to: { queue, reply: { ...reply, lateQueue } } },
    });
    const { http, reload } = await bridgeOn(site, parkingOn('amq.reserved'));
    await http.post('/').type('text').send('prompt').expect(200, 'prompt');
    await reload(configWith(site, parkingOn(`${replies}.LATE`)));
    await until(async () => (await peer.stats(`${replies}.LATE`)).messages === 1100);
  });
});

describeOn([ACTIVEMQ, ACTIVEMQ_STOMP], 'text that holds the end of a frame', (site) => {
  it('arrives whole from Java', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    await bridgeOn(site, { proxy: { from: { queue, concurrency: 1 }, to: { http: service.url } } });
    const texts = ['a\0\nb', 'a\0\n', '\0\n\n\0\nMORE\0', 'a\0\nMESSAGE\nb:c\n\nd\0\nERROR\n', 'plain'];
    for (const text of texts) await peer.send(queue, { text });
    await until(() => service.requests.at(-1)?.text === 'plain');
    expect(service.requests.map(({ text }) => text)).toEqual(texts);
  });
});
