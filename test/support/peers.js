import { randomUUID } from 'node:crypto';
import amqp from 'amqplib';
import { connectToJava } from './java-client.js';
import { KafkaPeer } from './kafka-peer.js';
import { Peer } from './peer.js';

const destinationOf = (to) => (typeof to === 'string' ? { queue: to } : to);

const withBytes = (message) =>
  message.bytes === undefined ? message : { ...message, bytes: Buffer.from(message.bytes, 'base64') };

/** Drives the broker's own Java JMS client. */
class JavaPeer extends Peer {
  #java;

  constructor(java, statsPort) {
    super(java.errors);
    this.#java = java;
    this.statsPort = statsPort;
  }

  /** JMS brokers create a queue when it is first used. */
  async declare() {}

  temporaryQueue() {
    return this.#java.ask({ do: 'temporaryQueue' });
  }

  /** Resolves with the message id. */
  send(to, message) {
    const { bytes, replyTo } = message;
    return this.#java.ask({
      ...message,
      do: 'send',
      to: destinationOf(to),
      replyTo: destinationOf(replyTo),
      bytes: bytes?.toString('base64'),
    });
  }

  /** The frame in which ActiveMQ would deliver a message, by the Java client's own codec. */
  async marshal(message) {
    const frame = await this.#java.ask({ ...message, do: 'marshal', bytes: message.bytes?.toString('base64') });
    return Buffer.from(frame, 'base64');
  }

  /** The `message` or `command` that the same codec reads from a frame, and the `frame` that it writes for it. */
  async unmarshal(frame) {
    const {
      message,
      command,
      frame: again,
    } = await this.#java.ask({ do: 'unmarshal', frame: frame.toString('base64') });
    return { message: message && withBytes(message), command, frame: Buffer.from(again, 'base64') };
  }

  /** Resolves with the function that stops listening. */
  listen(from, onMessage, options) {
    const command = { do: 'listen', from: destinationOf(from), ...options };
    return this.#java.start(command, (message) => onMessage(withBytes(message)));
  }

  /** Sends each body back, without leaving Java. */
  echo(from, options) {
    return this.#java.start({ do: 'echo', from: destinationOf(from), ...options });
  }

  /** `messages` and `consumers` of a queue, and the names of the broker's `temporaryQueues`. */
  async stats(queue = '-') {
    return (await fetch(`http://127.0.0.1:${this.statsPort}/${queue}`)).json();
  }

  close() {
    return this.#java.close();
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

export async function connectPeer({ amqp091, kafka, peer, stats }) {
  if (amqp091) {
    const model = await amqp.connect(`amqp://127.0.0.1:${amqp091}`, { noDelay: true });
    return new RabbitPeer(model, await model.createConfirmChannel());
  }
  const java = await connectToJava(peer);
  return kafka ? new KafkaPeer(java) : new JavaPeer(java, stats);
}
