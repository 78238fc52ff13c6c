import { parse as parseCsv } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { problemOf, proxyWith } from '../mediation/support.js';
import { backend } from '../support/bridges.js';

describe('a value in urlSuffix', () => {
  async function urlFor(set, v, path = '/') {
    const service = await backend();
    const { post } = await proxyWith({ request: [{ set }], to: { http: service.url } });
    const { status } = await post('json', { v }, path);
    return service.requests[0]?.url ?? status;
  }

  it.each([
    ['/users?role=user&name={{ $.v }}', 'bob&role=admin', '/users?role=user&name=bob%26role%3Dadmin'],
    ['/users/{{ $.v }}/profile', 'bob/delete?x=', '/users/bob%2Fdelete%3Fx%3D/profile'],
    ['/users/{{ $.v }}', 'zoë #1 100%', '/users/zo%C3%AB%20%231%20100%25'],
    ["{{ = '/users/' + $.v }}", 'a?b', '/%2Fusers%2Fa%3Fb'],
    ['/find?q={{ = urlEncode($.v) }}', 'a b&c', '/find?q=a%20b%26c'],
    ['/find?q={{ urlEncode($.v) }}', 'a b&c', '/find?q=a%20b%26c'],
    ["/find?q={{ = urlEncode('a') + $.v }}", '&b=c', '/find?q=a%26b%3Dc'],
    ['/find?q={{ $.v }}', '', '/find?q='],
    ['/users/{{ $.v }}/profile', '..', 400],
    ['/users/{{ $.v }}', '', 400],
  ])('stays in its place in %s', async (urlSuffix, v, expected) => {
    expect(await urlFor({ urlSuffix }, v)).toBe(expected);
  });

  it.each([
    [{ urlSuffix: '/v2{{ $request.urlSuffix }}' }, '/v2/a%20b/c?d=1&e=2'],
    [{ urlSuffix: '/v2?fixed=1&{{ $request.query }}' }, '/v2?fixed=1&d=1&e=2'],
    [{ urlSuffix: '/login?next={{ $request.url }}' }, '/login?next=%2Fa%2520b%2Fc%3Fd%3D1%26e%3D2'],
    [{ rawUrlSuffix: '/v2/{{ $.v }}' }, '/v2/x/y?z=1'],
  ])('is a part of the URL where that is meant, as in %j', async (set, expected) => {
    expect(await urlFor(set, 'x/y?z=1', '/a%20b/c?d=1&e=2')).toBe(expected);
  });
});

it.each([
  ['Cookie', 'role=user; name={{ $.v }}', 'x; role=admin', 'role=user; name=x%3B%20role=admin'],
  ['Content-Disposition', 'inline; filename="{{ $.v }}"', 'a"; name="b\\', 'inline; filename="a\\"; name=\\"b\\\\"'],
  ['Content-Disposition', 'inline; filename={{ $.v }}', 'a; name=b', 'inline; filename="a; name=b"'],
  ['Content-Type', 'text/plain; version={{ $.v }}', '1; charset=utf-16', 'text/plain; version="1; charset=utf-16"'],
  ['Location', '{{ $.base }}/orders/{{ $.v }}', '../admin?', 'https://shop/v1/orders/..%2Fadmin%3F'],
  ['Location', 'https://{{ $.v }}/login', 'shop.example:8443', 'https://shop.example:8443/login'],
  ['Location', 'https://{{ $.v }}.example/', 'evil/@x', 'https://evil%2F%40x.example/'],
  ['Location', '/orders/{{ $.missing }}', '', '/orders/'],
  ['Content-Disposition', 'inline; filename=r-{{ $.v }}.pdf', 'May; 24', 'inline; filename=r-May%3B%2024.pdf'],
  ['Content-Disposition', 'inline; filename={{ $.v }}{{ $.v }}', 'a b', 'inline; filename=a%20ba%20b'],
  ['Link', '</o/{{ $.v }}>; rel=next', 'a>, <b', '</o/a%3E%2C%20%3Cb>; rel=next'],
  ['Link', '<{{ $.v }}>; rel=next', 'http://a/?b=1>,<c', '<http://a/?b=1%3E,%3Cc>; rel=next'],
  ['X-Note', 'from {{ $.v }}', 'a; b="c"', 'from a; b="c"'],
])('keeps a value in its place in %s: %s', async (name, template, v, expected) => {
  const { post } = await proxyWith({ request: [{ setHeader: { [name]: template } }] });
  await post('json', { v, base: 'https://shop/v1' }).expect(name, expected);
});

