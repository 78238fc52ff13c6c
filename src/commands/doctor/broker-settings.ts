// Names the settings of a broker that the bridge cannot make safe. A client can read few of them, so most findings
// say what to look for.
import { connectOptionsOf } from '../../endpoints/jms/connect-options.js';
import type { JmsSource, JmsTarget } from '../../config/schema/jms-endpoints.js';
import type { Broker } from '../../endpoints/jms/broker.js';
import { protocolOf } from '../../config/messaging/protocols.js';
import { reasonOf } from '../../proxy/fault.js';
import { ok, unknown, warning, type Finding } from './finding.js';
import { checkNodes } from './logs.js';

const KEEP_SELECTORS = 'set conduitSubscriptions="false" on every <networkConnector>';
const USE_ONE_BROKER =
  "connect the queue's senders and consumers to one broker, with randomize=false in a failover: URL";

const IN_A_NETWORK = [
  warning(
    'it is in a network, where by default a forwarded message stays on its new broker even if the consumers there leave',
    'on every broker, give queues <conditionalNetworkBridgeFilterFactory replayWhenNoConsumers="true"/> and enableAudit="false"',
  ),
  unknown(
    'whether a broker of the network has auditNetworkProducers, which drops messages that are forwarded out of order',
    'leave auditNetworkProducers off on every <transportConnector>',
  ),
];

const ONE_SOCKET = unknown(
  'whether a full store refuses messages; if it makes them wait, it stops every proxy over this protocol',
  'use a tcp:// URL, or set sendFailIfNoSpaceAfterTimeout on <systemUsage>',
);

const NO_ADVISORIES = unknown(
  'whether it is in a network, and how many consumers a queue has',
  'leave advisorySupport on, and let this login read the topics ActiveMQ.Advisory.>',
);

const networks = new WeakMap<Broker, Promise<boolean | undefined>>();

/** Asks each broker once. */
function isBrokerInNetwork(broker: Broker): Promise<boolean | undefined> {
  const connection = broker.connected();
  const answer = networks.get(broker) ?? connection.isInNetwork?.() ?? Promise.resolve(false);
  networks.set(broker, answer);
  return answer;
}

export async function checkBrokerSettings(broker: Broker): Promise<Finding[]> {
  const findings = await checkRoomForConnections(broker);
  const { logs, traits } = broker.connected();
  if (logs) findings.push(...(await checkNodes(logs)));
  if (!traits?.network) return findings;
  if (protocolOf(broker.url) !== 'openwire') findings.push(ONE_SOCKET);
  const isNetworked = await isBrokerInNetwork(broker);
  if (isNetworked === undefined) findings.push(NO_ADVISORIES);
  if (isNetworked) findings.push(...IN_A_NETWORK);
  return [...findings, ...(await Promise.all(broker.learnedUrls.map((url) => checkLearnedUrl(broker, url))))];
}

/** What a network does to a source that it does not do to every queue. */
export async function checkSourceInNetwork(from: JmsSource, broker: Broker): Promise<Finding[]> {
  if (!(await isBrokerInNetwork(broker))) return [];
  const findings: Finding[] = [];
  if ('queue' in from && from.selector) {
    const text = `by default a network ignores the selector, and strands the other messages of ${from.queue} on this broker`;
    findings.push(warning(text, KEEP_SELECTORS));
  }
  if ('queue' in from && from.exclusive) {
    const text = `each broker of a network chooses its own exclusive consumer of ${from.queue}`;
    findings.push(warning(text, USE_ONE_BROKER));
  }
  return findings;
}

/** The same for a target. */
export async function checkTargetInNetwork({ reply, group }: JmsTarget, broker: Broker): Promise<Finding[]> {
  if (!(await isBrokerInNetwork(broker))) return [];
  const findings: Finding[] = [];
  if (reply.uniqueIds) {
    const text =
      "by default a network ignores selectors, so a reply with a caller's own id is stranded if three brokers have " +
      `consumers of ${reply.queue}, or if its instance is reconnecting`;
    findings.push(warning(text, KEEP_SELECTORS));
  }
  if (group !== undefined) {
    const text = 'each broker of a network assigns groups by itself, so a group can lose its order or be stranded';
    findings.push(warning(text, USE_ONE_BROKER));
  }
  return findings;
}

/** A running bridge opens further connections to store messages, to declare queues and to measure them. */
async function checkRoomForConnections(broker: Broker): Promise<Finding[]> {
  const failure = await failureToConnect(broker);
  if (failure === undefined) return [];
  return [
    warning(
      `it took one connection and refused another, which a bridge needs too: ${failure}`,
      "raise maximumConnections on ActiveMQ's <transportConnector>, or the connection limit of the login or virtual host",
    ),
  ];
}

async function checkLearnedUrl(broker: Broker, url: string): Promise<Finding> {
  const shown = connectOptionsOf(url, broker.settings).url.href;
  const failure = await failureToConnect(broker, url);
  if (failure === undefined) return ok(`can also reach ${shown}, which it names for failover`);
  return warning(
    `cannot connect to ${shown}, which it names for failover: ${failure}`,
    'give that <transportConnector> a <publishedAddressPolicy> that clients can reach, or turn updateClusterClients off',
  );
}

/** Undefined if a connection could be made. */
function failureToConnect(broker: Broker, url?: string): Promise<string | undefined> {
  return broker.open(url).then((connection) => connection.close().then(() => undefined), reasonOf);
}
