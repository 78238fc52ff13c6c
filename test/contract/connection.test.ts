import { describe } from 'vitest';
import { ACTIVEMQ_STOMP, ALL, describeOn, describeOnNetwork, describeOnOwn, siteAt } from '../support/sites.js';
import { contract } from './contract.js';

describeOn(ALL, 'the broker contract', contract);

const PROTOCOLS = ['openwire', 'stomp', 'amqp10'];

describeOnNetwork(ACTIVEMQ_STOMP, 'the broker contract in a network', (east, west) => {
  describe.each(PROTOCOLS)('over %s', (protocol) =>
    contract(siteAt(east.address, protocol), { otherUrl: siteAt(west.address, protocol).url, isMeasured: true }),
  );
});

describeOnOwn(
  ACTIVEMQ_STOMP,
  'the broker contract on a JDBC store',
  ({ address }) => {
    describe.each(PROTOCOLS)('over %s', (protocol) => contract(siteAt(address, protocol), { isMeasured: true }));
  },
  { setups: ['JdbcStore'] },
);

describe('the broker contract: in process', () => contract({ url: 'memory:' }));
