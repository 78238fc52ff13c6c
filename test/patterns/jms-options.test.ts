import rhea from 'rhea';
import { expect, it, onTestFinished } from 'vitest';
import { backend, bridgeOn, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ_AMQP, ACTIVEMQ_STOMP, ALL, AMQP10, describeOn, JMS, OPENWIRE, unique } from '../support/sites.js';

describeOn(ALL, 'JMS settings', (site) => {
  it('writes priority, persistence, type, fixed properties and the content-type property', async () => {
    const [queue, peer] = [unique('out'), await site.peer()];
    const { next } = await peer.collect(queue);
    const format = { priority: 8, persistent: false, type: 'order', contentTypeProperty: 'mime' };
    const to = { queue, oneWay: true, timeToLive: '10m', properties: { tenant: 'ours' }, ...format };
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to } });
    await http.post('/').set('Tenant', 'theirs').send({}).expect(202);
    const message = await next();
    expect(message).toMatchObject({ priority: 8, persistent: false, type: 'order' });
    expect(message.properties).toMatchObject({ tenant: 'ours', mime: 'application/json' });
    expect(Object.values(message.properties)).not.toContain('theirs');
    expect(message.timeToLive).toBeGreaterThan(500_000);
  });

  it('handles no more at once than its concurrency', async () => {
    const [queue, peer, release] = [unique('in'), await site.peer(), latch()];
    let [running, most] = [0, 0];
    const service = await backend(async () => {
      most = Math.max(most, ++running);
      await release.opened;
      running--;
      return 'done';
    });
    const { seen } = await bridgeOn(site, { proxy: { from: { queue, concurrency: 3 }, to: { http: service.url } } });
    for (const text of times(12, String)) await peer.send(queue, { text, persistent: true });
    await until(() => running === 3);
    release.open();
    await until(() => seen.ended.length === 12);
    expect(most).toBe(3);
  });

  it('gets from a durable subscription what was published while it was away', async () => {
    const [topic, peer, service] = [unique('news'), await site.peer(), await backend()];
    const proxies = { proxy: { from: { topic, durable: unique('kept') }, to: { http: service.url } } };
    await (await bridgeOn(site, proxies)).close();
    await peer.send({ topic }, { text: 'while away', persistent: true });
    await bridgeOn(site, proxies);
    expect((await until(() => service.requests[0])).text).toBe('while away');
  });

  it('answers a request on a topic', async () => {
    const [topic, peer, service] = [unique('asks'), await site.peer(), await backend()];
    await bridgeOn(site, { proxy: { from: { topic }, to: { http: service.url } } });
    expect((await (await peer.requester()).call({ topic }, { text: 'anyone?' })).text).toBe('anyone?');
  });
});

describeOn(JMS, 'JMS settings', (site) => {
  it('takes only what its selector matches', async () => {
    const [queue, peer, service] = [unique('in'), await site.peer(), await backend()];
    const from = { queue, selector: "region = 'süd: 1'" };
    await bridgeOn(site, { proxy: { from, to: { http: service.url } } });
    for (const region of ['nord', 'süd: 1']) await peer.send(queue, { text: region, properties: { region } });
    expect((await until(() => service.requests[0])).text).toBe('süd: 1');
    expect((await (await peer.collect(queue)).next()).text).toBe('nord');
  });

  it('forces a text or a bytes body', async () => {
    const [queue, peer] = [unique('out'), await site.peer()];
    const { next } = await peer.collect(queue);
    const proxy = (body) => ({ from: { http: `/${body}` }, to: { queue, oneWay: true, body } });
    const { http } = await bridgeOn(site, { text: proxy('text'), bytes: proxy('bytes') });
    await http.post('/text').type('application/octet-stream').send(Buffer.from('é')).expect(202);
    await http.post('/bytes').type('text/xml').send('<é/>').expect(202);
    expect([(await next()).text, (await next()).bytes]).toEqual(['é', Buffer.from('<é/>')]);
  });

  it('names a message group', async () => {
    const [queue, peer] = [unique('groups'), await site.peer()];
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue, oneWay: true, group: 'a' } } });
    await http.post('/').expect(202);
    expect((await (await peer.collect(queue)).next()).group).toBe('a');
  });
});

