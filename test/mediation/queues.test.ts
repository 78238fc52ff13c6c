import { expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';

const retry = { attempts: 2, delay: '1ms' };
const failingWith = (status) => backend((_request, response) => void response.writeHead(status).end('no'));

describeOn([ACTIVEMQ], 'steps on queue messages', (site) => {
  it('dead-letters a malformed payload, with its cause and its body', async () => {
    const [queue, peer] = [unique('in'), await site.peer()];
    await bridgeOn(site, { p: { from: { queue }, request: [{ if: '/order' }, 'drop'] } });
    const deadLetters = await peer.collect(`${queue}.DLQ`);
    await peer.send(queue, { text: '<order>' });
    const { text, properties } = await deadLetters.next();
    expect(text).toBe('<order>');
    expect(Object.values(properties)).toContainEqual(expect.stringContaining('the XML is not well-formed'));
  });

  it('sets typed properties and JMS headers, and keeps text a TextMessage', async () => {
    const [queue, peer] = [unique('out'), await site.peer()];
    const set = { priority: 7, correlationId: '{{ $.id }}', type: 'order', persistent: false };
    const request = [{ set }, { setHeader: { region: '{{ $.region }}' } }];
    const { http } = await bridgeOn(site, { p: { from: { http: '/' }, request, to: { queue, oneWay: true } } });
    const orders = await peer.collect(queue, { selector: "region = 'eu'" });
    await http.post('/').send({ id: 'A-1', region: 'eu' }).expect(202);
    expect(await orders.next()).toMatchObject({ ...set, correlationId: 'A-1', text: '{"id":"A-1","region":"eu"}' });
  });

  it('passes on the reply to a one-way message when a response step calls', async () => {
    const [queue, results, peer] = [unique('in'), unique('results'), await site.peer()];
    const service = await backend(({ text }) => `re ${text}`);
    const response = [{ call: { queue: results, oneWay: true } }];
    await bridgeOn(site, { p: { from: { queue }, to: { http: service.url }, response } });
    await peer.send(queue, { text: 'x' });
    expect((await (await peer.collect(results)).next()).text).toBe('re x');
  });

  it.each([
    ['no step looks at the status', [], undefined],
    ['fault steps respond to nobody', [], ['respond']],
    ['a step only logs the status', [{ log: 'got {{ $message.status }}' }], undefined],
    ['a step only tests the status', [{ if: '$message.status = 409', then: ['accept'] }], undefined],
    ['a step cannot read the error page', [{ setVariable: { id: '{{ $.id }}' } }], undefined],
  ])('does not lose a one-way message that a call failed, where %s', async (_what, later, fault) => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await failingWith(500)];
    const request = [{ call: { http: service.url } }, ...later, 'drop'];
    await bridgeOn(site, { p: { from: { queue }, request, fault, retry } });
    await peer.send(queue, { text: 'x' });
    expect((await (await peer.collect(`${queue}.DLQ`)).next()).text).toBe('x');
    expect(service.requests).toHaveLength(2);
  });

  it('leaves an error status to the step that accepts it', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await failingWith(409)];
    const request = [
      { call: { http: service.url } },
      { if: '$message.status = 409', then: ['accept', 'drop'] },
      'fail',
    ];
    const { seen } = await bridgeOn(site, { p: { from: { queue }, request } });
    await peer.send(queue, { text: 'x' });
    expect(await until(() => seen.ended[0])).toMatchObject({ outcome: 'accepted' });
  });

  it('goes on from the step that failed, with what the calls before it brought', async () => {
    const [queue, peer, lookups] = [unique('in'), await site.peer(), await backend(({ url }) => `from ${url}`)];
    const flaky = await backend(
      (_request, response) => ((response.statusCode = flaky.requests.length < 3 ? 500 : 200), 'third'),
    );
    const target = await backend(
      (_request, response) => ((response.statusCode = target.requests.length < 3 ? 503 : 200), ''),
    );
    const lookUp = (name) => ({ call: { http: `${lookups.url}/${name}` }, into: name });
    const request = [
      { setVariable: { id: '{{ $system.uuid }}' } },
      { setHeader: { Id: '{{ $var.id }}' } },
      { if: 'true()', then: [lookUp('a'), { call: { http: flaky.url }, into: 'b' }, lookUp('c')] },
      { payload: '{{ $var.a }}, {{ $var.b }}, {{ $var.c }}' },
    ];
    const { seen } = await bridgeOn(site, {
      p: { from: { queue }, request, to: { http: target.url }, retry: { delay: '1ms' } },
    });
    await peer.send(queue, { text: 'x' });
    await until(() => seen.ended.some(({ outcome }) => outcome === 'accepted'));
    expect(lookups.requests.map(({ url }) => url)).toEqual(['/a', '/c']);
    expect(target.requests.map(({ text }) => text)).toEqual(Array(3).fill('from /a, third, from /c'));
    expect(new Set([...lookups.requests, ...target.requests].map(({ headers }) => headers.id)).size).toBe(1);
  });

  it("parks the message that a call failed, and not the backend's error page", async () => {
    const [queue, parked, peer] = [unique('in'), unique('parked'), await site.peer()];
    const request = [{ call: { http: (await failingWith(500)).url } }, 'drop'];
    const fault = [{ call: { queue: parked, oneWay: true } }, 'drop'];
    await bridgeOn(site, { p: { from: { queue }, request, fault } });
    await peer.send(queue, { text: 'x', timeToLive: 60_000 });
    const message = await (await peer.collect(parked)).next();
    expect([message.text, message.timeToLive || 0]).toEqual(['x', 0]);
  });

  it("sends a reply on as durably as its request, and not with the reply's lifetime", async () => {
    const [queue, service, results, peer] = [unique('in'), unique('service'), unique('results'), await site.peer()];
    await peer.serve(service, () => ({ text: 're', persistent: false, timeToLive: 60_000 }));
    const request = [{ call: { queue: service } }];
    await bridgeOn(site, { p: { from: { queue }, request, to: { queue: results, oneWay: true } } });
    await peer.send(queue, { text: 'x', persistent: true });
    const message = await (await peer.collect(results)).next();
    expect([message.text, message.persistent, message.timeToLive || 0]).toEqual(['re', true, 0]);
  });

  it('lets fault steps park a one-way message themselves', async () => {
    const [queue, parked, peer] = [unique('in'), unique('parked'), await site.peer()];
    const fault = [{ setHeader: { why: '{{ $fault.kind }}' } }, { call: { queue: parked, oneWay: true } }, 'drop'];
    const { seen } = await bridgeOn(site, {
      p: { from: { queue }, to: { http: (await failingWith(400)).url }, fault },
    });
    await peer.send(queue, { text: 'x' });
    expect(await (await peer.collect(parked)).next()).toMatchObject({ text: 'x', properties: { why: 'refused' } });
    expect(await until(() => seen.ended[0])).toMatchObject({ outcome: 'accepted' });
  });
});
