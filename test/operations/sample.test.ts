import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { replyway } from '../support/bridge-process.js';
import { bridgeProcess, folderWith } from '../support/bridges.js';
import { root } from '../support/processes.js';
import { ANY_PORTS, runUntil } from '../support/quotes.js';
import { collect, submit } from './support.js';

it('the async sample makes a report later, and one report for one key', async () => {
  const [url] = await runUntil(/http:\S+/, [process.execPath, 'samples/async/reports.js'], {
    PORT: '0',
    SECONDS: '0.05',
  });
  const options = { args: ANY_PORTS, env: { REPORT_SERVICE: url } };
  const bridge = await bridgeProcess(join(root, 'samples/async/replyway.yaml'), options);
  await collect(bridge, await submit(bridge, 'sales', '/reports').expect(202)).expect(200, 'report 1 on sales\n');
  const keyed = () => bridge.http.post('/reports').set('Idempotency-Key', '7c1e').send('sales');
  await keyed().expect(200, 'report 2 on sales\n');
  await keyed().expect(200, 'report 2 on sales\n');
});

it('the configuration in the Kubernetes example is valid', async () => {
  const [manifests] = /^apiVersion:.*?(?=```)/ms.exec(await readFile(join(root, 'docs/deployment.md'), 'utf8'));
  const [configMap] = parseAllDocuments(manifests).map((document) => document.toJS());
  const file = join(await folderWith(configMap.data), 'replyway.yaml');
  const env = { ADMIN_TOKEN: 'a', BROKER_PASSWORD: 'b' };
  expect(await replyway(['check', file], { env })).toMatchObject({ code: 0, stderr: '' });
});
