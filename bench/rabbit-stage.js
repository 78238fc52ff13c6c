import amqp from 'amqplib';
import { startBroker } from '../test/support/brokers.js';

/** The same stage on RabbitMQ, with the echo service and the queue callers in this process. */
export async function setRabbitStage(stage) {
  const rabbit = await startBroker('rabbitmq');
  const connection = await amqp.connect(`amqp://127.0.0.1:${rabbit.address.amqp091}`, { noDelay: true });
  const [service, channel] = [await connection.createChannel(), await connection.createChannel()];
  const contentType = 'text/plain';
  await service.assertQueue('ECHO');
  const echo = ({ content, properties: { replyTo, correlationId } }) =>
    service.sendToQueue(replyTo, content, { correlationId, contentType });
  await service.consume('ECHO', echo, { noAck: true });

  async function callOverQueue(queue, { callers, bytes, seconds }) {
    const { queue: replyTo } = await channel.assertQueue('', { exclusive: true });
    const [waiting, latencies, start] = [new Map(), [], performance.now()];
    let [count, errors] = [0, 0];
    await channel.consume(replyTo, (reply) => waiting.get(reply.properties.correlationId)(reply.content), {
      noAck: true,
    });
    const caller = async () => {
      while (performance.now() < start + seconds * 1000) {
        const [correlationId, sentAt] = [String(++count), performance.now()];
        const body = Buffer.from(correlationId.padEnd(bytes, 'x'));
        channel.sendToQueue(queue, body, { replyTo, correlationId, contentType });
        const answer = await new Promise((resolve) => waiting.set(correlationId, resolve));
        waiting.delete(correlationId);
        if (answer.equals(body)) latencies.push(performance.now() - sentAt);
        else errors++;
      }
    };
    await Promise.all(Array.from({ length: callers }, caller));
    const sorted = Float64Array.from(latencies).sort();
    const [p50, p99] = [0.5, 0.99].map((share) => sorted[Math.floor(sorted.length * share)]);
    return { served: sorted.length, errors, seconds: (performance.now() - start) / 1000, p50, p99 };
  }
  const run = (kind, place, load) =>
    kind === 'queue-call' ? callOverQueue(place, load) : stage.run(kind, place, load);
  return {
    ...stage,
    pids: [rabbit.pid(), process.pid, ...stage.pids.slice(1)],
    address: rabbit.address,
    run,
    stop: () => connection.close().finally(rabbit.stop),
  };
}
