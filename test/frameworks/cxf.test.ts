import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { recipe, withFrameworks } from '../support/frameworks.js';
import { freePorts } from '../support/processes.js';
import { ACTIVEMQ, ARTEMIS, unique } from '../support/sites.js';

const describeOn = await withFrameworks();

/** Large enough for CXF to attach it, and to send the request in chunks. */
const bytes = randomBytes(300_000);
const document = bytes.toString('base64');
const signedBy = (name) => Buffer.concat([bytes, Buffer.from(name)]).toString('base64');
const unusedUrl = async () => `http://127.0.0.1:${(await freePorts(1))[0]}/desk`;

const STYLES = [
  ['SOAP 1.1', {}],
  ['SOAP 1.2', { soap12: true }],
  ['SOAP 1.1 with MTOM and WS-Addressing', { mtom: true, addressing: true }],
  ['SOAP 1.2 with MTOM and WS-Addressing', { soap12: true, mtom: true, addressing: true }],
];

async function expectToWork(cxf, options) {
  expect(await cxf.call({ ...options, name: 'Zoë 🍮' })).toMatchObject({ result: 'Hello Zoë 🍮' });
  const { result, fault } = await cxf.call({ ...options, name: 'Zoë', document });
  expect(fault).toBeUndefined();
  expect(result === signedBy('Zoë')).toBe(true);
  expect(await cxf.call({ ...options, name: 'nobody' })).toMatchObject({ fault: { reason: 'no such customer' } });
}

function expectOurFault({ fault, relatesTo }, { addressing, soap12 }, detail) {
  expect(fault).toMatchObject({ code: soap12 ? 'Receiver' : 'Server', detail });
  expect(relatesTo).toEqual(addressing ? expect.stringMatching(/^urn:uuid:/) : undefined);
}

describeOn([ACTIVEMQ, ARTEMIS], 'CXF', (site, java) => {
  const cxf = java('Cxf');

  it.each(STYLES)('calls from HTTP a service on JMS: %s', async (_, style) => {
    const { proxies, queue, path } = recipe('cxfService');
    const [{ url }] = await Promise.all([
      bridgeOn(site, proxies),
      cxf.serve({ ...style, address: `jms:queue:${queue}` }),
    ]);
    await expectToWork(cxf, { ...style, address: url + path });
  });

  it.each(STYLES)('calls from JMS a service on HTTP, and reads our faults: %s', async (_, style) => {
    const [queue, address] = [unique('desk'), await unusedUrl()];
    await bridgeOn(site, { proxy: { from: { queue }, to: { http: address } } });
    const options = { ...style, address: `jms:queue:${queue}` };
    expectOurFault(await cxf.call({ ...options, name: 'Zoë' }), style, { kind: 'unreachable', delivery: 'unknown' });
    await cxf.serve({ ...style, address });
    await expectToWork(cxf, options);
  });

  it('keeps the binding from queue to queue, for text and for bytes', async () => {
    const [front, back] = [unique('front'), unique('back')];
    await bridgeOn(site, { proxy: { from: { queue: front }, to: { queue: back } } });
    await cxf.serve({ address: `jms:queue:${back}` });
    await expectToWork(cxf, { address: `jms:queue:${front}` });
    await expectToWork(cxf, { address: `jms:queue:${front}?messageType=text` });
  });
});

