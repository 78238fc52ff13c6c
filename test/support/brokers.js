import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compile, LIGHT_JVM, mavenClasspath, startJava } from './java.js';
import { startKafka } from './kafka.js';
import { freePorts, root } from './processes.js';
import { startRabbit3, startRabbit4 } from './rabbitmq.js';
import { needPackage, Unavailable } from './system-packages.js';

const javaFolder = join(root, 'test/java');
const javaSources = (broker) => [
  ...['Stats.java', 'Peer.java', `${broker}/TestBroker.java`].map((file) => join(javaFolder, file)),
  ...(broker === 'activemq' ? [join(javaFolder, 'activemq/Codec.java')] : []),
];
const fromMaven = async (broker) =>
  compile(javaSources(broker), await mavenClasspath(join(javaFolder, broker, 'pom.xml')));

async function fromDebian() {
  await needPackage('activemq', '/usr/share/activemq/lib');
  const classpath =
    '/usr/share/activemq/lib/*:/usr/share/java/slf4j-simple.jar:/usr/share/activemq/lib/optional/activeio-core.jar';
  return compile(javaSources('activemq'), classpath, (source) => source.replaceAll('jakarta.jms', 'javax.jms'));
}

/** `argumentsFor` gives the broker's arguments from free ports, which it takes by the name that they get in `address`. */
async function startJavaBroker({ classpath: base, client, factory, argumentsFor }, options = {}) {
  const { jvm = LIGHT_JVM, setups = [], properties = {}, fixedPorts = {} } = options;
  const setupFiles = setups.map((name) => join(javaFolder, 'activemq/setups', `${name}.java`));
  const classpath = setups.length > 0 ? await compile(setupFiles, base) : base;
  const settings = Object.entries({ setups, ...properties }).map(([name, value]) => `-D${name}=${value}`);
  const [ports, address] = [await freePorts(8), {}];
  const port = (name) => (address[name] = fixedPorts[name] ?? ports.pop());
  const data = await mkdtemp(join(tmpdir(), 'replyway-broker-'));
  const java = (...args) => startJava([...jvm, '-Xmx2g'], classpath, args, data);
  const brokerArguments = [data, port('stats'), ...argumentsFor(port)];
  const launch = () => java(...settings, 'TestBroker', ...brokerArguments);
  address.nativeUrl = `tcp://127.0.0.1:${address.openwire}`;
  let broker = await launch();
  const peer = await java(client, port('peer'), factory, address.nativeUrl);
  return {
    address,
    pid: () => broker.child.pid,
    output: () => broker.output + peer.output,
    kill: () => broker.stop(),
    async relaunch() {
      broker = await launch();
    },
    async stop() {
      await Promise.all([broker.stop(), peer.stop()]);
      await rm(data, { recursive: true, force: true });
    },
  };
}

/** The URL scheme for each protocol's port in a broker's `address`. */
export const SCHEMES = { openwire: 'tcp', stomp: 'stomp', amqp10: 'amqp10', amqp091: 'amqp', kafka: 'kafka' };

/** The frame limit of the configuration that ActiveMQ comes with. */
export const FRAME_LIMIT = 10 * 2 ** 20;

const CONNECTORS = {
  openwire: (port) => `tcp://127.0.0.1:${port}?maximumConnections=1000&wireFormat.maxFrameSize=${FRAME_LIMIT}`,
  nio: (port) => `nio://127.0.0.1:${port}`,
  auto: (port) => `auto://127.0.0.1:${port}`,
  stomp: (port) => `stomp://127.0.0.1:${port}`,
  amqp10: (port) => `amqp://127.0.0.1:${port}?transport.transformer=jms`,
  nativeAmqp: (port) => `amqp://127.0.0.1:${port}`,
};

function connectorUrl(name, port, parameters = {}) {
  const url = new URL(CONNECTORS[name](port));
  for (const [key, value] of Object.entries(parameters)) url.searchParams.set(key, value);
  return decodeURIComponent(url.href);
}

const activemq = (classpath, connectors, { hasScheduler = true, connectorParameters } = {}) => ({
  classpath,
  client: 'Codec',
  factory: 'org.apache.activemq.ActiveMQConnectionFactory',
  argumentsFor: (port) => [
    hasScheduler,
    ...connectors.map((name) => connectorUrl(name, port(name), connectorParameters)),
  ],
});

/** Falls back on Debian's broker where Maven cannot be had. */
const activemq6 = (connectors, fallback) => (options) =>
  fromMaven('activemq').then(
    (classpath) => startJavaBroker(activemq(classpath, connectors, options), options),
    (error) => {
      if (!(error instanceof Unavailable)) throw error;
      console.log(`Using Debian's ActiveMQ, because ${error.message}`);
      return starters[fallback](options);
    },
  );

const starters = {
  activemq: activemq6(['openwire'], 'activemq5'),
  'activemq-all': activemq6(Object.keys(CONNECTORS), 'activemq5-stomp'),
  activemq5: async (options) => startJavaBroker(activemq(await fromDebian(), ['openwire'], options), options),
  'activemq5-stomp': async (options) =>
    startJavaBroker(activemq(await fromDebian(), ['openwire', 'stomp'], { hasScheduler: false, ...options }), options),
  artemis: async (options) =>
    startJavaBroker(
      {
        classpath: await fromMaven('artemis'),
        client: 'Peer',
        factory: 'org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory',
        argumentsFor: (port) => ['openwire', 'stomp', 'amqp10'].map(port),
      },
      options,
    ),
  rabbitmq: startRabbit3,
  rabbitmq4: startRabbit4,
  kafka: startKafka,
  'kafka-cluster': (options) => startKafka({ nodes: 3, ...options }),
};

/**
 * Starts a private broker on free loopback ports. `activemq` (6) and `activemq5` (Debian's) have no connector but
 * OpenWire. `activemq-all` has every connector, and `activemq5-stomp` adds STOMP and has no scheduler. The others are
 * `artemis`, `rabbitmq` (3), `rabbitmq4`, `kafka` and `kafka-cluster`, which has three nodes. Rejects with Unavailable
 * where it cannot be had.
 *
 * An ActiveMQ takes `hasScheduler`, `connectorParameters` for its connectors' URLs, `setups` (the names of classes in
 * test/java/activemq/setups) and the system `properties` that those read. `fixedPorts` chooses a connector's port.
 */
export function startBroker(name, options) {
  return starters[name](options);
}
