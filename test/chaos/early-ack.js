// Preloaded into a bridge, this breaks it on purpose: every message is acknowledged as soon as it arrives.
import { Broker } from '../../dist/endpoints/jms/broker.js';

const { open } = Broker.prototype;

Broker.prototype.open = async function (url) {
  const connection = await open.call(this, url);
  const consume = connection.consume.bind(connection);
  connection.consume = (options, receiver) =>
    consume(options, {
      ...receiver,
      onMessage(delivery) {
        delivery.ack();
        receiver.onMessage(delivery);
      },
    });
  return connection;
};
