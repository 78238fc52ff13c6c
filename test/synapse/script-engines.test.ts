import { describe, expect, it } from 'vitest';
import { checked, definitions, fileOf, inSequence, projectWith, property, proxy, run, text } from './support.js';

const script = (source, language = 'js') => `<script language="${language}"><![CDATA[${source}]]></script>`;

describe("the engine of a project's scripts", () => {
  const SPLITTING = "mc.getProperty('p').split('.');";
  const pom = (version) =>
    `<project><properties><project.runtime.version>${version}</project.runtime.version></properties></project>`;
  const [STUDIO, NEWER] = ['shop/src/main/synapse-config/p.xml', 'shop/src/main/wso2mi/artifacts/p.xml'];
  const toml = "[synapse_properties]\n'synapse.script.mediator.default.engine' = 'rhinoJs'";

  it.each([
    ['4.2.0', NEWER, { 'shop/pom.xml': pom('4.2.0'), 'other/pom.xml': pom('4.4.0') }, '', 'rhino', undefined],
    ['4.3.0', NEWER, { 'shop/pom.xml': pom('4.3.0') }, '', undefined, undefined],
    [
      '4.4.0, told to use Rhino',
      NEWER,
      { 'shop/pom.xml': pom('4.4.0'), 'deployment.toml': toml },
      '',
      'rhino',
      undefined,
    ],
    ['an image of 4.4.0', STUDIO, { Dockerfile: 'FROM wso2/wso2mi:4.4.0' }, '', undefined, undefined],
    ['an image of EI', 'p.xml', { Dockerfile: 'FROM wso2/wso2ei-integrator:6.6.0' }, '', 'rhino', undefined],
    ['a project with variables', STUDIO, {}, '<variable name="v" value="1"/>', undefined, undefined],
    ['Integration Studio', STUDIO, {}, '', 'rhino', /as under Rhino, split\(\) takes a pattern.*"graalJs"/],
    ['a file that does not say', 'p.xml', {}, '', undefined, /under Rhino, split\(\) takes a pattern.*"rhinoJs"/],
  ])('is that of %s', async (_title, path, files, more, engine, note) => {
    const xml = definitions(proxy(inSequence(`${property('p', 'a')}${more}${script(SPLITTING)}<respond/>`)));
    const { proxies, notes } = await checked(await projectWith({ [path]: xml, ...files }));
    expect(proxies.P.request.find((step) => step.wso2Script).engine).toBe(engine);
    expect(notes).toEqual(note ? [expect.stringMatching(note)] : []);
  });
});

describe('the notes on a script', () => {
  /** Each line beside a word of its note. */
  async function expectNotes(language, lines) {
    const source = ["var p = mc.getProperty('p'), o = mc.getPayloadJSON();", ...lines.map(([line]) => line)].join('\n');
    const { notes } = await checked(
      await fileOf(proxy(inSequence(`${property('p', 'a')}${script(source, language)}<respond/>`))),
    );
    const noted = lines.flatMap(([, word], at) =>
      word ? [expect.stringMatching(`^synapse.xml:${at + 3}:1: .*${word}`)] : [],
    );
    expect(notes).toEqual(noted);
  }

  it('name each line that Rhino would run otherwise, where the version is not known', () =>
    expectNotes('js', [
      ["mc.setProperty('r', 0);", '2.0'],
      ["mc.setProperty('r', o.count);", 'undefined'],
      ["mc.setProperty('r', 'n' + 1); mc.setProperty('r', p); mc.setProperty('r', p == 'a');"],
      ["p.replace('-', '_');", 'every occurrence'],
      ["String(p).replace('-', '_'); (p + '').length; o.name.split('.');"],
      ["var trimmed = p.trim(); trimmed.replaceAll('[0-9]', '');", 'takes a pattern'],
      ["var parts = p.split(',');", 'split'],
      ['parts[0].length;', 'is a method'],
      ['parts.forEach(function (part) { return part.charAt(0); });', 'gives a number'],
      ['p.length() > parts.length;'],
      ["if (mc.getProperty('p')) o.a = 1;", 'even if it is empty'],
      ['function isA(value) { return value === "a"; } isA(p);', 'never ==='],
      ['p !== null && p !== undefined;'],
      ['switch (p) {}', 'no case'],
      ['typeof p;', 'object'],
      ["parseInt('08');", 'octal'],
    ]));

  it('name only what is not matched, where it is known to be Rhino', () =>
    expectNotes('rhinoJs', [
      ["mc.setProperty('r', 0); p.split('.');"],
      ['mc.setPayloadJSON({ total: o.count * 2 });', 'may differ.*2.0'],
      ['mc.setPayloadJSON(JSON.stringify(o));'],
      ['p + 1;', 'may differ.*joined'],
      ['p.getFirstElement();', 'text here, with no getFirstElement'],
    ]));

  it('name a number that GraalJS may keep as a Double', () =>
    expectNotes('graalJs', [
      ["mc.setProperty('r', Date.now());", '1.7E12'],
      ["mc.setProperty('r', p.length); p.split('.');"],
    ]));
});

