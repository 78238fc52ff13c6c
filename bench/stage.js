import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { startBroker } from '../test/support/brokers.js';
import { compile, mavenClasspath } from '../test/support/java.js';
import { freePorts, root, startProcess } from '../test/support/processes.js';

/** Milliseconds for which the service on the queue SLOW holds each request. */
const SLOW_DELAY = 2000;

/** The schemas, the stylesheet and the expression that every contestant uses. */
export const DOCUMENTS = join(root, 'bench/documents');

/** The Java sources in a folder of the benchmark. */
export const sourcesIn = (folder) =>
  readdirSync(folder).flatMap((file) => (file.endsWith('.java') ? [join(folder, file)] : []));

/** Gives the function that starts a Java program, whose first argument is the broker's address. */
export const javaOn = (classpath, broker) => (main, args) => {
  const quiet = '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn';
  return startProcess('java', [quiet, `-Ddocuments=${DOCUMENTS}`, '-cp', classpath, main, broker, ...args]);
};

/**
 * Gives the function that has the process `load` make one run. Its `kind` is `http-call`, `http-send`, `queue-call` or
 * `queue-send`, and `place` is a URL or a queue.
 */
export function runnerOf(load) {
  const results = createInterface(load.child.stdout)[Symbol.asyncIterator]();
  return async (kind, place, { callers, bytes, seconds }) => {
    load.child.stdin.write(`${kind} ${place} ${callers} ${bytes} ${seconds}\n`);
    const { value } = await results.next();
    if (value === undefined) throw new Error(`the load ended:\n${load.output.slice(-2000)}`);
    return JSON.parse(value);
  };
}

/** What every contestant shares: ActiveMQ on KahaDB, the Java services, and the load. */
export async function setStage() {
  const folder = join(root, 'bench/java');
  const classpath = await compile(sourcesIn(folder), await mavenClasspath(join(folder, 'pom.xml')));
  const [activemq, [servicePort, sinkPort]] = [
    await startBroker('activemq-all', { jvm: [], hasScheduler: false }),
    await freePorts(2),
  ];
  const java = javaOn(classpath, activemq.address.nativeUrl);
  const [services, load] = [java('Services', [servicePort, SLOW_DELAY]), java('Load', [sinkPort])];
  await Promise.all([services, load].map(({ printed }) => printed(/READY/)));
  return {
    java,
    /** The processes whose CPU every contestant competes with. */
    pids: [activemq.pid(), services.child.pid, load.child.pid],
    address: activemq.address,
    backend: `http://127.0.0.1:${servicePort}/echo`,
    sink: `http://127.0.0.1:${sinkPort}/sink`,
    run: runnerOf(load),
    stop: () => Promise.all([services.stop(), load.stop(), activemq.stop()]),
  };
}
