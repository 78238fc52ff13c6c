// The life of one proxy's subscription: taking messages, pausing, resizing and handing over.
import { waitAtMost } from '../../../proxy/durations.js';
import type { Fault } from '../../../proxy/fault.js';
import { noteGarbage } from '../../../proxy/memory/garbage.js';
import { Batches, type BatchPlan } from '../../schedule/batches.js';
import type { Broker } from '../broker.js';
import {
  openedIfSound,
  type Bookmark,
  type Connection,
  type ConsumeOptions,
  type ReceivedMessage,
  type Subscription,
} from '../connection.js';
import { deadLetterQueueOf, describeDestination } from '../../../config/messaging/destinations.js';
import { StandingSubscription } from '../standing-subscription.js';
import { consumeOptionsOf } from './consume-options.js';
import { Handover } from './handover.js';
import { warnOfJoinedQueue } from './joined-queue.js';
import { OrderedAcks } from './ordered-acks.js';
import { ReadAhead } from './read-ahead.js';
import { Session, type ConsumerPlan } from './session.js';
import { consumeOrStandBy } from './standby.js';
import { TakenMessages } from './taken-messages.js';
import { TopicFeed } from './topic-feed.js';
import { Trials } from './trials.js';
import { Window } from './window.js';

/** How long a stopping consumer waits for its notes of attempts to be erased from the broker. */
const ERASE_TIMEOUT = 2000;

const DROPPED_BY_BROKER =
  'the broker dropped them while the memory budget had no room; raise concurrency or limits.maxBuffered, or use "durable"';

/** The state of one subscription's deliveries. */
interface Feed {
  readonly session: Session;
  readonly readAhead: ReadAhead;
  readonly orderedAcks: OrderedAcks | undefined;
  readonly adjustPrefetch: () => void;
  /** Set once a message has found no room. It and all after it go back to the broker. */
  isFull: boolean;
}

/** Feeds one proxy from a queue or topic, as many messages at once as its concurrency allows. */
export class Consumer {
  #subscription: StandingSubscription | undefined;
  #session: Session | undefined;
  #stopping: Promise<void> = Promise.resolve();
  #stopWaiting: ((value: undefined) => void) | undefined;
  #isPaused = false;
  readonly #taken: TakenMessages;
  readonly #options: ConsumeOptions;
  /** False for a plain topic, whose messages the broker never delivers again. */
  readonly #redelivers: boolean;
  readonly #window: Window;
  readonly #trials: Trials;
  readonly #batches: Batches | undefined;
  #isResizing = false;
  /** How far a plain topic has been read, where it is a log. Reading goes on from there after a reconnection. */
  #bookmark: Bookmark | undefined;
  /** These two are set while a reload hands a plain topic from one consumer to the next. */
  #handover: Handover | undefined;
  #successor: Consumer | undefined;

