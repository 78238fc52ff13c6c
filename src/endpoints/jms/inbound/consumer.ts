import { waitAtMost } from '../../../proxy/durations.js';
import type { Fault } from '../../../proxy/fault.js';
import { noteGarbage } from '../../../proxy/garbage.js';
import { Lease } from '../../../proxy/memory.js';
import { Batches, type BatchPlan } from '../../schedule/batches.js';
import { Roster } from '../../../proxy/roster.js';
import type { Broker } from '../broker.js';
import {
  openedIfSound,
  type Connection,
  type ConsumeOptions,
  type ReceivedMessage,
  type Subscription,
} from '../connection.js';
import { describeDestination, destinationOf } from '../../../config/messaging/destinations.js';
import { StandingSubscription } from '../standing-subscription.js';
import type { JmsSource } from '../../../config/schema/jms-endpoints.js';
import { Handover } from './handover.js';
import { Session, type ConsumerPlan } from './session.js';
import { settle } from './settle.js';
import { Window } from './window.js';

/** What a source asks of its broker. A reload keeps a consumer for which this is unchanged. */
export function consumeOptionsOf(source: JmsSource): ConsumeOptions {
  const { exchange, routingKey, queue, declareExchange, batches } = 'queue' in source ? source : {};
  return {
    source: destinationOf(source),
    prefetch: Math.min(source.concurrency, batches?.size ?? Infinity),
    selector: source.selector,
    durable: 'topic' in source ? source.durable : undefined,
    binding:
      exchange === undefined
        ? undefined
        : { type: 'exchange', name: exchange, routingKey: routingKey ?? queue, declareExchange },
  };
}

/** Feeds one proxy from a queue or topic, as many messages at once as its concurrency allows. */
export class Consumer {
  #subscription: StandingSubscription | undefined;
  #session: Session | undefined;
  #stopping: Promise<void> = Promise.resolve();
  #stopWaiting: ((value: undefined) => void) | undefined;
  #isPaused = false;
  /** Messages in progress, each with its session, which may be an earlier one. */
  readonly #inProgress = new Roster<{ readonly work: Promise<void>; readonly session: Session }>();
  readonly #options: ConsumeOptions;
  readonly #redelivers: boolean;
  readonly #window: Window;
  readonly #batches: Batches | undefined;
  #isResizing = false;
  #handover: Handover | undefined;
  #successor: Consumer | undefined;

