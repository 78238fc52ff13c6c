import { join } from 'node:path';
import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { configWith, folderWith } from '../support/bridges.js';
import {
  ACTIVEMQ,
  ACTIVEMQ_STOMP,
  ARTEMIS,
  describeOn,
  describeOnOwn,
  linkTo,
  RABBITMQ,
  unique,
} from '../support/sites.js';

async function doctor(url, ...sources) {
  const proxies = Object.fromEntries(sources.map((from, index) => [`proxy${index}`, { from, request: ['drop'] }]));
  const folder = await folderWith({ 'config.json': JSON.stringify(configWith(url, proxies)) });
  return (await replyway(['doctor', join(folder, 'config.json')])).stdout;
}

describeOn([[ACTIVEMQ_STOMP, ARTEMIS, RABBITMQ]], 'replyway doctor', (stomp, artemis, rabbit) => {
  it("names what can drop or stop a topic's messages on ActiveMQ", async () => {
    const report = await doctor(
      stomp.url,
      { topic: unique('news') },
      { topic: unique('news'), durable: unique('all') },
    );
    expect(report.match(/pendingMessageLimitStrategy/g)).toHaveLength(1);
    expect(report.match(/warning +over STOMP, one slow message/g)).toHaveLength(1);
    expect(report).not.toContain('network');
  });

  it('names the delivery limits, and the queue that may share an address on Artemis', async () => {
    const queue = unique('north');
    const onArtemis = await doctor(artemis.url, { queue: `${unique('orders')}::${queue}` });
    expect(onArtemis).toContain('keep max-delivery-attempts at its default');
    expect(onArtemis).toContain(`a queue ${queue}.DLQ on the address orders.`);
    expect(await doctor(rabbit.url, { queue })).toMatch(/delivery-limit policy.*replyway\.attempts\./s);
  });
});

describeOnOwn(
  ACTIVEMQ,
  'replyway doctor on a broker that names itself for failover and has no advisories',
  (site) => {
    it('says that it cannot tell whether there is a network', async () => {
      expect(await doctor(site.url)).toMatch(/unknown +whether it is in a network.*\n +→ leave advisorySupport on/);
    });

    it('names the limit on connections when a further one is refused', async () => {
      const link = await linkTo(site);
      // One connection is two sockets.
      link.onData = (chunk) => (link.connectedAt.length > 2 ? undefined : chunk);
      const report = await doctor(`${link.url}?connectionTimeout=5000`).finally(() => link.cut());
      expect(report).toMatch(/warning +it took one connection and refused another.*\n +→ raise maximumConnections/);
    });

    it('tries the addresses that the broker names', async () => {
      const link = await linkTo(site);
      expect(await doctor(`failover:(${link.url})`)).toMatch(new RegExp(`:${site.port}.*which it names for failover`));
    });
  },
  { setups: ['ConnectorFlags', 'NoAdvisories'], properties: { connectorFlags: 'updateClusterClients' } },
);
