import { describe, expect, it } from 'vitest';
import { problemOf, proxyWith } from '../mediation/support.js';
import { inSequence, property, proxy, run, text } from '../synapse/support.js';

const saying = (word) => [{ payload: word, contentType: 'text/plain' }];

/** Whether a condition holds for a JSON body, whose `t` is also in `$var.t`, or else the detail of the failure. */
async function outcomeOf(condition, body) {
  const request = [{ setVariable: { t: '{{ $.t }}' } }, { if: condition, then: saying('yes'), else: saying('no') }];
  const answer = await (await proxyWith({ request })).post('json', body);
  return answer.ok ? answer.text : `${answer.status} ${answer.body.detail}`;
}

const gives = async (condition, body, expected) => expect(await outcomeOf(condition, body)).toContain(expected);

describe('a path that can match several values holds only if it matches one', () => {
  it.each([
    '= $.l[?(@.p > 1000)]',
    '$.l[?(@.p > 1000)]',
    "$.l[?1000 <= @['p'] && @.p != '@.p > 1']",
    'exists($.l[?(@.p > 1000)])',
    '$.l[?(@.p > 1000)] and true',
    '$.l[?(@.p*2 > 1000)].p',
    "= exists(select('$.l[?(@.p != 1)]'))",
    '= [$][?(@.l[?(@.p > 1000)])]',
  ])('in %s', async (condition) => {
    await gives(condition, { l: [{ p: 1 }] }, 'no');
    await gives(condition, { l: [{ p: 5000 }] }, 'yes');
    await gives(condition, { l: [{ p: '5000' }] }, 'yes');
  });

  it.each([
    ['= wso2(exists($.l[?(@.p > 1000)]))', { l: [{ p: 1 }] }, 'yes'],
    ['exists($.l)', { l: [] }, 'yes'],
  ])('unlike %s', gives);
});

it.each([
  ['$.ok ?? false', { ok: 'false' }, '400 $.ok ?? false cannot be worked out: it needs true or false, and has text'],
  ['$.ok ?? false', { ok: 'no' }, '400'],
  ['$.ok ?? false', { ok: true }, 'yes'],
  ['= $.name', { name: 'Ann' }, 'yes'],
  ['$var.t > 1000', { t: '5,000' }, '400 $var.t > 1000 cannot be worked out: $var.t is not a number'],
  ['not(1000 >= $var.t)', { t: [5000] }, '$var.t is not a number'],
  ['$var.t > 1000', { t: '5000' }, 'yes'],
  ['$var.t > 1000', {}, 'no'],
  ['$var.t * 3', {}, '400 $var.t * 3 cannot be worked out: $var.t has no value'],
  ["$var.t > 1000 or $var.t = 'none'", { t: 'none' }, 'yes'],
  ['number($var.t) > 1000', { t: 'none' }, 'no'],
  ["= wso2(select('$var.t > 1000'))", { t: 'none' }, 'no'],
  [
    'string($var.t + 1)',
    { t: '12345678901234567890' },
    '400 string($var.t + 1) cannot be worked out: a number has more digits',
  ],
  ["string($var.t * 1000000) = '1700000000123000000'", { t: 1700000000123 }, 'yes'],
  ["string($var.t + 1) = '12345678901235.56'", { t: '12345678901234.56' }, 'yes'],
  ['$var.t < 99999999999999999999', { t: 5 }, 'yes'],
  ["base64decode($.t) == 'é'", { t: 'w6k=' }, 'yes'],
  ['base64decode($.t)', { t: '6Q==' }, '400 base64decode($.t) cannot be worked out: the text is not base64 of UTF-8'],
  ["base64-decode($var.t) = 'é'", { t: 'w6k=' }, 'yes'],
  ['base64-decode($var.t)', { t: 'a!b' }, 'the text is not base64 of UTF-8'],
  ['$var.t[0].a', { t: [{ a: true }] }, 'yes'],
  ['$var.t.length()', { t: [1] }, 'yes'],
  ['$var.t[1]', { t: [1, 2] }, '400 $var.t[1] is read as XPath, but $var.t is JSON; start it with ='],
])('%s on %j', gives);

it.each([
  ['$.l[?(@.id == 12345678901234567891)].id', '[12345678901234567891]'],
  ['$.l[?(@.id > 12345678901234567890)].id', '[12345678901234567891]'],
  ['$.l[?(@.id == $.wanted)]', '[{"id":12345678901234567890}]'],
  ['$.l[?(@.id == -12345678901234567892)].id', '[]'],
])('%s tells long numbers apart', async (path, found) => {
  const { post } = await proxyWith({ request: [{ payload: `{{ ${path} }}`, contentType: 'application/json' }] });
  const body =
    '{"wanted":12345678901234567890,"l":[{"id":12345678901234567890},{"id":12345678901234567891},{"id":-12345678901234567891}]}';
  await post('json', body).expect(200, found);
});

it.each(['$header.A != null', 'true = $header.A', '$header.A[0]', '$header.A = 12345678901234567891'])(
  'check says to write = before %s',
  async (condition) => {
    expect(await problemOf({ if: condition })).toContain('start it with =');
  },
);

it.each(['written', 'imported'])('Synapse XML, as %s, still takes text for no number', async (form) => {
  const filter = `<filter xpath="$ctx:t > 1000"><then>${property('r', 'yes')}</then><else>${property('r', 'no')}</else></filter>`;
  const xml = proxy(inSequence(`${property('t', '5,000')}${filter}${text('$1', '$ctx:r')}<respond/>`));
  await (await run(form, xml)).post('json', {}).expect(200, 'no');
});
