import { request } from 'node:http';
import { text as textOf } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { backend } from '../support/bridges.js';
import { address, checked, fileOf, inSequence, property, proxy, run, runAt, text } from './support.js';

const computed = (name, expression) => `<property name="${name}" expression="${expression}"/>`;
const http = (template, inner = '') => `<endpoint><http uri-template="${template}">${inner}</http></endpoint>`;
const tags = (values) =>
  Object.entries(values)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('');
const connection = (values) => `<localEntry key="C"><http.init>${tags(values)}</http.init></localEntry>`;
const operation = (method, values) => `<http.${method} configKey="C">${tags(values)}</http.${method}>`;
const responding = (mediators) => proxy(inSequence(`${mediators}<respond/>`));
const answering = (status, type, body) => (_request, response) =>
  void response.writeHead(status, { 'content-type': type, 'x-stock': 'low' }).end(body);
const SOAP = 'http://schemas.xmlsoap.org/soap/envelope/';

describe.each(['as written', 'imported'])('the HTTP connector, %s', (form) => {
  it('builds the path, the headers and a JSON body, in which values stay text', async () => {
    const service = await backend();
    const post = operation('put', {
      relativePath: 'pots/${params.queryParams.id}?size=${params.queryParams.size}',
      headers: `[["X-Who", "\${payload.name}"], {'X-Count': 2}]`,
      requestBodyType: 'JSON',
      requestBodyJson: `'{"who": "\${payload.name}", "all": \${payload}}'`,
      disableChunking: false,
    });
    const login = { authType: 'Basic Auth', username: 'ann', password: 'pw' };
    const bridge = await run(form, connection({ baseUrl: `${service.url}/v1/`, ...login }) + responding(post));
    const response = await bridge.http.post('/services/P/more?id=a%20b').send({ name: 'the "best"' });
    expect(response.body).toEqual({ who: 'the "best"', all: { name: 'the "best"' } });
    expect(service.requests[0]).toMatchObject({
      method: 'PUT',
      url: '/v1/pots/a%20b?size=',
      headers: { 'x-who': 'the "best"', 'x-count': '2', authorization: `Basic ${btoa('ann:pw')}` },
    });
  });

  it('lets no value add a parameter, or cut the path short', async () => {
    const service = await backend();
    const get = operation('get', { relativePath: '/users/${payload.id}/orders?q=${payload.q}&amp;${payload.more}' });
    const bridge = await run(form, connection({ baseUrl: service.url }) + responding(get));
    await bridge.http.post('/services/P').send({ id: '7?', q: 'tea&role=admin', more: 'a=1&b=2' });
    expect(service.requests[0].url).toBe('/users/7%3F/orders?q=tea%26role=admin&a=1&b=2');
  });

  it('puts one slash before a path that is an expression, and lets no value leave the base', async () => {
    const service = await backend();
    const get = operation('get', { relativePath: '${payload.path}' });
    const bridge = await run(form, connection({ baseUrl: `${service.url}/v1` }) + responding(get));
    for (const path of ['a/b', '/a?b=1', '']) await bridge.http.post('/services/P').send({ path });
    expect(service.requests.map(({ url, text }) => url + text)).toEqual(['/v1/a/b', '/v1/a?b=1', '/v1']);
    expect((await bridge.http.post('/services/P').send({ path: '../admin' })).status).toBe(400);
  });

  it('keeps the message and describes the reply, whatever its status, unless it overwrites the body', async () => {
    const service = await backend(answering(404, 'application/json', '{"left":12345678901234567890}'));
    const ask = (overwriteBody) =>
      operation('post', { requestBodyType: 'TEXT', requestBodyText: 'hi', responseVariable: 'r', overwriteBody });
    const show = text(
      '$1 $2 $3 $4',
      '${vars.r.attributes.statusCode}',
      "${vars.r.headers['x-stock']}",
      '${vars.r.payload.left}',
      '${payload}',
    );
    for (const [overwrites, expected] of [
      [false, '404 low 12345678901234567890 {"a":1}'],
      [true, '404 low  {"left":12345678901234567890}'],
    ]) {
      const bridge = await run(form, connection({ baseUrl: service.url }) + responding(ask(overwrites) + show));
      const response = await bridge.http.post('/services/P').set('Authorization', 'Bearer mine').send({ a: 1 });
      expect([response.status, response.text, response.headers.authorization]).toEqual([404, expected, undefined]);
    }
  });

  it("sends the body's XML, in its envelope if it came in one", async () => {
    const service = await backend();
    const post = operation('post', { requestBodyType: 'XML', requestBodyXml: "{${xpath('$body/node()')}}" });
    const bridge = await run(form, connection({ baseUrl: service.url }) + responding(post));
    expect((await bridge.post('application/xml', '<a><b/></a>')).text).toBe('<a><b/></a>');
    const envelope = `<s:Envelope xmlns:s="${SOAP}"><s:Body>\n <a><b>1</b></a>\n</s:Body></s:Envelope>`;
    expect((await bridge.post('text/xml', envelope)).text).toMatch(/Body><a[^>]*><b>1<\/b><\/a><\/\w+:Body/);
  });
});

