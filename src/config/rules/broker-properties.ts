// The rules for broker properties that steps set.
import { INSTRUCTIONS, NEEDS_DELAYS, NEEDS_PRIORITIES } from '../messaging/instructions.js';
import { capabilitiesOf, type Capabilities } from '../messaging/protocols.js';
import { ifNamed } from '../../mediation/definitions.js';
import type { setHeader } from '../../mediation/steps/message/set-header.js';
import type { set } from '../../mediation/steps/message/set.js';
import { reasonOf } from '../../proxy/fault.js';
import { isForBroker } from '../messaging/reserved-names.js';
import { brokerNameIn } from '../broker-name.js';
import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';
import { membersOf, PHASES, stepsOf, targetOf } from '../targets.js';

const INSTEAD: Readonly<Record<string, string>> = {
  JMSCorrelationID: 'set correlationId, with reply.passCorrelationId on the target',
  JMSDeliveryMode: 'set persistent',
  JMSExpiration: 'set timeToLive',
  JMSReplyTo: 'name reply.queue on the target',
};

const NEEDS_OF_DETAILS = { delay: NEEDS_DELAYS, priority: NEEDS_PRIORITIES };

/** A broker property that a step sets must take effect on each broker that the message can go to. */
export function* checkBrokerProperties(config: Config): Generator<Finding> {
  for (const proxy of Object.keys(config.proxies)) {
    for (const phase of PHASES) {
      const brokers = brokersAfter(config, proxy, phase);
      if (brokers.length === 0) continue;
      for (const placed of stepsOf(config, proxy, [phase])) {
        const { path } = placed;
        for (const [detail, needs] of Object.entries(NEEDS_OF_DETAILS)) {
          const lack = ifNamed<typeof set>(placed, 'set')?.set[detail] ? lacking(brokers, needs) : undefined;
          if (lack) yield { path: [...path, 'set', detail], message: lack };
        }
        for (const [name, value] of Object.entries(ifNamed<typeof setHeader>(placed, 'setHeader')?.setHeader ?? {})) {
          const message = isForBroker(name) && obstacleTo(name, String(value), brokers);
          if (message) yield { path: [...path, 'setHeader', name], message };
        }
      }
    }
  }
}

function obstacleTo(name: string, value: string, brokers: readonly Capabilities[]): string | undefined {
  const instruction = INSTRUCTIONS.get(name);
  if (!instruction) {
    const advice = INSTEAD[name] ?? `those that can be set are ${[...INSTRUCTIONS.keys()].join(', ')}`;
    return `is a broker's own property, which cannot be set by name; ${advice}`;
  }
  try {
    if (value && !value.includes('{{')) instruction.apply({}, value, name);
  } catch (error) {
    return `cannot be used: ${reasonOf(error)}`;
  }
  return instruction.needs && lacking(brokers, instruction.needs);
}

function lacking(brokers: readonly Capabilities[], [capability, words]: readonly [keyof Capabilities, string]) {
  const unable = brokers.find((can) => !can[capability]);
  return unable && `is not possible: ${unable.name} does not have ${words}`;
}

/** The brokers that can be sent a message on which the steps of this phase have worked. */
function brokersAfter(config: Config, proxy: string, phase: (typeof PHASES)[number]): Capabilities[] {
  const { from, to } = config.proxies[proxy] ?? {};
  const steps = stepsOf(config, proxy, [phase]);
  const called = steps.flatMap((step) => targetOf(step) ?? []);
  const answers = phase !== 'request' || !to || steps.some(({ kind }) => kind.ends === 'reply');
  const targets = [...called, ...(to && phase === 'request' ? [to] : [])].flatMap(membersOf);
  return [...targets, ...(from && answers && !('schedule' in from) ? [from] : [])].flatMap((endpoint) => {
    const settings = 'http' in endpoint ? undefined : config.brokers[brokerNameIn(config, endpoint)];
    return settings ? [capabilitiesOf(settings)] : [];
  });
}
