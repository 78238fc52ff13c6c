import { expect, it, onTestFinished, vi } from 'vitest';
import { backend, bridgeOn, configWith, latch, times } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, unique } from '../support/sites.js';
import { describeInChromium, expectToFit, MARKUP, PHONE, refreshed } from './browser.js';
import { privateBroker, statusOf, throughQueue } from './support.js';

describeInChromium('the console', (open) => {
  it('shows when a schedule is next due, and pauses it', async () => {
    const job = { from: { schedule: '0 0 0 1 1 * 2099' }, request: ['drop'] };
    const { card, complaints } = await open((await bridgeOn(undefined, { job })).adminUrl);
    await card('job')
      .getByText(/Next run: .*209[89]/)
      .waitFor();
    expect(await card('job').getByRole('button').allTextContents()).toEqual(['Pause', 'Trace']);
    await card('job').getByRole('button', { name: 'Pause' }).click();
    await card('job').getByText('Other instances still take its runs').waitFor();
    expect(complaints).toEqual([]);
  });

  it('names a schedule whose last run failed', async () => {
    const job = { from: { schedule: '* * * * * *' }, request: [{ fail: 'no luck' }] };
    const { page } = await open((await bridgeOn(undefined, { job })).adminUrl);
    await page.locator('#attention', { hasText: 'last run failed' }).waitFor();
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
    await page.locator('#test').getByLabel('Body').fill(MARKUP);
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

  it("keeps each proxy's test request apart, fills in its path, and keeps a reply that comes while it is closed", async () => {
    const { open: release, opened } = latch();
    const service = await backend(({ url, text }) =>
      (text === 'slow' ? opened : Promise.resolve()).then(() => `${url} ${text}`),
    );
    const bridge = await bridgeOn(undefined, {
      orders: { from: { http: '/orders/{id}' }, to: { http: `${service.url}/{id}` } },
      other: { from: { http: '/other' }, to: { http: service.url } },
    });
    const { page, card, press } = await open(bridge.adminUrl);
    const [body, headers] = ['Body', 'Headers'].map((label) => page.locator('#test').getByLabel(label));
    await press('Test', card('orders'));
    await headers.fill('Authorization: Bearer mine');
    await body.fill('slow');
    await press('Send');
    await page.getByLabel('Value of {id}').fill('a b');
    const late = page.waitForResponse((response) => response.request().postData()?.includes('slow'));
    await page.getByRole('button', { name: 'Send' }).dblclick();
    await press('Close');
    await press('Test', card('other'));
    expect([
      await body.inputValue(),
      await headers.inputValue(),
      await page.locator('#test-result').textContent(),
    ]).toEqual(['', '', '']);
    release();
    await late;
    await refreshed(page);
    expect(await page.locator('#test-result').textContent()).toBe('');
    await press('Close');
    await press('Test', card('orders'));
    expect(await page.locator('#test-result > pre').textContent()).toBe('/a%20b slow');
    expect(service.requests.map(({ text }) => text)).toEqual(['slow']);
    await bridge.admin.post('/api/proxies/orders/test').expect(400, /needs a value for \{id\}/);
  });

  it('takes a double click on Pause as one, keeps the focus, and drops an error that no longer holds', async () => {
    const proxies = throughQueue(await backend());
    const url = privateBroker();
    const bridge = await bridgeOn(url, proxies);
    const { page, card, press } = await open(bridge.adminUrl);
    const button = card('back').getByRole('button').first();
    await button.hover();
    for (const clickCount of [1, 2]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
      await card('back').getByRole('button', { name: 'Resume', disabled: false }).waitFor();
    }
    await bridge.reload(configWith(url, { first: { from: { http: '/first' }, request: ['respond'] }, ...proxies }));
    await card('first').waitFor();
    await refreshed(page);
    expect(await page.locator(':focus').textContent()).toBe('Resume');

    await page.route('**/resume', (route) => route.abort());
    await press('Resume');
    await page.getByText('Could not resume').waitFor();
    await bridge.admin.post('/api/proxies/back/resume').expect(200);
    await page.getByText('Could not resume').waitFor({ state: 'hidden' });
  });

  it('shows a rejected reload, a changed token and a stop for what they are', async () => {
    const { open: release, opened } = latch();
    const service = await backend(() => opened.then(() => 'done'));
    const job = { from: { schedule: '0 0 0 1 1 * 2099' }, request: ['drop'] };
    const proxies = { web: { from: { http: '/' }, to: { http: service.url } }, job };
    const bridge = await bridgeOn(undefined, proxies, { shutdownGrace: '30s' });
    const { page } = await open(bridge.adminUrl);
    await bridge.reload(configWith(undefined, { web: { from: { http: '/' }, too: 1 } })).catch(() => undefined);
    await page.locator('#reload', { hasText: /was rejected.*too/s }).waitFor();
    await bridge.reload(configWith(undefined, proxies, { admin: { token: 'sesame' } }));
    await page.getByText('The admin token is missing or has changed').waitFor();
    await page.getByRole('button', { name: 'Sign in' }).waitFor();
    await bridge.reload(configWith(undefined, proxies, { shutdownGrace: '30s' }));
    await page.getByText('ready', { exact: true }).waitFor();
    expect(await page.locator('#reload, #problems').allTextContents()).toEqual(['', '']);
    const call = bridge.http.get('/').then();
    await until(() => service.requests.length === 1);
    void bridge.close();
    await page.locator('#readiness', { hasText: 'stopping' }).waitFor();
    const states = () => page.locator('article .pill').allTextContents();
    expect([await states(), await page.getByRole('article').getByRole('button').count()]).toEqual([
      ['stopping', 'stopping'],
      0,
    ]);
    release();
    await call;
    await page.getByText('The bridge does not answer').waitFor();
    expect(await states()).toEqual(['unknown', 'unknown']);
  });

  it('leads to the failing ones among 60 proxies', async () => {
    const service = await backend(({ text }, response) => ((response.statusCode = text ? 500 : 200), 'done'));
    const proxies = times(60, (index) => [`p${index}`, { from: { http: `/${index}` }, to: { http: service.url } }]);
    const bridge = await bridgeOn(undefined, Object.fromEntries(proxies));
    const { page, card, press, complaints } = await open(bridge.adminUrl);
    await page.getByText('Nothing needs attention').waitFor();
    await bridge.http.post('/3').expect(200);
    await bridge.http.post('/41').expect(200);
    for (const path of ['/41', '/57']) await bridge.http.post(path).send('x').expect(500);
    await page.getByText('2 of 60 need attention').waitFor();
    const links = page.locator('#attention .pill');
    expect(await links.allTextContents()).toEqual(['p57100% failing', expect.stringMatching(/^p41\d\d% failing/)]);
    await links.first().click();
    const { y } = await card('p57').getByText('100% failing').boundingBox();
    expect([y > 0, y < page.viewportSize().height]).toEqual([true, true]);
    await press('2 of 60 need attention');
    expect([await page.locator('article h3').allTextContents(), complaints]).toEqual([['p41', 'p57'], []]);
  });

  describeOn([ACTIVEMQ], 'with a queue too long to count often', (site) => {
    it('says how old its backlog is', async () => {
      const peer = await site.peer();
      const queue = unique('idle');
      await Promise.all(times(410, () => peer.send(queue, { text: 'waiting', persistent: false })));
      const bridge = await bridgeOn(site, { front: { from: { http: '/' }, to: { queue, oneWay: true } } });
      const { page, card } = await open(bridge.adminUrl);
      await card('front').getByText('400+ waiting', { exact: true }).waitFor();
      const now = performance.now.bind(performance);
      const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + 300_000);
      onTestFinished(() => clock.mockRestore());
      await card('front')
        .getByText(/400\+ waiting 5[.\d]* min ago/)
        .waitFor();
      expect(await page.locator('#queues').textContent()).toMatch(/400\+5[.\d]* min ago/);
    });
  });

  it('fits a phone, and goes on after a touch', async () => {
    const long = 'a'.repeat(70);
    const service = await backend((_request, response) => ((response.statusCode = 500), long));
    const bridge = await bridgeOn(privateBroker(), {
      ...throughQueue(service, {}, long),
      [long]: { from: { http: `/${long}/{id}` }, request: ['respond'] },
    });
    await bridge.http.post('/call').expect(500);
    const { page, card, press } = await open(bridge.adminUrl, PHONE);
    await card('front').locator('svg path.mean').first().waitFor({ state: 'attached' });
    const chart = card('front').locator('figure').first();
    const { width } = await chart.boundingBox();
    await chart.locator('svg').tap({ position: { x: width - 1, y: 20 } });
    await chart.getByText(/^peak/).waitFor();
    await page.locator('#failures li').first().tap();
    await bridge.http.post('/call').set('X-Request-Id', 'after-the-touch').expect(500);
    await page.getByText('after-the-touch').first().waitFor();
    await expectToFit(page);
    await press('Test', card(long));
    await expectToFit(page);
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