  constructor(
    private readonly broker: Broker,
    public plan: ConsumerPlan,
    batches?: BatchPlan,
  ) {
    this.#options = consumeOptionsOf(plan.source);
    this.#window = new Window(this.#options.prefetch);
    this.#trials = new Trials(broker, () => this.plan);
    this.#taken = new TakenMessages(this.#options.prefetch, this.#trials);
    this.#redelivers = this.#options.source.type === 'queue' || this.#options.durable !== undefined;
    this.#batches =
      batches &&
      new Batches(batches, {
        isSubscribed: () => Boolean(this.#subscription?.opened),
        isBusy: () => this.#taken.size > 0,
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

  /** How many messages it has taken from the broker that wait for their turn. */
  get waiting(): number {
    return this.#taken.waiting;
  }

  /** Why it is not subscribed, though it should be. */
  get problem(): string | undefined {
    // A consumer with batches subscribes anew for each, so only a refusal counts.
    return this.#batches && !this.#subscription?.wasRefused ? undefined : this.#subscription?.problem;
  }

  get attempt(): Promise<void> {
    return this.#subscription?.attempt ?? Promise.resolve();
  }

  /**
   * Call it before `pause`, in the turn in which `successor` was made. A plain topic then has no gap between the two,
   * and the successor's messages cannot overtake those that are still in progress here.
   */
  handOverTo(successor: Consumer): void {
    if (this.#options.source.name !== successor.#options.source.name) return;
    if (this.#redelivers && successor.#redelivers) this.#taken.shareTurnsWith(successor.#taken);
    if (this.#redelivers || successor.#redelivers) return;
    if (this.broker.capabilities.isLog) return this.#passBookmarkTo(successor);
    if (!this.#subscription?.opened) return;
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
    const sessions = this.#taken.sessions();
    const unfinished = this.#redelivers ? 0 : sessions.filter(({ isGivenUp }) => !isGivenUp).length;
    if (unfinished > 0) this.#reportDropped(unfinished, 'they were not done by the end of shutdownGrace');
    for (const session of new Set(sessions)) session.abortCalls();
    this.#trials.passAll();
    this.#stopWaiting?.(undefined);
  }

  /** A log needs no overlap. This consumer stops at once, and its successor reads on from the same place. */
  #passBookmarkTo(successor: Consumer): void {
    if (!successor.broker.settings.url.some((url) => this.broker.settings.url.includes(url))) return;
    void this.pause();
    this.#taken.shareTurnsWith(successor.#taken);
    for (const [part, place] of this.#bookmark ?? []) successor.#bookmark?.set(part, place);
  }

  #subscribe(): void {
    if (this.#batches?.hasRoom === false) return;
    if (!this.#redelivers) this.#bookmark = new Map();
    this.#subscription = new StandingSubscription(this.broker, {
      what: describeDestination(this.#options.source),
      open: (connection, onEnded) => this.#open(connection, onEnded),
      onLost: () => {
        if (this.#redelivers) this.#session?.giveUp();
      },
    });
  }

  async #open(connection: Connection, onEnded: (reason: Fault) => void): Promise<Subscription> {
    // A consumer that reconnects while it lets its last calls finish would only hold messages that another could run.
    if (this.#redelivers && (this.#isPaused || this.#isResizing)) return { close: () => Promise.resolve() };
    const session = (this.#session = new Session(this.broker, connection, this.#redelivers, () => this.plan));
    session.whenGivenUp(() => this.#taken.dropWaiting(session));
    void this.#trials.flush();
    void warnOfJoinedQueue(connection, this.plan);
    if (connection.prepareForLetters) await connection.prepareForLetters(deadLetterQueueOf(this.plan.source));
    const options = { ...this.#options, prefetch: this.#window.size, bookmark: this.#bookmark };
    const { traits } = connection;
    const feed: Feed = {
      session,
      readAhead: new ReadAhead(options.prefetch),
      orderedAcks: options.durable !== undefined && traits?.storesOnlyLastAck ? new OrderedAcks() : undefined,
      adjustPrefetch: () => this.#adjustPrefetch(feed),
      isFull: false,
    };
    const onMessage = (received: ReceivedMessage) => this.#receive(received, feed);
    const receiver = {
      onMessage,
      onEnded,
      maxBody: () => this.plan.limits.maxBody,
      longestAttempt: () => this.plan.timeout,
    };
    if (!this.#redelivers && traits?.dropsTopicBacklog) {
      const budget = () => this.plan.budget;
      const onDropped = (count: number) => this.#reportDropped(count, DROPPED_BY_BROKER);
      const onAbandoned = (count: number) => {
        // After a reload, the successor has had them.
        if (!this.#successor) this.#reportDropped(count, 'they still waited at the broker when the subscription ended');
      };
      return new TopicFeed(connection, options, { ...receiver, budget, onDropped, onAbandoned }).open();
    }
    const subscription = await (options.exclusive && !traits?.keepsStandbys
      ? consumeOrStandBy(connection, options, receiver, this.plan.log)
      : connection.consume(options, receiver));
    feed.readAhead.subscription = subscription;
    this.#adjustPrefetch(feed);
    return subscription;
  }

  /** Takes a message, or leaves it for the broker to deliver again. */
  #receive(delivered: ReceivedMessage, feed: Feed): void {
    if (this.#handover?.isRepeat(delivered, this)) return delivered.ack();
    const { session, orderedAcks } = feed;
    const unopened = orderedAcks ? orderedAcks.track(delivered) : delivered;
    const { budget, limits, retry } = this.plan;
    if (feed.isFull || session.isGivenUp || this.#batches?.takes(unopened.deliveryCount, retry.deliveries) === false)
      return noteGarbage(unopened.body.length, 1);
    const received = openedIfSound(unopened, limits.maxBody);
    const bytes = Math.min(received.body.length, limits.maxBody, budget.limit);
    // A plain topic's message exists nowhere else, and so cannot be given back.
    feed.isFull = this.#redelivers && !this.#window.admits(bytes, this.#taken.size, budget);
    if (feed.isFull) return void this.#resize(session, bytes);
    this.#batches?.countMessage();
    feed.readAhead.noteSize(bytes);
    this.#taken.add(received, session, feed.adjustPrefetch);
  }

  #adjustPrefetch({ session, readAhead, orderedAcks, isFull }: Feed): void {
    if (!this.#redelivers || isFull || session.isGivenUp) return;
    readAhead.adjust(this.#taken.behindGroups, orderedAcks?.heldBack ?? 0, this.plan.budget);
  }

  #reportDropped(count: number, reason: string): void {
    const { events, log, proxy } = this.plan;
    log.warn({ count }, `lost ${count} messages of ${describeDestination(this.#options.source)}: ${reason}`);
    events.emit('dropped', { proxy, count });
  }

  /** Lets the messages in progress finish, gives the others back, and subscribes again once there is room for one. */
  async #resize(session: Session, bytes: number): Promise<void> {
    await waitAtMost(this.plan.timeout, this.#taken.whenSettled());
    await this.attempt;
    const subscription = this.#subscription;
    if (!subscription || this.#session !== session) return;
    this.#subscription = undefined;
    this.#isResizing = true;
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
    await this.#taken.whenSettled();
    const subscription = this.#subscription;
    this.#subscription = undefined;
    await (subscription ? (this.#stopping = this.#drain(subscription)) : this.#stopping);
  }

  /** Resolves once the successor is subscribed, and this consumer has worked off its own backlog. */
  async #overlap(successor: Consumer): Promise<void> {
    const { timeout } = this.plan;
    await waitAtMost(timeout, successor.attempt);
    await this.#handover?.caughtUp(() => this.#taken.size > 0 && !this.#session?.isGivenUp, timeout);
  }

  /** Closes a subscription, and resolves once the messages that were taken from it are done. */
  async #drain(subscription: StandingSubscription): Promise<void> {
    const aborted = new Promise((resolve) => (this.#stopWaiting = resolve));
    if (this.#successor) await Promise.race([this.#overlap(this.#successor), aborted]);
    // An acknowledgement needs its subscription, so that closes last, unless what it still delivers would be lost.
    if (this.#redelivers) this.#session?.giveUp();
    else await subscription.close();
    this.#askForNoMore(subscription);
    if (this.#successor) this.#handover?.end();
    await Promise.race([this.#taken.whenSettled(), aborted]);
    await Promise.all([subscription.close(), waitAtMost(ERASE_TIMEOUT, this.#trials.flush())]);
  }

  /**
   * Keeps a queue from sending more to a subscription that only waits to close. ActiveMQ would put those messages back
   * behind others that wait to be delivered again, and so a group would lose its order.
   */
  #askForNoMore({ opened }: StandingSubscription): void {
    if (this.#options.source.type === 'queue' && !this.broker.capabilities.isLog) opened?.setPrefetch?.(0);
  }
}
