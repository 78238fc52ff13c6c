import { expect, it } from 'vitest';
import { backend, bridgeOn } from '../support/bridges.js';
import { until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, linkTo, RABBITMQ, unique } from '../support/sites.js';
import { describeInChromium } from './browser.js';
import { sharedQueue } from './letters.js';

const rowOf = (page, text) => page.locator('#letters-list[aria-busy=false] li', { hasText: text });

describeInChromium('the console', (open) => {
  describeOn([ACTIVEMQ, RABBITMQ], 'replaying', (site) => {
    it('follows each of the letters that share a request id, also after an edit', async () => {
      const queue = unique('lines');
      const refusals = { 1: 404, 2: 409, 3: 422 };
      const service = await backend(({ text }, response) => {
        const { line } = JSON.parse(text);
        response.statusCode = refusals[line] ?? 200;
        return `about line ${line}`;
      });
      const bridge = await bridgeOn(site, {
        lines: { from: { queue }, to: { http: service.url } },
        orders: {
          from: { http: '/' },
          request: [{ forEach: '$', concurrency: 3, steps: [{ call: { queue, oneWay: true } }] }, 'drop'],
        },
      });
      await bridge.http
        .post('/')
        .set('X-Request-Id', 'ORD#1')
        .send([1, 2, 3].map((line) => ({ line })))
        .expect('X-Request-Id', 'ORD#1');
      await until(() => bridge.seen.deadLetter.length === 3);
      const { page, press, complaints } = await open(bridge.adminUrl);
      await page.getByLabel('Search failures').fill('ORD#1');
      await page.getByText('3 failures', { exact: true }).waitFor();
      await press('Open letter', page.locator('#failures li', { hasText: 'about line 2' }));
      await page.getByText('1 of 3 letters').waitFor();
      expect(await page.locator('.preview').allTextContents()).toEqual(['{"line":2}']);

      delete refusals[3];
      await page.getByLabel('Search dead letters').fill('ORD#1');
      await press('Replay matching');
      await page.getByText('Replay 3 dead letters with “ORD#1”?').waitFor();
      await press('Replay', page.getByRole('alertdialog'));
      const report = page.locator('.report.bad', { hasText: /1 succeeded.*2 failed again and came back/ });
      await report.waitFor();
      for (const status of [404, 409])
        expect(await report.textContent()).toContain(`1 × the backend answered ${status}`);
      await page.getByText('2 of 2 letters').waitFor();
      for (const line of [1, 2]) {
        await press('Open', rowOf(page, `{"line":${line}}`));
        expect(await page.locator('#letter .said').textContent()).toBe(`about line ${line}`);
        await press('← All letters');
      }

      refusals[4] = 410;
      await press('Open', rowOf(page, '{"line":1}'));
      await press('Edit');
      await page.getByLabel('Edited body').fill('{"line":4}');
      await press('Replay edited');
      await page
        .locator('.report.bad', { hasText: '1 failed again and came back: the backend answered 410' })
        .waitFor();
      await press('Open', rowOf(page, '{"line":4}'));
      expect([await page.locator('#letter .said').textContent(), complaints]).toEqual(['about line 4', []]);
    });

    it('says that letters may repeat when the broker, or the bridge, goes away under it', async () => {
      const link = await linkTo(site);
      const { park, bridge } = await sharedQueue(site, { url: link.url });
      await park('orders', 3);
      const { page, card, press } = await open(bridge.adminUrl);
      await press('Dead letters', card('orders'));
      await page.route('**/replay', (route) => route.abort(), { times: 1 });
      await press('Replay', rowOf(page, 'orders 0'));
      await page.locator('.report.bad', { hasText: /Replaying failed.*they may repeat/ }).waitFor();

      link.onData = (chunk, direction) => (direction === 'out' && chunk.includes('orders 2') ? void link.cut() : chunk);
      await press('Replay all');
      await press('Replay', page.getByRole('alertdialog'));
      await page.locator('.report.bad', { hasText: /The replay was cut short.*Letters may repeat/ }).waitFor();
    });
  });

  describeOn([ACTIVEMQ], 'asked for all', (site) => {
    it('takes just the letters that it asks about, by the text in the box', async () => {
      const { park, letter, peer, deadLetter, bridge, service, list } = await sharedQueue(site);
      await park('orders', 2);
      await peer.send(deadLetter, { text: 'of another system' });
      const { page, card, press } = await open(bridge.adminUrl);
      await press('Dead letters', card('orders'));
      await press('Replay all');
      await page.getByText('Replay 2 dead letters?').waitFor();
      expect(await page.locator('#confirm-detail').textContent()).toContain('1 letter cannot go back');
      for (const text of ['late apple', 'late pear', 'late plum']) await letter('orders', 'orders-0', { text });
      await press('Replay', page.getByRole('alertdialog'));
      await page.locator('.report.good', { hasText: 'Sent 2 letters back.2 succeeded.' }).waitFor();
      expect(service.requests.map(({ text }) => text).sort()).toEqual(['orders 0', 'orders 1']);

      await page.getByLabel('Search dead letters').fill('late');
      await press('Search');
      await page.getByText('3 of 4 letters').waitFor();
      await page.getByLabel('Search dead letters').fill('pear');
      await press('Discard matching');
      await page.getByText('Discard 1 dead letter with “pear”?').waitFor();
      await press('Discard', page.getByRole('alertdialog'));
      await page.getByText('0 of 3 letters').waitFor();
      const bodies = (await list('orders')).letters.map(({ body }) => body);
      expect(bodies).toEqual(['of another system', 'late apple', 'late plum']);
    });
  });

  describeOn([RABBITMQ], 'editing', (site) => {
    it('changes only what was edited, and asks before an edit is lost', async () => {
      const { letter, bridge, service } = await sharedQueue(site);
      const contentType = 'application/octet-stream';
      const bytes = Buffer.from('\uFEFFid;note\r\n1;"two\nlines"\r\n2;bad\r3;größe\n');
      await letter('orders', 'r-1', { bytes, contentType, properties: { contentType } });
      const { page, card, press, complaints } = await open(bridge.adminUrl);
      await press('Dead letters', card('orders'));
      await press('Open');
      await press('Edit');
      const body = page.getByLabel('Edited body');
      const text = (await body.inputValue()).replace('note\n', 'note\n0;new\n').replace('bad', 'good');
      await body.fill(text);
      await page.getByLabel('Edited content type').fill('application/vnd.orders');
      const escape = () => page.keyboard.press('Escape');
      for (const leave of [escape, escape, () => press('Close'), () => press('← All letters')]) {
        await leave();
        await page.getByText('Drop your edit?').waitFor();
        await escape();
        await page.getByText('Drop your edit?').waitFor({ state: 'hidden' });
        expect([await body.isVisible(), await body.inputValue()]).toEqual([true, text]);
      }
      await press('Replay edited');
      await page.locator('.report.good', { hasText: '1 succeeded' }).waitFor();
      const [{ body: sent, headers }] = service.requests;
      expect(sent).toEqual(Buffer.from('\uFEFFid;note\r\n0;new\r\n1;"two\nlines"\r\n2;good\r3;größe\n'));
      expect([headers['content-type'], complaints]).toEqual(['application/vnd.orders', []]);
      await escape();
      await page.locator('#letters').waitFor({ state: 'hidden' });
    });
  });
});
