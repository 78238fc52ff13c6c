// test/fixtures/0.2.0 has that release's samples and their tests. Users have the like of them, so they are never edited.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { bridgeFor } from '../support/bridges.js';
import { root } from '../support/processes.js';
import { expectQuoteFrom, quoteService } from '../support/quotes.js';
import { ACTIVEMQ, describeOnOwn } from '../support/sites.js';

const RELEASE = join(root, 'test/fixtures/0.2.0');

it('passes the tests of its samples', async () => {
  const { stdout } = await replyway(['test', 'samples'], { cwd: RELEASE });
  expect(stdout).toMatch(/^45 passed, 0 failed$/m);
});

// Its queue has a fixed name.
describeOnOwn(ACTIVEMQ, 'its main configuration', (site) => {
  it('answers a call through the broker', async () => {
    const environment = { BROKER_URL: site.url, QUOTE_SERVICE: await quoteService() };
    const { url } = await bridgeFor(join(RELEASE, 'config/replyway.yaml'), { port: 0, adminPort: 0, environment });
    await expectQuoteFrom(url);
  });
});
