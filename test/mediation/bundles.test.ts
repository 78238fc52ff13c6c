// Small jobs of many calls go to a worker together. Each call must still get its own result, and only its own failure.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { folderWith } from '../support/bridges.js';
import { proxyWith } from './support.js';

const STYLESHEET = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output method="text"/>
  <xsl:param name="caller"/>
  <xsl:template match="/order">
    <xsl:if test="@does = 'refuse'"><xsl:message terminate="yes">no <xsl:value-of select="."/></xsl:message></xsl:if>
    <xsl:if test="@does = 'spin' or @does = 'grow'"><xsl:call-template name="twice"/></xsl:if>
    <xsl:message>saw <xsl:value-of select="."/></xsl:message>
    <xsl:value-of select="concat(., ' for ', $caller)"/>
  </xsl:template>
  <xsl:template name="twice">
    <xsl:param name="depth" select="0"/>
    <xsl:param name="text" select="substring('a', 1, number(@does = 'grow'))"/>
    <xsl:if test="60 > $depth">
      <xsl:call-template name="twice">
        <xsl:with-param name="depth" select="$depth + 1"/><xsl:with-param name="text" select="concat($text, $text)"/>
      </xsl:call-template>
      <xsl:call-template name="twice"><xsl:with-param name="depth" select="$depth + 1"/></xsl:call-template>
    </xsl:if>
  </xsl:template>
