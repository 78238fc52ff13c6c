// The life of a bridge: starting, reloading and stopping.
import type { Logger } from 'pino';
import type { Config } from '../config/schema/index.js';
import { Dispatcher } from '../endpoints/http/inbound/dispatcher.js';
import type { Broker } from '../endpoints/jms/broker.js';
import { logEvents } from '../log.js';
import { Remembered } from '../mediation/runtime/remembered.js';
import { deferred } from '../proxy/deferred.js';
import { waitAtMost } from '../proxy/durations.js';
import { guardedEvents } from '../proxy/events.js';
import { Budget, defaultAllowance } from '../proxy/memory/budget.js';
import type { LiveTraces } from '../telemetry/live-traces.js';
import type { Services } from './context.js';
import { Operations } from './operations.js';
import { ownPortOf, OwnPorts } from './own-ports.js';
import { Port, type PreparedListener } from './port.js';
import { assertNoBrokerIsLost, assertRepliesSurvive } from './reload-rules.js';
import { RunningProxy } from './running-proxy.js';
import { SharedParts } from './shared-parts.js';
import { shutdownDelayOf } from './shutdown-delay.js';
import type { Transports } from './transports.js';
import { trustedProxiesOf } from './trusted-proxies.js';
import { Holdings, UsagePool } from '../proxy/usage-pool.js';

/** A broker that is slower than this to answer is treated as down for now. */
const FIRST_CONNECTION_WAIT = 3000;
/** After the grace period, how long the last answers and acknowledgements may take to leave. */
const LAST_WORDS = 1000;

function noBroker(): never {
  throw new Error('no broker is configured');
}

/** Stands in until a configuration has a broker, so that a bridge from HTTP to HTTP loads no code for messaging. */
const NO_BROKERS: Services['brokers'] = { take: noBroker, takeReplyQueue: noBroker, rename: () => undefined };

interface Surroundings {
  readonly log: Logger;
  readonly transports: Transports;
  /** False opens no port. */
  readonly listens: boolean;
}

/** A configuration, running. This folder is the only place where concrete parts are wired together. */
export class Bridge {
  readonly events = guardedEvents((err) => this.log.error({ err }, 'a listener of the bridge threw'));
  proxies: ReadonlyMap<string, RunningProxy> = new Map();
  /** Every configured broker, and each durable subscription's own connection. */
  brokers: readonly Broker[] = [];
  readonly #dispatcher: Dispatcher;
  /** Express middleware that serves the HTTP proxies, and passes every other request on. */
  readonly middleware: Dispatcher['handle'];
  #services: Services;
  readonly #operations: Operations;
  readonly #httpPort: Port;
  readonly #ownPorts: OwnPorts;
  readonly #adminPort: Port;
  #brokerHoldings = new Holdings();
  readonly #stopping = new Map<RunningProxy, Promise<void>>();
  #changes: Promise<unknown> = Promise.resolve();
  /** When the stop began, on the monotonic clock. The grace period counts from then. */
  #stopBeganAt: number | undefined;
  readonly #closeAsked = deferred<void>();
  #closing: Promise<void> | undefined;

