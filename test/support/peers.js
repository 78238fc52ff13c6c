import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { createInterface } from 'node:readline';
import amqp from 'amqplib';
import { until } from './processes.js';

const destinationOf = (to) => (typeof to === 'string' ? { queue: to } : to);

/**
 * The other party on a broker. A destination is a queue's name, `{ topic }`, or a message's `replyTo`. A message has
 * one of `text`, `bytes`, `map`, `object`, `stream` and `bodiless`, and any of `properties`, `correlationId`, `replyTo`,
 * `persistent`, `priority`, `timeToLive`, `type` and `compressed`.
 */
class Peer {
  /** What went wrong in listeners, which no caller awaits. */
  errors = [];

  /** Consumes a destination into a list. `next()` takes its messages one by one. */
  async collect(from, options) {
    const messages = [];
    let taken = 0;
    const stop = await this.listen(from, (message) => messages.push(message), options);
    const next = async () => {
      const index = taken++;
      return until(() => messages[index], `message ${index + 1} on ${JSON.stringify(from)} ${this.errors}`);
    };
    return { messages, next, stop };
  }

  /** Replies with what `answer` gives, by the correlation id or else the message id unless it says otherwise. */
  serve(from, answer, options) {
    const reply = async (request) => {
      const message = await answer(request);
      if (message)
        await this.send(request.replyTo, { correlationId: request.correlationId ?? request.messageId, ...message });
    };
    return this.listen(from, (request) => reply(request).catch((error) => this.errors.push(error)), options);
  }

  /** A requester with one temporary queue. `call` resolves with the first reply that is correlated to its request. */
  async requester() {
    const replyTo = await this.temporaryQueue();
    const { messages: replies } = await this.collect(replyTo);
    const call = async (to, message) => {
      const messageId = await this.send(to, { replyTo, ...message });
      const id = message.correlationId ?? messageId;
      return until(
        () => replies.find(({ correlationId }) => correlationId === id),
        `the reply to ${id} ${this.errors}`,
      );
    };
    return { call, replies, replyTo };
  }
}

const withBytes = (message) =>
  message.bytes === undefined ? message : { ...message, bytes: Buffer.from(message.bytes, 'base64') };

/** Drives the broker's own Java JMS client. */
class JavaPeer extends Peer {
  #socket;
  #ids = 0;
  #answers = new Map();
  #listeners = new Map();

  constructor(socket, statsPort) {
    super();
    this.#socket = socket.setNoDelay(true).on('error', (error) => this.errors.push(error));
    this.statsPort = statsPort;
    createInterface(socket)
      .on('error', () => undefined)
      .on('line', (line) => this.#receive(JSON.parse(line)));
    socket.on('close', () => this.#answers.forEach((answer) => answer({ error: 'the Java client has gone' })));
  }

  #receive(event) {
    const { listener, message, error, id } = event;
    if (listener === undefined) this.#answers.get(id)(event);
    else if (error) this.errors.push(new Error(error));
    else this.#listeners.get(listener)?.(withBytes(message));
  }

  #ask(command, id = ++this.#ids) {
    this.#socket.write(`${JSON.stringify({ ...command, id })}\n`);
    return new Promise((resolve, reject) =>
      this.#answers.set(id, ({ result, error }) => {
        this.#answers.delete(id);
        if (error) reject(new Error(error));
        else resolve(result);
      }),
    );
  }

  /** JMS brokers create a queue when it is first used. */
  async declare() {}

  temporaryQueue() {
    return this.#ask({ do: 'temporaryQueue' });
  }

  /** Resolves with the message id. */
  send(to, message) {
    const { bytes, replyTo } = message;
    return this.#ask({
      ...message,
      do: 'send',
      to: destinationOf(to),
      replyTo: destinationOf(replyTo),
      bytes: bytes?.toString('base64'),
    });
  }

  /** The frame in which ActiveMQ would deliver a message, by the Java client's own codec. */
  async marshal(message) {
    const frame = await this.#ask({ ...message, do: 'marshal', bytes: message.bytes?.toString('base64') });
    return Buffer.from(frame, 'base64');
  }

  /** The `message` or `command` that the same codec reads from a frame, and the `frame` that it writes for it. */
  async unmarshal(frame) {
    const { message, command, frame: again } = await this.#ask({ do: 'unmarshal', frame: frame.toString('base64') });
    return { message: message && withBytes(message), command, frame: Buffer.from(again, 'base64') };
  }

  /** Resolves with the function that stops listening. */
  async listen(from, onMessage, options) {
    const listener = ++this.#ids;
    this.#listeners.set(listener, onMessage);
    await this.#ask({ do: 'listen', from: destinationOf(from), ...options }, listener);
    return () => this.#ask({ do: 'stop', listener });
  }

  /** Sends each body back, without leaving Java. */
  async echo(from, options) {
    const listener = await this.#ask({ do: 'echo', from: destinationOf(from), ...options });
    return () => this.#ask({ do: 'stop', listener });
  }

  /** `messages` and `consumers` of a queue, and the names of the broker's `temporaryQueues`. */
  async stats(queue = '-') {
    return (await fetch(`http://127.0.0.1:${this.statsPort}/${queue}`)).json();
  }

  async close() {
    if (!this.#socket.closed) await new Promise((resolve) => this.#socket.end().on('close', resolve));
  }
}

