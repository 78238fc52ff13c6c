// Runs the bridge of one test, and collects what comes of each request.
import { setTimeout as pause } from 'node:timers/promises';
import { pino } from 'pino';
import { Bridge } from '../../bridge/bridge.js';
import { brokerNameIn } from '../../config/broker-name.js';
import { brokerSourceOf } from '../../config/endpoint-summary.js';
import { destinationOf } from '../../config/messaging/destinations.js';
import type { Config } from '../../config/schema/index.js';
import { suggestion } from '../../config/suggest.js';
import { runOnce } from '../../endpoints/schedule/run.js';
import type { Fault } from '../../proxy/fault.js';
import type { RecordedCall } from '../../proxy/recording/recorded-call.js';
import type { Trace } from '../../proxy/recording/trace.js';
import { TestMistake } from '../suite.js';
import type { BrokerRequest, Call, HttpRequest, Observed, Request, Result, Stage, Stub } from '../suite.js';
import { brokerMessageOf } from './broker-messages.js';
import { fits, StageBrokers } from './broker.js';
import { Caller } from './caller.js';
import { adaptForTests, transportsTo } from './isolation.js';
import { issuerStubs } from './issuers.js';
import { MOST_TRIES, Stubs } from './stubs.js';

export interface LogLine {
  readonly level: number;
  readonly msg?: string;
  readonly proxy?: string;
  readonly step?: string;
  readonly cause?: string;
}

/** The traces of a test's first calls, and how many calls there were. */
export interface Tracing {
  readonly traces: readonly Trace[];
  readonly calls: number;
}

/** What has happened since the test's latest request. */
interface Progress {
  /** The proxy that took the request. */
  entry?: string;
  fault?: Fault;
  handled?: Fault;
  outcome: Result['outcome'];
  readonly retries: Map<string, number>;
}

const MOST_TRACES = 50;
const REPLY_TO = { type: 'temporary-queue', name: 'test' } as const;

/** The real bridge, with the real configuration, between a test's requests and its stubs. */
export class BridgeStage implements Stage {
  readonly stubs: Stubs;
  readonly log: LogLine[] = [];
  readonly #brokers: StageBrokers;
  readonly #closing = new AbortController();
  #bridge!: Bridge;
  #caller!: Caller;
  #running = 0;
  #progress: Progress = { outcome: 'done', retries: new Map() };

  private constructor(
    private readonly config: Config,
    stubs: readonly Stub[],
  ) {
    this.stubs = new Stubs([...stubs, ...issuerStubs(config)], this);
    this.#brokers = new StageBrokers(this.stubs);
  }

  static async open(config: Config, stubs: readonly Stub[]): Promise<BridgeStage> {
    const stage = new BridgeStage(config, stubs);
    adaptForTests(config);
    const transports = transportsTo(stage.stubs, stage.#brokers);
    const log = pino({ level: 'debug' }, { write: (line) => void stage.log.push(JSON.parse(line) as LogLine) });
    stage.#bridge = await Bridge.start(config, { log, transports, listens: false });
    stage.#listen();
    stage.#caller = new Caller(stage.#bridge);
    stage.log.length = 0;
    return stage;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#caller.close();
    await this.#bridge.close();
  }

  /** Traces every call from now on. What it returns gives the traces so far, those of unfinished calls included. */
  startTracing(): () => Tracing {
    const kept: RecordedCall[] = [];
    let calls = 0;
    this.#bridge.liveTraces.onEveryCall = (call) => {
      if (++calls <= MOST_TRACES) kept.push(call);
    };
    return () => ({ traces: kept.map((call) => call.trace()), calls });
  }

  receivedBy(stub: Stub): readonly Call[] {
    return this.stubs.receivedBy(stub);
  }

  fetch(request: HttpRequest): Promise<Observed> {
    return this.#caller.call(request);
  }

