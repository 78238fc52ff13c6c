// Tells brokers apart by the name that they give, since one protocol may reach several.
import type { Connection } from './connection.js';

export const isRabbitMq = ({ server }: Connection): boolean => /rabbitmq/i.test(server);

/** ActiveMQ Classic, and not Artemis. */
export const isActiveMq = ({ server }: Connection): boolean => /activemq/i.test(server) && !/artemis/i.test(server);
