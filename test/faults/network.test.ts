import { expect, it } from 'vitest';
import { ACTIVEMQ, describeOnNetwork, unique } from '../support/sites.js';

describeOnNetwork(ACTIVEMQ, 'a network of two brokers', (east, west) => {
  it('forwards a message to the broker that has its consumer', async () => {
    const queue = unique('orders');
    await (await east.peer()).send(queue, { text: 'one' });
    const { next } = await (await west.peer()).collect(queue);
    expect(await next()).toMatchObject({ text: 'one' });
  });
});
