// The brokers of one test. A message goes to a stub if one takes it, and otherwise to the proxy that consumes it.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { matchesWildcard } from '../../config/messaging/destinations.js';
import type { Capabilities } from '../../config/messaging/protocols.js';
import type { JmsTarget } from '../../config/schema/jms-endpoints.js';
import type {
  BrokerMessage,
  Connection,
  ConsumeOptions,
  Destination,
  Receiver,
} from '../../endpoints/jms/connection.js';
import type { Exchange } from '../../proxy/exchange.js';
import { Fault } from '../../proxy/fault.js';
import type { Handler } from '../../proxy/handler.js';
import { IdSequence } from '../../proxy/ids.js';
import type { Call, Observed } from '../suite.js';
import { brokerMessageOf, observedOf } from './broker-messages.js';
import type { Stubs } from './stubs.js';

/** The call that a message is sent for. A reply and a dead letter have none. */
interface Sender {
  readonly target: JmsTarget;
  readonly exchange: Exchange;
  isOver: boolean;
}

const senders = new AsyncLocalStorage<Sender>();

export function noteSender(target: JmsTarget, send: Handler): Handler {
  return (request, exchange) => {
    const sender = { target, exchange, isOver: false };
    return senders.run(sender, () => send(request, exchange)).finally(() => (sender.isOver = true));
  };
}

interface Subscriber {
  readonly broker: string;
  readonly isLog: boolean;
  readonly options: ConsumeOptions;
  readonly receiver: Receiver;
}

/** In a binding key, `#` stands for any number of words, wherever it is. */
export function fits(pattern: string, name: string): boolean {
  const wanted = pattern.split('.');
  const words = name.split('.');
  if (!wanted.includes('#')) return matchesWildcard(pattern, name);
  // How many words the pattern so far may have covered, fewest first.
  let covered = [0];
  for (const part of wanted) {
    covered =
      part === '#'
        ? [...words.keys(), words.length].slice(covered[0] ?? Infinity)
        : covered.filter((at) => at < words.length && (part === '*' || part === words[at])).map((at) => at + 1);
  }
  return covered.includes(words.length);
}

function gets({ options, isLog }: Subscriber, { type, name, routingKey = '' }: Destination): boolean {
  const { source, binding } = options;
  if (type === 'exchange') return binding?.name === name && fits(binding.routingKey ?? '', routingKey);
  // A log is one thing, whether it is named as a queue or as a topic.
  return (isLog || source.type === type) && fits(source.name, name);
}

/** Of the subscribers that share a queue's messages, only the first gets one. */
function withoutRivals(subscribers: readonly Subscriber[]): Subscriber[] {
  const isSharing = ({ options, isLog }: Subscriber) => options.source.type === 'queue' && !(isLog && options.bookmark);
  const areRivals = (one: Subscriber, other: Subscriber) =>
    isSharing(one) && isSharing(other) && one.options.consumerGroup === other.options.consumerGroup;
  return subscribers.filter((one, index) => !subscribers.slice(0, index).some((other) => areRivals(one, other)));
}

export class StageBrokers {
  /** What proxies have answered to the test's own messages. */
  readonly replies: Observed[] = [];
  /** Messages that are on their way, or not yet acknowledged. */
  unsettled = 0;
  readonly #subscribers = new Set<Subscriber>();
  readonly #ids = new IdSequence();

  constructor(private readonly stubs: Stubs) {}

