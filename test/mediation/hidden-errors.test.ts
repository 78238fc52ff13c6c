// A success status that steps set must not hide a backend's error.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { backend, bridgeFor, bridgeOn, folderWith } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { byPath, routed } from './error-backends.js';
import { envelope, SOAP11 } from './support.js';

const created = { set: { status: 201 } };
const FAULT = envelope(SOAP11, '<s:Fault><faultcode>s:Server</faultcode><faultstring>no stock</faultstring></s:Fault>');

/** The status that a caller gets of each proxy. */
async function statusesOf(proxies, site) {
  const { http } = await bridgeOn(site, routed(proxies));
  const statuses = {};
  for (const [name, { from }] of Object.entries(proxies))
    if (!from) statuses[name] = (await http.post(`/${name}`)).status;
  return statuses;
}

const withResponses = (to, lists) =>
  Object.fromEntries(Object.entries(lists).map(([name, response]) => [name, { to, response }]));
const all = (proxies, status) => Object.fromEntries(Object.keys(proxies).map((name) => [name, status]));

it('keeps the status of an error that no step has looked at', async () => {
  const { at } = await byPath();
  const proxies = {
    ...withResponses(at(409), {
      plain: [created],
      reshaped: [{ payload: '{"id":"{{ $.id }}"}' }, created, 'respond'],
      redirected: [{ set: { status: 303 } }],
      logged: [{ log: '{{ $message.status }}' }, created],
      failedCondition: [{ if: 'exists($.id)', then: [created], else: [{ set: { status: 202 } }] }],
      ofRequest: [{ if: "$request.method = 'POST'", then: [created] }],
      afterLookUp: [{ call: at(200), into: 'x' }, { tap: at(200) }, created],
      restored: [{ saveMessage: 'reply' }, { call: at(200) }, { restoreMessage: 'reply' }],
      inBranch: [{ parallel: { a: [created, 'respond'] } }],
    }),
    called: { request: [{ call: at(409) }, created] },
    lookedAtEarlier: { request: [{ call: at(500) }, 'accept', { call: at(409) }, created] },
  };
  expect(await statusesOf(proxies)).toEqual(all(proxies, 409));
});

it('sets it on a success, and once a step has looked at the error or accepted it', async () => {
  const { at } = await byPath();
  const large = { payload: `{"pad":"${'x'.repeat(20_000)}"}` };
  const proxies = {
    ...withResponses(at(409), {
      accepted: ['accept', created],
      tested: [{ if: '$message.status = 409', then: [created] }],
      kept: [{ setVariable: { was: '{{ $message.status }}' } }, created],
      byBody: [{ switch: '$.code', cases: [{ equals: 'E409', then: [created] }] }],
      inWorker: [large, { payload: '["{{ $.pad }}"]' }, { if: '$message.status = 409', then: [created] }],
    }),
    success: { to: at(200), response: [created] },
    faultSteps: { to: at(409), response: [{ fail: 'no' }], fault: [created, 'respond'] },
    caught: { request: [{ try: [{ call: at(409) }], catch: [] }, created] },
  };
  expect(await statusesOf(proxies)).toEqual(all(proxies, 201));
});

it('lets a step set another error, and a script any status, but takes no other script for a look', async () => {
  const { at } = await byPath();
  const script = (code) => ({ script: { text: `export default (message) => { ${code} };` } });
  const proxies = withResponses(at(500), {
    other: [{ set: { status: 422 } }],
    sets: [script('if (message.status === 500) message.status = 200;')],
    maps: [script('message.json = {};'), created],
  });
  expect(await statusesOf(proxies)).toEqual({ other: 422, sets: 200, maps: 500 });
});

it('does not turn a SOAP fault into 201, whatever status it came with, but for Synapse XML', async () => {
  const soap = await backend(({ url }, response) => {
    response.writeHead(Number(url.slice(1)), { 'content-type': 'text/xml' }).end(FAULT);
  });
  const response = [{ convert: 'json' }, created];
  const proxies = {
    a: { to: { http: `${soap.url}/500` }, response },
    b: { to: { http: `${soap.url}/200` }, response },
  };
  expect(await statusesOf(proxies)).toEqual({ a: 500, b: 500 });

  const xml = `<proxy xmlns="http://ws.apache.org/ns/synapse" name="P"><target>
    <endpoint><address uri="${soap.url}/500"/></endpoint>
    <outSequence><property name="HTTP_SC" value="201" scope="axis2"/><send/></outSequence>
  </target></proxy>`;
  const { http } = await bridgeFor(join(await folderWith({ 'p.xml': xml }), 'p.xml'), { port: 0, adminPort: 0 });
  await http.post('/services/P').type('text/xml').send(envelope(SOAP11, '<order/>')).expect(201);
});

it('makes no call that would take the place of an error that no step has looked at', async () => {
  const { at, sentTo } = await byPath();
  const first = { call: at(409) };
  const next = { call: at('200/next') };
  const proxies = {
    called: { request: [first, next] },
    target: { request: [first], to: at('200/next'), response: [created] },
    sent: { request: [first, { send: at('200/next') }] },
    response: { to: at(409), response: [next] },
    afterCopy: { request: [first, { call: at('200/copy', { oneWay: true }) }, next] },
    reshaped: { request: [first, { payload: '{"id":"{{ $.id }}"}' }, next] },
    inBranch: { request: [{ parallel: { a: [first, next] } }] },
    accepted: { request: [first, 'accept', { call: at(200) }] },
    looked: { request: [first, { if: '$message.status = 409', then: [{ call: at(200) }] }] },
  };
  expect(await statusesOf(proxies)).toEqual({
    ...all(proxies, 409),
    reshaped: 502,
    inBranch: 502,
    accepted: 200,
    looked: 200,
  });
  expect(sentTo('200/next')).toEqual([]);
  expect(sentTo('200/copy')).toHaveLength(1);
});

describeOn([ACTIVEMQ], 'a one-way message whose first call is refused', (site) => {
  it('is parked as it came, and not acknowledged for the success of the next call', async () => {
    const { at, sentTo } = await byPath();
    const calls = [{ call: at(409) }, { call: at('200/next', { oneWay: true }) }];
    const flows = {
      called: { request: calls },
      response: { to: at(409), response: [calls[1]] },
      batched: { request: [{ batch: { as: 'json', first: 1, wait: '1s' }, steps: calls }] },
    };
    const queues = Object.keys(flows).map((name) => unique(name));
    const proxies = Object.values(flows).map((flow, at) => [`p${at}`, { from: { queue: queues[at] }, ...flow }]);
    await bridgeOn(site, Object.fromEntries(proxies));
    const peer = await site.peer();
    for (const queue of queues) {
      await peer.send(queue, { text: '{"id":7}' });
      expect((await (await peer.collect(`${queue}.DLQ`)).next()).text).toBe('{"id":7}');
    }
    expect(sentTo('200/next')).toEqual([]);
  });
});

describeOn([ACTIVEMQ], 'a SOAP fault from a queue, which has no status', (site) => {
  it('is not hidden by a success status, nor by a new body', async () => {
    const queue = unique('soap');
    const proxies = withResponses(
      { queue },
      {
        set: [created],
        reshaped: [{ payload: '{"id":"{{ //id }}"}' }],
        looked: [{ if: '$message.isSoapFault', then: [{ payload: '{"sold":false}' }] }],
      },
    );
    const service = { from: { queue }, request: [{ payload: FAULT }] };
    expect(await statusesOf({ ...proxies, service }, site)).toEqual({ set: 500, reshaped: 500, looked: 200 });
  });
});
