// The rules for the `brokers` section, and the notes on it.
import { notesOnOptions } from '../messaging/openwire-url.js';
import { protocolOf, schemeOf } from '../messaging/protocols.js';
import type { Finding } from '../problems.js';
import type { Config } from '../schema/index.js';
import type { Rule } from './rule.js';
import { KAFKA_KEYS, kafkaBrokerRules, NEEDS_KAFKA } from './kafka.js';

export function* checkBrokers({ brokers }: Config): Generator<Finding> {
  for (const [name, settings] of Object.entries(brokers)) {
    const { url, tls } = settings;
    const isKafka = protocolOf(url[0] ?? '') === 'kafka';
    const rules: Rule[] = [
      [
        tls && url.some((one) => !schemeOf(one)?.secure),
        'tls',
        isKafka ? 'needs a kafka+ssl URL' : 'needs an ssl, stomp+ssl, amqps or amqp10s URL',
      ],
      ...(isKafka ? kafkaBrokerRules(settings) : KAFKA_KEYS.map((key): Rule => [settings[key], key, NEEDS_KAFKA])),
    ];
    for (const [broken, key, message] of rules) if (broken) yield { path: ['brokers', name, key], message };
  }
}

const STOMP_LIMITS =
  'STOMP cannot carry Map, Object or Stream messages, null text, the types of properties or the redelivery count, ' +
  "and hides a message's group from its consumer; the broker's tcp:// port carries them all";

/** What a broker's URL leaves out. */
export function notesOnBrokers({ brokers }: Config): Finding[] {
  return Object.entries(brokers).flatMap(([name, { url }]) => {
    const notes = url.flatMap((one) => (protocolOf(one) === 'stomp' ? [STOMP_LIMITS] : notesOnOptions(one)));
    return Array.from(new Set(notes), (message) => ({ path: ['brokers', name, 'url'], message }));
  });
}
