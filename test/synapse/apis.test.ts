import { describe, expect, it } from 'vitest';
import { backend } from '../support/bridges.js';
import { address, inSequence, property, proxy, run, text } from './support.js';

const resource = (attributes, ...reply) =>
  `<resource ${attributes}>${inSequence(`${text(...reply)}<respond/>`)}</resource>`;
const api = (resources, attributes = 'context="/a"') => `<api name="A" ${attributes}>${resources}</api>`;

describe.each(['written', 'imported'])('an API as %s', (form) => {
  /** Each request beside its reply, or the status that it is refused with. */
  async function expectAnswers(xml, table) {
    const { http } = await run(form, xml);
    const answers = {};
    for (const request of Object.keys(table)) {
      const [method, url] = request.split(' ');
      const reply = await http[method.toLowerCase()](url);
      answers[request] = reply.status !== 200 ? reply.status : method === 'OPTIONS' ? reply.headers.allow : reply.text;
    }
    expect(answers).toEqual(table);
  }

  it('knows the address that it was called at', async () => {
    const { http } = await run(form, api(resource('', '$1$2', '$ctx:REST_URL_PREFIX', '$ctx:REST_FULL_REQUEST_PATH')));
    await http.get('/a/b?c').set('Host', 'shop.example:81').expect(200, 'http://shop.example:81/a/b?c');
  });

  it('picks a resource by the query in its template', () =>
    expectAnswers(
      api(
        resource('methods="GET" uri-template="/find?by=name&amp;q={q}"', 'name $1', '$ctx:uri.var.q') +
          resource('methods="GET" uri-template="/find?by=id&amp;q={q}"', 'id $1', '$ctx:uri.var.q') +
          resource(
            'methods="GET" uri-template="/files/{name}.{type}"',
            '$1 as $2',
            '$ctx:uri.var.name',
            '${params.pathParams.type}',
          ) +
          resource('methods="PUT" uri-template="/old/{+rest}"', '$1', '$ctx:uri.var.rest'),
      ),
      {
        'GET /a/find?by=id&q=7': 'id 7',
        'GET /a/find?by=name&q=A%20B': 'name A B',
        'GET /a/find?by=age&q=7': 404,
        'POST /a/find?by=id&q=7': 405,
        'GET /a/files/x.json?y=1': 'x as json',
        'PUT /a/old/x/y': 'x/y',
        'OPTIONS /a/old/x': 'PUT',
      },
    ));

  it('tries mappings first, and then templates in their order', () =>
    expectAnswers(
      api(
        resource('methods="GET"', 'default') +
          resource('methods="GET" uri-template="/t/{id}"', 'first') +
          resource('methods="GET" uri-template="/t/new"', 'never') +
          resource('methods="GET" uri-template="/m/{id}"', 'never') +
          resource('methods="GET" url-mapping="*.do"', 'extension') +
          resource('methods="GET" url-mapping="/m/*"', 'prefix') +
          resource('methods="GET" url-mapping="/m/n/*"', 'longer') +
          resource('methods="GET" url-mapping="/m/n"', 'exact'),
      ),
      {
        'GET /a/t/new': 'first',
        'GET /a/m/1': 'prefix',
        'GET /a/m/1.do': 'prefix',
        'GET /a/t/1.do': 'extension',
        'GET /a/m/n/1': 'longer',
        'GET /a/m/n?x=1': 'exact',
        'GET /a': 'default',
      },
    ));

  it('answers OPTIONS, and has its version in the path only where it says so', () =>
    expectAnswers(
      api(resource('methods="GET POST" uri-template="/x"', 'x'), 'context="/c" version="1" version-type="context"') +
        api(
          resource('methods="GET"', '$1', '$ctx:SYNAPSE_REST_API_VERSION'),
          'context="/c/{version}/in" version="2" version-type="context"',
        ) +
        api(resource('methods="GET"', 'url'), 'context="/u" version="3" version-type="url"'),
      {
        'GET /c/x': 'x',
        'GET /c/1/x': 404,
        'OPTIONS /c/x': 'GET, POST',
        'GET /c/2/in': '2',
        'GET /u/3': 'url',
        'GET /u': 404,
      },
    ));

  it("runs each resource's own sequences, and adds the URL suffix only to REST", async () => {
    const { url, requests } = await backend();
    const send = `<send>${address(`${url}/b`)}</send>`;
    const sending = (name, before = '') =>
      `<resource methods="POST" uri-template="/x?v=${name}">${inSequence(before + send)}<outSequence>${text(name)}<send/></outSequence></resource>`;
    const { http } = await run(form, api(sending('one') + sending('two', property('HTTP_METHOD', 'PUT', 'axis2'))));
    const post = async (name, type) => (await http.post(`/a/x?v=${name}`).type(type).send('<a/>')).text;
    const replies = [
      await post('one', 'application/xml'),
      await post('one', 'text/xml'),
      await post('two', 'text/xml'),
    ];
    expect(replies).toEqual(['one', 'one', 'two']);
    expect(requests.map((request) => request.url)).toEqual(['/b/x?v=one', '/b', '/b/x?v=two']);
  });

  it('does the same in a proxy that only passes requests on', async () => {
    const { url, requests } = await backend();
    const { http } = await run(form, proxy(address(`${url}/b`)));
    for (const type of ['application/xml', 'text/xml', 'application/soap+xml']) {
      await http.post('/services/P/x?v=1').type(type).send('<a/>');
    }
    expect(requests.map((request) => request.url)).toEqual(['/b/x?v=1', '/b', '/b']);
  });
});