  private constructor(
    public config: Config,
    readonly log: Logger,
    transports: Transports,
    private readonly listens: boolean,
  ) {
    logEvents(this.events, log);
    const budget = new Budget(0);
    this.#operations = new Operations(this, budget);
    const { statistics, traffic } = this.#operations;
    this.#services = {
      log,
      events: this.events,
      statistics,
      transports,
      brokers: NO_BROKERS,
      sharedParts: new SharedParts(),
      budget,
      tokens: new UsagePool(),
      remembered: new Remembered(),
      schedulers: new UsagePool(),
      redisLinks: new UsagePool(),
    };
    this.#dispatcher = new Dispatcher(traffic.watchRequest);
    this.middleware = this.#dispatcher.handle;
    this.#httpPort = new Port('http', { onRequest: this.middleware, onConnection: traffic.watchConnection });
    this.#ownPorts = new OwnPorts(traffic);
    this.#adminPort = new Port('admin', { onRequest: this.#operations.adminHandler });
  }

  /** Resolves once it listens and has tried each broker. One that is down is no reason not to start. */
  static async start(config: Config, { log, transports, listens }: Surroundings): Promise<Bridge> {
    const bridge = new Bridge(config, log, transports, listens);
    try {
      await bridge.reload(config);
    } catch (error) {
      await bridge.close();
      throw error;
    }
    return bridge;
  }

  /** Where callers connect. Undefined where no port was opened for them. */
  get url(): string | undefined {
    return this.#httpPort.url;
  }

  get adminUrl(): string | undefined {
    return this.#adminPort.url;
  }

  get liveTraces(): LiveTraces {
    return this.#operations.liveTraces;
  }

  get isStopping(): boolean {
    return this.#stopBeganAt !== undefined;
  }

  /** Empty when every broker is connected and every consumer is subscribed. */
  problems(): string[] {
    if (this.isStopping) return ['the bridge is stopping'];
    if (this.proxies.size < Object.keys(this.config.proxies).length) return ['the bridge is starting'];
    const ofBrokers = this.brokers.flatMap(({ name, problem }) => (problem ? [`broker "${name}": ${problem}`] : []));
    const ofProxies = [...this.proxies.values()].flatMap((proxy) => proxy.problems());
    return [...new Set([...ofBrokers, ...ofProxies, ...this.#operations.problems(this.config)])];
  }

  /** Starts the new configuration, swaps, and lets the old one finish its calls. If it rejects, nothing has changed. */
  reload(config: Config): Promise<void> {
    const change = this.#changes.then(() => this.#apply(config));
    this.#changes = change.catch(() => undefined);
    return change;
  }

  /**
   * Begins a stop: `/readyz` fails, and everything serves on while a load balancer learns of that. Consumers run on too,
   * since a call may need one. Resolves after `shutdownDelay`, or as soon as `close` is called.
   */
  async drain(): Promise<void> {
    this.#stopBeganAt ??= performance.now();
    if (this.url === undefined && !this.#ownPorts.areOpen) return;
    this.#httpPort.stopKeepingConnections();
    this.#ownPorts.stopKeepingConnections();
    await waitAtMost(shutdownDelayOf(this.config), this.#closeAsked.promise);
  }

  /** Stops taking requests, gives those in progress `shutdownGrace` to finish, and disconnects. */
  close(): Promise<void> {
    const beganAt = (this.#stopBeganAt ??= performance.now());
    const drainedFor = performance.now() - beganAt;
    this.#closeAsked.resolve();
    return (this.#closing ??= this.#changes.then(() => this.#shutDown(this.config.shutdownGrace - drainedFor)));
  }

  async #apply(config: Config): Promise<void> {
    if (this.isStopping) throw new Error('the bridge is stopping');
    assertRepliesSurvive(this.config, config);
    if (Object.keys(config.brokers).length > 0) await this.#loadBrokers();
    const trustedProxies = await trustedProxiesOf(config);
    const brokerHoldings = new Holdings();
    const proxies = new Map<string, RunningProxy>();
    const ports: PreparedListener[] = [];
    const routes = () => [...proxies.values()].flatMap((proxy) => (!ownPortOf(proxy) && proxy.http?.routes) || []);
    const brokers = new Set(
      Object.keys(config.brokers).map((broker) => this.#services.brokers.take(config, { broker }, brokerHoldings)),
    );
    let commitOperations: () => void;
    try {
      for (const [name, definition] of Object.entries(config.proxies)) {
        const proxy = await RunningProxy.build(name, definition, config, this.#services, this.#operations);
        proxies.set(name, proxy);
        for (const broker of proxy.context.uses.brokers) brokers.add(broker);
      }
      commitOperations = await this.#operations.prepare(config);
      await waitAtMost(FIRST_CONNECTION_WAIT, Promise.all([...brokers].map(({ firstAttempt }) => firstAttempt)));
      assertNoBrokerIsLost(this.brokers, [...brokers]);
      if (this.listens) {
        ports.push(await this.#adminPort.prepare(config.admin));
        ports.push(await this.#httpPort.prepare(routes().length > 0 ? config.http : undefined));
        await this.#ownPorts.prepare([...proxies.values()], config, trustedProxies, ports);
      }
    } catch (error) {
      for (const port of ports) port.abandon();
      await Promise.all([...proxies.values()].map((proxy) => proxy.stop()));
      await brokerHoldings.release();
      throw error;
    }

    for (const port of ports) port.commit();
    commitOperations();
    this.#services.budget.limit = config.limits.maxBuffered ?? defaultAllowance();
    this.#services.brokers.rename(config);
    this.#dispatcher.configure(routes(), trustedProxies);
    for (const [name, proxy] of proxies) proxy.start(this.proxies.get(name));
    for (const old of this.proxies.values()) this.#stop(old);
    void this.#brokerHoldings.release();
    this.config = config;
    this.proxies = proxies;
    this.brokers = [...brokers];
    this.#brokerHoldings = brokerHoldings;

    const parts = [...proxies.values()].flatMap(({ consumer, context }) => [consumer, ...context.uses.replyQueues]);
    await waitAtMost(FIRST_CONNECTION_WAIT, Promise.all(parts.map(async (part) => part?.attempt)));
    // Most bridges are wholly ready by now, and that must be on record before a broker can fail.
    this.#operations.readiness();
  }

  async #loadBrokers(): Promise<void> {
    const { brokers, transports } = this.#services;
    if (brokers !== NO_BROKERS) return;
    const { Brokers } = await import('./brokers.js');
    this.#services = { ...this.#services, brokers: new Brokers(this.log, this.events, transports) };
  }

  #stop(proxy: RunningProxy): void {
    this.#stopping.set(
      proxy,
      proxy.stop().finally(() => this.#stopping.delete(proxy)),
    );
  }

  async #shutDown(grace: number): Promise<void> {
    this.#dispatcher.isStopping = true;
    this.#httpPort.stopAccepting();
    this.#ownPorts.stopAccepting();
    for (const proxy of this.proxies.values()) this.#stop(proxy);
    const stopped = Promise.all(this.#stopping.values());
    if ((await waitAtMost(Math.max(1, grace), stopped)) === 'late') {
      this.log.warn('the grace period is over; HTTP callers get 503, and messages go back to their queues');
      for (const proxy of this.#stopping.keys()) proxy.abortCalls();
      await waitAtMost(LAST_WORDS, stopped);
    }
    this.#httpPort.close();
    this.#ownPorts.close();
    // Whatever is left may be waiting for a frozen broker, which only the end of its connection cuts short.
    const awaited = new Set([...this.#stopping.keys()].flatMap(({ context }) => [...context.uses.brokers]));
    await Promise.all([...awaited].map((broker) => broker.close()));
    await stopped;
    await this.#brokerHoldings.release();
    this.#adminPort.close();
    await this.#operations.close();
  }
}
