import express from 'express';
import supertest from 'supertest';
import { describe, expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, configWith } from '../support/bridges.js';
import { unique } from '../support/sites.js';

it('takes the most specific route, by path and method', async () => {
  const service = await backend(({ url }) => url);
  const route = (http, path, methods) => ({ from: { http, methods }, to: { http: service.url + path } });
  const { http } = await bridgeOn(undefined, {
    below: route('/orders/*', '/below'),
    one: route('/orders/{id}', '/one/{id}?of={id}', ['GET', 'PUT']),
    latest: route('/orders/latest', '/latest'),
    status: route('/status', '/status', 'GET'),
  });
  await http.get('/orders/latest').expect('/latest');
  await http.get('/orders/a%26b%2F?x=1').expect('/one/a%26b%2F?of=a%26b%2F&x=1');
  await http.post('/orders/7').expect('/below/7');
  await http.get('/orders/7/items').expect('/below/7/items');
  await http.get('/status/').expect('/status');
  await http.post('/status').expect(405).expect('Allow', 'GET');
  await http
    .get('/ordersx')
    .set('X-Request-Id', 'mine')
    .expect(404)
    .expect('X-Request-Id', 'mine')
    .expect('Content-Type', 'application/problem+json');
  await http
    .post('/status')
    .set('SOAPAction', 'urn:ask')
    .expect(405, /<soap:Fault>.*<kind>method-not-allowed</s);
});

describe("in a user's own Express app", () => {
  async function mounted(...before) {
    const [queue, service] = [unique('hop'), await backend()];
    const config = configWith('memory:', {
      front: { from: { http: '/queued' }, to: { queue } },
      back: { from: { queue }, to: { http: service.url } },
      direct: { from: { http: '/direct' }, to: { http: service.url } },
    });
    const bridge = await bridgeFor(config, { listen: false });
    expect([bridge.url, bridge.adminUrl]).toEqual([undefined, undefined]);
    const app = express().use('/bridge', ...before, bridge.middleware);
    return supertest(app.get('/bridge/own', (_request, response) => response.send('own')));
  }

  it('serves its proxies, and passes the rest on', async () => {
    const http = await mounted();
    for (const path of ['/queued', '/direct']) await http.post(`/bridge${path}`).send({ n: 1 }).expect(200, { n: 1 });
    await http.get('/bridge/own').expect(200, 'own');
  });

  it('forwards a body that was read as bytes, and never hangs on one that was parsed', async () => {
    const [raw, parsed] = [await mounted(express.raw({ type: '*/*' })), await mounted(express.json())];
    for (const path of ['/bridge/queued', '/bridge/direct']) {
      await raw.post(path).send({ n: 1 }).expect(200, { n: 1 });
      expect((await parsed.post(path).send({ n: 1 }).expect(500)).body.detail).toContain('before any body parser');
    }
  });
});