  connect(broker: string, { isLog = false }: Capabilities): Connection {
    let end!: (reason: Error) => void;
    const subscribe = (options: ConsumeOptions, receiver: Receiver) => {
      const subscriber = { broker, isLog, options, receiver };
      this.#subscribers.add(subscriber);
      return { close: () => Promise.resolve(void this.#subscribers.delete(subscriber)) };
    };
    return {
      server: "the test's broker",
      isOpen: true,
      messageIdPrefix: this.#ids.prefix,
      lost: new Promise((resolve) => (end = resolve)),
      send: (destination, message) => {
        const messageId = this.#ids.next();
        return { messageId, confirmed: this.#route(broker, destination, message, messageId) };
      },
      consume: (options, receiver) => Promise.resolve(subscribe(options, receiver)),
      openTemporaryQueue: (receiver) => {
        const address = { type: 'temporary-queue', name: this.#ids.next() } as const;
        return Promise.resolve({ ...subscribe({ source: address, prefetch: Infinity }, receiver), address });
      },
      countConsumers: () => Promise.resolve(undefined),
      close: () => Promise.resolve(end(new Error('closed'))),
    };
  }

  /** Gives the test's own message to the subscriptions that `isChosen` picks. */
  inject(
    destination: Destination,
    message: BrokerMessage,
    isChosen: (broker: string, options: ConsumeOptions) => boolean,
  ) {
    const takers = [...this.#subscribers].filter((one) => gets(one, destination) && isChosen(one.broker, one.options));
    void this.#deliver(takers, destination, message, this.#ids.next());
  }

  async #route(broker: string, to: Destination, message: BrokerMessage, messageId: string): Promise<void> {
    const sender = senders.getStore();
    const takers = this.#subscribersOf(broker, to);
    if (!sender) {
      const isParked = message.properties.replywayFormat !== undefined;
      if (takers.length === 0 && !isParked) this.replies.push(observedOf(message));
      return void this.#deliver(takers, to, message, messageId);
    }
    const { target, exchange } = sender;
    const seen = observedOf(message, target.contentTypeProperty);
    const facts = { ...seen.facts, broker, routingKey: to.routingKey };
    const call: Call = { ...seen, facts, kind: to.type as Call['kind'], name: to.name, target };
    const stub = this.stubs.take(call);
    if (!stub && takers.length === 0) throw this.stubs.miss(call);
    if (!stub) {
      const delivered = this.#deliver(takers, to, message, messageId);
      return void (message.replyTo && delivered.then(() => expireIfWaiting(sender)));
    }
    const { fault, replies = [{ body: Buffer.alloc(0), headers: {} }] } = await this.stubs.answer(stub, call, exchange);
    if (fault === 'unreachable') throw new Fault('broker-down', 'not-sent', `broker "${broker}" is not connected`);
    const { replyTo } = message;
    if (fault === 'lost') {
      // A call with a named reply queue waits on, since its request may have arrived.
      if (replyTo) void expireIfWaiting(sender);
      throw new Fault('broker-down', 'unknown', 'the connection to the broker was lost');
    }
    if (!replyTo) return fault && void exchange.abort('deadline');
    const correlationId = target.reply.correlation === 'message-id' ? messageId : (message.correlationId ?? messageId);
    for (const reply of fault ? [] : replies) {
      const answer = { ...brokerMessageOf(reply), correlationId };
      void this.#deliver(this.#subscribersOf(broker, replyTo), replyTo, answer, this.#ids.next());
    }
    void expireIfWaiting(sender);
  }

  #subscribersOf(broker: string, destination: Destination): Subscriber[] {
    return [...this.#subscribers].filter((one) => one.broker === broker && gets(one, destination));
  }

  /** Resolves once the message is acknowledged. */
  async #deliver(all: readonly Subscriber[], source: Destination, message: BrokerMessage, messageId: string) {
    const takers = withoutRivals(all);
    const give = async ({ options, receiver }: Subscriber) => {
      await nextTurn();
      await new Promise<void>((ack) => {
        // The test's clock skips waits, so a message neither is held back nor expires.
        receiver.onMessage({
          ...message,
          delay: undefined,
          timeToLive: undefined,
          messageId,
          source,
          redelivered: false,
          deliveryCount: 1,
          ack,
        });
        if (options.source.type === 'temporary-queue') ack();
      });
    };
    this.unsettled++;
    await senders.exit(() => Promise.all(takers.map(give)));
    this.unsettled--;
  }
}

/** Every reply that will come has been sent, so a call that still waits would wait until its deadline. */
async function expireIfWaiting(sender: Sender): Promise<void> {
  await nextTurn();
  await nextTurn();
  if (!sender.isOver) sender.exchange.abort('deadline');
}
