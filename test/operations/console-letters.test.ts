import { readFile } from 'node:fs/promises';
import { expect, it } from 'vitest';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, QUORUM, RABBITMQ, unique } from '../support/sites.js';
import { describeInChromium, expectToFit, MARKUP, PHONE } from './browser.js';
import { sharedQueue } from './letters.js';

describeInChromium('the console', (open) => {
  describeOn([ACTIVEMQ, RABBITMQ, QUORUM], 'with dead letters', (site) => {
    it('leads from a request id to its letter, which is read, downloaded, replayed in vain and mended', async () => {
      const { peer, queues, bridge, service } = await sharedQueue(site);
      const text = `bad ${MARKUP}\r\n${'x'.repeat(9000)}\r\nthe end`;
      await peer.send(queues.orders, { text, properties: { X_HYPHEN_Request_HYPHEN_Id: 'order-7', token: 'SECRET' } });
      await until(() => bridge.seen.deadLetter.length === 1);
      const { page, press, complaints } = await open(bridge.adminUrl, PHONE);
      await page.getByLabel('Search failures').fill('order-7');
      await page.getByText('1 failure', { exact: true }).waitFor();
      expect(await page.locator('#failures').textContent()).toMatch(/answered 422:no such article/);
      await page
        .locator('#queues tr', { hasText: 'DLQ' })
        .getByRole('cell', { name: '1', exact: true })
        .first()
        .waitFor();
      await expectToFit(page);
      await press('Open letter');
      await page.getByText('1 of 1 letter on').waitFor();
      await expectToFit(page);
      await press('Open');
      await page.locator('pre.body', { hasText: 'the end' }).waitFor();
      await expectToFit(page);
      expect([await page.locator('pre.body').textContent(), await page.locator('#letters img').count()]).toEqual([
        text,
        0,
      ]);
      const [download] = await Promise.all([page.waitForEvent('download'), press('Download')]);
      expect(await readFile(await download.path(), 'utf8')).toBe(text);

      await press('Replay');
      await page.locator('.report.bad', { hasText: /The replay failed.*failed again.*answered 422/ }).waitFor();
      await page.locator('#letters-list[aria-busy=false]').getByText('failed again').waitFor();
      await press('Open');
      await press('Edit');
      await page.getByLabel('Edited body').fill('good\norder');
      await press('Replay edited');
      await page.locator('.report.good', { hasText: '1 succeeded' }).waitFor();
      await page.getByText('0 of 0 letters').waitFor();
      expect(service.requests.at(-1)).toMatchObject({ text: 'good\r\norder', headers: { token: 'SECRET' } });
      expect(complaints).toEqual([]);
    });

    it("pages, searches and discards after confirmation, and leaves another proxy's letters", async () => {
      const { park, letter, bridge, service, list } = await sharedQueue(site);
      await park('bills', 3);
      await park('orders', 260);
      const { page, card, press, complaints } = await open(bridge.adminUrl);
      const previews = () => page.locator('.preview').allTextContents();
      await press('Dead letters', card('orders'));
      await page.getByText('260 letters on').waitFor();
      await press('Next');
      expect((await previews())[0]).toBe('orders 25');
      await press('Newest');
      await page.getByText('orders 259', { exact: true }).waitFor();

      await page.getByLabel('Search dead letters').fill('orders 25');
      await press('Search');
      await page.getByText('11 of 260 letters').waitFor();
      await press('Discard matching');
      await press('Cancel');
      await press('Discard matching');
      await page.getByText('Discard 11 dead letters with “orders 25”?').waitFor();
      await letter('orders', 'late', { text: 'orders 25, which came after the question' });
      await press('Discard', page.getByRole('alertdialog'));
      await page.getByText('1 of 250 letters').waitFor();
      expect(await previews()).toEqual(['orders 25, which came after the question']);

      await press('3 of bills');
      await press('Replay all');
      await press('Replay', page.getByRole('alertdialog'));
      await page.locator('.report.good', { hasText: '3 succeeded' }).waitFor();
      expect([service.requests.length, (await list('orders')).total, complaints]).toEqual([3, 250, []]);
    });

    it('says that a replay failed when the broker refuses it, and keeps the edit', async () => {
      const { letter, bridge } = await sharedQueue(site);
      await letter('orders', 'r-1', { text: 'news', properties: { replywaySource: 'topic:news' } });
      const { page, card, press } = await open(bridge.adminUrl);
      await press('Dead letters', card('orders'));
      await press('Open');
      await press('Edit');
      await page.getByLabel('Send to queue').fill(unique('FORBIDDEN'));
      await page.getByLabel('Edited body').fill('better news');
      await press('Replay edited');
      await page.locator('.report.bad', { hasText: /No letter was sent back.*could not be sent/ }).waitFor();
      expect(await page.getByLabel('Edited body').inputValue()).toBe('better news');
    });
  });

  describeOn([ACTIVEMQ], 'with a dead letter', (site) => {
    it('takes no property for a fact of its own, whatever its name or text', async () => {
      const { letter, queues, bridge, service } = await sharedQueue(site);
      const properties = { source: 'webshop', constructor: 'x', note: 'one\u2028two' };
      const contentType = 'application/vnd.openxmlformats-officedocument.wordprocessingml.document';
      await letter('orders', 'r-1', { bytes: Buffer.from([0, 255]), properties: { ...properties, contentType } });
      const { page, card, press } = await open(bridge.adminUrl);
      await press('Dead letters', card('orders'));
      await press('Open');
      const shown = await page.locator('#letter-content').textContent();
      for (const source of [`queue:${queues.orders}`, 'webshop']) expect(shown).toContain(`source: ${source}`);
      const [download] = await Promise.all([page.waitForEvent('download'), press('Download')]);
      expect(download.suggestedFilename()).toBe('r-1.bin');
      await press('Edit');
      const field = page.getByLabel('Edited properties');
      await field.fill((await field.inputValue()).replace('constructor: x', ''));
      await press('Replay edited');
      await page.locator('.report.good', { hasText: '1 succeeded' }).waitFor();
      expect(Object.keys(service.requests[0].headers).filter((name) => Object.hasOwn(properties, name))).toHaveLength(
        2,
      );
    });
  });
});
