import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { bridgeProcess, folderWith } from '../support/bridges.js';
import { root, run } from '../support/processes.js';
import { ANY_PORTS, expectQuoteFrom, quoteService } from '../support/quotes.js';
import { ACTIVEMQ, describeOnOwn } from '../support/sites.js';

const LTS = 26;

/** The work tree as a repository of its own, with nothing installed or built. */
async function freshRepository() {
  const cwd = await folderWith();
  const isSource = (path) => !/^(\.git|\.cache|node_modules|dist)$/.test(path.slice(root.length));
  await cp(root, cwd, { recursive: true, filter: isSource });
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@localhost'];
  for (const args of [['init'], ['add', '.'], [...identity, 'commit', '-m', 'test']]) await run('git', args, { cwd });
  return cwd;
}

async function install(...packages) {
  const cwd = await folderWith({ 'package.json': '{}' });
  await run('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', ...packages], { cwd });
  return join(cwd, 'node_modules');
}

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

  it('from a packed file, on this Node and on the current LTS', async () => {
    const [folder, repository] = [await folderWith(), await freshRepository()];
    await cp(join(root, 'dist'), join(repository, 'dist'), { recursive: true });
    await run('npm', ['pkg', 'delete', 'scripts.prepare'], { cwd: repository });
    const { stdout } = await run('npm', ['pack', '--silent', '--pack-destination', folder], { cwd: repository });
    const modules = await install(join(folder, stdout.trim()), `node-${process.platform}-${process.arch}@${LTS}`);
    const [command, lts] = [join(modules, '.bin/replyway'), join(modules, '.bin/node')];
    await expectMainJob(modules, [command]);
    expect((await run(lts, ['--version'])).stdout).toMatch(`v${LTS}.`);
    await expectMainJob(modules, [lts, command]);
  }, 300_000);

  it('from a git URL', async () => {
    const modules = await install(`git+file://${await freshRepository()}`);
    await expectMainJob(modules, [join(modules, '.bin/replyway')]);
  }, 300_000);
});