  async send(request: Request): Promise<Result> {
    const progress: Progress = (this.#progress = { outcome: 'done', retries: new Map() });
    const firstLine = this.log.length;
    const firstReply = this.#brokers.replies.length;
    const response = request.kind === 'http' ? await this.fetch(request) : undefined;
    if (request.kind === 'schedule') await this.#runSchedule(request.proxy);
    else if (request.kind !== 'http') this.#enqueue(request);
    for (let quiet = 0; quiet < 2 && progress.outcome !== 'waiting';) {
      await pause(1, undefined, { signal: this.#closing.signal });
      const isCopying = [...this.#bridge.proxies.values()].some(({ context }) => context.taps.size > 0);
      quiet = isCopying || this.#running + this.#brokers.unsettled > 0 ? 0 : quiet + 1;
    }
    const replies = response ? [response] : this.#brokers.replies.slice(firstReply);
    const logs = this.log.slice(firstLine).map(({ msg = '' }) => msg);
    return { replies, outcome: progress.outcome, fault: progress.fault, handled: progress.handled, logs };
  }

  #listen(): void {
    const { events, proxies } = this.#bridge;
    events.on('started', (proxy) => {
      this.#running++;
      this.#progress.entry ??= proxy;
    });
    events.on('ended', ({ proxy, fault, handled }) => {
      this.#running--;
      if (proxy === this.#progress.entry && this.#progress.outcome === 'done')
        Object.assign(this.#progress, { fault, handled });
    });
    events.on('deadLetter', ({ fault }) => Object.assign(this.#progress, { outcome: 'dead-letter', fault }));
    events.on('retry', ({ proxy, requestId, fault }) => {
      const { retries } = this.#progress;
      const consumer = proxies.get(proxy)?.consumer;
      const key = `${proxy} ${requestId}`;
      if (!consumer) return;
      const tries = (retries.get(key) ?? 0) + 1;
      retries.set(key, tries);
      const isEndless =
        consumer.state === 'waiting' || (tries > MOST_TRIES && consumer.plan.retry.attempts === Infinity);
      if (isEndless && !this.stubs.mayChange) Object.assign(this.#progress, { outcome: 'waiting', fault });
      this.stubs.mayChange = false;
    });
  }

  #runSchedule(name: string): Promise<void> {
    const proxy = this.#bridge.proxies.get(name);
    const from = proxy?.context.definition.from;
    if (proxy && from && 'schedule' in from) return runOnce(from, proxy.handler, proxy.context, this.#closing.signal);
    const known = [...this.#bridge.proxies].filter(([, { scheduler }]) => scheduler).map(([one]) => one);
    throw new TestMistake(`there is no scheduled proxy "${name}"${suggestion(name, known)}`);
  }

  #enqueue(request: BrokerRequest): void {
    const { kind: type, name, proxy: wanted, oneWay, details } = request;
    const sources = Object.entries(this.config.proxies).flatMap(([proxy, { from }]) => {
      const source = brokerSourceOf(from);
      if (!source || destinationOf(source).type !== type || (wanted ?? proxy) !== proxy) return [];
      const broker = brokerNameIn(this.config, source);
      const group = 'queue' in source ? source.consumerGroup : undefined;
      return [{ proxy, broker, pattern: destinationOf(source).name, selector: source.selector, group }];
    });
    const takers = sources.filter(({ pattern }) => fits(pattern, name));
    if (takers.length === 0) {
      const choices = suggestion(name, [...new Set(sources.map(({ pattern }) => pattern))]);
      throw new TestMistake(`no proxy${wanted ? ` named "${wanted}"` : ''} consumes the ${type} ${name}${choices}`);
    }
    const compete = type === 'queue' && new Set(takers.map(({ group }) => group)).size < takers.length;
    if (compete || (takers.length > 1 && takers.some(({ selector }) => selector))) {
      const names = takers.map(({ proxy }) => proxy).join(', ');
      throw new TestMistake(`several proxies consume the ${type} ${name}; give the request a "proxy": one of ${names}`);
    }
    const message = {
      ...brokerMessageOf(request),
      ...details,
      persistent: true,
      replyTo: oneWay ? undefined : REPLY_TO,
    };
    this.#brokers.inject({ type, name }, message, (broker, { source, selector, consumerGroup }) =>
      takers.some(
        (one) =>
          one.broker === broker &&
          one.pattern === source.name &&
          one.selector === selector &&
          one.group === consumerGroup,
      ),
    );
  }
}
