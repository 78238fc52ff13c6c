// Receives the replies to many calls at one destination.
import { canonicalId } from '../../../config/messaging/message-ids.js';
import type { Exchange } from '../../../proxy/exchange.js';
import { Fault } from '../../../proxy/fault.js';
import type { Broker } from '../broker.js';
import type { Bookmark, Connection, ReceivedMessage, Destination, Subscription } from '../connection.js';
import { describeDestination } from '../../../config/messaging/destinations.js';
import { StandingSubscription } from '../standing-subscription.js';
import { CallTable } from './call-table.js';
import type { Call, ReplyRoute } from './call.js';
import { LogSearch } from './log-search.js';
import { OrphanSweeper } from './orphan-sweeper.js';
import { Relay } from './relay.js';
import type { ReplyQueue } from './reply-queue.js';
import { Selections } from './selections.js';
import { correlationIdContains, isReplywayId } from './selectors.js';
import { consumeAlone } from './sole-consumer.js';
import type { Stray, Strays } from './strays.js';
import { UsedIds } from './used-ids.js';

interface NamedReplies {
  readonly destination: Destination;
  readonly exclusive: boolean;
}

const UNSTORED: Stray = { reason: 'unusable', detail: 'the store of results did not take it' };
const STALE: Stray = { reason: 'late', detail: 'it is older than the call that now has its correlation id' };

/** It is large, because strays that cannot be parked stay unacknowledged and must leave room for replies. */
const PREFETCH = 10_000;
/**
 * How many replies may come at once: twice the calls that a proxy takes by default, since all may be answered together.
 */
const REPLY_BURST = 32_768;

/** One reply destination for any number of calls, told apart by id: a temporary queue, or a named queue or topic. */
export class MultiplexedReplies implements ReplyQueue {
  readonly description: string;
  readonly #calls = new CallTable();
  readonly #usedIds = new UsedIds();
  readonly #subscription: StandingSubscription<Subscription & { route: ReplyRoute }>;
  readonly #sweeper: OrphanSweeper | undefined;
  readonly #logSearch: LogSearch | undefined;
  readonly #relay: Relay | undefined;
  readonly #selections: Selections | undefined;
  readonly #bookmark: Bookmark = new Map();
  /** Message-id prefixes of this and earlier connections, for as long as a call waits on one. */
  #prefixes: string[] = [];

