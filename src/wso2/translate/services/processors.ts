// Message processors, as proxies that consume a store's queue.
import { STATUS_CODES } from 'node:http';
import { escapeXml } from '../../../formats/xml-text.js';
import { numberIn, SettingText, settledNumber } from '../../project/setting-text.js';
import type { Tag } from '../../project/tag.js';
import { Duration } from '../duration.js';
import { literal } from '../expressions/expression.js';
import { PROCESSOR_NAME } from '../lookups.js';
import type { Proxy } from '../steps.js';
import type { Translation } from '../translation.js';
import { parametersOf, type Parameters } from '../transports/parameters.js';
import { storeNamed, targetFor } from '../transports/stores.js';
import { byQuartz, pace } from './pacing.js';
import { translateService } from './service-flow.js';

const CLASS =
  /^org\.apache\.synapse\.message\.processors?\.(?:\w+\.)*(Sampling|ScheduledMessageForwarding|FailoverScheduledMessageForwarding)Processor$/;

const DEFAULT_INTERVAL = 1000;
/** For a longer interval, messages wait on the broker and not in the bridge. */
const LONGEST_PACE = 5000;

/** Synapse tries again after any status but a success. */
const FAILURES = [
  301,
  302,
  303,
  307,
  308,
  ...Object.keys(STATUS_CODES)
    .map(Number)
    .filter((status) => status >= 400),
];

const sequence = (key: string | undefined) => (key ? `<sequence key="${escapeXml(key)}"/>` : '');
const property = (name: string, value: string, scope = 'default') =>
  `<property name="${name}" value="${escapeXml(value)}" scope="${scope}"/>`;

/** What a forwarding processor does with one message, as mediators. */
function forwarding(parameters: Parameters): string {
  const key = parameters.choice('target.endpoint');
  const endpoint = key ? `<endpoint key="${escapeXml(key)}"/>` : '<endpoint key-expression="$ctx:target.endpoint"/>';
  const statuses = parameters.choice('non.retry.status.codes');
  const reply = sequence(parameters.choice('message.processor.reply.sequence'));
  const accepting = statuses ? property('non.error.http.status.codes', statuses, 'axis2') : '';
  const asking = `${accepting}<call blocking="true">${endpoint}</call>`;
  const telling = statuses ? asking : `${property('OUT_ONLY', 'true')}<call>${endpoint}</call>`;
  if (!reply) return telling;
  return `<filter source="$ctx:OUT_ONLY" regex="true"><then>${telling}</then><else>${asking}${reply}</else></filter>`;
}

export function translateProcessor(tag: Tag, translation: Translation): void {
  const { project, report } = translation;
  const name = tag.required('name');
  const written = tag.required('class');
  const kind =
    CLASS.exec(written)?.[1] ??
    tag.refuse(`a message processor of the class ${written} is not supported; use a forwarding or a sampling one`);
  const targetEndpoint = {
    name: 'target.endpoint',
    value: tag.attribute('targetEndpoint') ?? '',
    location: tag.location,
  };
  const parameters = translation.parameters([targetEndpoint], parametersOf(tag, project));
  const text = (parameter: string) => parameters.choice(parameter);
  const digits = (parameter: string, fallback: number) => {
    const value = parameters.take(parameter)?.value ?? SettingText.of(String(fallback));
    return /^-?\d+$/.test(value.value) ? value : tag.refuse(`${parameter} must be a whole number`);
  };
  const number = (parameter: string, fallback: number) => settledNumber(digits(parameter, fallback));
  // A number below 1 has a meaning of its own.
  const positive = (parameter: string, fallback: number) => {
    const value = digits(parameter, fallback);
    return Number(value.value) > 0 ? value : void value.settle();
  };
  if (text('is.active')?.toLowerCase() === 'false')
    return report.note(tag.done().location, 'is.active is false, so this processor is left out');

  const isSampling = kind === 'Sampling';
  const isFailover = kind.startsWith('Failover');
  const store = storeNamed(tag.required('messageStore'), tag, translation);
  const count = isSampling ? Math.max(1, number('concurrency', 1)) : 1;
  const from = Object.assign(store.queue(), { concurrency: count * Math.max(1, number('member.count', 1)), reply: {} });
  const failed = text('message.processor.failMessagesStore');
  if (failed) {
    const { queue, broker } = storeNamed(failed, tag, translation).queue();
    if (broker !== from.broker) tag.refuse('the store for failed messages must be on the same broker');
    Object.assign(from, { deadLetter: queue });
  }
  const deactivating = parameters.take('message.processor.deactivate.sequence');
  if (deactivating)
    report.note(deactivating.location, 'this sequence never runs: a message that fails is parked, and the rest go on');
  if (text('max.delivery.drop') === 'Enabled')
    report.note(tag.location, 'a message that fails is parked as a dead letter, and not dropped');

  const madeUp = (mediators: string) => tag.madeUp(`<sequence>${mediators}</sequence>`).read();
  // Whatever its fault sequence does, the message is tried again.
  const onFault = property('SET_ROLLBACK_ONLY', 'true') + sequence(text('message.processor.fault.sequence'));
  const required = (parameter: string) =>
    text(parameter) ?? tag.refuse(`this processor needs the parameter ${parameter}`);
  const service = { tag, from, builtIn: { [PROCESSOR_NAME]: literal(name) } };
  const proxy: Proxy = isFailover
    ? { from, to: targetFor(storeNamed(required('message.target.store.name'), tag, translation)), request: [] }
    : translateService(
        isSampling
          ? { ...service, inSequence: project.find('sequence', required('sequence'), tag) }
          : { ...service, inSequence: madeUp(forwarding(parameters)), faultSequence: madeUp(onFault) },
        translation,
      );
  if (!isFailover) proxy.request.unshift('openStored');

  // Synapse overwrites `throttle` from the interval, whatever the file says.
  parameters.take('throttle');
  const cron = parameters.take('cronExpression')?.value;
  // With only `cron.expression`, Synapse follows no cron, and waits `throttle.interval` between messages.
  const isThrottled = !cron && !isSampling && text('throttle.interval') && text('cron.expression');
  const interval = number(isThrottled ? 'throttle.interval' : 'interval', DEFAULT_INTERVAL);
  if (isThrottled) report.note(tag.location, 'cron.expression schedules nothing, in Synapse too; write cronExpression');
  if (cron && isFailover && interval < DEFAULT_INTERVAL)
    report.note(tag.location, 'each run empties the store here, where Synapse stops after a second');
  const size = from.concurrency;
  if (cron)
    Object.assign(from, { batches: translation.from(tag, { ...byQuartz(cron), size: isSampling ? size : undefined }) });
  if (!cron && interval > LONGEST_PACE) Object.assign(from, { batches: { schedule: new Duration(interval), size } });
  else if (!(cron && isSampling)) pace(proxy, new Duration(interval), size);
  if (!isSampling) {
    const attempts = positive('max.delivery.attempts', 4);
    const delay = Duration.read(positive('client.retry.interval', 1000) ?? '1', tag.location, 'client.retry.interval');
    proxy.retry = { attempts: attempts ? numberIn(attempts) : 'forever', delay, maxDelay: delay, on: [...FAILURES] };
  }
  parameters.finish(report);
  translation.addProxy(name, translation.from(tag, proxy));
}
