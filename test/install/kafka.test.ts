// Kafka's client is an optional package, which npm installs only where Node is new enough for it.
import { join } from 'node:path';
import { it } from 'vitest';
import { backend, bridgeProcess, configWith } from '../support/bridges.js';
import { describeOn, KAFKA } from '../support/sites.js';
import { install, packedFile } from './support.js';

describeOn([KAFKA], 'installed outside the checkout', (site) => {
  it('has the client, and answers a call through a topic', async () => {
    const { modules } = await install(await packedFile());
    const queue = await (await site.peer()).newTopic('installed');
    const config = configWith(site, {
      front: { from: { http: '/' }, to: { queue, reply: { queue: `${queue}.replies` } } },
      back: { from: { queue }, to: { http: (await backend()).url } },
    });
    const { http } = await bridgeProcess(config, { command: [process.execPath, join(modules, '.bin/replyway')] });
    await http.post('/').type('text').send('hello').expect(200, 'hello');
  }, 300_000);
});
