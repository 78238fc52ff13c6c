// What `doctor` checks where a broker's queues are logs: its nodes, and each log's copies and permissions.
import {
  consumerGroupOf,
  deadLetterQueueOf,
  destinationOf,
  namedDestination,
  type Destination,
} from '../../config/messaging/destinations.js';
import type { JmsSource, JmsTarget } from '../../config/schema/jms-endpoints.js';
import { placeholdersOf } from '../../config/targets.js';
import type { Connection } from '../../endpoints/jms/connection.js';
import type { LogFacts, LogInspector } from '../../endpoints/jms/log-inspector.js';
import { Fault, reasonOf } from '../../proxy/fault.js';
import { counted } from '../terminal.js';
import { ok, problem, unknown, warning, type Finding } from './finding.js';

/** A client uses its URL only to learn the nodes' addresses, so a broker can answer there and still be out of reach. */
export async function checkNodes(logs: LogInspector): Promise<Finding[]> {
  return (await logs.tryNodes()).map(({ address, failure }) =>
    failure === undefined
      ? ok(`can reach its node at ${address}`)
      : problem(
          `cannot connect to its node at ${address}: ${failure}`,
          "give that node's advertised.listeners an address that this machine can reach",
        ),
  );
}

export async function checkLogSource(from: JmsSource, connection: Connection, logs: LogInspector): Promise<Finding[]> {
  const source = destinationOf(from);
  const consumerGroup = consumerGroupOf(from);
  const findings = await checkLog(logs, source, 'read');
  const isReadable = findings.every(({ level }) => level === 'ok');
  if (isReadable && consumerGroup !== undefined)
    findings.push(await checkGroup(connection, source.name, consumerGroup));
  const letters: Destination = { type: 'queue', name: deadLetterQueueOf(from), declare: true };
  for (const log of [namedDestination(from.reply), letters])
    if (log) findings.push(...(await checkLog(logs, log, 'write')));
  return findings;
}

/** Who consumes a log is not asked, since any group may. */
export async function checkLogTarget(to: JmsTarget, logs: LogInspector): Promise<Finding[]> {
  const target = destinationOf(to);
  const replies = to.oneWay ? undefined : namedDestination(to.reply);
  const isComputed = placeholdersOf(to).length > 0;
  return [
    ...(isComputed ? [unknown(`which topics ${target.name} stands for`)] : await checkLog(logs, target, 'write')),
    ...(replies ? await checkLog(logs, replies, 'read') : []),
  ];
}

async function checkGroup(connection: Connection, log: string, consumerGroup: string): Promise<Finding> {
  try {
    const members = await connection.countConsumers(log, { consumerGroup });
    const lag = await connection.countMessages?.(log, { consumerGroup });
    return ok(
      `group ${consumerGroup} has ${counted(members ?? 0, 'member')}, and is ${counted(lag ?? 0, 'record')} behind`,
    );
  } catch (error) {
    return problem(`cannot use group ${consumerGroup}: ${reasonOf(error)}`, 'let this login read that group');
  }
}

async function checkLog(logs: LogInspector, log: Destination, use: 'read' | 'write'): Promise<Finding[]> {
  const topic = `topic ${log.name}`;
  const forbidden = (reason = '') => problem(`cannot ${use} ${topic}${reason}`, `let this login ${use} it`);
  let facts: LogFacts;
  try {
    facts = await logs.describe(log.name);
  } catch (error) {
    const { kind } = Fault.from(error);
    if (kind === 'refused') return [forbidden(`: ${reasonOf(error)}`)];
    if (kind !== 'unroutable') throw error;
    return log.declare
      ? [unknown(`${topic} does not exist yet; the bridge will create it, if this login may`)]
      : [problem(`${topic} does not exist`, 'create it, or correct its name')];
  }
  if (!(use === 'read' ? facts.mayRead : facts.mayWrite)) return [forbidden()];
  if (facts.partitionsWithoutLeader > 0) {
    const text = `${topic} has ${counted(facts.partitionsWithoutLeader, 'partition')} with no leader`;
    return [problem(text, 'start the nodes that are down')];
  }
  const usable = ok(`can ${use} ${topic}, which has ${counted(facts.partitions, 'partition')}`);
  return use === 'write' ? [usable, ...checkCopies(topic, facts)] : [usable];
}

/** A confirmed message is as safe as the copies that had it by then. */
function checkCopies(topic: string, { copies, currentCopies, copiesNeeded }: LogFacts): Finding[] {
  const advice = 'give it a replication factor of 3, and min.insync.replicas=2';
  if (copies === 1) return [warning(`${topic} has one copy, so its messages are lost with that node's disk`, advice)];
  if (copiesNeeded === undefined) return [unknown(`how many copies of ${topic} a confirmation needs`, advice)];
  if (currentCopies < copiesNeeded) {
    const text = `${topic} takes no messages, since it needs ${copiesNeeded} copies in sync and has ${currentCopies}`;
    return [problem(text, 'start the nodes that are down')];
  }
  if (copiesNeeded === 1) return [warning(`${topic} confirms a message that only one node may have`, advice)];
  return [];
}