describe.each(['written', 'imported'])('a script as %s', (form) => {
  it("has its engine's strings and numbers, and a long number keeps its digits", async () => {
    const source = (into) => `var p = mc.getProperty('p');
      mc.setProperty('${into}', [p.length(), p.replace('-', '_'), p.replaceAll('.', 'x'), JSON.stringify({ p: p })].join(' '));
      mc.setProperty('${into}Count', mc.getPayloadJSON().count); mc.setProperty('id', mc.getPayloadJSON().id);`;
    const scripts = ['graal', 'nashorn', 'rhino'].map((engine) => script(source(engine), `${engine}Js`));
    const shown = text(
      '$1|$2|$3|$4|$5|$6',
      ...['graal', 'nashorn', 'rhino', 'graalCount', 'rhinoCount', 'id'].map((name) => `$ctx:${name}`),
    );
    const status = script("mc.setProperty('HTTP_SC', 201, 'axis2');", 'rhinoJs');
    const { post } = await run(
      form,
      proxy(inSequence(`${property('p', 'a-b-c')}${scripts.join('')}${status}${shown}<respond/>`)),
    );
    await post('json', '{"count":2,"id":12345678901234567891}').expect(
      201,
      '5 a_b-c a-b-c {"p":"a-b-c"}|5 a_b-c xxxxx {"p":"a-b-c"}|5 a_b_c xxxxx {"p":"a-b-c"}|2|2.0|12345678901234567891',
    );
  });

  it('gives what it throws to ERROR_DETAIL alone, without credentials', async () => {
    const throwing =
      '<property name="login" expression="$trp:Authorization"/>' +
      script(`mc.setProperty('item', 'nails');
        if (mc.getProperty('query.param.error')) throw new Error('refused ' + mc.getProperty('login'));
        throw 'no stock';`);
    const logging = '<log level="custom"><property name="why" expression="$ctx:ERROR_DETAIL"/></log>';
    const telling = `<faultSequence>${logging}${text('$1|$2|$3', '$ctx:ERROR_DETAIL', '$ctx:ERROR_MESSAGE', '$ctx:item')}<respond/></faultSequence>`;
    const failing = inSequence('<throwError errorMessage="other"/>');
    const { post, http, logs } = await run(
      form,
      proxy(inSequence(throwing) + telling) +
        proxy(inSequence(throwing), { name: 'Bare' }) +
        proxy(failing + telling, { name: 'Other' }),
    );
    await post('text', 'x').expect(200, 'no stock|a script failed; see the log|nails');
    const { text: told } = await post('text', 'x').query('error=1').set('Authorization', 'Bearer t0ps3cret-value');
    expect(told).toMatch(/^Error: refused /);
    expect(told + JSON.stringify(logs)).not.toContain('t0ps3cret');
    expect((await http.post('/services/Bare').expect(500)).text).not.toContain('no stock');
    await http.post('/services/Other').expect(200, 'other|other|');
  });
});

it('refuses length() of the XML payload, which in E4X counts elements', async () => {
  const { problems } = await checked(await fileOf(proxy(inSequence(script('mc.getPayloadXML().length();')))));
  expect(problems).toEqual([expect.stringContaining('E4X is not supported')]);
});

it("refuses the server's own handlers, which may guard every service", async () => {
  const { problems } = await checked(
    await projectWith({
      'p.xml': definitions(proxy(inSequence('<respond/>'))),
      'deployment.toml':
        '[[synapse_handlers]]\nclass = "org.wso2.micro.integrator.Stock"\n[[synapse_handlers]]\nclass = "a.Auth"',
      'synapse-handlers.xml':
        '<handlers><handler class="org.wso2.micro.integrator.Stock"/>\n<handler class="a.Auth"/></handlers>',
    }),
  );
  expect(problems).toEqual(
    [/^deployment.toml:4:.*Java handler/, /^synapse-handlers.xml:2:.*Java handler/].map((one) =>
      expect.stringMatching(one),
    ),
  );
});
