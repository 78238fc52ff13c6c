import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compile, mavenClasspath } from './java.js';
import { freePorts, root, run, startProcess } from './processes.js';
import { needPackage, Unavailable } from './system-packages.js';

const javaFolder = join(root, 'test/java');
const javaSources = (broker) =>
  ['Stats.java', 'Peer.java', `${broker}/TestBroker.java`].map((file) => join(javaFolder, file));
const fromMaven = async (broker) =>
  compile(javaSources(broker), await mavenClasspath(join(javaFolder, broker, 'pom.xml')));

async function fromDebian() {
  await needPackage('activemq', '/usr/share/activemq/lib');
  const classpath =
    '/usr/share/activemq/lib/*:/usr/share/java/slf4j-simple.jar:/usr/share/activemq/lib/optional/activeio-core.jar';
  return compile(javaSources('activemq'), classpath, (source) => source.replaceAll('jakarta.jms', 'javax.jms'));
}

/** Quick to start, and light enough for several at once on two cores. */
const LIGHT_JVM = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xshare:auto'];

async function startJavaBroker({ classpath, factory, clientOptions = '', hasAmqp = true }, { jvm = LIGHT_JVM } = {}) {
  const [stats, native, stomp, amqp, nativeAmqp, peerPort] = await freePorts(6);
  const data = await mkdtemp(join(tmpdir(), 'replyway-broker-'));
  const java = async (...args) => {
    const logging = '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn';
    const started = startProcess('java', [...jvm, '-Xmx2g', logging, '-cp', classpath, ...args.map(String)], {
      cwd: data,
    });
    await started.printed(/^READY$/m);
    return started;
  };
  const launch = () => java('TestBroker', data, stats, native, stomp, hasAmqp ? amqp : 0, nativeAmqp);
  const nativeUrl = `tcp://127.0.0.1:${native}`;
  let broker = await launch();
  const peer = await java('Peer', peerPort, factory, nativeUrl + clientOptions);
  return {
    address: { stomp, amqp10: hasAmqp ? amqp : undefined, nativeAmqp, stats, peer: peerPort, nativeUrl },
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

const OPENWIRE = {
  factory: 'org.apache.activemq.ActiveMQConnectionFactory',
  clientOptions: '?jms.watchTopicAdvisories=false',
};

async function startRabbit() {
  const bin = '/usr/lib/rabbitmq/bin';
  await needPackage('rabbitmq-server', `${bin}/rabbitmq-server`);
  const [amqp091, epmdPort, distribution] = await freePorts(3);
  const data = await mkdtemp(join(tmpdir(), 'replyway-rabbit-'));
  await writeFile(join(data, 'plugins'), '[].');
  const settings = [`listeners.tcp.1 = 127.0.0.1:${amqp091}`, 'log.console = true', 'max_message_size = 8388608'];
  await writeFile(join(data, 'rabbitmq.conf'), `${settings.join('\n')}\n`);
  const env = {
    PATH: process.env.PATH,
    LANG: 'C.UTF-8',
    HOME: data,
    ERL_EPMD_PORT: epmdPort,
    ERL_EPMD_ADDRESS: '127.0.0.1',
    RABBITMQ_NODENAME: `test${amqp091}@localhost`,
    RABBITMQ_DIST_PORT: distribution,
    RABBITMQ_CONFIG_FILE: join(data, 'rabbitmq.conf'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(data, 'plugins'),
    RABBITMQ_MNESIA_BASE: join(data, 'store'),
    RABBITMQ_LOG_BASE: data,
    RABBITMQ_PID_FILE: join(data, 'pid'),
    // With input allowed, the script becomes the Erlang process, and so its id is the one to stop.
    RABBITMQ_ALLOW_INPUT: 'true',
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS:
      '-noinput -start_epmd false +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}',
  };
  const epmd = startProcess('epmd', [], { env });
  const launch = async () => {
    const started = startProcess(`${bin}/rabbitmq-server`, [], { env, cwd: data });
    await started.printed(/Server startup complete/);
    return started;
  };
  let broker = await launch();
  return {
    address: { amqp091 },
    output: () => broker.output,
    control: async (...args) => (await run(`${bin}/rabbitmqctl`, args, { env, cwd: data })).stdout,
    kill: () => broker.stop(),
    async relaunch() {
      broker = await launch();
    },
    async stop() {
      await broker.stop();
      await epmd.stop();
      await rm(data, { recursive: true, force: true });
    },
  };
}

const starters = {
  activemq: (options) =>
    fromMaven('activemq').then(
      (classpath) => startJavaBroker({ ...OPENWIRE, classpath }, options),
      (error) => {
        if (!(error instanceof Unavailable)) throw error;
        console.log(`Using Debian's ActiveMQ, because ${error.message}`);
        return starters.activemq5(options);
      },
    ),
  activemq5: async (options) =>
    startJavaBroker({ ...OPENWIRE, classpath: await fromDebian(), hasAmqp: false }, options),
  artemis: async (options) =>
    startJavaBroker(
      {
        factory: 'org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory',
        classpath: await fromMaven('artemis'),
      },
      options,
    ),
  rabbitmq: startRabbit,
};

/**
 * Starts a private broker on free loopback ports: `activemq` (6), `activemq5` (Debian's), `artemis` or `rabbitmq`.
 * Rejects with Unavailable where it cannot be had.
 */
export function startBroker(name, options) {
  return starters[name](options);
}
