import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { run, until } from '../support/processes.js';
import { describeWith, privateBroker, statusOf, throughQueue } from './support.js';

const MARKUP = '<img src=x onerror="document.title=\'run\'"></pre><b>Grüße</b>';

describeWith(['chromium', 'chromium'], 'the console', () => {
  let browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: (await run('which', ['chromium'])).stdout.trim() });
  });
  afterAll(() => browser?.close());

  /** A page that must raise no error, and ask nothing of any other origin. */
  async function open(url, options?) {
    const context = await browser.newContext(options);
    const [page, complaints] = [await context.newPage(), []];
    page.on('pageerror', (error) => complaints.push(error.message));
    page.on('request', (request) => request.url().startsWith(url) || complaints.push(request.url()));
    onTestFinished(() => context.close());
    await page.goto(url);
    return { page, complaints, card: (name) => page.getByRole('article', { name, exact: true }) };
  }

  it('shows when a schedule is next due, and pauses it', async () => {
    const job = { from: { schedule: '0 0 0 1 1 * 2099' }, request: ['drop'] };
    const { card, complaints } = await open((await bridgeOn(undefined, { job })).adminUrl);
    await card('job')
      .getByText(/Next run: .*209[89]/)
      .waitFor();
    expect(await card('job').getByRole('button').allTextContents()).toEqual(['Pause']);
    await card('job').getByRole('button').click();
    await card('job').getByText('Other instances still take its runs').waitFor();
    expect(complaints).toEqual([]);
  });

  it('draws each proxy with its live state, charts and pending calls, and says why a call failed', async () => {
    const silent = { from: { http: '/silent' }, to: { queue: 'nobody' } };
    const bridge = await bridgeOn(privateBroker(), { ...throughQueue(await backend()), silent });
    const { page, card, complaints } = await open(bridge.adminUrl);
    expect(await card('front').locator('.endpoint code').nth(1).textContent()).toBe('work');
    await bridge.http.post('/call').send('x').expect(200);
    await bridge.http.post('/silent').set('Prefer', 'respond-async').expect(202);
    await bridge.http.post('/silent').set('Replyway-Timeout', '50ms').expect(504);
    await page.locator('#failures').getByText('queue nobody has no consumer').waitFor();
    await page.locator('#replies').getByText('1 pending').waitFor();
    await card('front').locator('svg path.mean').first().waitFor({ state: 'attached' });
    expect(await card('front').locator('dd').allTextContents()).toEqual(['0', '1', '0', '0']);
    await page.getByLabel('Filter').fill('nobody');
    expect(await page.getByRole('article').count()).toBe(1);
    expect(complaints).toEqual([]);
    await bridge.close();
    await page.getByText('The bridge does not answer').waitFor();
  });

  it('sends a test request, pauses and resumes, behind a token, and shows a reply as text', async () => {
    const service = await backend();
    const bridge = await bridgeOn(privateBroker(), throughQueue(service), { admin: { token: 'sesame' } });
    const { page, card, complaints } = await open(bridge.adminUrl, {
      httpCredentials: { username: 'ann', password: 'sesame' },
    });
    await card('back').getByRole('button', { name: 'Pause' }).click();
    await card('back').getByText('paused', { exact: true }).waitFor();
    await card('front').getByRole('button', { name: 'Test' }).click();
    await page.getByLabel('Body').fill(MARKUP);
    await page.getByLabel('Headers').fill('X-Tenant: acme');
    await page.getByRole('button', { name: 'Send' }).click();
    await page.locator('#replies').getByText('1 pending').waitFor();
    expect(service.requests).toEqual([]);
    await page.getByRole('button', { name: 'Close' }).click();
    await card('back').getByRole('button', { name: 'Resume' }).click();
    await until(() => service.requests.length === 1);
    await card('front').getByRole('button', { name: 'Test' }).click();
    expect(await page.locator('#test-result > pre').textContent()).toBe(MARKUP);
    expect(service.requests[0].headers['x-tenant']).toBe('acme');
    expect([await page.locator('#test-result img, #test-result b').count(), complaints]).toEqual([0, []]);
  });

  it('shows dead letters as text, and replays one and then all', async () => {
    let status = 400;
    const service = await backend((_request, response) => void response.writeHead(status).end());
    const bridge = await bridgeOn(privateBroker(), throughQueue(service, { to: { oneWay: true } }));
    for (const text of [MARKUP, 'second', 'third']) await bridge.http.post('/call').type('text').send(text).expect(202);
    await until(() => bridge.seen.deadLetter.length === 3);
    const { page, card, complaints } = await open(bridge.adminUrl);
    await card('back').getByRole('button', { name: 'Dead letters' }).click();
    await page.getByText('3 messages on the queue').waitFor();
    expect(await page.locator('#letters-list li > pre').allTextContents()).toContain(MARKUP);
    expect(await page.locator('#letters-list img').count()).toBe(0);
    status = 200;
    await page.getByRole('listitem').filter({ hasText: 'second' }).getByRole('button', { name: 'Replay' }).click();
    await page.getByText('Replayed 1. 2 messages on the queue').waitFor();
    expect(service.requests.slice(3).map(({ text }) => text)).toEqual(['second']);
    page.on('dialog', (dialog) => dialog.accept());
    await page.getByRole('button', { name: 'Replay all' }).click();
    await page.getByText('Replayed 2. 0 messages on the queue').waitFor();
    expect([service.requests.length, complaints]).toEqual([6, []]);
  });

  it("does nothing for another site's form or script, and is not shown in its frame", async () => {
    const bridge = await bridgeOn(privateBroker(), throughQueue(await backend()));
    const pause = `${bridge.adminUrl}/api/proxies/back/pause`;
    const html = `<iframe src="${bridge.adminUrl}"></iframe><form method="post" action="${pause}"><button>Go</button></form>`;
    const site = await backend((_request, response) => void response.setHeader('Content-Type', 'text/html').end(html));
    const { page } = await open(site.url);
    expect(await page.frames()[1].title()).not.toBe('Replyway');
    await page.evaluate((url) => fetch(url, { method: 'POST', mode: 'no-cors' }).catch(() => undefined), pause);
    const [response] = await Promise.all([page.waitForResponse(pause), page.getByRole('button').click()]);
    expect(response.status()).toBe(403);
    expect((await statusOf(bridge)).proxies[1].state).toBe('consuming');
  });
});
