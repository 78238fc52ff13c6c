// The `replyway doctor` command.
import { styleText } from 'node:util';
import { brokerNameIn } from '../config/broker-name.js';
import { brokerSourceOf } from '../config/endpoint-summary.js';
import { loadConfig, type LoadOptions } from '../load.js';
import { formatPath } from '../config/problems.js';
import { issuersOf } from '../config/logins.js';
import type { Config } from '../config/schema/index.js';
import type { JmsTarget } from '../config/schema/jms-endpoints.js';
import type { ProxyDefinition } from '../config/schema/proxies.js';
import { stepsOf, targetsOf } from '../config/targets.js';
import type { Broker } from '../endpoints/jms/broker.js';
import { isForScheduler } from '../config/messaging/instructions.js';
import { formatDuration, waitAtMost } from '../proxy/durations.js';
import { reasonOf } from '../proxy/fault.js';
import type { StepDefinition } from '../mediation/step-kind.js';
import { setHeader } from '../mediation/steps/message/set-header.js';
import { set } from '../mediation/steps/message/set.js';
import { checkBrokerSettings } from './doctor/broker-settings.js';
import { checkBroker, checkSource, checkTarget } from './doctor/brokers.js';
import { problem, unknown, type Finding } from './doctor/finding.js';
import { checkScheduler } from './doctor/scheduler.js';
import { checkSchedule } from './doctor/schedules.js';
import { checkBackend, checkHttpServer, checkRedis } from './doctor/servers.js';
import { counted, oneLine } from './terminal.js';

const COLOURS = { ok: 'green', unknown: 'gray', warning: 'yellow', problem: 'red' } as const;
const CHECK_TIMEOUT = 30_000;

/** Tries everything that a configuration depends on, and sends no message to any of its destinations. */
export async function doctor(file: string, options: LoadOptions): Promise<void> {
  const { config } = await loadConfig(file, options);
  const all: Finding[] = [];
  const report = (heading: string, findings: readonly Finding[]) => {
    all.push(...findings);
    console.log([oneLine(heading), ...findings.map(format), ''].join('\n'));
  };
  const brokers = new Map<string, Broker>();
  try {
    for (const [name, settings] of Object.entries(config.brokers)) {
      const { broker, findings } = await checkBroker(name, settings);
      if (broker) brokers.set(name, broker);
      report(`broker ${name}`, [...findings, ...(broker ? await checkInTime(broker, checkBrokerSettings) : [])]);
    }
    // One at a time, because on ActiveMQ a browser of a queue counts as a consumer of it.
    for (const [name, definition] of Object.entries(config.proxies)) {
      report(`proxy ${name}`, await checkProxy(name, definition, config, brokers));
    }
  } finally {
    await Promise.all([...brokers.values()].map((broker) => broker.close()));
  }
  const { redis, tracing } = config;
  if (redis) report('redis', await checkRedis(redis));
  if (tracing)
    report('tracing', [await checkHttpServer(tracing.endpoint, tracing.tls, config.outboundProxy, 'tracing')]);
  const count = (wanted: Finding['level']) => all.filter(({ level }) => level === wanted).length;
  console.log(`${counted(count('problem'), 'problem')}, ${counted(count('warning'), 'warning')}`);
  if (count('problem') > 0) process.exitCode = 1;
}

function format({ level, text, advice }: Finding): string {
  const label = process.stdout.isTTY ? styleText(COLOURS[level], level.padEnd(8)) : level.padEnd(8);
  return `  ${label} ${oneLine(text.trim())}${advice ? `\n           → ${oneLine(advice)}` : ''}`;
}

/** A check that fails or never ends is a finding too. */
async function checkInTime(broker: Broker, check: (broker: Broker) => Promise<Finding[]>): Promise<Finding[]> {
  const advice = "see the broker's own log";
  const checking = check(broker).catch((error) => [problem(`the check failed: ${reasonOf(error)}`, advice)]);
  if ((await waitAtMost(CHECK_TIMEOUT, checking)) === 'done') return checking;
  return [problem(`broker ${broker.name} gave no answer within ${formatDuration(CHECK_TIMEOUT)}`, advice)];
}

async function checkProxy(name: string, { from }: ProxyDefinition, config: Config, brokers: Map<string, Broker>) {
  const nameOf = (endpoint: { broker?: string }) => brokerNameIn(config, endpoint);
  const onBroker = async (endpoint: { broker?: string }, check: (broker: Broker) => Promise<Finding[]>) => {
    const broker = brokers.get(nameOf(endpoint));
    if (!broker) return [unknown(`not checked on broker ${nameOf(endpoint)}, which is not connected`)];
    return checkInTime(broker, check);
  };
  const isServedHere = (to: JmsTarget) =>
    Object.values(config.proxies).some(
      ({ from: other }) =>
        'queue' in other && 'queue' in to && other.queue === to.queue && nameOf(other) === nameOf(to),
    );

  const stepsDelay = stepsOf(config, name).some(({ step }) => setsDelay(step));
  const source = brokerSourceOf(from);
  const delaying = new Set<string>(stepsDelay && source ? [nameOf(source)] : []);

  const findings: Finding[] = [];
  if (source) findings.push(...(await onBroker(source, (broker) => checkSource(source, broker))));
  if ('queue' in from && from.batches) findings.push(await checkSchedule(from.batches, 'batch', 'every instance'));
  if ('schedule' in from)
    findings.push(
      await checkSchedule(from, 'run', config.redis ? 'one instance' : 'every instance, since there is no redis'),
    );
  for (const { jwks, tls } of 'http' in from ? issuersOf(from.auth) : [])
    findings.push(await checkHttpServer(jwks, tls, config.outboundProxy, `proxies.${name}.from.auth.jwt`));
  for (const { proxy, path, target } of targetsOf(config)) {
    if (proxy !== name) continue;
    if ('http' in target) {
      findings.push(...(await checkBackend(target, target.proxy ?? config.outboundProxy, formatPath(path))));
    } else {
      findings.push(...(await onBroker(target, (broker) => checkTarget(target, broker, isServedHere(target)))));
      if (target.delay || stepsDelay) delaying.add(nameOf(target));
    }
  }
  for (const broker of delaying) {
    if (brokers.get(broker)?.capabilities.delays)
      findings.push(...(await onBroker({ broker }, async (connected) => [await checkScheduler(connected)])));
  }
  return findings;
}

function setsDelay(step: StepDefinition): boolean {
  return (
    Boolean(set.match(step)?.set.delay) || Object.keys(setHeader.match(step)?.setHeader ?? {}).some(isForScheduler)
  );
}
