// The headers by which each framework ties a reply to its request.
import type { BrokerSettings } from '../../../../config/schema/brokers.js';

export interface Convention {
  readonly correlationId: string;
  readonly replyTo: string;
  readonly replyPartition?: string;
  /** Marks a reply as the last one, without which its requester goes on waiting. */
  readonly isLast?: string;
  /** Marks a record that is no reply, and only says that the one before it was the last. */
  readonly isOnlyEnd?: string;
  /** Holds a failed call's error, in place of the reply's value. */
  readonly error?: string;
}

const SPRING = {
  correlationId: 'kafka_correlationId',
  replyTo: 'kafka_replyTopic',
  replyPartition: 'kafka_replyPartition',
};

const CONVENTIONS = {
  spring: SPRING,
  nestjs: { ...SPRING, isLast: 'kafka_nest-is-disposed', isOnlyEnd: 'kafka_nest-no-response', error: 'kafka_nest-err' },
  quarkus: { correlationId: 'REPLY_CORRELATION_ID', replyTo: 'REPLY_TOPIC', replyPartition: 'REPLY_PARTITION' },
};

export function conventionOf({ replyHeaders = 'spring' }: BrokerSettings): Convention {
  return typeof replyHeaders === 'string' ? CONVENTIONS[replyHeaders] : replyHeaders;
}
