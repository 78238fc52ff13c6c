// Starts a private Kafka 4 of one node or several, and the Java client that tests steer.
import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { authorityIn } from './authority.js';
import { compile, LIGHT_JVM, mavenClasspath, startJava } from './java.js';
import { openLink } from './link.js';
import { freePorts, root } from './processes.js';

const javaFolder = join(root, 'test/java/kafka');

/** The user that every SASL mechanism knows. The password has characters that a URL must escape. */
export const KAFKA_USER = { username: 'ann', password: 'se/cr:et@1' };

/** A token that a secured Kafka takes for OAUTHBEARER. It checks the claims, and asks for no signature. */
export function kafkaToken(claims) {
  const now = Date.now() / 1000;
  const parts = [{ alg: 'none' }, { sub: KAFKA_USER.username, iat: now - 1, exp: now + 600, ...claims }];
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}

/**
 * The protocol of each listener, by the name that its port has in a node's `ports`. `astray` tells its clients a port on
 * which nothing answers, as a broker in a container often does.
 */
const PLAIN_LISTENERS = {
  kafka: 'PLAINTEXT',
  linked: 'PLAINTEXT',
  relinked: 'PLAINTEXT',
  astray: 'PLAINTEXT',
  controller: 'PLAINTEXT',
};
const SECURED_LISTENERS = { tls: 'SSL', mtls: 'SSL', sasl: 'SASL_PLAINTEXT', sasltls: 'SASL_SSL' };

async function securitySettings({ ca, server }, folder) {
  const keystore = join(folder, 'keystore.pem');
  await writeFile(keystore, server.pem.key + server.pem.cert);
  const modules = {
    PLAIN: `plain.PlainLoginModule required user_${KAFKA_USER.username}="${KAFKA_USER.password}";`,
    'SCRAM-SHA-256': 'scram.ScramLoginModule required;',
    'SCRAM-SHA-512': 'scram.ScramLoginModule required;',
    OAUTHBEARER: 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
  };
  const logins = ['sasl', 'sasltls'].flatMap((listener) =>
    Object.entries(modules).map(([mechanism, module]) => [
      `listener.name.${listener}.${mechanism.toLowerCase()}.sasl.jaas.config`,
      `org.apache.kafka.common.security.${module}`,
    ]),
  );
  return {
    'ssl.keystore.type': 'PEM',
    'ssl.keystore.location': keystore,
    'ssl.truststore.type': 'PEM',
    'ssl.truststore.location': ca,
    'listener.name.mtls.ssl.client.auth': 'required',
    'sasl.enabled.mechanisms': Object.keys(modules),
    ...Object.fromEntries(logins),
    'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
    'allow.everyone.if.no.acl.found': true,
    // The nodes and the Java client use the plain listener.
    'super.users': 'User:ANONYMOUS',
  };
}

/** What a cluster of this size needs, and what lets a group start at once. All else is as Kafka ships. */
function clusterSettings(nodes) {
  const inSync = Math.min(2, nodes.length);
  return {
    'process.roles': 'broker,controller',
    'controller.quorum.voters': nodes.map(({ id, ports }) => `${id}@127.0.0.1:${ports.controller}`),
    'controller.listener.names': 'CONTROLLER',
    'inter.broker.listener.name': 'KAFKA',
    'default.replication.factor': nodes.length,
    'min.insync.replicas': inSync,
    'offsets.topic.replication.factor': nodes.length,
    'offsets.topic.num.partitions': nodes.length,
    'transaction.state.log.replication.factor': nodes.length,
    'transaction.state.log.min.isr': inSync,
    'transaction.state.log.num.partitions': 1,
    'group.initial.rebalance.delay.ms': 0,
  };
}

function nodeSettings({ id, ports, links }, protocols, folder) {
  const names = Object.keys(protocols);
  const listener = (name, port) => `${name.toUpperCase()}://127.0.0.1:${port}`;
  return {
    'node.id': id,
    'log.dirs': join(folder, `node-${id}`),
    listeners: names.map((name) => listener(name, ports[name])),
    'advertised.listeners': names.map((name) => listener(name, links[name]?.port ?? ports[name])),
    'listener.security.protocol.map': names.map((name) => `${name.toUpperCase()}:${protocols[name]}`),
  };
}

