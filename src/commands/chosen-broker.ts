// Finds the broker that a command is to use, and connects to it.
import { pino } from 'pino';
import { connectByScheme } from '../bridge/adapters.js';
import { brokerNameOf } from '../config/broker-name.js';
import { loadConfig } from '../load.js';
import { DEFAULT_BROKER_URL, type BrokerSettings } from '../config/schema/brokers.js';
import { Broker } from '../endpoints/jms/broker.js';

export interface BrokerChoice {
  /** A URL, or with `config`, a name under its `brokers`. */
  readonly broker?: string;
  readonly config?: string;
}

export const silentLog = pino({ level: 'silent' });

/** The settings of the broker that a command's options mean. */
export async function chosenBroker({ broker, config: file }: BrokerChoice): Promise<BrokerSettings> {
  const url = file === undefined || broker?.includes(':') ? broker : undefined;
  const { config } =
    file === undefined
      ? await loadConfig({ proxies: {} }, { broker: url ?? process.env.REPLYWAY_BROKER ?? DEFAULT_BROKER_URL })
      : await loadConfig(file, { broker: url });
  const names = Object.keys(config.brokers);
  const name = brokerNameOf({ broker: url ? undefined : broker }, names);
  const settings = names.includes(name) ? config.brokers[name] : undefined;
  const choices = names.length > 0 ? `one of: ${names.join(', ')}` : 'a URL';
  if (!settings) throw new Error(`${file} has no broker "${name}"; give --broker ${choices}`);
  return settings;
}

/** A broker that has been tried once, and may be down. Close it. */
export async function triedBroker(name: string, settings: BrokerSettings): Promise<Broker> {
  const broker = new Broker(name, settings, connectByScheme, silentLog);
  // A server that can never work is reported in `problem` too.
  await broker.firstAttempt.catch(() => undefined);
  return broker;
}