</xsl:stylesheet>`;

async function bridgeWithStylesheet() {
  const bridge = await proxyWith({
    timeout: '60s',
    request: [
      { setVariable: { caller: '{{ $header.Caller }}' } },
      { xslt: { text: STYLESHEET }, parameters: { caller: '{{ $var.caller }}' } },
      'respond',
    ],
  });
  const call = (n, does = 'nothing', headers = {}) =>
    fetch(bridge.url, {
      method: 'POST',
      headers: { 'Content-Type': 'application/xml', Caller: `c${n}`, 'X-Request-Id': `r${n}`, ...headers },
      body: `<order does="${does}">${n}</order>`,
    }).then(async (response) => ({ status: response.status, text: await response.text() }));
  // The threads have then compiled the step, and take bundles.
  await Promise.all(numbers(40, 1000).map((n) => call(n)));
  return { call, logs: bridge.logs };
}

const numbers = (count, first = 0) => Array.from({ length: count }, (_, n) => first + n);
const served = (n) => ({ status: 200, text: `${n} for c${n}` });

it('gives each of many calls its own result, refusal and lines of the log', async () => {
  const { call, logs } = await bridgeWithStylesheet();
  const isRefused = (n) => n % 7 === 3;
  const answers = await Promise.all(numbers(300).map((n) => call(n, isRefused(n) ? 'refuse' : 'nothing')));
  const refused = (n) => ({ status: 400, text: expect.stringContaining(`"no ${n}"`) });
  expect(answers).toEqual(numbers(300).map((n) => (isRefused(n) ? refused(n) : served(n))));
  const lines = logs.filter(({ msg }) => /^saw \d{1,3}$/.test(msg)).map(({ msg, requestId }) => `${requestId} ${msg}`);
  expect(lines.sort()).toEqual(
    numbers(300)
      .filter((n) => !isRefused(n))
      .map((n) => `r${n} saw ${n}`)
      .sort(),
  );
});

it('serves the calls that went with an endless one, while that still runs', async () => {
  const { call } = await bridgeWithStylesheet();
  let hasEnded = false;
  const before = numbers(40).map((n) => call(n));
  const endless = call(999, 'spin', { Prefer: 'wait=8' }).finally(() => (hasEnded = true));
  const answers = await Promise.all([...before, ...numbers(60, 40).map((n) => call(n))]);
  expect(answers).toEqual(numbers(100).map(served));
  expect(hasEnded).toBe(false);
  expect((await endless).status).toBe(504);
});

it('serves the calls that went with one that runs out of memory', async () => {
  const { call } = await bridgeWithStylesheet();
  const answers = await Promise.all(numbers(100).map((n) => call(n, n === 40 ? 'grow' : 'nothing')));
  expect(answers).toEqual(numbers(100).map((n) => (n === 40 ? { status: 413, text: expect.any(String) } : served(n))));
});

describe('a script', () => {
  /** Its script notes each call in a file, and then does what the call asks for. */
  async function bridgeWithScript() {
    const runs = join(await folderWith(), 'runs');
    const text = `import { appendFileSync } from 'node:fs';
      const spin = (milliseconds) => { for (const end = performance.now() + milliseconds; performance.now() < end; ); };
      export default async ({ body: { n, does, milliseconds = 0 }, headers }) => {
        appendFileSync(${JSON.stringify(runs)}, n + ' ');
        spin(does === 'spin' ? Infinity : milliseconds);
        if (does === 'exit') process.exit(3);
        if (does === 'wait') await new Promise((resolve) => setTimeout(resolve, 30));
        return n + ' for ' + headers.Caller + (does === 'pad' ? ' '.repeat(500_000) : '');
      };`;
    const bridge = await proxyWith({ timeout: '60s', request: [{ script: { text } }, 'respond'] });
    const call = (n, asked = {}, headers = {}) =>
      fetch(bridge.url, {
        method: 'POST',
        headers: { 'Content-Type': 'application/json', Caller: `c${n}`, ...headers },
        body: JSON.stringify({ n, ...asked }),
      }).then(async (response) => ({ status: response.status, text: (await response.text()).trim() }));
    await Promise.all(numbers(40, 1000).map((n) => call(n)));
    const ran = async () => (await readFile(runs, 'utf8')).trim().split(' ').map(Number);
    return { call, ran: async () => (await ran()).filter((n) => n < 1000).sort((one, other) => one - other) };
  }

  it.each([
    ['take about as long as a bundle may', (n) => ({ milliseconds: (n * 7) % 23 })],
    ['give results too large for the pipe', (n) => ({ does: n % 5 === 0 ? 'pad' : 'nothing' })],
    ['wait', (n) => ({ does: n % 9 === 8 ? 'wait' : 'nothing' })],
  ])('runs once for each of many calls that %s', async (_, askedBy) => {
    const { call, ran } = await bridgeWithScript();
    expect(await Promise.all(numbers(200).map((n) => call(n, askedBy(n))))).toEqual(numbers(200).map(served));
    expect(await ran()).toEqual(numbers(200));
  });

  /** Blocks this thread, which is the bridge's, for most of the time until the test ends. */
  function keepBridgeBusy() {
    const blocking = setInterval(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 40), 5);
    onTestFinished(() => clearInterval(blocking));
  }

  it('runs once for each call while the bridge is too busy to read its answers', async () => {
    const { call, ran } = await bridgeWithScript();
    keepBridgeBusy();
    expect(await Promise.all(numbers(100).map((n) => call(n, { milliseconds: 2 })))).toEqual(numbers(100).map(served));
    expect(await ran()).toEqual(numbers(100));
  });

  it('fails only the calls that end its process, and loses no answer that came just before', async () => {
    const { call, ran } = await bridgeWithScript();
    const doing = (n) => ({ 23: 'pad', 24: 'exit' })[n % 25];
    const answers = await Promise.all(numbers(200).map((n) => call(n, { does: doing(n) })));
    const failed = { status: 500, text: expect.any(String) };
    expect(answers).toEqual(numbers(200).map((n) => (doing(n) === 'exit' ? failed : served(n))));
    expect(await ran()).toEqual(numbers(200));
  });

  it('serves the calls that went with an endless one, while that still runs', async () => {
    const { call, ran } = await bridgeWithScript();
    let hasEnded = false;
    const before = numbers(40).map((n) => call(n));
    const endless = call(1999, { does: 'spin' }, { Prefer: 'wait=8' }).finally(() => (hasEnded = true));
    expect(await Promise.all([...before, ...numbers(60, 40).map((n) => call(n))])).toEqual(numbers(100).map(served));
    expect(hasEnded).toBe(false);
    expect((await endless).status).toBe(504);
    expect(await ran()).toEqual(numbers(100));
  });
});
