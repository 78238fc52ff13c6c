import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { startBroker } from '../test/support/brokers.js';
import { compile, mavenClasspath } from '../test/support/java.js';
import { freePorts, root, run, startProcess } from '../test/support/processes.js';
import { needPackage } from '../test/support/system-packages.js';

/** Milliseconds for which the service on the queue SLOW holds each request. */
export const SLOW_DELAY = 2000;

async function callOverHttp(url, { callers, bytes, seconds }) {
  const options = ['-t1', `-c${callers}`, `-d${seconds}s`, '--timeout', '30s', '-s', join(root, 'bench/check.lua')];
  const { stdout } = await run('sh', [
    '-c',
    'ulimit -n $(ulimit -Hn); exec wrk "$@"',
    'sh',
    ...options,
    url,
    '--',
    bytes,
  ]);
  return JSON.parse(/\{.*\}/.exec(stdout)[0]);
}

/** What every contestant shares: ActiveMQ, the Java echo services, and the callers. */
export async function setStage() {
  await needPackage('wrk', 'wrk');
  const folder = join(root, 'bench/java');
  const sources = readdirSync(folder).flatMap((file) => (file.endsWith('.java') ? [join(folder, file)] : []));
  const classpath = await compile(sources, await mavenClasspath(join(folder, 'pom.xml')));
  const [activemq, [servicePort]] = [await startBroker('activemq', { jvm: [] }), await freePorts(1)];
  const java = (main, args) => {
    const quiet = '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn';
    return startProcess('java', [quiet, '-cp', classpath, main, activemq.address.nativeUrl, ...args]);
  };
  const [services, requesters] = [java('Services', [servicePort, SLOW_DELAY]), java('Requesters', [])];
  await Promise.all([services, requesters].map(({ printed }) => printed(/READY/)));
  const results = createInterface(requesters.child.stdout)[Symbol.asyncIterator]();
  return {
    java,
    address: activemq.address,
    backend: `http://127.0.0.1:${servicePort}/echo`,
    callOverHttp,
    async callOverQueue(queue, { callers, bytes, seconds }) {
      requesters.child.stdin.write(`${queue} ${callers} ${bytes} ${seconds}\n`);
      return JSON.parse((await results.next()).value);
    },
    stop: () => Promise.all([services.stop(), requesters.stop(), activemq.stop()]),
  };
}
