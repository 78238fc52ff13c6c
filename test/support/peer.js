// What the peers of all brokers share.
import { until } from './processes.js';

/**
 * The other party on a broker. A destination is a queue's name, `{ topic }`, or a message's `replyTo`. A message has
 * one of `text`, `bytes`, `map`, `object`, `stream` and `bodiless`, and any of `properties`, `correlationId`, `replyTo`,
 * `persistent`, `priority`, `timeToLive`, `type` and `compressed`.
 */
export class Peer {
  constructor(errors = []) {
    /** What went wrong in listeners, which no caller awaits. */
    this.errors = errors;
  }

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
