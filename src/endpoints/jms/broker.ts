// One configured broker, which is connected to again whenever its connection is lost.
import type { Logger } from 'pino';
import type { BrokerSettings } from '../../config/schema/brokers.js';
import { backoffDelay, formatDuration } from '../../proxy/durations.js';
import { Fault, reasonOf } from '../../proxy/fault.js';
import { IdSequence } from '../../proxy/ids.js';
import type { ClusterOptions } from './cluster/advice.js';
import { Cluster } from './cluster/cluster.js';
import { connectOptionsOf } from './connect-options.js';
import { connectWithin } from './connect-within.js';
import { UnsupportedBroker, type Connection, type Connector } from './connection.js';
import { optionsIn, serverOf } from '../../config/messaging/openwire-url.js';
import { capabilitiesOf, type Capabilities } from '../../config/messaging/protocols.js';

export const RECONNECT_BACKOFF = { delay: 100, maxDelay: 5000 };
/** A connection that ends sooner than this counts as a failure, so that a flapping broker is not hammered. */
const STABLE_AFTER = 5000;
const NOTABLE_SKEW = 2000;

/** Such as "5 s ahead of ours", or undefined for a difference too small to mention. */
export function describeSkew(skew: number): string | undefined {
  if (Math.abs(skew) <= NOTABLE_SKEW) return undefined;
  return `${formatDuration(Math.abs(skew))} ${skew > 0 ? 'ahead of' : 'behind'} ours`;
}

/** The one owner of reconnection: it keeps a connection to one configured broker, trying each of its URLs. */
export class Broker {
  readonly capabilities: Capabilities;
  /** For the requests sent through it. No other broker object or instance has the same prefix. */
  readonly correlationIds = new IdSequence();
  /** Undefined while the broker is down. */
  connection: Connection | undefined;
  /** Why it is down. */
  problem: string | undefined = 'not connected yet';
  /** The URL in use or last tried, with no credentials. */
  url = '';
  /** Settles after one try of each URL. Rejects only if the server can never work. */
  readonly firstAttempt: Promise<void>;
  readonly #listeners = new Set<(connection: Connection) => void>();
  readonly #closing = new AbortController();
  readonly #cluster: Cluster;
  /** The URL in use or last tried, as it is written. */
  #address = '';
  #failures = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    public name: string,
    readonly settings: BrokerSettings,
    private readonly connector: Connector,
    public log: Logger,
    readonly clientId?: string,
    /** Whether it moves to another broker when its network asks. A command that runs for a moment does not. */
    followsRebalance = false,
  ) {
    this.#cluster = new Cluster({
      log: () => this.log,
      open: (address, options) => this.open(address, options),
      onMoved: (address) => {
        this.#use(address);
        this.log.info(`moved to ${this.url}, as the broker asked`);
      },
      // A durable subscription's messages are kept by the broker that has it.
      mayMove: followsRebalance && clientId === undefined,
    });
    this.capabilities = capabilitiesOf(settings);
    this.firstAttempt = this.#connect().then((error) => {
      if (error instanceof UnsupportedBroker) throw new Error(`broker "${name}" cannot be used: ${error.message}`);
    });
    // Whoever starts the broker may have stopped waiting; the log has the reason.
    this.firstAttempt.catch(() => undefined);
  }

  /** The URLs that a broker with `updateClusterClients` has added to the configured ones. They may hold credentials. */
  get learnedUrls(): readonly string[] {
    const configured = this.settings.url.map(serverOf);
    return this.#cluster.learned.filter((url) => !configured.includes(serverOf(url)));
  }

  /** The connection, or a Fault that says nothing was sent. */
  connected(): Connection {
    if (this.connection?.isOpen) return this.connection;
    throw new Fault('broker-down', 'not-sent', `broker "${this.name}" is not connected`, this.problem);
  }

  /** Calls `listener` for the present connection and each later one, until the returned function is called. */
  onConnection(listener: (connection: Connection) => void): () => void {
    this.#listeners.add(listener);
    if (this.connection) listener(this.connection);
    return () => this.#listeners.delete(listener);
  }

  /** A further connection, which the caller owns and nothing restores. */
  async open(url = this.#address, clusterOptions?: ClusterOptions): Promise<Connection> {
    const options = { ...connectOptionsOf(url, this.settings), ...clusterOptions };
    return connectWithin(options.connectTimeout, this.#closing.signal, (signal) =>
      this.connector({ ...options, clientId: this.clientId, log: this.log, signal }),
    );
  }

  async close(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#timer);
    await this.connection?.close();
  }

  /** Resolves with the last error, if no URL answered. */
  async #connect(): Promise<unknown> {
    const problems: string[] = [];
    let lastError: unknown;
    for (const url of inTryingOrder([...this.settings.url, ...this.learnedUrls])) {
      this.#use(url);
      try {
        this.#adopt(await (optionsIn(url).learnsBrokers ? this.#cluster.connect(url) : this.open(url)));
        return undefined;
      } catch (error) {
        if (this.#closing.signal.aborted) return undefined;
        problems.push(`${this.url}: ${reasonOf((lastError = error))}`);
      }
    }
    const problem = problems.join('; ');
    this.log[problem === this.problem ? 'debug' : 'warn'](`cannot connect, and will keep trying: ${problem}`);
    this.#retry(problem);
    return lastError;
  }

  #use(address: string): void {
    this.#address = address;
    this.url = connectOptionsOf(address, this.settings).url.href;
  }

  #adopt(connection: Connection): void {
    if (this.#closing.signal.aborted) return void connection.close();
    const connectedAt = performance.now();
    this.connection = connection;
    this.problem = undefined;
    this.log.info(`connected to ${connection.server} at ${this.url}`);
    const { clockSkew = 0 } = connection;
    const skew = describeSkew(clockSkew);
    if (skew) this.log.warn({ clockSkew }, `the broker's clock is ${skew}; expiry times are corrected for it`);
    void connection.lost.then((reason) => {
      this.connection = undefined;
      if (this.#closing.signal.aborted) return;
      if (performance.now() - connectedAt > STABLE_AFTER) this.#failures = 0;
      this.log.warn(`lost the connection: ${reason.message}`);
      this.#retry(`the connection was lost: ${reason.message}`);
    });
    for (const listener of this.#listeners) listener(connection);
  }

  #retry(problem: string): void {
    this.problem = problem;
    const {
      reconnectDelay: delay = RECONNECT_BACKOFF.delay,
      maxReconnectDelay: maxDelay = Math.max(delay, RECONNECT_BACKOFF.maxDelay),
    } = optionsIn(this.settings.url[0] ?? '');
    this.#timer = setTimeout(() => void this.#connect(), backoffDelay({ delay, maxDelay }, ++this.#failures));
  }
}

/** As written, unless the URL asks for a random order. */
function inTryingOrder(urls: readonly string[]): readonly string[] {
  if (!optionsIn(urls[0] ?? '').randomizes) return urls;
  const drawn = urls.map((url) => ({ url, lot: Math.random() }));
  return drawn.sort((one, other) => one.lot - other.lot).map(({ url }) => url);
}