// ActiveMQ does not show a message's group to a STOMP consumer.
describeOn([...OPENWIRE, ...AMQP10], 'message groups', (site) => {
  it('takes the group from a header, and keeps each group in order', async () => {
    const [queue, release, order] = [unique('groups'), latch(), []];
    const service = await backend(async ({ text }) => {
      if (text === 'a1') await release.opened;
      return String(order.push(text));
    });
    const { http } = await bridgeOn(site, {
      front: { from: { http: '/' }, to: { queue, oneWay: true, group: { header: 'Account' } } },
      back: { from: { queue }, to: { http: service.url } },
    });
    for (const text of ['a1', 'a2', 'b1']) await http.post('/').type('text').set('Account', text[0]).send(text);
    await until(() => order.length === 1);
    release.open();
    await until(() => order.length === 3);
    expect(order).toEqual(['b1', 'a1', 'a2']);
  });
});

describeOn([...OPENWIRE, ...AMQP10], 'typed values', (site) => {
  const typed = {
    count: 7,
    big: { Long: '9007199254740993' },
    price: { Double: '2.0' },
    small: { Short: '3' },
    ok: true,
  };

  it('keeps the types of properties from queue to queue', async () => {
    const [from, to, peer] = [unique('in'), unique('out'), await site.peer()];
    await bridgeOn(site, { proxy: { from: { queue: from }, to: { queue: to, properties: { fixed: 5 } } } });
    await peer.send(from, { map: typed, properties: typed });
    const { properties } = await (await peer.collect(to)).next();
    expect(properties).toMatchObject({ ...typed, fixed: 5 });
  });

  it('shows a MapMessage as JSON with every digit, and makes one from JSON', async () => {
    const [queue, peer, requests] = [unique('service'), await site.peer(), []];
    await peer.serve(queue, (request) => (requests.push(request), { map: { big: typed.big } }));
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue, body: 'map' } } });
    // From AMQP, ActiveMQ writes an emoji in a map in a form that its own client cannot read.
    const symbol = site.protocol === 'openwire' ? '株😀' : '株';
    const response = await http.post('/').send({ symbol, count: 7, ok: true }).expect(200);
    expect(requests[0].map).toEqual({ symbol, count: 7, ok: true });
    expect([response.type, response.text]).toEqual(['application/json', '{"big":9007199254740993}']);
    expect((await http.post('/').send({ a: {} }).expect(400)).body.detail).toContain('"a" is nested');
  });

  it('gives each number of a JSON object the type that it is written as', async () => {
    const [queue, peer] = [unique('service'), await site.peer()];
    const requests = [];
    await peer.serve(queue, ({ map }) => (requests.push(map), { map: { price: map.price } }));
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue, body: 'map' } } });
    const post = (json) => http.post('/').type('json').send(json);
    await post('{"price":10.0,"count":10,"tiny":1e-2,"id":9007199254740993,"code":"10.0"}').expect('{"price":10.0}');
    const doubles = { price: { Double: '10.0' }, tiny: { Double: '0.01' } };
    expect(requests).toEqual([{ ...doubles, count: 10, id: typed.big, code: '10.0' }]);
    expect((await post('{"id":9223372036854775808}').expect(400)).body.detail).toContain('"id" would be rounded');
  });

  it('keeps a MapMessage one from queue to queue', async () => {
    const [from, to, peer] = [unique('in'), unique('out'), await site.peer()];
    await bridgeOn(site, { proxy: { from: { queue: from }, to: { queue: to } } });
    await peer.send(from, { map: typed });
    expect((await (await peer.collect(to)).next()).map).toEqual(typed);
  });
});

describeOn(
  [[ACTIVEMQ_AMQP, ACTIVEMQ_STOMP], ...AMQP10.map((name) => [name, name])],
  'body sections',
  (writer, reader) => {
    it('reads an AMQP value and a data section as the same text', async () => {
      const [queue, service] = [unique('in'), await backend()];
      await bridgeOn(reader, { proxy: { from: { queue }, to: { http: service.url } } });
      const options = { host: '127.0.0.1', port: writer.port, username: 'anonymous', reconnect: false };
      const connection = rhea.create_container().connect(options);
      onTestFinished(() => connection.on('disconnected', () => undefined).close());
      const sender = connection.open_sender({ target: { address: queue, capabilities: ['queue'] } });
      const data = rhea.message.data_section(Buffer.from('ä ü ö'));
      for (const message of [{ body: 'ä ü ö' }, { body: data }, { body: data, content_type: 'text/plain' }]) {
        await until(() => sender.sendable());
        sender.send(message);
      }
      await until(() => service.requests.length === 3);
      expect(service.requests.map(({ text }) => text)).toEqual(['ä ü ö', 'ä ü ö', 'ä ü ö']);
    });
  },
);