describeOn([ACTIVEMQ], 'CXF', (site, java) => {
  const cxf = java('Cxf');

  it.each(STYLES)('calls from HTTP a service on HTTP, and reads our faults: %s', async (_, style) => {
    const address = await unusedUrl();
    const { url } = await bridgeOn(undefined, { proxy: { from: { http: '/' }, to: { http: address } } });
    const [options, detail] = [
      { ...style, address: `${url}/` },
      { kind: 'unreachable', delivery: 'not-sent' },
    ];
    expectOurFault(await cxf.call({ ...options, name: 'Zoë' }), style, detail);
    expectOurFault(await cxf.call({ ...options, name: 'Zoë', document }), style, detail);
    await cxf.serve({ ...style, address });
    await expectToWork(cxf, options);
  });

  it.each(STYLES)('reads our fault when no reply comes from a queue: %s', async (_, style) => {
    const { url } = await bridgeOn(site, {
      proxy: { from: { http: '/' }, to: { queue: unique('desk') }, timeout: '500ms' },
    });
    expectOurFault(await cxf.call({ ...style, address: `${url}/`, name: 'Zoë' }), style, {
      kind: 'timeout',
      delivery: 'sent',
    });
  });

  it.each(STYLES.slice(2))('has its root part read and changed on both sides of a queue: %s', async (_, style) => {
    const [queue, address] = [unique('desk'), await unusedUrl()];
    const { url } = await bridgeOn(site, {
      front: {
        from: { http: '/' },
        request: [{ setHeader: { 'X-Name': '{{ //name }}' } }, { addSoapHeader: '<via xmlns="urn:shop">front</via>' }],
        to: { queue },
        response: [{ addSoapHeader: '<via xmlns="urn:shop">front</via>' }],
      },
      back: {
        from: { queue },
        request: [
          {
            payload: `<s:sign xmlns:s="urn:shop"><name>{{ $header.X-Name }} by {{ string(//*[local-name()='via']) }}</name>{{ //document }}</s:sign>`,
            keepEnvelope: true,
          },
        ],
        to: { http: address },
      },
    });
    await cxf.serve({ ...style, address });
    const { result, fault } = await cxf.call({ ...style, address: `${url}/`, name: 'Zoë', document });
    expect(fault).toBeUndefined();
    expect(result === signedBy('Zoë by front')).toBe(true);
  });

  it('reads our fault for its own mistake in SOAP 1.1, and gets that with status 400 in SOAP 1.2', async () => {
    const { url } = await bridgeOn(undefined, {
      proxy: { from: { http: '/' }, request: [{ fail: 'no such desk', kind: 'bad-request' }] },
    });
    const options = { address: `${url}/`, name: 'Zoë' };
    expect((await cxf.call(options)).fault).toMatchObject({ code: 'Client', detail: { kind: 'bad-request' } });
    await expect(cxf.call({ ...options, soap12: true })).rejects.toThrow(/HTTP response '400/);
  });

  it('gets RelatesTo from a service that knows no WS-Addressing', async () => {
    const { proxies, queue, path } = recipe('cxfService');
    const [{ url }] = await Promise.all([
      bridgeOn(site, proxies),
      cxf.serve({ address: `jms:queue:${queue}`, mtom: true }),
    ]);
    const [options, relatesTo] = [{ address: url + path, addressing: true }, expect.stringMatching(/^urn:uuid:/)];
    expect(await cxf.call({ ...options, name: 'Zoë' })).toEqual({
      result: 'Hello Zoë',
      relatesTo,
      action: 'urn:shop:greetResponse',
    });
    expect(await cxf.call({ ...options, name: 'nobody' })).toMatchObject({
      fault: { reason: 'no such customer' },
      relatesTo,
    });
  });

  it('sends a one-way operation in either direction', async () => {
    const { proxies, queue, path } = recipe('cxfNotes');
    const front = unique('notes');
    const [{ url }] = await Promise.all([bridgeOn(site, proxies), cxf.serve({ address: `jms:queue:${queue}` })]);
    await bridgeOn(site, { proxy: { from: { queue: front }, to: { http: url + path } } });
    await cxf.call({ address: url + path, note: 'first' });
    expect(await cxf.call({ address: `jms:queue:${queue}` })).toEqual({ result: 'first' });
    await cxf.call({ address: `jms:queue:${front}`, note: 'second' });
    expect(await cxf.call({ address: `jms:queue:${queue}` })).toEqual({ result: 'second' });
  });

  it("gives a backend its action and headers, and reads the backend's error page as a fault", async () => {
    const [queue, service] = [
      unique('desk'),
      await backend((_, response) => ((response.statusCode = 404), 'Not here')),
    ];
    await bridgeOn(site, { proxy: { from: { queue }, to: { http: service.url } } });
    const { fault } = await cxf.call({ address: `jms:queue:${queue}`, name: 'Zoë', headers: { 'X-Tenant': 'north' } });
    expect(fault).toMatchObject({
      reason: expect.stringContaining('404'),
      detail: { kind: 'backend-error', delivery: 'sent' },
    });
    expect(service.requests[0].headers).toMatchObject({ soapaction: '"urn:shop:greet"', 'x-tenant': 'north' });
    expect(service.requests[0].headers['content-type']).toMatch(/^text\/xml/);
  });
});
