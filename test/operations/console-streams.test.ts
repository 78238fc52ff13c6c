import { expect, it } from 'vitest';
import { backend, bridgeOn, latch } from '../support/bridges.js';
import { describeInChromium } from './browser.js';

describeInChromium('the console', (open) => {
  it('shows a streamed reply as pending, and as a failure once it breaks', async () => {
    const breaking = latch();
    const service = await backend(async (_request, response) => {
      response.write('half');
      await breaking.opened;
      response.destroy();
    });
    const bridge = await bridgeOn(undefined, { files: { from: { http: '/' }, to: { http: service.url } } });
    const response = await fetch(bridge.url);
    const { page, card } = await open(bridge.adminUrl);
    const figures = () => card('files').locator('dd').allTextContents();
    await expect.poll(figures, { timeout: 30_000 }).toEqual(['1', '0', '0', '0']);
    breaking.open();
    await expect(response.text()).rejects.toThrow();
    await page.locator('#failures').getByText('before its reply was whole').waitFor();
    expect(await figures()).toEqual(['0', '0', '1', '0']);
  });
});
