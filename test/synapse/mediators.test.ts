import { describe, expect, it } from 'vitest';
import { CLOSED, envelope, SOAP11, SOAP12 } from '../mediation/support.js';
import { backend, latch } from '../support/bridges.js';
import { unique } from '../support/sites.js';
import { address, inSequence, OUT_ONLY, property, proxy, run, text } from './support.js';

describe.each(['as written', 'imported'])('mediators, %s', (form) => {
  const serve = (mediators, rest = '', others = '') => run(form, proxy(inSequence(mediators) + rest) + others);
  const named = (name) => backend(({ text }) => `${name}(${text})`);

  it('property', async () => {
    const service = await backend((_request, response) => response.setHeader('X-Inner', '1') && 'done');
    const { post } = await serve(
      `<property name="who" expression="concat($trp:User, get-property('transport', 'Role'))"/>
       <property name="digits" expression="$url:code" pattern="[a-z]+(\\d+)" group="1"/>
       <property name="gone" value="{{x}} \${y}"/><property name="X-Literal" expression="$ctx:gone" scope="transport"/>
       <property name="gone" action="remove"/><property name="User" action="remove" scope="transport"/>
       ${property('HTTP_METHOD', 'PUT', 'axis2')}${property('REST_URL_POSTFIX', '/below?a=1', 'axis2')}`,
      `${address(service.url)}<outSequence>
         <property name="TRANSPORT_HEADERS" action="remove" scope="axis2"/>
         <property name="X-Who" expression="concat($ctx:who, $ctx:gone, $ctx:digits, $axis2:HTTP_SC)" scope="transport"/>
         ${property('HTTP_SC', 201, 'axis2')}<send/></outSequence>`,
    );
    const { status, headers } = await post('text', 'x').query('code=ab12').set({ User: 'ada', Role: '!' });
    expect([status, headers['x-who'], headers['x-inner']]).toEqual([201, 'ada!12200', undefined]);
    expect(service.requests).toMatchObject([
      { method: 'PUT', url: '/below?a=1', headers: { 'x-literal': '{{x}} ${y}' } },
    ]);
    expect(service.requests[0].headers.user).toBeUndefined();
  });

  it("property, in place of one of the server's", async () => {
    const mediators = `<filter xpath="$trp:Own">${property('REST_METHOD', 'own')}</filter>${text('$1', '$ctx:REST_METHOD')}`;
    const { post } = await serve(`${mediators}<respond/>`);
    await post('text', '').expect(200, 'POST');
    await post('text', '').set('Own', '1').expect(200, 'own');
  });

  it('log', async () => {
    const { post, logs } = await serve(
      `<log level="custom" category="WARN" separator=" | "><property name="id" expression="json-eval(order.order-id)"/>
         <property name="key" expression="$trp:Authorization"/><property name="in" expression="$ctx:proxy.name"/></log>
       <log level="full"/><log><message>got \${payload.order['order-id']}</message></log>`,
    );
    await post('json', '{"order":{"order-id":7}}').set('Authorization', 's3cret').expect(202);
    expect(logs).toContainEqual(expect.objectContaining({ level: 40, msg: 'id = 7 | key = [hidden] | in = P' }));
    expect(logs.map(({ msg }) => msg)).toEqual(
      expect.arrayContaining(['To: /services/P, Direction: request, Payload: {"order":{"order-id":7}}', 'got 7']),
    );
  });

  it('send, in place of the target endpoint, and with the reply coming back after a drop', async () => {
    const [copy, first, target] = [await named('copy'), await named('first'), await named('target')];
    const { post } = await serve(
      `${OUT_ONLY}<send>${address(copy.url)}</send><property name="OUT_ONLY" action="remove"/>
       <send>${address(first.url)}</send><log/><drop/>`,
      address(target.url),
    );
    expect((await post('text', 'x')).text).toBe('first(x)');
    expect([copy.requests.length, target.requests.length]).toEqual([1, 0]);
  });

  it('send, to a sequence that receives the reply', async () => {
    const after = `<sequence name="after">${text('[$1]', '$body/*')}<send/></sequence>`;
    const { post } = await serve(`<send receive="after">${address((await named('a')).url)}</send>`, '', after);
    expect((await post('text', 'x')).text).toBe('[a(x)]');
  });

  it('call and respond', async () => {
    const calls = [await named('a'), await named('b')].map(({ url }) => `<call>${address(url)}</call>`);
    const { post } = await serve(`${calls.join('')}<respond/>`, `<outSequence>${text('never')}<send/></outSequence>`);
    expect((await post('text', 'x')).text).toBe('b(a(x))');
  });

  it('callout', async () => {
    const service = await named('a');
    const { post } = await serve(
      `<callout serviceURL="${service.url}" action="urn:a"><source type="envelope"/><target xpath="$body/*[1]"/></callout>
       ${property('RESPONSE', true)}<send/>`,
    );
    expect((await post('text', 'x')).text).toBe('a(x)');
    expect(service.requests[0].headers.soapaction).toBe('"urn:a"');
  });

  it.each(['callout', 'call blocking="true"'])("%s keeps the request's headers, and echoes none", async (start) => {
    const service = await named('a');
    const { post } = await serve(`<${start}>${address(service.url)}</${start.split(' ')[0]}>`.repeat(2) + '<respond/>');
    const { headers } = await post('text', 'x').set('X-Given', 'given').expect(200, 'a(a(x))');
    expect([service.requests[1].headers['x-given'], headers['x-given']]).toEqual(['given', undefined]);
  });

  it('callout, whose reply goes to a property', async () => {
    const [a, b] = [await named('a'), await named('b')];
    const { post } = await serve(
      `<callout serviceURL="${a.url}"><source type="envelope"/><target key="first"/></callout>
       <call>${address(b.url)}</call><respond/>`,
    );
    await post('text', 'x').expect(200, 'b(x)');
    expect(a.requests).toMatchObject([{ text: 'x' }]);
  });

  it("an endpoint's own properties", async () => {
    const service = await backend(({ headers }) => headers['x-key']);
    const endpoint = `<endpoint><address uri="${service.url}"/>${property('X-Key', 'k', 'transport')}</endpoint>`;
    await (await serve('', endpoint)).post('text', 'x').expect(200, 'k');
  });

  it('json-eval, on XML too, and with length()', async () => {
    const { post } = await serve(`${text('$1 of $2', 'json-eval($.q.n[1])', 'json-eval($.q.n.length())')}<respond/>`);
    await post('json', '{"q":{"n":[5,6,7]}}').expect(200, '6 of 3');
    await post('text/xml', envelope(SOAP11, '<q><n>1</n><n>2</n></q>')).expect(200, '2 of 2');
  });

  it.each(['send', 'call'])('FORCE_ERROR_ON_SOAP_FAULT, with %s', async (mediator) => {
    const service = await backend();
    const { post } = await serve(
      `<filter xpath="$trp:Strict">${property('FORCE_ERROR_ON_SOAP_FAULT', true)}</filter>
       <${mediator}>${address(service.url)}</${mediator}>${mediator === 'call' ? '<respond/>' : ''}`,
      `<faultSequence>${property('Handled', 'yes', 'transport')}<respond/></faultSequence>`,
    );
    const outcome = async (content, headers) => {
      const { status, headers: got } = await post('text/xml', envelope(SOAP11, content)).set(headers);
      return [status, got.handled];
    };
    expect(await outcome('<s:Fault/>', { Strict: '1' })).toEqual([500, 'yes']);
    expect(await outcome('<s:Fault/>', {})).toEqual([200, undefined]);
    expect(await outcome('<q/>', { Strict: '1' })).toEqual([200, undefined]);
  });

  it("a queue passes on neither an API's method nor its path and query", async () => {
    const [service, queue] = [await backend(({ method, url }) => `${method} ${url}`), 'work'];
    const xml = `<api name="A" context="/a"><resource>${inSequence(`<send>${address(`jms:/${queue}`)}</send>`)}</resource></api>
      ${proxy(address(`${service.url}/base`), { name: queue, transports: 'jms' })}`;
    const { http } = await run(form, xml, { broker: `memory:${unique('broker')}` });
    await http.put('/a/7?x=1').expect(200, 'POST /base');
  });

  it('drop', async () => {
    const service = await backend();
    const { post } = await serve('<filter source="$trp:Kind" regex="spam.*"><drop/></filter>', address(service.url));
    await post('text', 'a').set('Kind', 'spammy').expect(202);
    await post('text', 'b').set('Kind', 'no spam').expect(200);
    expect(service.requests.map(({ text }) => text)).toEqual(['b']);
  });

  it('in and out, in the main sequence', async () => {
    const service = await backend(({ url, text }) => `${url} ${text}`);
    const { http } = await run(
      form,
      `<in>${text('in')}<send>${address(service.url)}</send></in><out>${text('$1 out', '$body/*')}<send/></out>`,
    );
    await http.post('/any/path').expect(200, '/any/path in out');
  });

  it('filter, whose branches decide whether the send after it waits', async () => {
    const service = await named('a');
    const { post } = await serve(
      `<filter xmlns:m="urn:a" xpath="$body/m:order/@wait = 'no'"><then>${OUT_ONLY}</then>
         <else><filter xmlns:m="urn:b" xpath="//m:order">${text('b')}</filter></else></filter>`,
      address(service.url),
    );
    await post('application/xml', '<order xmlns="urn:a" wait="no"/>').expect(202);
    await post('text/xml', envelope(SOAP11, '<order xmlns="urn:b" wait="no"/>')).expect(200, 'a(b)');
  });

  it('switch, on XML and on JSON', async () => {
    const { post } = await serve(
      `<switch source="//symbol"><case regex="A.*">${text('a')}</case><case regex="B">${text('b')}</case>
         <default>${text('other')}</default></switch><respond/>`,
    );
    const bodies = [
      ['xml', '<symbol>AB</symbol>'],
      ['json', '{"symbol":"B"}'],
      ['xml', '<symbol>BA</symbol>'],
    ];
    const responses = await Promise.all(bodies.map(([type, body]) => post(type, body)));
    expect(responses.map((response) => response.text)).toEqual(['a', 'b', 'other']);
  });

  it('header', async () => {
    const service = await backend();
    const { post } = await serve(
      `<header name="Action" value="urn:go"/><header name="X-A" scope="transport" expression="$header/*[1]"/>
       <header xmlns:h="urn:h" name="h:user" value="a&amp;b"/><header xmlns:h="urn:h" name="h:old" action="remove"/>
       <header name="To" value="${service.url}/there"/><send/>`,
    );
    await post('application/soap+xml', envelope(SOAP12, '<q/>', '<old xmlns="urn:h">1</old>')).expect(200);
    const [{ url, headers, text }] = service.requests;
    expect([url, headers['x-a']]).toEqual(['/there', '1']);
    expect(headers['content-type']).toContain('action="urn:go"');
    expect(text).toContain('<s:Header><h:user xmlns:h="urn:h">a&amp;b</h:user></s:Header>');
  });

  it('payloadFactory, of XML inside the envelope and of JSON', async () => {
    const args = '<args><arg expression="//name"/><arg value="4"/><arg expression="//inner"/></args>';
    const xml = await serve(
      `<payloadFactory><format><r xmlns="" n="$2">$1 & $3</r></format>${args}</payloadFactory><respond/>`,
    );
    const content = '<q><name>a&lt;"</name><inner><i/></inner></q>';
    const expected = '<r xmlns="" n="4">a&lt;&quot; &amp; <inner><i/></inner></r>';
    expect((await xml.post('application/xml', content)).text).toBe(expected);
    expect((await xml.post('text/xml', envelope(SOAP11, content))).text).toContain(`<soapenv:Body>${expected}`);
    const json = await serve(
      `<payloadFactory media-type="json"><format>{"name":"$1","o":{"n":$2}}</format>${args}</payloadFactory><respond/>`,
    );
    expect((await json.post('application/xml', content)).body).toEqual({ name: 'a<"', o: { n: 4 } });
  });

  it('makefault, with the code of a timeout and of a failed connection', async () => {
    const faultSequence = `<faultSequence><makefault version="soap11"><code xmlns:s="${SOAP11}" value="s:Server"/>
      <reason expression="get-property('ERROR_CODE')"/><detail>a &lt; b</detail></makefault><send/></faultSequence>`;
    const silent = await backend(() => latch().opened);
    for (const [endpoint, code] of [
      [address(silent.url, '', '<timeout><duration>50</duration></timeout>'), 101504],
      [address(CLOSED), 101503],
    ]) {
      const { text } = await (await serve('', endpoint + faultSequence)).post('text', 'x').expect(500);
      expect(text).toContain(`soapenv:Server</faultcode><faultstring>${code}</faultstring><detail>a &lt; b</detail>`);
    }
  });

  it('sequence, with an onError that applies only inside it', async () => {
    const others = `<sequence name="inner" onError="sorry"><filter xpath="$trp:Inner"><call>${address(CLOSED)}</call></filter></sequence>
      <sequence name="sorry">${text('sorry')}<respond/></sequence>`;
    const { post } = await serve('<sequence key="inner"/>', address(CLOSED), others);
    await post('text', 'x').set('Inner', '1').expect(200, 'sorry');
    await post('text', 'x').expect(502);
  });

  it('loopback', async () => {
    const { post } = await serve(
      `${text('in')}<loopback/>`,
      `${address(CLOSED)}<outSequence>${text('$1 out', '$body/*')}<send/></outSequence>`,
    );
    await post('text', 'x').expect(200, 'in out');
  });

  it('a fault sequence that drops does not turn a failed send into a 202', async () => {
    const accepted = OUT_ONLY + property('FORCE_SC_ACCEPTED', true, 'axis2');
    const endpoint = address(CLOSED);
    const { post } = await serve(accepted, endpoint, '<sequence name="fault"><log/><drop/></sequence>');
    await post('text', 'x').expect(502);
  });

  it("an endpoint's format converts the request, and only a SOAP caller's reply goes back in its own form", async () => {
    const service = await backend();
    const { post } = await serve('', address(service.url, 'format="soap12"'));
    expect((await post('application/xml', '<q/>').expect(200)).type).toBe('application/soap+xml');
    expect(service.requests[0].text).toContain(SOAP12);
    await post('text/xml', envelope(SOAP11, '<q/>')).set('SOAPAction', 'q').expect(200, new RegExp(SOAP11));
  });

  it('messageType converts the message as it leaves', async () => {
    const { post } = await serve(
      `${property('messageType', 'application/json', 'axis2')}<header name="N" scope="transport" expression="//n"/><respond/>`,
    );
    await post('application/xml', '<q><n>1</n></q>')
      .expect(200, { q: { n: 1 } })
      .expect('N', '1');
  });

  it('plain XML leaves under the Content-Type that was set, and a GET leaves with no body', async () => {
    const service = await backend(() => 'ok');
    const label =
      property('messageType', 'application/xml', 'axis2') + property('Content-Type', 'text/xml', 'transport');
    const get = `<endpoint><http method="get" uri-template="${service.url}"/></endpoint>`;
    const { post } = await serve(`${label}<call>${address(service.url)}</call>`, get);
    await post('text/xml', envelope(SOAP11, '<q/>')).expect(200);
    const seen = service.requests.map(({ method, headers, text }) => [method, headers['content-type'], text]);
    expect(seen).toEqual([
      ['POST', 'text/xml', '<q/>'],
      ['GET', undefined, ''],
    ]);
  });

  it('an API routes by method and template, and its endpoints build their URLs', async () => {
    const service = await backend(({ method, url }) => `${method} ${url}`);
    const template = `${service.url}/v/{uri.var.item-id}/{uri.var.part}?n={query.param.n}`;
    const { http } = await run(
      form,
      `<api name="A" context="/shop" version="v1" version-type="url">
        <resource methods="GET" uri-template="/items/{item-id}">${inSequence(
          `${property('uri.var.part', 'a b')}<send><endpoint><http method="put" uri-template="${template}"/></endpoint></send>`,
        )}</resource>
        <resource methods="GET DELETE" url-mapping="/raw/*">${inSequence(
          `<send><endpoint><failover>${address(CLOSED)}${address(`${service.url}/base`)}</failover></endpoint></send>`,
        )}</resource></api>`,
    );
    await http.get('/shop/v1/items/7?n=2&other=3').expect(200, 'PUT /v/7/a%20b?n=2');
    await http.delete('/shop/v1/raw/x?y=1').expect(200, 'DELETE /base/raw/x?y=1');
    await http.post('/shop/v1/items/7').expect(405);
  });
});
