import { expect, it } from 'vitest';
import { backend, bridgeOn, latch, times } from '../support/bridges.js';
import { connectTo } from '../support/connections.js';
import { QUICK_ELECTIONS } from '../support/kafka.js';
import { until } from '../support/processes.js';
import { describeOnOwn, KAFKA_CLUSTER } from '../support/sites.js';

const ONE_COPY = { 'min.insync.replicas': '1' };
const texts = ({ requests }) => requests.map(({ text }) => text);
const consuming = (queue, { url }) => ({ out: { from: { queue }, to: { http: url }, timeout: '5m' } });

function defineTests(site, { nodes }) {
  it('sends to and reads from a leader that has moved since it last asked', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const queue = await peer.newTopic('moving', { configs: ONE_COPY });
    // Nothing but a refusal tells these two of a move. They are apart, so that neither learns of it from the other.
    const settings = { url: site.url, heartbeat: '5m' };
    const sender = await bridgeOn(settings, { in: { from: { http: '/in' }, to: { queue, oneWay: true } } });
    await bridgeOn(settings, consuming(queue, service));
    for (const { id } of nodes) {
      await peer.move(queue, 0, id);
      await sender.http.post('/in').type('text').send(`on ${id}`).expect(202);
      await until(() => texts(service).includes(`on ${id}`));
    }
    expect(texts(service)).toEqual(['on 1', 'on 2', 'on 3']);
    expect(sender.seen.retry).toEqual([]);
    expect(await peer.partitions(queue)).toMatchObject([{ end: 3 }]);
  });

  it('serves the other partitions while one has no leader, and that one when its node is back', async () => {
    const [peer, service] = [await site.peer(), await backend()];
    const name = await peer.newTopic('leaderless', { partitions: 2, configs: ONE_COPY });
    const [living, dying] = nodes;
    await Promise.all([peer.move(name, 0, living.id), peer.move(name, 1, dying.id)]);
    await peer.send(name, { partition: 1, text: 'stranded' });
    await dying.kill();
    const connection = await connectTo(site.url);
    const isLeaderless = async () => (await connection.logs.describe(name)).partitionsWithoutLeader === 1;
    await until(isLeaderless, 'the node to be missed');

    const send = (text, partition) =>
      connection.send({ type: 'queue', name, partition }, { body: Buffer.from(text), properties: {} }).confirmed;
    await bridgeOn(site, consuming(name, service));
    for (const text of times(4, String)) await send(text);
    await until(() => service.requests.length === 4);
    expect(texts(service).sort()).toEqual(times(4, String));

    await dying.relaunch();
    await send('later', 1);
    await until(() => service.requests.length === 6);
    expect(texts(service).slice(4).sort()).toEqual(['later', 'stranded']);
    await until(async () => (await peer.partitions('__consumer_offsets')).every(({ inSync }) => inSync.length === 3));
  });

  it("keeps its partitions when its group's coordinator is killed, and commits to the next one", async () => {
    const [peer, released] = [await site.peer(), latch()];
    const queue = await peer.newTopic('coordinated', { partitions: 3 });
    const service = await backend(() => released.opened.then(() => 'ok'));
    const sendToEach = (text) =>
      peer.sendAll(
        queue,
        times(3, (partition) => ({ partition, text: `${text} ${partition}` })),
      );
    const stateOfGroup = () => peer.group(`replyway.${queue}`, queue);
    await sendToEach('before');
    await bridgeOn({ url: site.url, heartbeat: '20s' }, consuming(queue, service));
    await until(() => service.requests.length === 3);

    const { coordinator } = await stateOfGroup();
    await nodes.find(({ id }) => id === coordinator).kill();
    released.open();
    await sendToEach('after');
    await until(async () => Object.values((await stateOfGroup()).committed).join() === '2,2,2');
    expect(await stateOfGroup()).toMatchObject({ members: [[0, 1, 2]] });
    expect(texts(service).sort()).toEqual(['after 0', 'after 1', 'after 2', 'before 0', 'before 1', 'before 2']);
  });
}

describeOnOwn(KAFKA_CLUSTER, 'changes among the nodes', defineTests, { properties: QUICK_ELECTIONS });
