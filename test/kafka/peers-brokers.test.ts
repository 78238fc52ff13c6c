// A requester on one broker gets the reply of a service on another, where one of the two is Kafka.
import { randomBytes } from 'node:crypto';
import { expect, it } from 'vitest';
import { bridgeOn, times } from '../support/bridges.js';
import { ACTIVEMQ, describeOn, KAFKA, RABBITMQ, unique } from '../support/sites.js';

const NAMES = times(10, (index) => `Zoë ${index}`);
const GREETINGS = NAMES.map((name) => `Hello ${name}`);

describeOn(
  [
    [KAFKA, ACTIVEMQ],
    [KAFKA, RABBITMQ],
  ],
  'between brokers',
  (kafka, other) => {
    async function start() {
      const [onKafka, onOther] = [await kafka.peer(), await other.peer()];
      const queue = unique('other');
      await onOther.declare(queue);
      const topic = await onKafka.newTopic('kafka', { partitions: 3 });
      const bridge = (proxies) => bridgeOn(other, proxies, { brokers: { kafka: { url: kafka.url } } });
      return { onKafka, onOther, queue, topic, bridge };
    }

    it("a requester gets a Spring service's reply from Kafka, by its own id or by its message's", async () => {
      const { onKafka, onOther, queue, topic, bridge } = await start();
      await onKafka.serveWithSpring(topic);
      const to = { broker: 'kafka', queue: topic, reply: { queue: `${topic}.replies` } };
      await bridge({ ask: { from: { queue }, to } });
      const { call } = await onOther.requester();
      const replies = await Promise.all(
        NAMES.map((text, index) => call(queue, { text, correlationId: index % 2 ? `id-${index}` : undefined })),
      );
      expect(replies.map(({ text }) => text)).toEqual(GREETINGS);
    });

    it("Spring's template on Kafka gets the reply of a service on the other broker", async () => {
      const { onKafka, onOther, queue, topic, bridge } = await start();
      await onOther.serve(queue, ({ text }) => ({ text: `Hello ${text}` }));
      await bridge({ ask: { from: { broker: 'kafka', queue: topic }, to: { queue } } });
      const replyTopic = await onKafka.newTopic('answers');
      expect(await onKafka.callWithSpring(topic, NAMES, { replyTopic })).toEqual(GREETINGS);
    });

    it('a key, a header, bytes and a tombstone come back whole from a round through the other broker', async () => {
      const { onKafka, queue, topic, bridge } = await start();
      const back = await onKafka.newTopic('back');
      await bridge({
        out: { from: { broker: 'kafka', queue: topic }, to: { queue, oneWay: true } },
        home: { from: { queue }, to: { broker: 'kafka', queue: back, oneWay: true } },
      });
      const arrivals = await onKafka.collect(back);
      const record = { key: 'größe', bytes: randomBytes(300), properties: { 'X-Shop': 'nörd' } };
      await onKafka.send(topic, record);
      expect(await arrivals.next()).toMatchObject(record);
      const key = Buffer.from([0, 255]);
      await onKafka.send(topic, { key });
      expect(await arrivals.next()).toMatchObject({ keyBytes: key, bytes: null });
    });
  },
);
