import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { onTestFinished } from 'vitest';
import { folderWith } from './bridges.js';
import { compile, mavenClasspath } from './java.js';
import { freePorts, root, startProcess } from './processes.js';

const javaFolder = join(root, 'test/java/qpid');

export const buildQpid = async () =>
  compile([join(javaFolder, 'TestBroker.java')], await mavenClasspath(join(javaFolder, 'pom.xml')));

/**
 * Qpid as a hosted broker is set up, stopped when the test ends: it has no default tenant, only `shop`, and allows a
 * connection four sessions. `plain` is a port for anyone, and `secure` one that logs in by a client certificate.
 */
export async function startQpid(classpath, serverFiles) {
  const [plain, secure] = await freePorts(2);
  const port = (name, number, more) => ({
    name,
    port: number,
    bindingAddress: '127.0.0.1',
    authenticationProvider: name,
    sessionCountLimit: 4,
    virtualhostaliases: [{ name: 'byName', type: 'nameAlias' }],
    ...more,
  });
  const url = (file) => pathToFileURL(file).href;
  const nodeAutoCreationPolicies = [
    { pattern: '.*', nodeType: 'Queue', createdOnPublish: true, createdOnConsume: true },
  ];
  const tls = { transports: ['SSL'], keyStore: 'server', trustStores: ['ca'], needClientAuth: true };
  const configuration = {
    name: 'test',
    modelVersion: '9.0',
    authenticationproviders: [
      { name: 'plain', type: 'Anonymous' },
      { name: 'secure', type: 'External' },
    ],
    keystores: [
      {
        name: 'server',
        type: 'NonJavaKeyStore',
        privateKeyUrl: url(serverFiles.key),
        certificateUrl: url(serverFiles.cert),
      },
    ],
    truststores: [{ name: 'ca', type: 'NonJavaTrustStore', certificatesUrl: url(serverFiles.ca) }],
    ports: [port('plain', plain), port('secure', secure, tls)],
    virtualhostnodes: [
      {
        name: 'shop',
        type: 'Memory',
        virtualHostInitialConfiguration: JSON.stringify({ type: 'Memory', nodeAutoCreationPolicies }),
      },
    ],
  };
  const folder = await folderWith({ 'qpid.json': JSON.stringify(configuration) });
  const options = ['-XX:TieredStopAtLevel=1', '-Xmx512m', `-Dqpid.work_dir=${folder}`, '-cp', classpath];
  const broker = startProcess('java', [...options, 'TestBroker', url(join(folder, 'qpid.json'))], { cwd: folder });
  onTestFinished(() => broker.stop());
  await broker.printed(/^READY$/m);
  return { plain, secure };
}
