// What `doctor` checks of a broker, and of the sources and targets on it.
import type { BrokerSettings } from '../../config/schema/brokers.js';
import type { JmsSource, JmsTarget } from '../../config/schema/jms-endpoints.js';
import { placeholdersOf } from '../../config/targets.js';
import { findDeadLetter } from '../../dead-letters/list.js';
import { describeSkew, type Broker } from '../../endpoints/jms/broker.js';
import { IGNORING, type Connection, type Destination, type Subscription } from '../../endpoints/jms/connection.js';
import {
  attemptQueueOf,
  deadLetterQueueOf,
  describeDestination,
  destinationOf,
  hasWildcard,
  namedDestination,
} from '../../config/messaging/destinations.js';
import { reasonOf } from '../../proxy/fault.js';
import { consumersOf, noConsumerOn } from '../../telemetry/silent-queues.js';
import { triedBroker } from '../chosen-broker.js';
import { counted } from '../terminal.js';
import { checkSourceInNetwork, checkTargetInNetwork } from './broker-settings.js';
import { connectionAdvice, ok, problem, unknown, warning, type Finding } from './finding.js';
import { checkLogSource, checkLogTarget } from './logs.js';
import { checkSourceSettings } from './source-settings.js';

/** Tries each URL by itself, since a failover list hides a dead one until it is needed. */
export async function checkBroker(name: string, settings: BrokerSettings) {
  const tried = await Promise.all(settings.url.map((url) => triedBroker(name, { ...settings, url: [url] })));
  const broker = tried.find(({ connection }) => connection);
  const findings = tried.flatMap(({ connection, url, problem: reason = '' }) =>
    connection
      ? [ok(`connected and logged in to ${connection.server} at ${url}`), clockOf(connection)]
      : [(broker ? warning : problem)(`cannot connect to ${reason}`, connectionAdvice(reason, `brokers.${name}`))],
  );
  await Promise.all(tried.filter((other) => other !== broker).map((other) => other.close()));
  return { broker, findings };
}

function clockOf({ clockSkew }: Connection): Finding {
  if (clockSkew === undefined) return unknown('this broker does not show its clock');
  const skew = describeSkew(clockSkew);
  if (!skew) return ok('its clock agrees with ours');
  return warning(
    `its clock is ${skew}`,
    'run NTP on both machines; the bridge corrects for it, but other clients may see messages expire early or late',
  );
}

export async function checkSource(from: JmsSource, broker: Broker): Promise<Finding[]> {
  const connection = broker.connected();
  const letters = await checkDeadLetters(deadLetterQueueOf(from), broker);
  if (connection.logs) return [...(await checkLogSource(from, connection, connection.logs)), ...letters];
  const source = destinationOf(from);
  const findings = [await checkReading(source, broker, from.selector), ...(await checkSourceInNetwork(from, broker))];
  const count = 'queue' in from && !hasWildcard(from.queue) ? await consumersOf(broker, from.queue) : undefined;
  if (count === 'missing' && source.declare === false) findings.push(missingQueue(source.name));
  else if (count === 'missing')
    findings.push(ok(`queue ${source.name} does not exist yet, and the bridge will declare it`));
  else if (count)
    findings.push(
      ok(`queue ${source.name} has ${counted(count, 'consumer')}, with which a new instance would compete`),
    );
  else if (count === 0) findings.push(ok(`queue ${source.name} has no other consumer`));
  return [
    ...findings,
    ...checkSourceSettings(from, broker, count !== undefined),
    ...(await checkAttemptQueue(attemptQueueOf(from), broker)),
    ...letters,
  ];
}

async function checkAttemptQueue(name: string, broker: Broker): Promise<Finding[]> {
  const { level, text } = await checkReading({ type: 'queue', name }, broker);
  const advice =
    'let this login create, write and read it, or restarts count against a message as if it had caused them';
  if (level === 'ok') return [];
  return [level === 'problem' ? warning(text, advice) : unknown(text, advice)];
}

/** `isServedHere` says that a proxy of the same configuration consumes the target. */
export async function checkTarget(to: JmsTarget, broker: Broker, isServedHere: boolean): Promise<Finding[]> {
  const { logs } = broker.connected();
  if (logs) return checkLogTarget(to, logs);
  const findings = [
    'queue' in to && placeholdersOf(to).length === 0
      ? consumersFinding(to, await consumersOf(broker, to.queue), isServedHere)
      : unknown(`who listens to ${describeDestination(destinationOf(to))} cannot be known without sending to it`),
    ...(await checkTargetInNetwork(to, broker)),
  ];
  if (to.oneWay) return findings;
  const named = namedDestination(to.reply);
  if (named) return [...findings, await checkReading(named, broker)];
  const advice = 'let this login create temporary queues, or name a queue in reply.queue';
  const opening = broker.connected().openTemporaryQueue(IGNORING);
  return [...findings, await opens(opening, 'open a temporary reply queue', advice)];
}

const missingQueue = (queue: string) =>
  problem(`queue ${queue} does not exist`, 'declare it or start its service, or correct its name');

function consumersFinding(
  { queue, oneWay, declare }: Extract<JmsTarget, { queue: string }>,
  count: number | 'missing' | undefined,
  isServedHere: boolean,
) {
  if (count === undefined) return unknown(`the broker does not say how many consumers queue ${queue} has`);
  if (count !== 'missing' && count > 0) return ok(`queue ${queue} has ${counted(count, 'consumer')}`);
  if (isServedHere) return ok(`queue ${queue} is consumed by a proxy of this configuration, once that runs`);
  if (count === 'missing' && !declare) return missingQueue(queue);
  const advice = "start the service that consumes it, or correct the queue's name";
  return oneWay
    ? warning(`${noConsumerOn(queue)}, so messages will pile up`, advice)
    : problem(`${noConsumerOn(queue)}, so calls will time out`, advice);
}

/**
 * Subscribes with a selector that nothing matches, which tests the permission and the syntax and takes no message.
 * A network of ActiveMQ brokers would drop that selector and forward the queue's messages, but it ignores a browser.
 */
async function checkReading(source: Destination, broker: Broker, selector?: string): Promise<Finding> {
  const what = `read ${describeDestination(source)}`;
  if (!broker.capabilities.selectors)
    return unknown(`whether this login may ${what} cannot be tried without taking a message`);
  const connection = broker.connected();
  const options = {
    source,
    prefetch: 1,
    selector: selector ? `1 = 0 AND (${selector})` : '1 = 0',
    browse: source.type === 'queue' && connection.traits?.network !== undefined,
    isLocal: true,
  };
  const advice = `${selector ? 'correct the selector, or ' : ''}let this login read it`;
  return opens(connection.consume(options, IGNORING), what, advice);
}

async function opens(opening: Promise<Subscription>, what: string, advice: string): Promise<Finding> {
  try {
    await (await opening).close();
    return ok(`can ${what}`);
  } catch (error) {
    return problem(`cannot ${what}: ${reasonOf(error)}`, advice);
  }
}

/** Only where the broker can show a message without taking it. */
async function checkDeadLetters(queue: string, broker: Broker): Promise<Finding[]> {
  const { selectors, isLog } = broker.capabilities;
  if (!selectors && !isLog) return [];
  try {
    const letter = await findDeadLetter(broker.connected(), queue, () => true);
    return letter ? [warning(`${queue} holds dead letters`, `see them with: replyway dead-letters list ${queue}`)] : [];
  } catch (error) {
    // A log is refused if it would delete old letters.
    return isLog ? [problem(reasonOf(error), 'mend that topic, or name another in from.deadLetter')] : [];
  }
}
