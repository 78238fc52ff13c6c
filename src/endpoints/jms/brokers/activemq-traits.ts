// How ActiveMQ Classic behaves, over each of its protocols.
import type { BrokerTraits } from '../traits.js';
import { isAdvisoryTopic } from './advisories.js';

export const ACTIVEMQ_TRAITS: BrokerTraits = {
  dropsTopicBacklog: true,
  storesOnlyLastAck: true,
  keepsStandbys: true,
  ownDeadLetterQueue: 'ActiveMQ.DLQ',
  network: { forwardedSelector: "JMSActiveMQBrokerPath LIKE '[_%]'", isAboutBroker: isAdvisoryTopic },
  scanning: {
    // A browse ends at `maxBrowsePageSize`, which is 400 under any policy that does not set it.
    cutsBrowse: true,
    // As it ships, one queue may load about half of the broker's heap, and no heap is as small as twice this.
    bytesSureToFit: 32 * 2 ** 20,
    // It loads 200 messages at a time.
    loadsOnActivity: true,
    reordersReturns: true,
  },
  schedulerAdvice: 'set schedulerSupport="true" on the <broker> element of activemq.xml',
};