describe('a value in a payload', () => {
  const AWKWARD = 'Smith, "John";\tx\r\nrole: admin\n- #1 \u2028 {"a":1}';

  async function textOf(contentType, payload, body) {
    const { post } = await proxyWith({ request: [{ payload, contentType }, { set: { contentType: 'text/plain' } }] });
    return (await post('json', body).expect(200)).text;
  }

  it.each([
    ['application/x-ndjson', '{{ $.v }}\n', '{"a":1}\n{"b":2}', '"{\\"a\\":1}\\n{\\"b\\":2}"\n'],
    ['text/csv', '{{ $.v }}\n', 'a,b\nc', '"a,b\nc"\n'],
    ['text/tab-separated-values', '1\t{{ $.v }}\n', 'Smith, John', '1\tSmith, John\n'],
  ])('is one value of one line in %s', async (contentType, payload, v, expected) => {
    expect(await textOf(contentType, payload, { v })).toBe(expected);
  });

  it('is refused in a script whose tag has a value too, unless that is unchecked', async () => {
    const step = { payload: '<script nonce="{{ $.n }}">var a={{ $.v }}</script>', contentType: 'text/html' };
    expect(await problemOf(step)).toContain('cannot be in a script');
    const { post } = await proxyWith({ request: [{ ...step, unchecked: true }] });
    await post('json', { n: 'x', v: 1 }).expect(200, '<script nonce="x">var a=1</script>');
  });

  it.each([
    ['text/csv', ','],
    ['text/csv', ';'],
    ['text/tab-separated-values', '\t'],
  ])('is one cell of %s with the separator %j', async (type, delimiter) => {
    const template = ['1', '{{ $.v }}', '"{{ $.v }}"', 'Dr {{ $.v }} ({{ $.n }})', '{{ $.n }}', '{{ $.formula }}'].join(
      delimiter,
    );
    const text = await textOf(type, `${template}\n`, { v: AWKWARD, n: -12.5, formula: '=A1' });
    expect(parseCsv(text, { delimiter })).toEqual([['1', AWKWARD, AWKWARD, `Dr ${AWKWARD} (-12.5)`, '-12.5', "'=A1"]]);
  });

  it('stays on its line of NDJSON', async () => {
    const template = '{"index":{"_id":"{{ $.v }}"}}\n{"text":{{ $.v }},"all":{{ $ }}}\n';
    const body = { v: AWKWARD };
    const lines = (await textOf('application/x-ndjson', template, JSON.stringify(body, undefined, 2))).split('\n');
    expect(lines.map((line) => line && JSON.parse(line))).toEqual([
      { index: { _id: AWKWARD } },
      { text: AWKWARD, all: body },
      '',
    ]);
  });

  it('is one value of YAML', async () => {
    const template = 'role: user\nname: {{ $.v }}\nnote: "by {{ $.v }}"\nlist: [{{ $.n }}, {{ $.o }}]\n';
    expect(parseYaml(await textOf('application/yaml', template, { v: AWKWARD, n: 2, o: { a: [1] } }))).toEqual({
      role: 'user',
      name: AWKWARD,
      note: `by ${AWKWARD}`,
      list: [2, { a: [1] }],
    });
  });

  it('is the body as it is where it is the whole template', async () => {
    expect(await textOf('text/csv', '{{ $.v }}', { v: 'a,b\n1,2' })).toBe('a,b\n1,2');
  });

  it.each([
    ['text/yaml', 'name: Dr {{ $.v }}', 'must be a whole value, or be inside double quotes'],
    ['text/yaml', "name: '{{ $.v }}'", 'must be a whole value'],
    ['text/yaml', 'text: |\n  {{ $.v }}', 'must be a whole value'],
    ['text/yaml', 'a: 1 # {{ $.v }}', 'must be a whole value'],
    ['application/x-ndjson', '{"a":\n{{ $.v }}}', 'a line of the template is not valid JSON'],
    ['text/html', '<script>let a = "{{ $.v }}"</script>', 'cannot be in a script'],
    ['text/html', '<a onclick="go(\'{{ $.v }}\')">x</a>', 'cannot be in a script'],
    ['application/graphql', '{ user(name: "{{ $.v }}") { id } }', 'values cannot be escaped for application/graphql'],
  ])('is refused by check where it cannot be escaped: %s %j', async (contentType, payload, expected) => {
    expect(await problemOf({ payload, contentType })).toContain(expected);
  });

  it('goes as it is into a type with no known escapes where that is asked for', async () => {
    const { post } = await proxyWith({
      request: [{ payload: 'PID|{{ $.v }}', contentType: 'text/hl7v2', unchecked: true }],
    });
    await post('json', { v: 'a|b' }).expect(200, 'PID|a|b');
  });
});

it('converts to CSV that a spreadsheet does not run, and leaves numbers as they are', async () => {
  const run = ['=A1', '+A1', '-A2*1000', '@A1', '-2+3', '\t=A1', '＝A1', "+cmd|'/c calc'!A0"];
  const shown = ['-12.5', '+49 30 1234-56', '-1.5e-7', '-5%', '-', 'a=b'];
  const { post } = await proxyWith({ request: [{ convert: 'csv' }] });
  const { text } = await post('json', [[...run, ...shown, -12.5]]).expect(200);
  expect(parseCsv(text)).toEqual([[...run.map((cell) => `'${cell}`), ...shown, '-12.5']]);
});
