// What the translator refuses: files that it could not follow WSO2 in, and files that would exhaust it.
import { describe, expect, it } from 'vitest';
import { checked, fileOf, inSequence, property, proxy, text } from './support.js';

const times = (count, part) => Array.from({ length: count }, (_, at) => part(at)).join('');
const running = (mediators) => proxy(inSequence(`${mediators}<respond/>`));
const problemsOf = async (xml) => (await checked(await fileOf(xml), { environment: {} })).problems;

const REFUSED = {
  'put each comparison in brackets': running(text('${payload.a == true and payload.b}')),
  'use double quotes': running(
    `<payloadFactory media-type="json"><format>{'a': '\${payload.a}'}</format></payloadFactory>`,
  ),
  'could be that of a secret': running(text('$1', "get-property('system', $url:name)")),
  'must start with "/"': `<api name="A" context="a"><resource>${inSequence('<respond/>')}</resource></api>`,
  'more than 50 levels': running(text(`\${${'('.repeat(20_000)}1${')'.repeat(20_000)}}`)),
  'more than 250 levels':
    running('<sequence key="s0"/>') +
    times(3000, (at) => `<sequence name="s${at}"><sequence key="s${at + 1}"/></sequence>`),
  'not well-formed': '<!--'.repeat(200_000),
  'does not supply this host': running(
    property('v0', 'h') +
      times(40, (at) => `<property name="v${at + 1}" expression="concat($ctx:v${at}, $ctx:v${at})"/>`) +
      '<call><endpoint><http uri-template="http://{v40}/"/></endpoint></call>',
  ),
};

describe('the translator', () => {
  it.each(Object.keys(REFUSED))('gives a line, and says: %s', async (words) => {
    const [problem] = await problemsOf(REFUSED[words]);
    expect(problem).toMatch(/^synapse.xml:\d+:\d+: /);
    expect(problem).toContain(words);
  });

  it("takes comparisons in brackets, in a condition's branches and in a path's filter", async () => {
    const formulas =
      '${(1 > 0) and (2 > 1)} ${true and true ? 1 == 1 : false} ${payload.a[?(@.b > 1 &amp;&amp; @.c == 2)]}';
    expect(await problemsOf(running(text(formulas)))).toBeUndefined();
  });
});
