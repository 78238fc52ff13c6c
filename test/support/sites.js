import { randomBytes } from 'node:crypto';
import { afterAll, describe, inject, it, onTestFinished } from 'vitest';
import { SCHEMES, startBroker } from './brokers.js';
import { kafkaUrl } from './kafka.js';
import { openLink } from './link.js';
import { startNetwork } from './network.js';
import { isNodeNewEnough } from './newer-node.js';
import { connectPeer } from './peers.js';
import { isQuickRun, Unavailable } from './system-packages.js';

/** A site is one broker reached by one protocol. */
const SITES = {
  'ActiveMQ 6 over OpenWire': ['activemq', 'openwire'],
  'ActiveMQ 5.17 over OpenWire': ['activemq5', 'openwire'],
  'ActiveMQ 6 over STOMP': ['activemq-all', 'stomp'],
  'ActiveMQ 5.17 over STOMP': ['activemq5-stomp', 'stomp'],
  'ActiveMQ 6 over AMQP 1.0': ['activemq-all', 'amqp10'],
  'Artemis over AMQP 1.0': ['artemis', 'amqp10'],
  'RabbitMQ 3': ['rabbitmq', 'amqp091'],
  'RabbitMQ 4 with quorum queues': ['rabbitmq4', 'amqp091'],
  'Kafka 4': ['kafka', 'kafka'],
  'Kafka 4 on three nodes': ['kafka-cluster', 'kafka'],
};

/** Only files in test/kafka, and those whose name starts with "kafka", run on a Node that these sites can use. */
const KAFKAS = Object.keys(SITES).filter((name) => SITES[name][1] === 'kafka');
export const [KAFKA, KAFKA_CLUSTER] = KAFKAS;

/** Every site that has queues of its own. */
export const ALL = Object.keys(SITES).filter((name) => !KAFKAS.includes(name));
export const [ACTIVEMQ, OLD_ACTIVEMQ, ACTIVEMQ_STOMP, OLD_ACTIVEMQ_STOMP, ACTIVEMQ_AMQP, ARTEMIS, RABBITMQ, QUORUM] =
  ALL;
export const RABBITS = [RABBITMQ, QUORUM];
export const JMS = ALL.filter((name) => !RABBITS.includes(name));
export const OPENWIRE = [ACTIVEMQ, OLD_ACTIVEMQ];
export const STOMP = [ACTIVEMQ_STOMP, OLD_ACTIVEMQ_STOMP];
export const AMQP10 = [ACTIVEMQ_AMQP, ARTEMIS];
/** One site for each adapter. */
export const EACH_PROTOCOL = [ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS, RABBITMQ];

/** Test files share their brokers, so each test makes up its own names. */
export const unique = (name) => `${name}.${randomBytes(4).toString('hex')}`;

/** For a broker that the test started itself, or the shared one. */
export function siteAt(address, protocol, name) {
  const scheme = SCHEMES[protocol];
  return {
    name,
    protocol,
    scheme,
    address,
    port: address[protocol],
    url: protocol === 'kafka' ? kafkaUrl(address.kafkaPorts) : `${scheme}://127.0.0.1:${address[protocol]}`,
    /** A client of the broker's own, closed when the test ends. */
    async peer() {
      const peer = await connectPeer(address);
      onTestFinished(() => peer.close());
      return peer;
    },
  };
}

/** Stands in for a suite that cannot run here. With CI=true that is a failure, if CI could have installed it. */
export function skipBecause(reason) {
  if (isQuickRun) it.skip('needs more than Node');
  else if (process.env.CI === 'true' && !reason.endsWith('install micromamba')) {
    it('can run', () => {
      throw new Error(reason);
    });
  } else {
    console.warn(`Skipped: ${reason}`);
    it.skip(`skipped: ${reason}`);
  }
}

/** Why a site is left out of this run, if it is. */
function reasonToLeaveOut(name) {
  if (isQuickRun || !new RegExp(process.env.TEST_BROKERS ?? '', 'i').test(name))
    return `${name} does not match TEST_BROKERS`;
  if (KAFKAS.includes(name) && !isNodeNewEnough) return `${name} needs Node 24, which could not be installed`;
}

async function findSite(name) {
  const [broker, protocol] = SITES[name];
  const reason = reasonToLeaveOut(name);
  if (reason) return reason;
  const { address, unavailable, error } = await (await fetch(`${inject('brokerService')}/${broker}`)).json();
  if (error) throw new Error(error);
  if (!address?.[protocol])
    return `${name}: ${unavailable ?? 'it needs Maven; get it with: sudo apt-get install maven'}`;
  return siteAt(address, protocol, name);
}

/** Defines a suite once for each entry. An entry that is a list of sites gets them all as arguments. */
export function describeOn(entries, title, define) {
  for (const entry of entries) {
    const names = [entry].flat();
    describe(`${title}: ${names.join(' and ')}`, async () => {
      const sites = await Promise.all(names.map(findSite));
      const reason = sites.find((site) => typeof site === 'string');
      if (reason) skipBecause(reason);
      else define(...sites);
    });
  }
}

/** A link to a site's broker that the test can cut, with the `url` that goes through it. */
export async function linkTo(site, options) {
  const link = await openLink(site.port, options);
  onTestFinished(() => link.close());
  return Object.assign(link, { url: `${site.scheme}://127.0.0.1:${link.port}` });
}

/** Defines a suite on what `start` starts for it alone, and stops that afterwards. */
function describeOnStarted(name, title, start, define) {
  describe(`${title}: ${name}`, async () => {
    const reason = reasonToLeaveOut(name);
    if (reason) return skipBecause(reason);
    const started = await start().catch((error) => {
      if (!(error instanceof Unavailable)) throw error;
      skipBecause(`${name}: ${error.message}`);
    });
    if (!started) return;
    afterAll(() => started.stop());
    define(started);
  });
}

/** Defines a suite on a broker that no other file uses. `define` gets its site and the broker itself. */
export function describeOnOwn(name, title, define, options) {
  const [kind, protocol] = SITES[name];
  const start = () => startBroker(kind, options);
  describeOnStarted(name, title, start, (broker) => define(siteAt(broker.address, protocol, name), broker));
}

/** Defines a suite on a network that no other file uses. `define` gets each broker's site, and then the network. */
export function describeOnNetwork(name, title, define, options) {
  const [kind, protocol] = SITES[name];
  const start = () => startNetwork({ kind, ...options });
  describeOnStarted(name, title, start, (network) =>
    define(siteAt(network.east.address, protocol, name), siteAt(network.west.address, protocol, name), network),
  );
}