describe.each(['as written', 'imported'])('endpoints, %s', (form) => {
  it("gives a connector's envelope the message's own form", async () => {
    const service = await backend();
    const envelope = `<s:Envelope xmlns:s="${SOAP}"><s:Body><a>2</a></s:Body></s:Envelope>`;
    const held = `<variable name="e" value="${envelope.replaceAll('<', '&lt;').replaceAll('"', '&quot;')}"/>`;
    for (const requestBodyXml of [`<![CDATA[${envelope}]]>`, '${vars.e}']) {
      const post = operation('post', { requestBodyType: 'XML', requestBodyXml });
      const bridge = await run(form, connection({ baseUrl: service.url }) + responding(held + post));
      expect((await bridge.post('application/json', '{}')).text).toMatch(/^<a[^>]*>2<\/a>$/);
      expect((await bridge.post('text/xml', envelope.replace('>2<', '>1<'))).text).toBe(envelope);
    }
  });

  it('logs in with a name from the message and a password from the environment', async () => {
    const service = await backend();
    const basicAuth = tags({ username: '{$trp:User}', password: '$SYSTEM:POT_PASSWORD' });
    vi.stubEnv('POT_PASSWORD', '007');
    onTestFinished(() => vi.unstubAllEnvs());
    const bridge = await run(form, proxy(http(service.url, tags({ authentication: tags({ basicAuth }) }))));
    await bridge.post('text/plain', 'x').set('User', '42');
    expect(service.requests[0].headers.authorization).toBe(`Basic ${btoa('42:007')}`);
  });

  it('gets an OAuth token for a connection and for an endpoint', async () => {
    const server = await backend(answering(200, 'application/json', '{"access_token":"t0","token_type":"Bearer"}'));
    const service = await backend();
    const client = { clientId: 'me', clientSecret: '$SYSTEM:SECRET', tokenUrl: server.url };
    const scope = '<parameter name="scope">pots</parameter>';
    const grant = tags({ ...client, refreshToken: 'r0', authMode: 'payload', requestParameters: scope });
    const oauth = tags({ authentication: tags({ oauth: tags({ authorizationCode: grant }) }) });
    const xml =
      connection({ baseUrl: service.url, authType: 'OAuth', oauthGrantType: 'Client Credentials', ...client }) +
      responding(`${operation('get', {})}<call>${http(service.url, oauth)}</call>`);
    await (await run(form, xml, { environment: { SECRET: 's3' } })).post('text/plain', 'x');
    expect(service.requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer t0', 'Bearer t0']);
    expect(server.requests[0].headers.authorization).toBe(`Basic ${btoa('me:s3')}`);
    expect(Object.fromEntries(new URLSearchParams(server.requests[1].text))).toEqual({
      grant_type: 'refresh_token',
      refresh_token: 'r0',
      client_id: 'me',
      client_secret: 's3',
      scope: 'pots',
    });
  });

  it('takes an OAuth setting from a property that no message can change', async () => {
    const server = await backend(answering(200, 'application/json', '{"access_token":"t0","token_type":"Bearer"}'));
    const client = tags({ clientId: "{get-property('id')}", clientSecret: '{$ctx:key}', tokenUrl: server.url });
    const oauth = tags({ authentication: tags({ oauth: tags({ clientCredentials: client }) }) });
    const xml = (expression) =>
      responding(
        `<property name="id" value="me"/><property name="key" expression="${expression}"/><call>${http(server.url, oauth)}</call>`,
      );
    await (await run(form, xml("wso2:vault-lookup('KEY')"), { environment: { KEY: 's3' } })).post('text/plain', 'x');
    expect(server.requests.map(({ headers }) => headers.authorization)).toEqual([
      `Basic ${btoa('me:s3')}`,
      'Bearer t0',
    ]);
    await expect(run(form, xml('$trp:Key'))).rejects.toThrow('a setting from a message is not supported');
  });

  it("sends a call's source, keeps the reply in its target, and goes on with the message", async () => {
    const service = await backend();
    const call = (source, name) =>
      `<call>${source}<target type="property">${name}</target>${address(service.url)}</call>`;
    const mediators =
      call('<source type="custom" contentType="application/json">json-eval($.pot)</source>', 'first') +
      call('<source type="inline" contentType="application/xml"><q xmlns=""><n>7</n></q></source>', 'second') +
      text('$1 $2 $3', 'json-eval($ctx:first.size)', '$ctx:second//n', 'json-eval($.id)');
    const bridge = await run(form, responding(mediators));
    expect((await bridge.http.post('/services/P').send({ id: 1, pot: { size: 3 } })).text).toBe('3 7 1');
    expect(service.requests.map(({ text }) => text)).toEqual(['{"size":3}', '<q xmlns=""><n>7</n></q>']);
  });

  it("sends a callout's source, and puts the reply in place of its target or in a property", async () => {
    const service = await backend(answering(200, 'application/xml', '<price><eur>4</eur></price>'));
    const callout = (target) =>
      `<callout serviceURL="${service.url}"><source xpath="//pot"/><target ${target}/></callout>`;
    const keep = '<property name="X-Eur" scope="transport" expression="$ctx:kept//eur"/>';
    const bridge = await run(form, responding(callout('key="kept"') + callout('xpath="//pot"') + keep));
    const response = await bridge.post('application/xml', '<order><pot>clay</pot><n/></order>');
    expect([response.text, response.headers['x-eur']]).toEqual(['<order><price><eur>4</eur></price><n/></order>', '4']);
    expect(service.requests.map(({ text }) => text)).toEqual(['<pot>clay</pot>', '<pot>clay</pot>']);
  });

  it('fills in an endpoint template, and chooses an endpoint by an expression', async () => {
    const service = await backend();
    const xml =
      '<template name="T"><parameter name="verb"/><endpoint name="$name">' +
      '<http uri-template="$uri" method="$verb"/></endpoint></template>' +
      `<endpoint name="eu" template="T" uri="${service.url}/eu?a=1&amp;b=2"><parameter name="verb" value="put"/></endpoint>` +
      `<endpoint name="us"><address uri="${service.url}/us" format="soap11"/></endpoint>` +
      proxy('<endpoint key-expression="$trp:Region"/>');
    const bridge = await run(form, xml);
    const to = (region) => bridge.post('application/xml', '<a/>').set('Region', region);
    expect([(await to('eu')).status, (await to('us')).status, (await to('mars')).status]).toEqual([200, 200, 400]);
    expect(service.requests.map(({ method, url, text }) => [method, url, text.includes(SOAP)])).toEqual([
      ['PUT', '/eu?a=1&b=2', false],
      ['POST', '/us', true],
    ]);
  });

  it('takes a host that the configuration or the environment supplies', async () => {
    const service = await backend();
    const mediators =
      computed('uri.var.base', "get-property('env', 'HOME_URL')") +
      `<call>${http('{uri.var.base}/a')}</call>` +
      `<header name="To" expression="concat('${service.url}/b/', $url:id)"/><call/>`;
    vi.stubEnv('HOME_URL', `${service.url}/v1`);
    onTestFinished(() => vi.unstubAllEnvs());
    await (await run(form, responding(mediators))).http.post('/services/P?id=7');
    expect(service.requests.map(({ url }) => url)).toEqual(['/v1/a', '/b/7']);
  });

  it("takes a caller's host only from the allow-list", async () => {
    const [listed, other] = [await backend(), await backend()];
    const xml = proxy(inSequence('<header name="To" expression="$trp:Callback"/><send/>'));
    expect((await checked(await fileOf(xml), { environment: {} })).problems).toEqual([
      expect.stringMatching(/^synapse.xml:2:\d+: the configuration does not supply this host.* REPLYWAY_ALLOW$/),
    ]);
    const bridge = await run(form, xml, { environment: { REPLYWAY_ALLOW: `${listed.url}/hooks` } });
    const statusFor = async (url) => (await bridge.post('text/plain', 'x').set('Callback', url)).status;
    expect(await statusFor(`${listed.url}/hooks/1`)).toBe(200);
    expect([await statusFor(`${listed.url}/admin`), await statusFor(`${other.url}/hooks`)]).toEqual([403, 403]);
    expect([listed.requests.length, other.requests.length]).toEqual([1, 0]);
  });

  it.each([
    ['legacy-encoding:', '/{uri.var.a}/{uri.var.b}', '/spring%20menu/menus/spring'],
    ['', '/{uri.var.a}/{uri.var.b}', '/spring%2520menu/menus%2Fspring'],
    ['', '/{+uri.var.b}{/uri.var.a:3}{?query.param.n,uri.var.none}', '/menus/spring/spr?query.param.n=1'],
  ])('expands %s%s', async (prefix, path, expected) => {
    const service = await backend();
    const values = property('uri.var.a', 'spring%20menu') + property('uri.var.b', 'menus/spring');
    const bridge = await run(form, proxy(inSequence(`${values}<send>${http(prefix + service.url + path)}</send>`)));
    await bridge.http.post('/services/P?n=1');
    expect(service.requests[0].url).toBe(expected);
  });

  it('matches a variable of a fixed length in a resource', async () => {
    const resource = `<resource uri-template="/{year:4}{rest}">${inSequence(`${text('$1', '$ctx:uri.var.year')}<respond/>`)}</resource>`;
    const { http } = await run(form, `<api name="A" context="/a">${resource}</api>`);
    expect([(await http.get('/a/20261231')).text, (await http.get('/a/20')).status]).toEqual(['2026', 404]);
  });

  it.each(['DISABLE_CHUNKING', 'FORCE_HTTP_1.0'])('gives a chunked request its length after %s', async (name) => {
    const service = await backend();
    const bridge = await run(form, proxy(inSequence(property(name, true, 'axis2')) + address(service.url)));
    const response = await new Promise((resolve) => {
      const sending = request(`${bridge.url}/services/P`, { method: 'POST' }, resolve);
      sending.write('x'.repeat(200_000));
      sending.end('y');
    });
    expect(await textOf(response)).toHaveLength(200_001);
    expect(service.requests[0].headers['content-length']).toBe('200001');
  });

  const wsdlFor = (url) =>
    `<definitions xmlns="http://schemas.xmlsoap.org/wsdl/"><service name="S"><port name="P12">` +
    `<address xmlns="http://schemas.xmlsoap.org/wsdl/soap12/" location="${url}/quotes"/></port></service></definitions>`;
  const wsdlEndpoint = (uri) => proxy(`<endpoint><wsdl uri="${uri}" service="S" port="P12"/></endpoint>`);

  it('takes the address and the SOAP version from a WSDL in the project', async () => {
    const service = await backend();
    const bridge = await runAt(form, await fileOf(wsdlEndpoint('file:q.wsdl'), { 'q.wsdl': wsdlFor(service.url) }));
    await bridge.post('application/xml', '<q/>').expect(200);
    expect(service.requests[0]).toMatchObject({
      url: '/quotes',
      text: expect.stringContaining('2003/05/soap-envelope'),
    });
  });

  it('reads a WSDL at a URL once it can be had, and calls no other host for it', async () => {
    const other = await backend();
    let wsdl;
    const service = await backend(({ method }, response) => {
      if (method === 'POST') return 'quoted';
      response.writeHead(wsdl ? 200 : 503).end(wsdl);
    });
    const bridge = await run(form, wsdlEndpoint(`${service.url}/q?wsdl`));
    const post = (one = bridge) => one.post('application/xml', '<q/>').set('Authorization', 'Bearer mine');
    expect((await post()).text).toContain('the WSDL cannot be used: the server answered 503');
    wsdl = wsdlFor(service.url);
    expect([(await post()).text, (await post()).text]).toEqual(['quoted', 'quoted']);
    expect(service.requests.map(({ url, headers }) => [url, 'authorization' in headers])).toEqual([
      ['/q?wsdl', false],
      ['/q?wsdl', false],
      ['/quotes', true],
      ['/quotes', true],
    ]);
    expect(service.requests[2].headers['content-type']).toMatch(/^application\/soap\+xml/);
    wsdl = wsdlFor(other.url);
    expect((await post(await run(form, wsdlEndpoint(`${service.url}/q?wsdl`)))).status).toBe(403);
  });
});
