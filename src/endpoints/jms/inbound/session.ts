// What the messages of one subscription share, and the types that describe the work on each.
import { setMaxListeners } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { ProxyDefinition } from '../../../config/schema/proxies.js';
import type { JmsSource } from '../../../config/schema/jms-endpoints.js';
import type { BridgeEvents, CallEnded } from '../../../proxy/events.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { Fault, type DeliveryState } from '../../../proxy/fault.js';
import type { Handler } from '../../../proxy/handler.js';
import { InProgress } from '../../../proxy/in-progress.js';
import type { Budget, Lease } from '../../../proxy/memory/budget.js';
import type { Message } from '../../../proxy/message.js';
import type { Outcome } from '../../../proxy/outcome.js';
import type { Broker } from '../broker.js';
import type { Connection, ReceivedMessage } from '../connection.js';
import { OutageGate } from '../outage-gate.js';
import { Suspects } from './suspects.js';

/** What a consumer does with each message. A reload replaces it without touching the subscription. */
export interface ConsumerPlan extends Pick<ProxyDefinition, 'timeout' | 'retry' | 'limits'> {
  readonly proxy: string;
  readonly source: JmsSource;
  readonly budget: Budget;
  readonly handler: Handler;
  /** The proxy never replies, whatever the request asks for. */
  readonly oneWay: boolean;
  readonly events: BridgeEvents;
  readonly log: Logger;
}

/** A message that has been read, and is ready for the proxy's handler. */
export interface Job {
  readonly request: Message;
  readonly requestId: string;
  readonly memory: Lease;
  /** On the monotonic clock. */
  readonly expiresAt: number;
  /** How far it may have come before this delivery. */
  readonly reached: DeliveryState;
  /** True once its broker wants it back for another consumer. */
  readonly isRecalled?: () => boolean;
  /** Says whether it may have been passed on, so that whoever gets it next knows that. */
  readonly markTried: (wasTried: boolean) => void;
  /** Says that it now only waits, so that a crash from here on is not held against it. */
  readonly markWaiting: () => void;
  /** Takes the report of each attempt. */
  readonly onEnded: (call: CallEnded) => void;
}

/** The fault of a job whose `expiresAt` has passed. */
export const expired = (delivery: DeliveryState): Fault => new Fault('expired', delivery, 'its time to live ran out');

export interface Failure {
  readonly fault: Fault;
  readonly attempts: number;
}

/** `done` once a reply or a forwarded copy is confirmed; `given-up` leaves the message with the broker. */
export type Result = 'done' | 'given-up' | Failure;

/** One subscription's messages in progress. Once it is given up, they are left for the broker to deliver again. */
export class Session {
  readonly gate: OutageGate;
  readonly suspects = new Suspects();
  readonly #exchanges = new InProgress();
  readonly #givingUp = new AbortController();
  /** By the broker's clock, where that shows. */
  readonly #startedAt: number;

  constructor(
    private readonly broker: Broker,
    private readonly subscribedOn: Connection,
    /** False for a plain topic subscription, whose messages exist nowhere else. */
    private readonly redelivers: boolean,
    /** Asked before each attempt, so that a message which waits out an outage gets a reload's new settings. */
    readonly currentPlan: () => ConsumerPlan,
  ) {
    const { log } = currentPlan();
    this.gate = new OutageGate((fault) =>
      fault
        ? log.warn(`paused until the target recovers: ${fault.message}`)
        : log.info('resumed: the target answers again'),
    );
    this.#startedAt = Date.now() + (subscribedOn.clockSkew ?? 0);
    setMaxListeners(0, this.#givingUp.signal);
  }

  get isGivenUp(): boolean {
    return this.#givingUp.signal.aborted;
  }

  /** How far a message may already have come. An earlier consumer may have passed it on, so that can be `unknown`. */
  reachedBefore({ redelivered, persistent, sentAt = Infinity }: ReceivedMessage): DeliveryState {
    // Only a stored message that is older than this subscription can have come through a restart of the broker.
    const mayBeUnmarked = this.subscribedOn.hidesRedeliveries || (persistent && sentAt < this.#startedAt);
    return redelivered || (this.redelivers && mayBeUnmarked) ? 'unknown' : 'not-sent';
  }

  /** The connection for replies and dead letters. It is a later one only if the message will never come again. */
  connection(): Connection {
    return this.redelivers ? this.subscribedOn : (this.broker.connection ?? this.subscribedOn);
  }

  /** Makes one attempt at a message, which `abortCalls` can end. */
  async run(request: Message, exchange: Exchange): Promise<Outcome> {
    // Gives back the memory that an earlier attempt counted.
    exchange.memory?.keep(request.body.length);
    const entry = this.#exchanges.add(exchange);
    try {
      return await this.currentPlan().handler(request, exchange);
    } finally {
      exchange.finish();
      this.#exchanges.remove(entry);
    }
  }

  /** Ends early when the session is given up. */
  async pause(milliseconds: number): Promise<void> {
    await pause(milliseconds, undefined, { signal: this.#givingUp.signal }).catch(() => undefined);
  }

  whenGivenUp(listener: () => void): void {
    this.#givingUp.signal.addEventListener('abort', listener, { once: true });
  }

  /** Starts no further attempt. Calls in progress run on. */
  giveUp(): void {
    this.#givingUp.abort();
    this.gate.releaseAll();
    this.suspects.releaseAll();
  }

  abortCalls(): void {
    this.giveUp();
    this.#exchanges.abortAll();
  }
}
