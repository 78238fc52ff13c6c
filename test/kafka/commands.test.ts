// `replyway doctor` and `replyway call` on Kafka.
import { expect, it } from 'vitest';
import { replyway } from '../support/bridge-process.js';
import { describeOn, KAFKA, unique } from '../support/sites.js';
import { doctorOn } from './doctor.js';

describeOn([KAFKA], 'replyway doctor', (site) => {
  it("gives each topic's state and a group's lag, and changes nothing", async () => {
    const peer = await site.peer();
    const [source, target] = [await peer.newTopic('in', { partitions: 3 }), await peer.newTopic('out')];
    await peer.sendAll(source, [{ text: 'a' }, { text: 'b' }]);
    const to = { queue: target, reply: { queue: `${target}.replies` } };
    const { code, stdout } = await doctorOn(site, { relay: { from: { queue: source }, to } });
    expect(code, stdout).toBe(0);
    for (const finding of [
      `can reach its node at 127.0.0.1:${site.port}`,
      `can read topic ${source}, which has 3 partitions`,
      `group replyway.${source} has 0 members, and is 2 records behind`,
      `topic ${target} has one copy`,
      `topic ${target}.replies does not exist yet`,
    ])
      expect(stdout).toContain(finding);
    const topics = (await peer.topics()).filter((name) => name.includes(source) || name.includes(target));
    expect(topics.sort()).toEqual([source, target]);
    expect(await peer.partitions(target)).toMatchObject([{ end: 0 }]);
  });

  it('finds a missing topic, and a dead-letter topic that would delete its letters', async () => {
    const [peer, missing] = [await site.peer(), unique('missing')];
    const [source, deadLetter] = [await peer.newTopic('in'), await peer.newTopic('letters')];
    const { code, stdout } = await doctorOn(site, {
      relay: { from: { queue: source, deadLetter }, to: { queue: missing, oneWay: true } },
    });
    expect(code).toBe(1);
    expect(stdout).toMatch(new RegExp(`problem +topic ${missing} does not exist`));
    expect(stdout).toMatch(new RegExp(`problem .*${deadLetter} cannot hold dead letters`));
  });

  it('finds a node whose advertised address cannot be reached', async () => {
    const { stdout } = await doctorOn(`kafka://127.0.0.1:${site.address.astray}`, {});
    expect(stdout).toContain('connected and logged in to Kafka');
    expect(stdout).toMatch(/problem +cannot connect to its node at .*\n.*advertised\.listeners/);
  });
});

describeOn([KAFKA], 'replyway call', (site) => {
  it('takes its reply from a topic, and asks for one if none is named', async () => {
    const peer = await site.peer();
    const topic = await peer.newTopic('echo');
    await peer.echo(topic);
    const call = (...more) => replyway(['call', topic, '--broker', site.url, '--data', 'hello', ...more]);
    expect(await call('--reply-queue', `${topic}.replies`)).toMatchObject({ code: 0, stdout: 'hello' });
    expect((await call()).stderr).toContain(`give --reply-queue ${topic}.replies, or --one-way`);
  });
});
