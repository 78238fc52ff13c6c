import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cli, replyway } from '../support/bridge-process.js';
import { backend, configWith, folderWith } from '../support/bridges.js';
import { authority } from '../support/certificates.js';
import { freePorts, run, until } from '../support/processes.js';
import { ACTIVEMQ, describeOn, EACH_PROTOCOL, RABBITMQ, unique } from '../support/sites.js';
import { describeWith, REDIS, redisServer } from './support.js';

const fileWith = async (config) => join(await folderWith({ 'config.json': JSON.stringify(config) }), 'config.json');
const doctor = async (config, options?) => replyway(['doctor', await fileWith(config)], options);

describeOn(EACH_PROTOCOL, 'replyway call', (site) => {
  it('prints the reply with its properties, and says why there is none', async () => {
    const [queue, silent, peer] = [unique('service'), unique('silent'), await site.peer()];
    await peer.declare(silent);
    await peer.serve(queue, ({ text, properties }) => ({
      text: `${properties.tenant}: ${text}`,
      properties: { n: '1' },
    }));
    const call = (...args) => replyway(['call', ...args, '--broker', site.url]);
    const [answered, unanswered] = await Promise.all([
      call(queue, '-d', 'Grüße', '-H', 'tenant: acme', '-i'),
      call(silent, '-d', 'x', '--timeout', '500ms'),
    ]);
    expect(answered).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Status: 200\n.*^n: 1\n\nacme: Grüße$/ms),
    });
    expect(unanswered).toMatchObject({
      code: 1,
      stderr: `no reply from queue ${silent} within 500 ms; queue ${silent} has no consumer (delivery: sent)\n`,
    });
  });
});

describeOn([ACTIVEMQ], 'replyway call', (site) => {
  it('passes bytes from standard input to standard output, with the broker of a configuration', async () => {
    const [queue, bytes] = [unique('service'), Buffer.from([0, 27, 255, 10])];
    await (await site.peer()).echo(queue, { correlation: 'message-id' });
    const file = await fileWith(configWith('memory:', {}, { brokers: { far: { url: site.url } } }));
    const args = [
      'call',
      queue,
      '--config',
      file,
      '--broker',
      'far',
      '-t',
      'image/png',
      '--reply-queue',
      unique('replies'),
    ];
    const calling = run(process.execPath, [cli, ...args], { encoding: 'buffer' });
    calling.child.stdin.end(bytes);
    expect((await calling).stdout).toEqual(bytes);
  });

  it('exits 2 for an error reply, and sends one way', async () => {
    const [queue, peer, requests] = [unique('service'), await site.peer(), []];
    await peer.serve(queue, (request) => {
      requests.push(request);
      return request.replyTo && { text: 'no', properties: { httpStatus: '404' } };
    });
    const call = (...args) => replyway(['call', queue, '-d', 'x', ...args], { env: { REPLYWAY_BROKER: site.url } });
    expect(await Promise.all([call(), call('--one-way')])).toMatchObject([
      { code: 2, stdout: 'no' },
      { code: 0, stdout: '' },
    ]);
    await until(() => requests.some(({ replyTo, persistent }) => !replyTo && persistent));
  });
});

it('replyway call names a wildcard or a dead broker as the cause, and never the password', async () => {
  const broker = `tcp://user:hunter2@127.0.0.1:${(await freePorts(1))[0]}`;
  const [wildcard, down] = await Promise.all(
    ['a.>', 'a'].map((queue) => replyway(['call', queue, '-d', 'x', '--broker', broker])),
  );
  expect(wildcard).toMatchObject({ code: 1, stderr: expect.stringMatching(/^queue must name one destination/) });
  expect(down).toMatchObject({ code: 1, stderr: expect.stringMatching(/^cannot connect: .*ECONNREFUSED/) });
  expect(down.stderr).not.toContain('hunter2');
});

describeOn(EACH_PROTOCOL, 'replyway doctor', (site) => {
  it('tells a served queue from a silent one, and neither sends nor takes a message', async () => {
    const [source, served, silent, peer] = [unique('in'), unique('served'), unique('silent'), await site.peer()];
    const service = await backend();
    const { messages } = await peer.collect(served);
    for (const queue of [source, silent]) await peer.declare(queue);
    await peer.send(source, { text: 'waiting', persistent: true });
    const { code, stdout } = await doctor(
      configWith(site, {
        in: { from: { queue: source }, to: { http: `${service.url}/?key=hunter2` } },
        served: { from: { http: '/a' }, to: { queue: served } },
        silent: { from: { http: '/b' }, to: { queue: silent } },
      }),
    );
    expect(stdout).toMatch(/ok +connected and logged in to /);
    expect(stdout).toContain(`${service.url} takes connections`);
    expect(stdout).toContain(`queue ${served} has 1 consumer\n`);
    expect(stdout).toMatch(new RegExp(`problem +queue ${silent} has no consumer.*\n +→ start the service`));
    expect(stdout).toMatch(/\n1 problem, 0 warnings\n$/);
    expect(stdout).not.toContain('hunter2');
    expect([code, messages, service.requests, (await peer.stats(silent)).messages]).toEqual([1, [], [], 0]);
    expect(await (await peer.collect(source)).next()).toMatchObject({ text: 'waiting' });
  });
});

