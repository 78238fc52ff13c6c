import { chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { run } from '../support/processes.js';
import { describeWith } from './support.js';

export const MARKUP = '<img src=x onerror="document.title=\'run\'"></pre><b>Grüße</b>';
export const PHONE = { viewport: { width: 340, height: 700 }, hasTouch: true, isMobile: true };

/** Defines tests that get `open`. Its page must raise no error, and ask nothing of any other origin. */
export function describeInChromium(title, define) {
  describeWith(['chromium', 'chromium'], title, () => {
    let browser;
    beforeAll(async () => {
      browser = await chromium.launch({ executablePath: (await run('which', ['chromium'])).stdout.trim() });
    });
    afterAll(() => browser?.close());
    define(async (url, options) => {
      const context = await browser.newContext(options);
      const [page, complaints] = [await context.newPage(), []];
      page.on('pageerror', (error) => complaints.push(error.message));
      page.on(
        'request',
        (request) =>
          request
            .url()
            .replace(/^blob:/, '')
            .startsWith(url) || complaints.push(request.url()),
      );
      onTestFinished(() => context.close());
      await page.goto(url);
      const press = (name, within = page) => within.getByRole('button', { name, exact: true }).click();
      return { page, complaints, press, card: (name) => page.getByRole('article', { name, exact: true }) };
    });
  });
}

/** Resolves once the page has shown a status that was asked for after this call. */
export async function refreshed(page) {
  for (let round = 0; round < 2; round++) await page.waitForRequest('**/api/status');
}

/** Nothing that is shown reaches past the side of a phone's screen. */
export async function expectToFit(page) {
  const beyond = await page.evaluate((width) => {
    const isCutOff = (node) => node.getBoundingClientRect().right > width && !node.closest('svg');
    return [...globalThis.document.querySelectorAll('body *')]
      .filter(isCutOff)
      .map((node) => node.outerHTML.slice(0, 80));
  }, PHONE.viewport.width);
  expect(beyond).toEqual([]);
}
