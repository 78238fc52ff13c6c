import { expect, it } from 'vitest';
import { backend, bridgeOn, latch } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { describeInChromium, expectToFit, MARKUP, PHONE } from './browser.js';
import { startTrace } from './traces.js';

const ordersTo = (service) => ({
  from: { http: '/orders' },
  request: [
    {
      if: '$header.X-Rush',
      then: [{ setVariable: { note: '{{ $message.body }}' } }],
      else: [{ fail: '{{ $message.body }}' }],
    },
    { log: '{{ $message.body }}' },
    { setHeader: { Authorization: 'Bearer sesame-77' } },
  ],
  to: { http: service.url },
});

describeInChromium('traces in the console', (open) => {
  it('shows the steps of a test request, and sends it once however often Send is pressed meanwhile', async () => {
    const { open: release, opened } = latch();
    const service = await backend(({ text }) => opened.then(() => text));
    const bridge = await bridgeOn(undefined, { orders: ordersTo(service) });
    const { page, card, press, complaints } = await open(bridge.adminUrl);
    const dialog = page.locator('#test');
    const send = dialog.getByRole('button', { name: 'Send' });
    let posts = 0;
    page.on('request', (request) => (posts += Number(request.url().endsWith('/test'))));
    await press('Test', card('orders'));
    await dialog.getByLabel('Headers').fill('X-Rush: yes');
    await dialog.getByLabel('Body').fill(MARKUP);
    await send.click();
    await until(() => service.requests.length === 1);
    await send.click({ force: true });
    await dialog.getByLabel('Path').press('Enter');
    await press('Close');
    await press('Test', card('orders'));
    await send.click({ force: true });
    release();

    const trace = dialog.locator('.test-trace');
    await trace.getByText('proxies.orders.request[0].then[0]').waitFor();
    expect([posts, service.requests.length]).toEqual([1, 1]);
    expect(await trace.locator('strong').allTextContents()).toEqual([
      ...['request steps', 'if $header.X-Rush', 'then', 'setVariable', 'log', 'setHeader'],
      ...['to', `→ ${service.url}/`],
    ]);
    expect(await trace.locator('.trace-change').allTextContents()).toEqual([
      `variable note ${MARKUP}`,
      'header Authorization (hidden)',
    ]);
    await trace.getByText('Answer', { exact: true }).click();
    expect(await trace.locator('.trace-message details[open] pre').last().textContent()).toBe(MARKUP);
    expect(await page.content()).not.toContain('sesame');
    expect([await dialog.locator('img, b').count(), complaints]).toEqual([0, []]);

    await dialog.getByLabel('Path').focus();
    await page.keyboard.down('Enter');
    await until(() => service.requests.length === 2);
    await trace.getByText('request steps').waitFor();
    await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    expect(await send.getAttribute('aria-disabled')).toBe('false');
    expect(posts).toBe(2);

    await page.route('**/test', (route) => route.abort());
    await send.click();
    await dialog.getByText('The request may have been sent all the same').waitFor();
    expect(await trace.textContent()).toBe('');
  });

  it('traces the next live calls, on a phone too, and follows what another operator does', async () => {
    const bridge = await bridgeOn(undefined, { orders: ordersTo(await backend()) });
    const { page, card, press, complaints } = await open(bridge.adminUrl, PHONE);
    const dialog = page.locator('#trace');
    const rows = dialog.locator('.rows > li');
    const post = (id) => bridge.http.post('/orders').set('X-Request-Id', id).type('text');
    await press('Trace', card('orders'));
    await dialog.getByText('Nothing is being traced.').waitFor();
    await dialog.getByLabel('Calls to trace').fill('3');
    await press('Start', dialog);
    await dialog.getByText('0 of 3 traced. Waiting for calls until').waitFor();
    await post('rushed').set('X-Rush', 'yes').send('x'.repeat(5000)).expect(200);
    await post('refused').send(MARKUP).expect(400);
    await dialog.getByText('2 of 3 traced').waitFor();
    expect(await rows.locator('> details > summary .pill').allTextContents()).toEqual(['replied', 'failed']);
    await rows.getByText('refused', { exact: true }).click();
    expect(await rows.locator('.trace-fault').textContent()).toBe(`bad-request: ${MARKUP}`);
    await expectToFit(page);

    await press('Stop', dialog);
    await dialog.getByText('2 calls traced, and kept until').waitFor();
    await startTrace(bridge, 1, 'orders').expect(200);
    await post('theirs').send('x').expect(400);
    await dialog.getByText('1 call traced').waitFor();
    expect(await rows.locator('> details > summary code').allTextContents()).toEqual(['theirs']);
    await press('Discard', dialog);
    await dialog.getByText('Nothing is being traced.').waitFor();
    expect([await rows.count(), await dialog.locator('img, b').count(), complaints]).toEqual([0, 0, []]);
  });
});