describeOn([ACTIVEMQ], 'replyway doctor', (site) => {
  it('reports a clock that is five minutes off, a dead failover URL and a bad selector', async () => {
    const url = [`tcp://127.0.0.1:${(await freePorts(1))[0]}`, site.url];
    const proxy = { from: { queue: unique('in'), selector: 'colour = = 1' }, to: { http: (await backend()).url } };
    const env = { NODE_OPTIONS: `--import ${new URL('../support/skewed-clock.js?-300000', import.meta.url).href}` };
    const { stdout } = await doctor(configWith({ url }, { proxy }), { env });
    expect(stdout).toMatch(/warning +its clock is (299|300)(\.\d)? s ahead of ours\n +→ run NTP/);
    expect(stdout).toMatch(/warning +cannot connect to .*ECONNREFUSED.*\n +→ nothing listens there/);
    expect(stdout).toMatch(/problem +cannot read queue .*\n +→ correct the selector/);
  });
});

describeOn([RABBITMQ], 'replyway doctor', (site) => {
  it('reports a wrong login, a missing queue and a backend that is down or not TLS', async () => {
    const brokers = { locked: { url: site.url, username: 'nobody', password: 'hunter2' } };
    const proxies = {
      missing: { from: { http: '/a' }, to: { queue: unique('missing') } },
      declared: {
        from: { queue: unique('theirs'), declare: false },
        to: { queue: unique('ours'), declare: true, oneWay: true },
      },
      down: { from: { http: '/b' }, to: { http: `http://127.0.0.1:${(await freePorts(1))[0]}` } },
      plain: { from: { http: '/c' }, to: { http: (await backend()).url.replace('http', 'https') } },
    };
    const { code, stdout } = await doctor(configWith(site, proxies, { brokers }));
    expect(stdout).toContain('→ correct the login in brokers.locked');
    expect(stdout).toMatch(/problem +queue missing\.\w+ does not exist/);
    expect(stdout).toMatch(/problem +queue theirs\.\w+ does not exist/);
    expect(stdout).toMatch(/warning .*ours\.\w+.*pile up/);
    expect(stdout).toContain('correct the host and port in proxies.down.to');
    expect(stdout).toContain('→ that port does not speak TLS');
    expect([code, stdout.includes('hunter2')]).toEqual([1, false]);
  });
});

it("replyway doctor says what to change about a backend's certificate", async () => {
  const { ca, server } = await authority();
  const { url, requests } = await backend(undefined, { tls: server.pem });
  const tlsSettings = {
    untrusted: {},
    misnamed: { ca, servername: 'other.example' },
    unverified: { verify: false },
    trusted: { ca },
  };
  const proxies = Object.entries(tlsSettings).map(([name, tls]) => [
    name,
    { from: { http: `/${name}` }, to: { http: url, tls } },
  ]);
  const { stdout } = await doctor(configWith(undefined, Object.fromEntries(proxies)));
  expect(stdout).toContain('→ set proxies.untrusted.to.tls.ca to the authority');
  expect(stdout).toContain('or set proxies.misnamed.to.tls.servername');
  expect(stdout).toContain('→ set proxies.unverified.to.tls.ca, and remove verify: false');
  expect(stdout).toMatch(/proxy trusted\n +warning +the certificate of \S+ expires within 14 days/);
  expect(requests).toEqual([]);
});

describeWith(REDIS, 'replyway doctor', () => {
  it('warns of a Redis that evicts keys, and still exits 0', async () => {
    const { url } = await redisServer('--maxmemory', '100mb', '--maxmemory-policy', 'allkeys-lru');
    const { code, stdout } = await doctor(configWith('memory:', {}, { redis: { url } }));
    expect(stdout).toMatch(/ok +can run scripts and write\n +warning +it evicts keys.*\n +→ set maxmemory-policy/);
    expect(code).toBe(0);
  });
});