  constructor(
    private readonly broker: Broker,
    public plan: ConsumerPlan,
    batches?: BatchPlan,
  ) {
    this.#options = consumeOptionsOf(plan.source);
    this.#window = new Window(this.#options.prefetch);
    this.#redelivers = this.#options.source.type === 'queue' || this.#options.durable !== undefined;
    this.#batches =
      batches &&
      new Batches(batches, {
        isSubscribed: () => Boolean(this.#subscription?.opened),
        isBusy: () => this.#inProgress.size > 0,
        subscribe: () => void (this.#isResizing || this.#subscribe()),
        unsubscribe: () => this.#endBatch(),
      });
    if (this.#batches) this.#batches.start();
    else this.#subscribe();
  }

  /** `waiting` means that the target is down or the memory budget is full, and that consumption resumes by itself. */
  get state(): 'consuming' | 'waiting' | 'scheduled' | 'paused' | 'down' {
    if (this.#isPaused) return 'paused';
    if (this.#isResizing) return 'waiting';
    if (!this.#subscription?.opened) return this.#batches && !this.problem ? 'scheduled' : 'down';
    return this.#session?.gate.isShut ? 'waiting' : 'consuming';
  }

  /** Why it is not subscribed, though it should be. */
  get problem(): string | undefined {
    // A batch subscribes often, and that moment is no problem.
    return this.#batches && !this.#subscription?.wasRefused ? undefined : this.#subscription?.problem;
  }

  get attempt(): Promise<void> {
    return this.#subscription?.attempt ?? Promise.resolve();
  }

  /** Call it before `pause`, in the turn in which `successor` was made. A topic then has no gap between the two. */
  handOverTo(successor: Consumer): void {
    const isSameTopic = this.#options.source.name === successor.#options.source.name;
    if (this.#redelivers || successor.#redelivers || !isSameTopic || !this.#subscription?.opened) return;
    this.#handover = successor.#handover = new Handover(this, this.broker.connection?.clockSkew);
    this.#successor = successor;
  }

  /** Takes no more messages, lets those in progress finish, and returns the rest to the broker. */
  pause(): Promise<void> {
    const subscription = this.#subscription;
    this.#subscription = undefined;
    this.#isPaused = true;
    this.#batches?.stop();
    if (subscription) this.#stopping = this.#drain(subscription);
    return this.#stopping;
  }

  async resume(): Promise<void> {
    this.#isPaused = false;
    await this.#stopping;
    if (!this.#isPaused) this.#batches?.start();
    if (this.state === 'down' && !this.#subscription) this.#subscribe();
    await this.attempt;
  }

  /** Ends the wait of `pause`, and leaves the messages in progress to the broker. */
  abortCalls(): void {
    for (const session of new Set(this.#inProgress.items().map(({ session }) => session))) session.abortCalls();
    this.#stopWaiting?.(undefined);
  }

  #subscribe(): void {
    if (this.#batches?.hasRoom === false) return;
    this.#subscription = new StandingSubscription(this.broker, {
      what: describeDestination(this.#options.source),
      open: (connection, onEnded) => this.#open(connection, onEnded),
      onLost: () => {
        if (this.#redelivers) this.#session?.giveUp();
      },
    });
  }

  #open(connection: Connection, onEnded: (reason: Fault) => void): Promise<Subscription> {
    const session = (this.#session = new Session(this.broker, connection, this.#redelivers, () => this.plan));
    if (this.#isPaused && this.#redelivers) session.giveUp();
    const lastOfGroup = new Map<string, Promise<void>>();
    let isFull = false;
    const onMessage = (sealed: ReceivedMessage) => {
      if (this.#handover?.isRepeat(sealed, this)) return sealed.ack();
      const { budget, limits, retry } = this.plan;
      if (isFull || this.#batches?.takes(sealed.deliveryCount, retry.deliveries) === false)
        return noteGarbage(sealed.body.length, 1);
      const received = openedIfSound(sealed, limits.maxBody);
      const bytes = Math.min(received.body.length, limits.maxBody, budget.limit);
      // A plain topic's message exists nowhere else, and so cannot be given back.
      isFull = this.#redelivers && !session.isGivenUp && !this.#window.admits(bytes, this.#inProgress.size, budget);
      if (isFull) return void this.#resize(session, bytes);
      this.#batches?.countMessage();
      const memory = new Lease(budget);
      memory.add(received.body.length);
      const expiresAt = performance.now() + (received.timeToLive ?? Infinity);
      const run = () =>
        session.isGivenUp ? Promise.resolve() : settle(received, expiresAt, memory, this.plan, session);
      const start = () => session.suspects.run(received.deliveryCount, run);
      // The messages of a group were promised to one consumer in order, so they must not overtake each other here.
      const { group } = received;
      const before = group === undefined ? undefined : lastOfGroup.get(group);
      const end = () => {
        memory.release();
        this.#inProgress.remove(entry);
        if (group !== undefined && lastOfGroup.get(group) === work) lastOfGroup.delete(group);
      };
      const work: Promise<void> = (before ? before.then(start) : start()).then(end, (error: unknown) => {
        this.plan.log.error({ err: error }, 'a message is held after an internal error');
        end();
      });
      const entry = this.#inProgress.add({ work, session });
      if (group !== undefined) lastOfGroup.set(group, work);
    };
    return connection.consume({ ...this.#options, prefetch: this.#window.size }, { onMessage, onEnded });
  }

  /** Lets the messages in progress finish, gives the others back, and subscribes again once there is room for one. */
  async #resize(session: Session, bytes: number): Promise<void> {
    await waitAtMost(this.plan.timeout, this.#whenIdle());
    await this.attempt;
    const subscription = this.#subscription;
    if (!subscription || this.#session !== session) return;
    [this.#subscription, this.#isResizing] = [undefined, true];
    this.plan.log.info(`takes ${this.#window.size} messages at once, by the room in its memory budget`);
    await (this.#stopping = this.#drain(subscription));
    await this.#window.awaitRoom(
      bytes,
      () => this.plan.budget,
      () => !this.#isPaused,
    );
    this.#isResizing = false;
    if (!this.#isPaused) this.#subscribe();
  }

  async #endBatch(): Promise<void> {
    await this.#whenIdle();
    const subscription = this.#subscription;
    this.#subscription = undefined;
    await (subscription ? (this.#stopping = this.#drain(subscription)) : this.#stopping);
  }

  #whenIdle(): Promise<unknown> {
    return Promise.all(this.#inProgress.items().map(({ work }) => work));
  }

  async #overlap(successor: Consumer): Promise<void> {
    const { timeout } = this.plan;
    await waitAtMost(timeout, successor.attempt);
    await this.#handover?.caughtUp(() => this.#inProgress.size > 0 && !this.#session?.isGivenUp, timeout);
  }

  async #drain(subscription: StandingSubscription): Promise<void> {
    const aborted = new Promise((resolve) => (this.#stopWaiting = resolve));
    if (this.#successor) await Promise.race([this.#overlap(this.#successor), aborted]);
    // An acknowledgement needs its subscription, so that closes last, unless what it still delivers would be lost.
    if (this.#redelivers) this.#session?.giveUp();
    else await subscription.close();
    if (this.#successor) this.#handover?.end();
    await Promise.race([this.#whenIdle(), aborted]);
    await subscription.close();
  }
}
