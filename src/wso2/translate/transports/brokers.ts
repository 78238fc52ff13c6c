// Turns a project's connection settings into the `brokers` section.
import { addressesIn } from '../../../config/messaging/openwire-url.js';
import { protocolOf, schemeOf } from '../../../config/messaging/protocols.js';
import type { Location } from '../../../config/problems.js';
import { DEFAULT_BROKER_URL, flawOf } from '../../../config/schema/brokers.js';
import type { Parameter, Parameters } from './parameters.js';
import { Unsupported, type Report } from '../../project/report.js';
import type { Settings } from '../../project/settings.js';

const ACTIVEMQ = /^org\.apache\.activemq\.jndi\./;
const ARTEMIS = /^org\.apache\.activemq\.artemis\./;

interface Broker {
  url?: string | string[];
  username?: string;
  password?: string;
}

/** The brokers that a configuration names. An endpoint holds a key until `finish` has given each broker its name. */
export class Brokers {
  /** `real` is the URL and the login, with no masks. */
  readonly #brokers = new Map<string, { broker: Broker; real: string[]; location: Location }>();

  constructor(
    private readonly override: string | undefined,
    private readonly report: Report,
  ) {}

  keyFor(parameters: Parameters, location: Location, settings: Settings): string {
    const factory = parameters.take('java.naming.factory.initial');
    const provider = parameters.take('java.naming.provider.url');
    parameters.take('transport.jms.ConnectionFactoryJNDIName', 'connectionFactoryNames');
    const broker = {
      url: this.override ?? this.#urlOf(factory, provider),
      username: parameters.take('transport.jms.UserName', 'java.naming.security.principal', 'userName')?.value,
      password: parameters.take('transport.jms.Password', 'java.naming.security.credentials', 'password')?.value,
    };
    return this.add(broker, provider?.location ?? location, settings);
  }

  /** The key for a broker. It is the same however the broker's settings are written. */
  add(written: Broker, location: Location, settings: Settings): string {
    const broker = { ...written, url: this.override ?? written.url };
    const real = [broker.url, broker.username, broker.password].map((part) => settings.reveal(String(part ?? '')));
    const key = JSON.stringify(real);
    if (!this.#brokers.has(key)) this.#brokers.set(key, { broker, real, location });
    return key;
  }

  isRabbit(key: string): boolean {
    return isRabbitUrl(this.#brokers.get(key)?.real[0]);
  }

  /** The `brokers` section, and the name for each key: none where the default is meant. */
  finish(): {
    brokers: Record<string, Broker>;
    locations: Map<Broker, Location>;
    names: Map<string, string | undefined>;
  } {
    const named = [...this.#brokers.values()].filter(({ real: [url] }) => url && !isRabbitUrl(url));
    // A JMS endpoint that names no broker means the project's only one.
    const [only] = new Set(named.map(({ real: [url] }) => url)).size === 1 ? named : [];
    const brokers: Record<string, Broker> = {};
    const locations = new Map<Broker, Location>();
    const names = new Map<string, string | undefined>();
    const nameOfReal = new Map<string, string>();
    for (const [key, { broker: written, real, location }] of this.#brokers) {
      const broker = { ...written, url: written.url ?? only?.broker.url ?? DEFAULT_BROKER_URL };
      if (!written.url) {
        this.report.note(
          location,
          `no broker is named for this, so ${withoutOptions(String(broker.url))} is used; --broker names another`,
        );
      }
      const identity = JSON.stringify(real.with(0, real[0] || only?.real[0] || DEFAULT_BROKER_URL));
      const name = nameOfReal.get(identity) ?? (locations.size === 0 ? 'default' : `broker${locations.size + 1}`);
      if (!nameOfReal.has(identity)) locations.set((brokers[name] = broker), location);
      nameOfReal.set(identity, name);
      names.set(key, name === 'default' ? undefined : name);
    }
    return { brokers, locations, names };
  }

  #urlOf(factory: Parameter | undefined, provider: Parameter | undefined): Broker['url'] {
    if (factory && !ACTIVEMQ.test(factory.value) && !ARTEMIS.test(factory.value)) {
      const advice = 'pass --broker with the OpenWire, STOMP or AMQP address of the broker';
      throw new Unsupported(factory.location, `the JNDI provider ${factory.value} is not supported; ${advice}`);
    }
    if (!provider) return undefined;
    const { value, location } = provider;
    if (ARTEMIS.test(factory?.value ?? '')) return this.#overAmqp(provider);
    if (flawOf(value) || protocolOf(addressesIn(value)[0] ?? '') !== 'openwire') throw unusable(location);
    return value;
  }

  /** Artemis takes AMQP on the port where it takes its own clients, unless its acceptor was told otherwise. */
  #overAmqp({ value, location }: Parameter): Broker['url'] {
    const urls = addressesIn(value.replace(/^(?=\()/, 'failover:')).map((address) => {
      if (protocolOf(address) !== 'openwire' || flawOf(address)) throw unusable(location);
      const { protocol, hostname, port } = new URL(address);
      const scheme = schemeOf(address)?.secure || /sslEnabled=true/.test(address) ? 'amqp10s' : 'amqp10';
      const authority = `${hostname}:${port || 61616}`;
      this.report.note(
        location,
        `Artemis at ${protocol}//${authority} is reached as ${scheme}://${authority}; --broker names another`,
      );
      return `${scheme}://${authority}`;
    });
    if (value.includes('?')) this.report.note(location, "the options in the broker's URL have no effect here");
    return urls.length === 1 ? urls[0] : urls;
  }
}

const isRabbitUrl = (url: Broker['url']) => /^amqps?:/.test(String(url));

/** An option or a login may hold a password. */
const withoutOptions = (url: string) => url.replace(/\?[^,)]*|(?<=\/\/)[^/@]*@/g, '');

function unusable(location: Location): Unsupported {
  const expected = 'tcp://host:port, ssl://host:port or failover:(…)';
  return new Unsupported(location, `the provider URL is not ${expected}; correct it, or pass --broker`);
}
