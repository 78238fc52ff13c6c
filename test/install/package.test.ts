import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bridgeProcess } from '../support/bridges.js';
import { node24 } from '../support/newer-node.js';
import { run } from '../support/processes.js';
import { ANY_PORTS, expectQuoteFrom, quoteService } from '../support/quotes.js';
import { ACTIVEMQ, describeOnOwn } from '../support/sites.js';
import { freshRepository, install, packedFile } from './support.js';

const LTS = 26;

describeOnOwn(ACTIVEMQ, 'installed outside the checkout', (site) => {
  async function expectMainJob(modules, command) {
    const env = { BROKER_URL: site.url, QUOTE_SERVICE: await quoteService() };
    const file = join(modules, 'replyway/config/replyway.yaml');
    const bridge = await bridgeProcess(file, { command, args: ANY_PORTS, env, cwd: modules });
    await expectQuoteFrom(bridge.url);
    await bridge.admin.get('/').expect(200);
    expect(await bridge.stop('SIGTERM')).toBe(0);
    expect(bridge.output).not.toMatch(/Warning/);
    await expectStepsInWorkers(modules, command);
  }

  /** A large order is validated in a worker thread, and its script and stylesheet run in a worker process. */
  async function expectStepsInWorkers(modules, command) {
    const file = join(modules, 'replyway/samples/transform/replyway.yaml');
    const bridge = await bridgeProcess(file, { command, args: ANY_PORTS, cwd: modules });
    const order = { id: 7, lines: Array(2000).fill({ sku: 'tea', count: 2 }) };
    await bridge.http
      .post('/orders')
      .send(order)
      .expect(200, /"total":18000}$/);
    await bridge.http
      .post('/legacy')
      .send(order)
      .expect(200, /^<ORDER NO="7"/);
    expect(await bridge.stop('SIGTERM')).toBe(0);
    expect(bridge.output).not.toMatch(/Warning/);
  }

  it('from a packed file, on this Node, on Node 24 and on the current LTS', async () => {
    const { modules, warnings } = await install(await packedFile(), `node-${process.platform}-${process.arch}@${LTS}`);
    expect(warnings).not.toMatch(/EBADENGINE/);
    const [command, lts] = [join(modules, '.bin/replyway'), join(modules, '.bin/node')];
    await expectMainJob(modules, [command]);
    await expectMainJob(modules, [await node24(), command]);
    expect((await run(lts, ['--version'])).stdout).toMatch(`v${LTS}.`);
    await expectMainJob(modules, [lts, command]);
  }, 600_000);

  it('from a git URL, on this Node and on Node 24', async () => {
    const { modules } = await install(`git+file://${await freshRepository()}`);
    const command = join(modules, '.bin/replyway');
    await expectMainJob(modules, [command]);
    await expectMainJob(modules, [await node24(), command]);
  }, 600_000);
});
