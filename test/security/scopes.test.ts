import { describe, expect, it } from 'vitest';
import { CLOSED, problemsOf, proxyWith } from '../mediation/support.js';
import { documentWith, facadeOf, projectFor } from '../openapi/support.js';
import { issuer } from '../support/issuer.js';

const securitySchemes = {
  oauth: { type: 'oauth2', flows: {} },
  oidc: { $ref: '#/components/securitySchemes/oauth' },
  bearer: { type: 'http', scheme: 'Bearer' },
  swagger: { type: 'apiKey', in: 'header', name: 'Authorization' },
  basic: { type: 'http', scheme: 'basic' },
  digest: { type: 'http', scheme: 'digest' },
  key: { type: 'apiKey', in: 'header', name: 'X-API-Key' },
  otherKey: { type: 'apiKey', in: 'header', name: 'Shop-Key' },
  queryKey: { type: 'apiKey', in: 'query', name: 'key' },
  certificate: { type: 'mutualTLS' },
};
const demanding = (security, more?) =>
  documentWith({ '/orders': { post: { security }, get: {} } }, { components: { securitySchemes }, ...more });
const apiKey = { keys: { shop: 'key-1' } };
const KEY = { 'X-API-Key': 'key-1' };

describe("an OpenAPI document's security", () => {
  it('refuses a token that lacks a scope, whichever claim has the scopes', async () => {
    const { jwt, bearing } = await issuer();
    const document = demanding([{ oauth: ['orders.write', 'orders.read'] }], { security: [{ oidc: ['orders.read'] }] });
    const { http, service } = await facadeOf(document, { from: { auth: { jwt } } });
    const reader = await bearing({ scope: 'orders.read' });
    const refused = await http.post('/orders').set(reader).expect(403);
    expect(refused.headers['www-authenticate']).toBe(
      'Bearer realm="replyway", error="insufficient_scope", scope="orders.write orders.read"',
    );
    expect(refused.body).toMatchObject({ delivery: 'not-sent', detail: expect.stringContaining('insufficient_scope') });
    for (const claims of [{}, { scope: 'orders.writer orders.read' }, { scope: 7 }, { roles: ['orders.write'] }])
      await http
        .post('/orders')
        .set(await bearing(claims))
        .expect(403);
    await http
      .get('/orders')
      .set(await bearing())
      .expect(403);
    await http.post('/orders').expect(401);
    expect(service.requests).toEqual([]);

    await http.get('/orders').set(reader).expect(200);
    const both = ['orders.read', 'orders.write'];
    for (const claims of [{ scope: both.join(' ') }, { scp: both.join(' ') }, { scp: both }, { scope: both }])
      await http
        .post('/orders')
        .set(await bearing(claims))
        .expect(200);
  });

  it('takes any one alternative, and no method of auth that the operation does not name', async () => {
    const { jwt, bearing } = await issuer();
    const auth = { jwt, apiKey, basic: { users: { ann: 'pw' } } };
    const { http } = await facadeOf(demanding([{ oauth: ['admin'] }, { oauth: ['write'] }, { key: [] }]), {
      from: { auth },
    });
    await http
      .post('/orders')
      .set(await bearing({ scope: 'write' }))
      .expect(200);
    await http.post('/orders').set(KEY).set('Authorization', 'Bearer nonsense').expect(200);
    await http
      .post('/orders')
      .set(await bearing({ scope: 'read' }))
      .expect(403);
    const refused = await http.post('/orders').auth('ann', 'pw').expect(401);
    expect(refused.headers['www-authenticate']).not.toContain('Basic');
    await http.get('/orders').auth('ann', 'pw').expect(200);
  });

  it("needs every scheme of one alternative, and tells a key's users apart", async () => {
    const { jwt, bearing } = await issuer();
    const from = { auth: { jwt, apiKey }, rateLimit: { requests: 1, per: '1h' } };
    const request = [{ payload: '{{ $auth.user }}' }, 'respond'];
    const { http } = await facadeOf(demanding([{ key: [], bearer: [] }]), { from, request });
    await http.post('/orders').set(KEY).expect(401);
    await http
      .post('/orders')
      .set(await bearing())
      .expect(401);
    for (const sub of ['ann', 'bob'])
      await http
        .post('/orders')
        .set(KEY)
        .set(await bearing({ sub }))
        .expect(200, sub);
  });

  it('still asks for auth where the document asks for nothing', async () => {
    const { http } = await facadeOf(demanding([]), { from: { auth: { apiKey } } });
    await http.post('/orders').expect(401);
    await http.post('/orders').set(KEY).expect(200);
  });

  it('checks what it can where the rest is checked elsewhere', async () => {
    const { jwt, bearing } = await issuer();
    const from = { auth: { jwt }, loginCheckedElsewhere: true };
    for (const security of [[{ oauth: ['write'], queryKey: [] }], [{ queryKey: [] }, { oauth: ['write'] }]]) {
      const { http } = await facadeOf(demanding(security), { from });
      await http
        .post('/orders')
        .set(await bearing({ scope: 'read' }))
        .expect(403);
      await http
        .post('/orders')
        .set(await bearing({ scope: 'write' }))
        .expect(200);
    }
  });

  const jwt = { jwks: CLOSED, issuer: 'idp', audience: 'shop' };
  const problemsWith = async (security, from) =>
    problemsOf(await projectFor(demanding(security), { to: { http: CLOSED }, from }));

  it.each([
    [[{ oauth: ['write'] }], { apiKey }, '"oauth", which needs "auth.jwt"'],
    [[{ basic: [] }], { jwt }, '"basic", which needs "auth.basic"'],
    [[{ otherKey: [] }], { apiKey }, 'needs "auth.apiKey" with the header Shop-Key'],
    [[{ queryKey: [] }], { apiKey }, 'is a key outside the headers'],
    [[{ key: ['admin'] }], { apiKey }, 'roles of "key"'],
    [[{ digest: [] }], { apiKey }, 'is of a type that "auth" does not have'],
    [[{ certificate: [] }], { apiKey }, 'needs "http.tls.ca"'],
    [[{ oath: [] }], { jwt }, '"oath", which is not defined'],
    [[{ basic: [], bearer: [] }], { jwt, basic: { users: { a: 'b' } } }, 'a password and a token together'],
  ])('is refused by check where auth cannot establish %j', async (security, auth, expected) => {
    expect(await problemsWith(security, { auth })).toEqual([expect.stringContaining(expected)]);
    expect(await problemsWith(security, { auth, loginCheckedElsewhere: true })).toEqual([]);
  });

  it.each([[[{ swagger: [] }]], [[{ queryKey: [] }, { oauth: [] }]]])(
    'is met by a token where it is %j',
    async (security) => {
      expect(await problemsWith(security, { auth: { jwt } })).toEqual([]);
    },
  );

  it.each([
    [{ oauth: ['write'] }, 'security must be a list of mappings'],
    [[{ oauth: 'write' }], 'security.0.oauth must be a list of scopes'],
  ])('is a mistake where it is written as %j', async (security, expected) => {
    expect(await problemsWith(security, { auth: { jwt } })).toEqual([expect.stringContaining(expected)]);
  });
});

it("asks a plain proxy's tokens for auth.jwt.scopes, and an API's besides those of its document", async () => {
  const { jwt, bearing } = await issuer();
  const auth = { jwt: { ...jwt, scopes: ['shop', 'write'] }, apiKey };
  const plain = await proxyWith({ from: { http: '/orders', auth }, request: [{ payload: 'in' }] });
  await plain.http
    .post('/orders')
    .set(await bearing({ scope: 'shop' }))
    .expect(403);
  await plain.http
    .post('/orders')
    .set(await bearing({ scp: ['write', 'shop'] }))
    .expect(200);
  await plain.http.post('/orders').set(KEY).expect(200);
  const { http } = await facadeOf(demanding([{ oauth: ['orders'] }]), { from: { auth } });
  await http
    .post('/orders')
    .set(await bearing({ scope: 'orders' }))
    .expect(403);
  await http
    .post('/orders')
    .set(await bearing({ scope: 'orders shop write' }))
    .expect(200);
});
