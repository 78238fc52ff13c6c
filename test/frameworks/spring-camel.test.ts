import { expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { recipe, withFrameworks } from '../support/frameworks.js';
import { ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS, unique } from '../support/sites.js';

const describeOn = await withFrameworks();
const SITES = [ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS];
const order = { item: 'crème 🍮', quantity: 2 };
const quote = { item: 'crème 🍮', total: 50 };

describeOn(SITES, 'Spring JMS with Jackson', (site, java) => {
  it('serves HTTP callers, who cannot choose the class', async () => {
    const { proxies, queue, path } = recipe('springService');
    const [{ http }] = await Promise.all([bridgeOn(site, proxies), java('SpringJms').serve({ queue })]);
    await http
      .post(path)
      .send(order)
      .expect('Content-Type', /^application\/json/)
      .expect(200, quote);
    await http.post(path).set('_type', 'java.lang.String').send(order).expect(200, quote);
  });

  it('calls an HTTP backend, and does not take an error for a reply', async () => {
    const service = await backend(
      (_, response) => void response.setHeader('content-type', 'application/json').end(JSON.stringify(quote)),
    );
    const { proxies, queue } = recipe('springCaller', service.url);
    await bridgeOn(site, proxies);
    expect(await java('SpringJms').call({ queue, order })).toEqual(quote);
    expect(service.requests[0].headers['content-type']).toBe('application/json');
    expect(JSON.parse(service.requests[0].text)).toEqual(order);

    service.close();
    await expect(java('SpringJms').call({ queue, order })).rejects.toThrow(/Could not find type id property/);
  });
});

describeOn(SITES, 'Camel', (site, java) => {
  it('serves HTTP callers, and keeps its copies of their headers from them', async () => {
    const queue = unique('greetings');
    const { http } = await bridgeOn(site, { proxy: { from: { http: '/' }, to: { queue } } });
    await java('Camel').serve({ queue, headers: { 'Content-Type': 'text/html', httpStatus: '201', 'X-Clerk': 'Bo' } });
    const { headers } = await http
      .post('/')
      .type('text')
      .set('X-Tenant', 'north')
      .send('Zoë')
      .expect(201, 'Hello Zoë of north');
    expect(headers).toMatchObject({ 'content-type': 'text/html; charset=utf-8', 'x-clerk': 'Bo' });
    expect(Object.keys(headers).filter((name) => /tenant|camel|jms/.test(name))).toEqual([]);
  });

  it('calls an HTTP backend', async () => {
    const queue = unique('greetings');
    const service = await backend(({ text }, response) => (response.setHeader('X-Clerk', 'Bo'), `Hello ${text}`));
    await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
    const headers = { 'X-Tenant': 'north', 'Content-Type': 'text/csv' };
    const reply = await java('Camel').call({ queue, body: 'Zoë', headers });
    expect(reply).toMatchObject({ body: 'Hello Zoë', headers: { 'X-Clerk': 'Bo', httpStatus: '200' } });
    expect(reply.headers['Content-Type']).toMatch(/^text\/plain/);
    expect(service.requests[0].headers).toMatchObject({
      'x-tenant': 'north',
      'content-type': 'text/csv; charset=utf-8',
    });
  });

  it.skipIf(site.protocol === 'stomp')('sends a Map as JSON', async () => {
    const [queue, service] = [unique('orders'), await backend()];
    await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
    expect(JSON.parse((await java('Camel').call({ queue, body: order })).body)).toEqual(order);
  });
});
