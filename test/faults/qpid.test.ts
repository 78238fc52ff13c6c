import { describe, expect, it } from 'vitest';
import { backend, bridgeOn, configWith, times } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { until } from '../support/processes.js';
import { buildQpid, startQpid } from '../support/qpid.js';
import { skipBecause } from '../support/sites.js';
import { Unavailable } from '../support/system-packages.js';

describe('Qpid, set up as a hosted broker is', async () => {
  const classpath = await buildQpid().catch((error) => {
    if (!(error instanceof Unavailable)) throw error;
    skipBecause(`Qpid: ${error.message}`);
  });
  if (!classpath) return;
  const through = (queue, service, reply = {}) => ({
    [`front-${queue}`]: { from: { http: `/${queue}` }, to: { queue, reply } },
    [`back-${queue}`]: { from: { queue }, to: { http: service.url } },
  });

  it('serves more links than it allows sessions, for the tenant that the URL names', async () => {
    const [{ server }, service] = [await authority(), await backend()];
    const { plain } = await startQpid(classpath, server.files);
    const replies = [{}, { correlation: 'none' }, { queue: 'shared' }, { queue: 'own', exclusive: true }];
    const proxies = Object.assign({}, ...replies.map((reply, index) => through(`q${index}`, service, reply)));
    const { http } = await bridgeOn(`amqp10://127.0.0.1:${plain}/shop`, proxies);
    const answers = await Promise.all(
      times(80, (n) =>
        http
          .post(`/q${n % 4}`)
          .type('text')
          .send(`${n}`),
      ),
    );
    expect(answers.map(({ text }) => text)).toEqual(times(80, String));
  });

  it('logs in by a client certificate, and keeps its connection when a consumer stops with a message tried', async () => {
    const { server, client } = await authority();
    const [working, busy] = [await backend(), await backend((_, response) => ((response.statusCode = 503), ''))];
    const { secure } = await startQpid(classpath, server.files);
    const broker = { url: `amqp10s://127.0.0.1:${secure}/shop`, tls: client.files };
    const send = { from: { http: '/' }, to: { queue: 'orders', oneWay: true, persistent: false } };
    const deliver = ({ url }) => ({ from: { queue: 'orders' }, to: { http: url } });
    const bridge = await bridgeOn(broker, { send, first: deliver(busy) });
    await bridge.http.post('/').type('text').send('order').expect(202);
    await until(() => busy.requests.length > 0);
    await bridge.reload(configWith(broker, { send, second: deliver(working) }));
    await until(() => working.requests[0]?.text === 'order');
    expect(bridge.logs.filter(({ msg }) => /connected to|lost the connection/.test(msg))).toHaveLength(1);
  });
});
