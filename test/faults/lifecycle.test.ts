import { writeFile } from 'node:fs/promises';
import { setTimeout as pause } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, bridgeProcess, configWith, latch, times } from '../support/bridges.js';
import { freePorts, until } from '../support/processes.js';
import { describeOn, EACH_PROTOCOL, unique } from '../support/sites.js';

describeOn(EACH_PROTOCOL, 'SIGTERM', (site) => {
  it('stops intake, finishes the calls in progress on both sides, and exits 0', async () => {
    const [inbox, outbox, peer, release] = [unique('in'), unique('service'), await site.peer(), latch()];
    const service = await backend(({ text }) => release.opened.then(() => text));
    let served = 0;
    await peer.serve(outbox, ({ text }) => (served++, release.opened.then(() => ({ text }))));
    const proxies = {
      back: { from: { queue: inbox }, to: { http: service.url } },
      front: { from: { http: '/' }, to: { queue: outbox } },
    };
    const bridge = await bridgeProcess(configWith(site, proxies, { shutdownGrace: '60s', shutdownDelay: '0s' }));
    const { call } = await peer.requester();
    const calls = [
      ...times(20, (index) => call(inbox, { text: `${index}`, persistent: true })),
      ...times(20, (index) => bridge.http.post('/').type('text').send(`${index}`).then()),
    ];
    await until(() => service.requests.length === 20 && served === 20);
    bridge.child.kill('SIGTERM');
    await until(async () => (await bridge.admin.get('/readyz')).status === 503);
    await expect(fetch(bridge.url)).rejects.toThrow();
    await peer.send(inbox, { text: 'for the next instance', persistent: true });
    release.open();
    expect((await Promise.all(calls)).map(({ text }) => text)).toEqual([...times(20, String), ...times(20, String)]);
    expect(await bridge.exited).toBe(0);
    expect(service.requests).toHaveLength(20);
    await until(async () => (await peer.stats(inbox)).messages === 1);
  });

  it('ends what outlasts the grace period with 503, and still exits 0', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    const { next } = await peer.collect(queue);
    const bridge = await bridgeProcess(configWith(site, { proxy: { from: { http: '/' }, to: { queue } } }));
    const waiting = bridge.http.get('/').then();
    await next();
    expect(await bridge.stop('SIGTERM')).toBe(0);
    expect((await waiting).body).toMatchObject({ status: 503, kind: 'cancelled', delivery: 'sent' });
  });
});

describeOn(EACH_PROTOCOL, 'reloading', (site) => {
  it('adds and removes a queue proxy 50 times under load, and loses nothing', async () => {
    const [inbox, outbox, peer, service] = [unique('in'), unique('service'), await site.peer(), await backend()];
    await peer.echo(outbox);
    await peer.declare(inbox);
    const front = { from: { http: '/' }, to: { queue: outbox } };
    const both = { front, back: { from: { queue: inbox }, to: { http: service.url } } };
    const bridge = await bridgeOn(site, both);
    let [isLoading, sent] = [true, 0];
    const load = async () => {
      while (isLoading) {
        const text = String(sent++);
        await peer.send(inbox, { text, persistent: true });
        await bridge.http.post('/').type('text').send(text).expect(200, text);
      }
    };
    const loading = Promise.all(times(3, load));
    for (let round = 0; round < 100; round++) await bridge.reload(configWith(site, round % 2 ? both : { front }));
    isLoading = false;
    await loading;
    await until(() => service.requests.length >= sent);
    await bridge.reload(configWith(site, { front }));
    await until(async () => (await peer.stats(inbox)).consumers === 0);
    expect(service.requests.map(({ text }) => text).sort()).toEqual(times(sent, String).sort());
  }, 90_000);

  it('renames a broker under load, and fails no call', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    await peer.echo(queue);
    const to = { queue, reply: { queue: unique('replies'), exclusive: true } };
    const named = (broker, url = site.url) =>
      configWith(
        undefined,
        { proxy: { from: { http: '/' }, to: { ...to, broker } } },
        { brokers: { [broker]: { url } } },
      );
    const bridge = await bridgeFor(named('old'));
    const calls = async () => {
      for (const text of times(30, String)) await bridge.http.post('/').type('text').send(text).expect(200, text);
    };
    await Promise.all([calls(), bridge.reload(named('new')).then(calls)]);
    expect((await bridge.admin.get('/metrics')).text).toContain('broker="new"');
    const [closed] = await freePorts(1);
    await expect(bridge.reload(named('third', `${site.scheme}://127.0.0.1:${closed}`))).rejects.toThrow(
      'do not connect',
    );
    await calls();
  });

  it("changes a topic's consumer while it has a backlog, and runs each message once", async () => {
    const [topic, peer] = [unique('news'), await site.peer()];
    const service = await backend(() => pause(5, ''));
    const taking = (concurrency) =>
      configWith(site, { proxy: { from: { topic, concurrency }, to: { http: service.url } } });
    const bridge = await bridgeFor(taking(1));
    const publishing = (async () => {
      for (const text of times(300, String)) await peer.send({ topic }, { text });
    })();
    await until(() => service.requests.length >= 10);
    await bridge.reload(taking(4));
    await publishing;
    await until(() => new Set(service.requests.map(({ text }) => text)).size === 300);
    await bridge.close();
    expect(service.requests).toHaveLength(300);
  });

  it('answers a call whose proxy is removed while it waits', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    const { next } = await peer.collect(queue);
    const { http, reload } = await bridgeOn(site, { old: { from: { http: '/old' }, to: { queue } } });
    const [waiting, { replyTo, correlationId }] = [http.get('/old').then(), await next()];
    await reload(configWith(site, { new: { from: { http: '/new' }, to: { queue, oneWay: true } } }));
    await http.get('/old').expect(404);
    await peer.send(replyTo, { text: 'still yours', correlationId });
    expect((await waiting).text).toBe('still yours');
  });
});

describe('reloading a process', () => {
  it.each([
    ['SIGHUP', [], (bridge) => bridge.child.kill('SIGHUP')],
    ['--watch', ['--watch'], () => undefined],
  ])('by %s keeps the old configuration when the new one is bad', async (_how, args, signal) => {
    const at = (http) => configWith('memory:', { proxy: { from: { http }, to: { queue: 'q', oneWay: true } } });
    const bridge = await bridgeProcess(at('/old'), { args });
    await writeFile(bridge.file, JSON.stringify({ ...at('/new'), proxys: {} }));
    signal(bridge);
    await bridge.printed(/kept the running configuration.*proxys/);
    await bridge.http.post('/old').expect(202);
    await writeFile(bridge.file, JSON.stringify(at('/new')));
    signal(bridge);
    await bridge.printed(/reloaded the configuration/);
    await bridge.http.post('/new').expect(202);
    await bridge.http.post('/old').expect(404);
  });
});