class RabbitPeer extends Peer {
  constructor(model, channel) {
    super();
    this.model = model.on('error', (error) => this.errors.push(error));
    this.channel = channel.on('error', (error) => this.errors.push(error));
  }

  async declare(queue) {
    await this.channel.assertQueue(queue, { durable: true });
  }

  async temporaryQueue() {
    const { queue } = await this.channel.assertQueue('', { exclusive: true });
    return { queue, address: queue };
  }

  async send(to, { text = '', bytes, properties, replyTo, timeToLive, ...fixed }) {
    const { queue, topic, exchange = topic ? 'amq.topic' : '', routingKey = topic ?? queue } = destinationOf(to);
    const messageId = randomUUID();
    const options = {
      messageId,
      contentType: bytes || properties?.contentType ? undefined : 'text/plain',
      ...fixed,
      headers: properties,
      replyTo: destinationOf(replyTo)?.queue,
      expiration: timeToLive && String(timeToLive),
    };
    await new Promise((resolve, reject) =>
      this.channel.publish(exchange, routingKey, bytes ?? Buffer.from(text), options, (error) =>
        error ? reject(error) : resolve(),
      ),
    );
    return messageId;
  }

  async listen(from, onMessage) {
    const { topic, address, queue = (await this.temporaryQueue()).queue } = destinationOf(from);
    if (topic) await this.channel.bindQueue(queue, 'amq.topic', topic);
    else if (!address) await this.declare(queue);
    const describe = ({ content, properties: { headers = {}, replyTo, deliveryMode, expiration, ...fixed } }) => ({
      ...fixed,
      ...(/^text\/|xml|json/.test(fixed.contentType) ? { text: content.toString() } : { bytes: content }),
      properties: headers,
      replyTo: replyTo && { queue: replyTo, address: replyTo, isTemporary: replyTo.startsWith('amq.gen') },
      persistent: deliveryMode === 2,
      timeToLive: expiration && Number(expiration),
    });
    const { consumerTag } = await this.channel.consume(queue, (message) => message && onMessage(describe(message)), {
      noAck: true,
    });
    return () => this.channel.cancel(consumerTag);
  }

  echo(from, { correlation } = {}) {
    return this.serve(
      from,
      ({ text, bytes, contentType, replyTo, messageId }) =>
        replyTo && { text, bytes, contentType, ...(correlation === 'message-id' && { correlationId: messageId }) },
    );
  }

  /** `messages` leaves out those that a consumer holds. Undefined counts mean that there is no such queue. */
  async stats(queue) {
    const channel = (await this.model.createChannel()).on('error', () => undefined);
    const found = await channel
      .checkQueue(queue)
      .catch(({ code }) => (code === 405 ? { consumerCount: 1 } : undefined));
    await channel.close().catch(() => undefined);
    return { messages: found?.messageCount, consumers: found?.consumerCount };
  }

  close() {
    return this.model.close().catch(() => undefined);
  }
}

export async function connectPeer({ amqp091, peer, stats }) {
  if (amqp091) {
    const model = await amqp.connect(`amqp://127.0.0.1:${amqp091}`, { noDelay: true });
    return new RabbitPeer(model, await model.createConfirmChannel());
  }
  const socket = connect(peer, '127.0.0.1');
  await once(socket, 'connect');
  return new JavaPeer(socket, stats);
}
