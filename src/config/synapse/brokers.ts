import type { Location } from '../problems.js';
import type { Parameter, Parameters } from './parameters.js';
import { Unsupported, type Report } from './report.js';

/** The connectors that ActiveMQ has by default. */
const STOMP = { plain: 'stomp', secure: 'stomp+ssl', port: 61613, name: 'STOMP' };
const AMQP = { plain: 'amqp10', secure: 'amqp10s', port: 5672, name: 'AMQP 1.0' };
const ACTIVEMQ = /^org\.apache\.activemq\.jndi\./;
const ARTEMIS = /^org\.apache\.activemq\.artemis\./;

interface Broker {
  url?: string | string[];
  username?: string;
  password?: string;
}

/** The brokers that a configuration names. An endpoint holds a key until `finish` has given each broker its name. */
export class Brokers {
  readonly #brokers = new Map<string, { broker: Broker; location: Location }>();
  readonly #connector: typeof STOMP;

  constructor(
    private readonly override: string | undefined,
    buildsMaps: boolean,
    private readonly report: Report,
  ) {
    // STOMP cannot carry a MapMessage.
    this.#connector = buildsMaps ? AMQP : STOMP;
  }

  keyFor(parameters: Parameters, location: Location): string {
    const factory = parameters.take('java.naming.factory.initial');
    const provider = parameters.take('java.naming.provider.url');
    parameters.take('transport.jms.ConnectionFactoryJNDIName', 'connectionFactoryNames');
    const broker = {
      url: this.override ?? this.#urlOf(factory, provider),
      username: parameters.take('transport.jms.UserName', 'java.naming.security.principal', 'userName')?.value,
      password: parameters.take('transport.jms.Password', 'java.naming.security.credentials', 'password')?.value,
    };
    const key = JSON.stringify(broker);
    if (!this.#brokers.has(key)) this.#brokers.set(key, { broker, location: provider?.location ?? location });
    return key;
  }

  /** The `brokers` section, and the name for each key: none where the default is meant. */
  finish(): {
    brokers: Record<string, Broker>;
    locations: Map<Broker, Location>;
    names: Map<string, string | undefined>;
  } {
    const named = [...this.#brokers.values()].filter(({ broker }) => broker.url).map(({ broker }) => broker);
    const [only] = new Set(named.map(({ url }) => String(url))).size === 1 ? named : [];
    const brokers: Record<string, Broker> = {};
    const locations = new Map<Broker, Location>();
    const names = new Map<string, string | undefined>();
    for (const [key, { broker: written, location }] of this.#brokers) {
      const broker = {
        ...written,
        url: written.url ?? only?.url ?? `${this.#connector.plain}://localhost:${this.#connector.port}`,
      };
      if (!written.url) {
        this.report.note(
          location,
          `no broker is named for this, so ${String(broker.url)} is used; --broker names another`,
        );
      }
      let name = Object.keys(brokers).find((known) => JSON.stringify(brokers[known]) === JSON.stringify(broker));
      if (name === undefined) {
        name = locations.size === 0 ? 'default' : `broker${locations.size + 1}`;
        locations.set((brokers[name] = broker), location);
      }
      names.set(key, name === 'default' ? undefined : name);
    }
    return { brokers, locations, names };
  }

  #urlOf(factory: Parameter | undefined, provider: Parameter | undefined): Broker['url'] {
    if (factory && !ACTIVEMQ.test(factory.value) && !ARTEMIS.test(factory.value)) {
      const advice = 'pass --broker with the STOMP or AMQP address of the broker';
      throw new Unsupported(factory.location, `the JNDI provider ${factory.value} is not supported; ${advice}`);
    }
    if (!provider) return undefined;
    const { value, location } = provider;
    const list = /^(?:failover:(?:\/\/)?)?\((.*?)\)/s.exec(value)?.[1] ?? value.replace(/^failover:(\/\/)?/, '');
    const urls = list
      .split(',')
      .map((address) => this.#map(address.trim(), ARTEMIS.test(factory?.value ?? ''), location));
    if (value.includes('?')) this.report.note(location, "the options in the broker's URL have no effect here");
    return urls.length === 1 ? urls[0] : urls;
  }

  #map(address: string, isArtemis: boolean, location: Location): string {
    const [, scheme = '', host, port = '61616'] =
      /^(tcp|nio|ssl|nio\+ssl):\/\/([\w.-]+|\[[\da-f:]+\])(?::(\d+))?\/?(\?.*)?$/is.exec(address) ?? [];
    if (!host) {
      throw new Unsupported(
        location,
        'the provider URL is not tcp://host:port, ssl://host:port or failover:(…); correct it, or pass --broker',
      );
    }
    const isSecure = /ssl/i.test(scheme) || /sslEnabled=true/.test(address);
    // Another port says nothing of where the other connector is, and a guess could reach another broker on that host.
    const isUsual = port === '61616' && !isSecure && !isArtemis;
    const connector = isArtemis ? AMQP : this.#connector;
    const url = `${isSecure ? connector.secure : connector.plain}://${host}:${isUsual ? connector.port : port}`;
    const caveat = isUsual || isArtemis ? '' : `, which works if that connector speaks ${connector.name} too`;
    this.report.note(
      location,
      `OpenWire ${scheme}://${host}:${port} is reached as ${url}${caveat}; --broker names another`,
    );
    return url;
  }
}