  constructor(
    private readonly broker: Broker,
    private readonly strays: Strays,
    private readonly named?: NamedReplies,
  ) {
    this.description = named ? describeDestination(named.destination) : 'a temporary queue';
    if (named && broker.capabilities.isLog) this.#logSearch = new LogSearch(broker, named.destination);
    else if (named?.destination.type === 'queue' && !named.exclusive) {
      const takeOwn = (connection: Connection, reply: ReceivedMessage) =>
        this.#isOwn(reply) && (this.#receive(connection, named.destination, reply), true);
      const sweeper = new OrphanSweeper(broker, named.destination, strays, this.#calls, takeOwn);
      this.#sweeper = sweeper;
      this.#relay = new Relay(broker, named.destination, { takeOwn, takeUnclaimed: sweeper.moveAside.bind(sweeper) });
      this.#selections = new Selections(broker, named.destination, (connection, reply, isStale) => {
        if (isStale) void strays.handle(connection, named.destination, reply, STALE);
        else this.#deliver(connection, named.destination, reply);
      });
    }
    this.#subscription = new StandingSubscription(broker, {
      what: `replies on ${this.description}`,
      open: (connection, onEnded) => this.#open(connection, onEnded),
      onLost: () => this.#failCallsWithoutQueue(),
    });
  }

  get pending(): number {
    return this.#calls.size;
  }

  get problem(): string | undefined {
    const isFullOfStrays = this.named && this.strays.held >= PREFETCH;
    return (
      this.#subscription.problem ??
      (isFullOfStrays ? `${this.description} is full of replies that cannot be parked` : undefined)
    );
  }

  get attempt(): Promise<void> {
    return this.#subscription.attempt;
  }

  configure(lateQueue: string | undefined, timeout: number): void {
    this.strays.lateQueue = lateQueue;
    (this.#sweeper ?? this.#logSearch)?.allowFor(timeout);
  }

  route(exchange: Exchange): ReplyRoute | Promise<ReplyRoute> {
    this.broker.connected();
    if (this.#subscription.opened) return this.#subscription.opened.route;
    return exchange.race(this.attempt, 'not-sent', 'reply queue').then(() => {
      const { opened, problem } = this.#subscription;
      if (!opened) throw new Fault('broker-down', 'not-sent', 'the reply queue is not ready', problem);
      return opened.route;
    });
  }

  async close(): Promise<void> {
    await Promise.all([
      (this.#sweeper ?? this.#logSearch)?.close(),
      this.#selections?.close(),
      this.#subscription.close(),
    ]);
    await this.#relay?.close();
    this.#calls.close();
    this.strays.close();
  }

  /** Throws a Fault if a reply with a caller's own id could be taken for another call's. */
  #admit(callersId: string): void {
    // On a shared queue, it could also be another instance's.
    const isShared = this.named?.destination.type === 'queue' && !this.named.exclusive;
    if (this.#prefixes.some((prefix) => callersId.includes(prefix)) || (isShared && isReplywayId(callersId))) {
      throw new Fault('bad-request', 'not-sent', "the correlation id has the form of this bridge's own ids");
    }
    if (this.#calls.isAwaited(callersId) || this.#selections?.isReserved(callersId)) {
      throw new Fault('duplicate', 'not-sent', 'an earlier request with this correlation id is still unanswered');
    }
    this.#usedIds.assertFree(callersId);
  }

  async #open(connection: Connection, onEnded: (reason: Fault) => void) {
    const waitedOn = [...this.#calls.calls()].flatMap((call) => call.ids);
    const inUse = this.#prefixes.filter((prefix) => waitedOn.some((id) => id.includes(prefix)));
    const current = [
      this.broker.correlationIds.prefix,
      canonicalId(connection.messageIdPrefix ?? this.broker.correlationIds.prefix),
    ];
    this.#prefixes = [...new Set([...current, ...inUse])];

    let replyTo = this.named?.destination ?? { type: 'temporary-queue', name: '' };
    const receiver = { onMessage: (reply: ReceivedMessage) => this.#receive(connection, replyTo, reply), onEnded };
    let subscription: Subscription;
    if (this.named) {
      const { exclusive } = this.named;
      const selector =
        !exclusive && this.broker.capabilities.selectors ? correlationIdContains(this.#prefixes) : undefined;
      const options = { source: replyTo, prefetch: PREFETCH, selector, exclusive, bookmark: this.#bookmark };
      const isAlone = exclusive && replyTo.type === 'queue';
      subscription = await (isAlone
        ? consumeAlone(connection, options, receiver)
        : connection.consume(options, receiver));
      this.#sweeper?.sweep();
    } else {
      const queue = (subscription = await connection.openTemporaryQueue(receiver, REPLY_BURST));
      replyTo = queue.address;
    }
    const route: ReplyRoute = {
      connection,
      replyTo,
      isDurable: replyTo.type === 'queue',
      admit: (callersId) => this.#admit(canonicalId(callersId)),
      select: this.#selections?.reserve.bind(this.#selections),
      add: (call) => {
        this.#calls.add(call);
        if (call.callersId !== undefined) this.#selections?.add(call, call.callersId);
      },
      remove: (call) => {
        this.#calls.remove(call);
        if (call.callersId === undefined) return;
        this.#selections?.remove(call);
        if (call.delivery !== 'not-sent') this.#usedIds.add(canonicalId(call.callersId), call.exchange);
      },
      explainSilence: (call) => this.#calls.explainSilence(call),
    };
    return { route, close: () => subscription.close() };
  }

  #isOwn({ correlationId }: ReceivedMessage): boolean {
    return this.#prefixes.some((prefix) => correlationId?.includes(prefix));
  }

  #receive(connection: Connection, from: Destination, reply: ReceivedMessage): void {
    // Another instance's reply comes only from a log or a topic with no selectors, and that instance has its own copy.
    if (this.named?.exclusive === false && !this.#isOwn(reply) && !this.#hasCallersId(reply)) reply.ack();
    else this.#deliver(connection, from, reply);
  }

  #hasCallersId({ correlationId }: ReceivedMessage): boolean {
    return correlationId !== undefined && this.#calls.isAwaited(canonicalId(correlationId));
  }

  #deliver(connection: Connection, from: Destination, reply: ReceivedMessage): void {
    const kept = this.named && this.#calls.callFor(reply)?.exchange.options.replyKept;
    const stray = this.#calls.deliver(reply);
    if (stray) void this.strays.handle(connection, from, reply, stray);
    else if (kept)
      void kept.then((isStored) => (isStored ? reply.ack() : this.strays.handle(connection, from, reply, UNSTORED)));
    else reply.ack();
  }

  /** Fails the waiting calls when the subscription is lost, unless a named queue keeps their replies meanwhile. */
  #failCallsWithoutQueue(): void {
    if (this.named?.destination.type === 'queue') return;
    for (const call of this.#calls.calls()) call.fail(lostReplyQueue(this.broker, call));
  }
}

export function lostReplyQueue(broker: Broker, call: Call): Fault {
  return new Fault('broker-down', call.delivery, `the reply queue on broker "${broker.name}" was lost`);
}
