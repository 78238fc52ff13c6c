import { expect, it } from 'vitest';
import { backend, bridgeOn, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeOn, describeOnOwn, RABBITMQ, unique } from '../support/sites.js';

describeOn([RABBITMQ], 'a message that the broker rejects', (site) => {
  it('ends its call once, names the cause, and harms no other', async () => {
    const queue = unique('service');
    await (await site.peer()).echo(queue);
    const { http, seen } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue }, timeout: '5s' } });
    const post = (body) => http.post('/').type('text').send(body);
    const [rejected, ...others] = await Promise.all([post('x'.repeat(9 * 2 ** 20)), ...times(20, () => post('ok'))]);
    expect(rejected.body).toMatchObject({ status: 502, delivery: 'not-sent', detail: expect.stringContaining('size') });
    expect(others.map(({ text }) => text)).toEqual(times(20, () => 'ok'));
    expect(seen.ended.filter(({ fault }) => fault)).toHaveLength(1);
  });
});

// An alarm blocks every publisher of a broker, so this one is not shared.
describeOnOwn(RABBITMQ, 'a memory alarm', (site, broker) => {
  it('gets 503 or an unknown outcome, goes on consuming, and recovers', async () => {
    const [queue, inbox, peer, service] = [unique('service'), unique('in'), await site.peer(), await backend()];
    await peer.echo(queue);
    await peer.declare(inbox);
    for (const text of times(200, String)) await peer.send(inbox, { text });
    const front = { from: { http: '/' }, to: { queue }, timeout: '2s' };
    await broker.control('set_vm_memory_high_watermark', '0.0000001');
    const { http } = await bridgeOn(site, { front, back: { from: { queue: inbox }, to: { http: service.url } } });
    const post = async () => (await http.post('/').type('text').send('x')).body;
    const outcomes = [await post(), ...(await Promise.all(times(100, post)))];
    const kinds = new Set(outcomes.map(({ status, delivery }) => `${status} ${delivery}`));
    expect([...kinds].filter((kind) => kind !== '504 unknown')).toEqual(['503 not-sent']);
    await until(() => service.requests.length === 200);
    await broker.control('set_vm_memory_high_watermark', '0.6');
    await until(async () => (await http.post('/').type('text').send('back')).text === 'back');
  }, 90_000);
});
