import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { frameworksClasspath } from './frameworks-build.js';
import { root, startProcess } from './processes.js';
import { ARTEMIS, describeOn, skipBecause, unique } from './sites.js';
import { Unavailable } from './system-packages.js';

async function startJvm() {
  const settings = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];
  const jvm = startProcess('java', [...settings, '-cp', await frameworksClasspath(), 'Frameworks']);
  const [, port] = await jvm.printed(/^READY (\d+)$/m);
  const ask = async (path, options = {}) => {
    const response = await fetch(`http://127.0.0.1:${port}/${path}`, { method: 'POST', body: JSON.stringify(options) });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer);
    return answer;
  };
  return { ask, stop: () => jvm.stop() };
}

/** How the broker's own JMS client reaches a site. */
function clientOf({ name, protocol, url, address }) {
  if (protocol === 'amqp091') return { client: 'rabbitmq', url };
  return { client: name === ARTEMIS ? 'artemis' : 'activemq', url: address.nativeUrl };
}

/**
 * Call it once in a test file, whose suites then share one JVM. It gives a `describeOn` that also passes `java`, where
 * `java('Camel')` has the `serve` and `call` of that class. A service is stopped when its test ends.
 */
export function withFrameworks() {
  let starting;
  afterAll(async () => (await starting?.catch(() => undefined))?.stop());
  const unavailable = frameworksClasspath().then(
    () => undefined,
    (error) => (error instanceof Unavailable ? error.message : Promise.reject(error)),
  );
  return unavailable.then((reason) => (sites, title, define) => {
    describeOn(sites, title, (site) => {
      if (reason) return skipBecause(reason);
      const ask = async (path, options) =>
        (await (starting ??= startJvm())).ask(path, { ...clientOf(site), ...options });
      define(site, (framework) => ({
        call: (options) => ask(`${framework}/call`, options),
        async serve(options) {
          const id = await ask(`${framework}/serve`, options);
          onTestFinished(() => ask(`${id}/stop`));
        },
      }));
    });
  });
}

/**
 * The proxy of this name in docs/java-frameworks.md. Its `queue` has a name of its own, and `backend` takes the place of
 * its HTTP target.
 */
export function recipe(name, backend) {
  const page = readFileSync(join(root, 'docs/java-frameworks.md'), 'utf8');
  const proxy = Array.from(page.matchAll(/^```yaml\n(.*?)^```/gms), ([, yaml]) => parse(yaml).proxies[name]).find(
    Boolean,
  );
  if (!proxy) throw new Error(`the page has no recipe "${name}"`);
  const onQueue = [proxy.from, proxy.to].find((endpoint) => endpoint.queue);
  onQueue.queue = unique(onQueue.queue);
  if (proxy.to.http) proxy.to.http = backend;
  return { proxies: { [name]: proxy }, proxy, queue: onQueue.queue, path: proxy.from.http };
}
