import { expect, it } from 'vitest';
import { bridgeOn } from '../support/bridges.js';
import { issuer } from '../support/issuer.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';

describeOn([ACTIVEMQ], 'an idempotency key that two requests share', (site) => {
  /** `ask` sends the same key and body with further headers. The service numbers its replies. */
  async function keyed({ auth, http: listener, ...more } = {}) {
    const [queue, peer, received] = [unique('orders'), await site.peer(), []];
    await peer.serve(queue, (message) => ({ text: String(received.push(message)) }));
    const { http } = await bridgeOn(
      site,
      { orders: { from: { http: '/', auth }, to: { queue }, ...more } },
      { http: listener },
    );
    const ask = (headers) =>
      http
        .post('/')
        .set({ 'Idempotency-Key': 'k-1', ...headers })
        .type('text')
        .send('tea');
    return { ask, received };
  }

  it.each(['X-JWT-Assertion', 'Ocp-Apim-Subscription-Key', 'Cf-Access-Jwt-Assertion', 'X-Amzn-Oidc-Data', 'ApiKey'])(
    "is each caller's own where they differ in %s, which does not cross the queue",
    async (name) => {
      const { ask, received } = await keyed();
      await ask({ [name]: 'of-ann' }).expect(200, '1');
      await ask({ [name]: 'of-bob' }).expect(200, '2');
      await ask({}).expect(200, '3');
      await ask({ [name]: 'of-ann' }).expect(200, '1');
      expect(JSON.stringify(received)).not.toMatch(/of-(ann|bob)/);
    },
  );

  it('is neither replayed nor run where they differ in a header that could name a caller', async () => {
    const { ask, received } = await keyed();
    await ask({ 'X-Acme-User': 'ann' }).expect(200, '1');
    expect((await ask({ 'X-Acme-User': 'bob' }).expect(422)).body.detail).toContain('X-Acme-User');
    await ask({}).expect(422);
    await ask({ 'X-Acme-User': 'ann', 'X-Acme-Tenant': 'north' }).expect(422);
    await ask({ 'X-Acme-User': 'bob', Prefer: 'respond-async' }).expect(422);
    await ask({ 'x-acme-user': 'ann' }).expect(200, '1');
    expect(received).toHaveLength(1);
  });

  it("is refused where a gateway's one key brings the tokens of two users", async () => {
    const { ask, received } = await keyed({ auth: { apiKey: { keys: 'gateway' } } });
    for (const [name, status] of [
      ['ann', 200],
      ['bob', 422],
      ['ann', 200],
    ])
      await ask({ 'X-API-Key': 'gateway', Authorization: `Bearer of-${name}` }).expect(status);
    expect(received).toHaveLength(1);
  });

  it('is replayed where they differ only in tracing and retry headers, or in those that are ignored', async () => {
    const { ask } = await keyed({ results: { ignoreHeaders: ['X-Lb-Node'] } });
    const names = [
      'X-Request-Id',
      'traceparent',
      'X-B3-TraceId',
      'X-Amzn-Trace-Id',
      'X-Correlation-ID',
      'X-Forwarded-For',
    ];
    names.push('X-Retry-Count', 'X-Envoy-Attempt-Count', 'amz-sdk-request', 'User-Agent', 'Cookie', 'x-lb-node');
    await ask({}).expect(200, '1');
    for (const name of names) await ask({ [name]: 'again' }).expect(200, '1');
  });

  it('is refused where steps could answer by the host, and they differ in it', async () => {
    const { ask } = await keyed({ request: [{ payload: '{{ $request.origin }}' }] });
    await ask({ Host: 'acme.example' }).expect(200, '1');
    await ask({ Host: 'globex.example' }).expect(422);
    await ask({ Host: 'acme.example:8081' }).expect(200, '1');
  });

  it('is refused where one subject has tokens that differ in a claim that a step reads', async () => {
    const { jwt, bearing } = await issuer();
    const { ask } = await keyed({ auth: { jwt }, request: [{ payload: '{{ $auth.claims.tenant }}' }] });
    const askAs = async (claims) => ask(await bearing(claims));
    expect((await askAs({ tenant: 'a', serial: 1 })).text).toBe('1');
    expect((await askAs({ tenant: 'b', serial: 1 })).body.detail).toContain('claim tenant');
    expect((await askAs({ tenant: 'a', serial: 2 })).text).toBe('1');
  });

  it.each([
    [
      'is refused',
      'decide by',
      { if: "$request.remoteAddress != '192.0.2.1'", then: [{ fail: 'not from there' }] },
      422,
    ],
    ['is replayed', 'only log', { log: '{{ $request.remoteAddress }}' }, 200],
  ])('%s from another address where steps %s the address', async (_what, _how, step, status) => {
    const { ask, received } = await keyed({ request: [step], http: { trustedProxies: ['127.0.0.1'] } });
    await ask({ 'X-Forwarded-For': '192.0.2.1' }).expect(200, '1');
    await ask({ 'X-Forwarded-For': '192.0.2.2' }).expect(status);
    await ask({ 'X-Forwarded-For': '192.0.2.1' }).expect(200, '1');
    expect(received).toHaveLength(1);
  });

  it('goes by callerHeader alone where that is set', async () => {
    const { ask } = await keyed({ results: { callerHeader: 'X-User' } });
    await ask({ 'X-User': 'ann', 'X-JWT-Assertion': 'first' }).expect(200, '1');
    await ask({ 'X-User': 'ann', 'X-JWT-Assertion': 'renewed' }).expect(200, '1');
    await ask({ 'X-User': 'bob' }).expect(200, '2');
  });
});
