// TLS and each SASL mechanism, against the listeners of a real broker.
import { expect, it } from 'vitest';
import { backend, bridgeFor, configWith } from '../support/bridges.js';
import { KAFKA_USER, kafkaToken } from '../support/kafka.js';
import { until } from '../support/processes.js';
import { describeOnOwn, KAFKA } from '../support/sites.js';
import { doctorOn } from './doctor.js';

/** Seconds. The broker ends a session when its token expires, unless the client has logged in again. */
const SHORT_LIFETIME = 3;

const tokenService = (lifetime = 600) =>
  backend((_request, response) => {
    const body = {
      access_token: kafkaToken({ exp: Date.now() / 1000 + lifetime }),
      token_type: 'Bearer',
      expires_in: lifetime,
    };
    response.setHeader('Content-Type', 'application/json').end(JSON.stringify(body));
  });

const oauth2At = ({ url }) => ({ tokenUrl: url, clientId: 'bridge', clientSecret: 'hush-hush' });

describeOnOwn(
  KAFKA,
  'a secured broker',
  (site) => {
    const { certificates, ...ports } = site.address;
    const { ca } = certificates;
    const plain = (listener) => `kafka://127.0.0.1:${ports[listener]}`;
    const secure = (listener) => `kafka+ssl://127.0.0.1:${ports[listener]}`;

    /** A call that needs a producer, a consumer group and a reader of replies. */
    async function bridgeWith(broker, options?) {
      const queue = await (await site.peer()).newTopic('secured');
      const proxies = {
        front: { from: { http: '/' }, to: { queue, reply: { queue: `${queue}.replies` } } },
        back: { from: { queue }, to: { http: (await backend()).url } },
      };
      const bridge = await bridgeFor(configWith(broker, proxies), options);
      return Object.assign(bridge, { call: () => bridge.http.post('/').type('text').send('hello') });
    }

    const expectCallThrough = async (broker) => (await bridgeWith(broker)).call().expect(200, 'hello');

    it.each([
      ['TLS', { url: secure('tls'), tls: { ca } }],
      ['TLS with a client certificate', { url: secure('mtls'), tls: certificates.client.files }],
      ['PLAIN, which a username means by default', { url: plain('sasl'), ...KAFKA_USER }],
      ['SCRAM-SHA-256', { url: plain('sasl'), sasl: 'scram-sha-256', ...KAFKA_USER }],
      ['SCRAM-SHA-512 over TLS', { url: secure('sasltls'), tls: { ca }, sasl: 'scram-sha-512', ...KAFKA_USER }],
      ['OAUTHBEARER with a fixed token', { url: plain('sasl'), sasl: 'oauthbearer', password: kafkaToken() }],
    ])('is reached by %s', async (_way, broker) => {
      await expectCallThrough(broker);
    });

    it('is reached by OAUTHBEARER with a token from an issuer', async () => {
      const issuer = await tokenService();
      await expectCallThrough({ url: plain('sasl'), oauth2: oauth2At(issuer) });
      expect(issuer.requests[0].text).toContain('grant_type=client_credentials');
    });

    it.each([
      ['an unknown authority', { url: secure('tls') }, /certificate/],
      ['no client certificate', { url: secure('mtls'), tls: { ca } }, /certificate/],
      ['a wrong PLAIN password', { url: plain('sasl'), username: 'ann', password: 'wrong-one' }, /password/i],
      [
        'a wrong SCRAM password',
        { url: plain('sasl'), sasl: 'scram-sha-256', username: 'ann', password: 'wrong-one' },
        /credentials/i,
      ],
      [
        'an expired token',
        { url: plain('sasl'), sasl: 'oauthbearer', password: kafkaToken({ iat: 1, exp: 2 }) },
        /token/i,
      ],
      ['no login', { url: plain('sasl') }, /SASL|login|username/i],
      ['no TLS', { url: plain('tls') }, /TLS|kafka\+ssl/],
    ])('says why it refuses %s, and logs no secret', async (_mistake, broker, reason) => {
      const bridge = await bridgeWith(broker, { waitUntilReady: false });
      await expect.poll(() => bridge.problems().join(), { timeout: 30_000 }).toMatch(reason);
      await bridge.call().set('Replyway-Timeout', '200ms').expect(503);
      expect(JSON.stringify(bridge.logs)).not.toContain(broker.password ?? 'PRIVATE KEY');
    });

    it('fails a call to a topic that the login may not use, and no other', async () => {
      const peer = await site.peer();
      const [open, closed] = [await peer.newTopic('open'), await peer.newTopic('closed')];
      await peer.forbid(closed, KAFKA_USER.username);
      const into = (queue) => ({ from: { http: `/${queue}` }, to: { queue, oneWay: true } });
      const { http } = await bridgeFor(
        configWith({ url: plain('sasl'), ...KAFKA_USER }, { open: into(open), closed: into(closed) }),
      );
      const { body } = await http.post(`/${closed}`).send('x');
      expect(body).toMatchObject({ kind: 'refused', delivery: 'not-sent' });
      await http.post(`/${open}`).send('x').expect(202);
    });

    it('has `doctor` name the topics that the login may not use', async () => {
      const peer = await site.peer();
      const [open, closed] = [await peer.newTopic('open'), await peer.newTopic('closed')];
      await peer.forbid(closed, KAFKA_USER.username);
      const { stdout } = await doctorOn(
        { url: plain('sasl'), ...KAFKA_USER },
        {
          relay: { from: { queue: open }, to: { queue: closed, oneWay: true } },
        },
      );
      expect(stdout).toContain(`can read topic ${open}`);
      expect(stdout).toMatch(new RegExp(`problem +cannot write topic ${closed}.*\n.*let this login write it`));
    });

    it('fails no call while its sessions expire', async () => {
      const issuer = await tokenService(SHORT_LIFETIME);
      const bridge = await bridgeWith({ url: plain('sasl'), oauth2: oauth2At(issuer) });
      const statuses = new Set();
      await until(async () => {
        statuses.add((await bridge.call()).status);
        return issuer.requests.length >= 3;
      }, 'two renewals');
      expect([...statuses]).toEqual([200]);
    });
  },
  { isSecured: true, properties: { 'connections.max.reauth.ms': 600_000 } },
);
