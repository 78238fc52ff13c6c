import { describe, expect, it } from 'vitest';
import { learnedAddress } from '../../src/config/messaging/openwire-url.ts';
import { loadConfig } from '../../src/load.ts';
import { bridgeFor, bridgeOn, configWith, times } from '../support/bridges.js';
import { freePorts, until } from '../support/processes.js';
import { ACTIVEMQ_STOMP, describeOn, linkTo, unique } from '../support/sites.js';

const load = (url) => loadConfig({ brokers: { default: { url } }, proxies: {} });
const notesOn = async (url) => (await load(url)).notes.map(({ message }) => message);

describe("a Java client's URL", () => {
  it.each([
    ['tcp://mq', ['tcp://mq']],
    ['failover:tcp://a:1', ['tcp://a:1?updateURIsSupported=true']],
    ['failover:(tcp://a:1)?updateURIsSupported=false', ['tcp://a:1?updateURIsSupported=false']],
    [
      'failover:tcp://a:1,tcp://b:2',
      ['tcp://a:1?randomize=true&updateURIsSupported=true', 'tcp://b:2?randomize=true&updateURIsSupported=true'],
    ],
    [
      'failover://( tcp://a:1?soTimeout=5, nio+ssl://[::1]:2 )?randomize=false&nested.connectionTimeout=9',
      [
        'tcp://a:1?soTimeout=5&randomize=false&connectionTimeout=9&updateURIsSupported=true',
        'nio+ssl://[::1]:2?randomize=false&connectionTimeout=9&updateURIsSupported=true',
      ],
    ],
  ])('%s is read as its addresses', async (url, addresses) => {
    expect((await load(url)).config.brokers.default.url).toEqual(addresses);
  });

  it.each([
    ['failover:()', 'must list OpenWire addresses'],
    ['failover:(tcp://a,stomp://b)?jms.password=s3cret', 'must list OpenWire addresses'],
    ['failover:(tcp://a', 'must list OpenWire addresses'],
    ['tcp://?jms.password=s3cret', 'must name a host'],
    ['vm://localhost', 'whose scheme is one of failover, tcp'],
  ])('%s is refused', async (url, reason) => {
    const { message } = await load(url).catch((error) => error);
    expect(message).toContain(reason);
    expect(message).not.toContain('s3cret');
  });

  it('gets one note for each option that has no effect, with no value in it', async () => {
    const options = 'randomize=false&jms.password=s3cret&jms.prefetchPolicy.all=7&maxReconnectDelay=soon&token=s3cret';
    expect(await notesOn(`failover:(tcp://a,tcp://b)?${options}`)).toEqual([
      'the option jms.prefetchPolicy.all has no effect here: each proxy takes as many messages as its `concurrency`',
      'the option maxReconnectDelay has no effect here: it must be a whole number above 0',
      'the option token has no effect here',
    ]);
  });

  it.each([
    ['tcp://b:2?jms.userName=other', 'tcp://me:pw@a:1?randomize=false', 'tcp://me:pw@b:2?randomize=false'],
    ['nio+ssl://b:2', 'ssl://a:1', 'nio+ssl://b:2'],
    ['tcp://b:2', 'ssl://a:1', undefined],
    ['stomp://b:2', 'tcp://a:1', undefined],
    ['vm://b', 'tcp://a:1', undefined],
    ['tcp://', 'tcp://a:1', undefined],
    ['no address', 'tcp://a:1', undefined],
  ])('that a broker publishes as %s, beside %s, is learned as %s', (published, configured, learned) => {
    expect(learnedAddress(published, configured)).toBe(learned);
  });

  it('is advised in place of a STOMP one', async () => {
    expect(await notesOn('stomp://mq')).toEqual([expect.stringMatching(/^STOMP cannot carry Map, .* tcp:\/\/ port/)]);
  });
});

describeOn([ACTIVEMQ_STOMP], "a Java client's URL", (site) => {
  const { openwire, nio, auto, nativeUrl } = site.address;
  const proxies = (queue = unique('service')) => ({ proxy: { from: { http: '/' }, to: { queue } } });
  const portsUsed = (logs) =>
    logs.filter(({ msg }) => msg.startsWith('connected')).map(({ msg }) => Number(/:(\d+)\/?$/.exec(msg)[1]));

  it.each([`nio://127.0.0.1:${nio}`, `auto://127.0.0.1:${auto}`, `tcp://127.0.0.1:${auto}`])(
    '%s is served',
    async (url) => {
      const queue = unique('service');
      await (await site.peer()).echo(queue);
      await (await bridgeOn(url, proxies(queue))).http.post('/').type('text').send('ping').expect(200, 'ping');
    },
  );

  it('fails over in the order given', async () => {
    const [first, [unused]] = [await linkTo({ port: openwire, scheme: 'tcp' }), await freePorts(1)];
    const url = `failover:(tcp://127.0.0.1:${unused},${first.url},${nativeUrl})?randomize=false`;
    const { logs } = await bridgeOn(url, proxies());
    first.down();
    await until(() => portsUsed(logs).length === 2);
    expect(portsUsed(logs)).toEqual([first.port, openwire]);
  });

  it('starts at a random address otherwise', async () => {
    const url = `failover:(${nativeUrl},nio://127.0.0.1:${nio})`;
    const brokers = Object.fromEntries(times(24, (index) => [`b${index}`, { url }]));
    const { logs } = await bridgeFor(configWith(undefined, {}, { brokers }));
    expect(new Set(portsUsed(logs))).toEqual(new Set([openwire, nio]));
  });

  it('logs in with its jms.userName and jms.password, and never logs them', async () => {
    const as = (password) => `${nativeUrl}?jms.userName=bridge&jms.password=${encodeURIComponent(password)}`;
    const refused = await bridgeFor(configWith(as('wr0ng'), proxies()), { waitUntilReady: false });
    await until(() => /password is invalid/.test(refused.problems()));
    const { logs, admin } = await bridgeOn(as('s3:cr\\et'), proxies());
    const shown = JSON.stringify([logs, refused.logs, (await admin.get('/api/status')).text]);
    expect(shown).not.toMatch(/wr0ng|s3(:|%3A)cr/);
  });

  it('keeps to its own wireFormat.maxFrameSize', async () => {
    const { http } = await bridgeOn(`${nativeUrl}?wireFormat.maxFrameSize=2000`, proxies());
    await http
      .post('/')
      .type('text')
      .send('x'.repeat(2000))
      .expect(413, /the broker takes 2000/);
  });
});