async function kafkaClasspath() {
  const sources = readdirSync(javaFolder).filter((file) => file.endsWith('.java'));
  return compile(
    sources.sort().map((file) => join(javaFolder, file)),
    await mavenClasspath(join(javaFolder, 'pom.xml')),
  );
}

/** With these `properties`, a cluster replaces a dead leader after 4 s, and not after 9. */
export const QUICK_ELECTIONS = { 'broker.session.timeout.ms': 4000, 'broker.heartbeat.interval.ms': 500 };

/** The URL of these loopback ports. */
export const kafkaUrl = (ports) => `kafka://${ports.map((port) => `127.0.0.1:${port}`).join(',')}`;

/**
 * `nodes` is the size of the cluster, and `properties` are further lines of server.properties. With `isSecured`, the
 * address also has the ports `tls`, `mtls`, `sasl` and `sasltls`, and the `certificates` that go with them.
 *
 * Each of the result's `nodes` has its `id`, `ports`, `kill` and `relaunch`, and a `link` that the test can cut or
 * freeze. A client that starts from the links' ports is sent to no others. `links` has it as `linked`, and a second as `relinked`.
 */
export async function startKafka({ nodes: size = 1, isSecured = false, properties, jvm = LIGHT_JVM } = {}) {
  const classpath = await kafkaClasspath();
  const folder = await mkdtemp(join(tmpdir(), 'replyway-kafka-'));
  const java = (...args) => startJava([...jvm, '-Xmx1g'], classpath, args, folder);
  const protocols = { ...PLAIN_LISTENERS, ...(isSecured && SECURED_LISTENERS) };
  const free = await freePorts(size * Object.keys(protocols).length + 1);
  const clusterId = randomBytes(16).toString('base64url').replace(/^./, 'A');
  const users = ['SCRAM-SHA-256', 'SCRAM-SHA-512'].map(
    (mechanism) => `--add-scram=${mechanism}=[name=${KAFKA_USER.username},password="${KAFKA_USER.password}"]`,
  );

  async function makeNode(id) {
    const ports = Object.fromEntries(Object.keys(protocols).map((name) => [name, free.pop()]));
    const file = join(folder, `node-${id}.properties`);
    const links = {
      linked: await openLink(ports.linked),
      relinked: await openLink(ports.relinked),
      astray: await openLink(ports.astray),
    };
    links.astray.down();
    let running;
    return {
      id,
      ports,
      file,
      links,
      link: links.linked,
      pid: () => running.child.pid,
      output: () => running.output,
      kill: (signal) => running?.stop(signal),
      async relaunch() {
        running = await java('TestBroker', file, clusterId, ...(isSecured ? users : []));
      },
    };
  }

  const nodes = await Promise.all(Array.from({ length: size }, (_, index) => makeNode(index + 1)));
  const certificates = isSecured ? await authorityIn(folder) : undefined;
  const security = certificates && (await securitySettings(certificates, folder));
  for (const node of nodes) {
    const settings = {
      ...clusterSettings(nodes),
      ...nodeSettings(node, protocols, folder),
      ...security,
      ...properties,
    };
    const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}\n`);
    await writeFile(node.file, lines.join(''));
  }
  const everyNode = (action) => Promise.all(nodes.map(action));
  const kafkaPorts = nodes.map(({ ports }) => ports.kafka);
  const address = { ...nodes[0].ports, kafkaPorts, certificates, peer: free.pop() };
  const [peer] = await Promise.all([
    java('KafkaPeer', address.peer, kafkaPorts.map((port) => `127.0.0.1:${port}`).join(',')),
    everyNode((node) => node.relaunch()),
  ]);
  return {
    address,
    nodes,
    linkedUrl: kafkaUrl(nodes.map(({ link }) => link.port)),
    pid: nodes[0].pid,
    output: () => [...nodes.map((node) => node.output()), peer.output].join(''),
    kill: (signal) => everyNode((node) => node.kill(signal)),
    relaunch: () => everyNode((node) => node.relaunch()),
    async stop() {
      for (const link of nodes.flatMap(({ links }) => Object.values(links))) link.close();
      await Promise.all([peer.stop(), everyNode((node) => node.kill())]);
      await rm(folder, { recursive: true, force: true });
    },
  };
}
