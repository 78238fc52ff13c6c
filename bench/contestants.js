import { readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { cli } from '../test/support/bridge-process.js';
import { SCHEMES } from '../test/support/brokers.js';
import { freePorts, root, startProcess } from '../test/support/processes.js';
import { DOCUMENTS } from './stage.js';

export const RESULTS = join(root, 'bench/results');

/** The proxy for a mediation case, at the path of its name. */
function mediating({ backend }, feature) {
  const to = { queue: 'ECHO' };
  const elsewhere = [{ send: { queue: 'NOBODY' } }];
  // At the default caps a store that keeps each result for an hour is full within seconds.
  const results = { keepFor: '1s', maxBytes: '2GiB' };
  const flows = {
    xpath: { request: [{ if: "/order/region = 'north'", else: elsewhere }], to },
    jsonpath: { request: [{ if: '$.region', matches: 'north', else: elsewhere }], to },
    template: {
      request: [{ payload: '<ack id="{{ /order/@id }}" region="{{ /order/region }}">{{ /order }}</ack>' }],
      to,
    },
    convert: { request: [{ convert: 'json' }], to },
    validate: { request: [{ validate: join(DOCUMENTS, 'order.schema.json') }], to },
    xsd: { request: [{ validate: join(DOCUMENTS, 'order.xsd') }], to },
    transform: { request: [{ transform: { file: join(DOCUMENTS, 'order.jsonata') } }], to },
    xslt: { request: [{ xslt: join(DOCUMENTS, 'order.xsl') }], to },
    each: {
      request: [
        { setVariable: { id: '{{ $.id }}' } },
        { forEach: '$.line', steps: [{ payload: '{"id":{{ $var.id }},"code":"{{ $.sku }}"}' }] },
      ],
      to,
    },
    http: { to: { http: backend } },
    idempotent: { to, results },
    async: { to, results },
  };
  return { [feature]: { from: { http: `/${feature}` }, ...flows[feature] } };
}

/** Default settings, but for the ports. */
export async function startReplyway(node, url, port, proxies) {
  const file = join(RESULTS, 'replyway.json');
  await mkdir(RESULTS, { recursive: true });
  await writeFile(file, JSON.stringify({ http: { port }, admin: { port: 0 }, brokers: { default: { url } }, proxies }));
  return startProcess(node, [...(process.env.BRIDGE_NODE_OPTIONS?.split(' ') ?? []), cli, 'run', file]);
}

const replyway = (protocol) => async (stage, scenario, port, queue, _callers, feature) => {
  const front = (name) => ({ from: { http: `/${name}` }, to: { queue: name } });
  const proxies = {
    1: { proxy: { from: { queue }, to: { http: stage.backend } } },
    2: { echo: front('ECHO'), slow: front('SLOW') },
    3: { proxy: { from: { queue }, to: { queue: 'ECHO' } } },
    4: { proxy: { from: { http: '/SINK' }, to: { queue: 'SINK', oneWay: true } } },
    5: { proxy: { from: { queue }, to: { http: stage.sink } } },
    6: mediating(stage, feature),
  }[scenario];
  return startReplyway(process.execPath, `${SCHEMES[protocol]}://127.0.0.1:${stage.address[protocol]}`, port, proxies);
};

/** Against a quick service, a thread for each of 64 callers was no faster than Vert.x's own 20. */
const workersFor = (callers) => (callers > 64 ? callers : 20);

const camel = (isTuned) => (stage, scenario, port, queue, callers) =>
  stage.java('CamelBridge', [
    port,
    scenario,
    queue,
    scenario === 5 ? stage.sink : stage.backend,
    isTuned ? workersFor(callers) : 0,
  ]);

export const CONTESTANTS = {
  'Replyway, OpenWire': replyway('openwire'),
  'Replyway, STOMP': replyway('stomp'),
  'Replyway, AMQP 1.0': replyway('amqp10'),
  'Camel, as it comes': camel(false),
  'Camel, tuned': camel(true),
  'Spring JmsTemplate': (stage, _scenario, port) => stage.java('SpringBridge', [port]),
  'Java floor': (stage, _scenario, port) => stage.java('FloorBridge', [port]),
  'Replyway, RabbitMQ': replyway('amqp091'),
};

const procFile = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');

/** A bridge's worker processes count as part of it. */
const childrenOf = (pid) => procFile(pid, `task/${pid}/children`).split(' ').filter(Boolean);

/** Sums over a process and its children, of which any may end meanwhile. */
const overFamily = (pid, read) =>
  childrenOf(pid).reduce((sum, child) => {
    try {
      return sum + read(child);
    } catch {
      return sum;
    }
  }, read(pid));

/** Linux counts in ticks of 10 ms, and adds those of a child that has ended to its parent's. */
export const cpuMicroseconds = (pid) =>
  overFamily(pid, (one) => {
    const fields = procFile(one, 'stat').split(') ')[1].split(' ');
    return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) * 10_000;
  });

const residentMB = (pid) =>
  overFamily(pid, (one) => (Number(/VmRSS:\s+(\d+)/.exec(procFile(one, 'status'))[1]) * 1024) / 1e6);

async function untilFirstReply(url, started) {
  const answer = () => fetch(url, { method: 'POST', body: 'first' }).then((response) => response.text());
  while ((await answer().catch(() => undefined)) !== 'first') {
    if (started.child.exitCode !== null) throw new Error(started.output);
    await pause(10);
  }
}

/** Starts a contestant for one scenario and at most `callers`. In scenario 2, `launch` is the milliseconds until its first reply. */
export async function enter(name, stage, scenario, callers = 64, feature = undefined) {
  const [port] = await freePorts(1);
  const [url, queue, launchedAt] = [`http://127.0.0.1:${port}`, `IN.${port}`, performance.now()];
  const start = (stage.contestants ?? CONTESTANTS)[name];
  const started = await start(stage, scenario, port, queue, callers, feature);
  if (scenario === 2) await untilFirstReply(`${url}/ECHO`, started);
  else if (name.startsWith('Replyway')) await started.printed(/adminUrl/);
  else await started.printed(/READY/);

  async function measure(load) {
    const pids = [started.child.pid, ...stage.pids];
    const before = pids.map(cpuMicroseconds);
    let rss = 0;
    const sampling = setInterval(() => (rss = Math.max(rss, residentMB(started.child.pid))), 250);
    const [kind, place] = {
      2: ['http-call', `${url}/${load.isSlow ? 'SLOW' : 'ECHO'}`],
      4: ['http-send', `${url}/SINK`],
      5: ['queue-send', queue],
      6: ['http-call', `${url}/${load.feature}`],
      7: ['queue-send', queue],
    }[scenario] ?? ['queue-call', queue];
    const { served, errors, seconds, p50, p99 } = await stage.run(kind, place, load);
    clearInterval(sampling);
    if (served === 0 || errors > 0) console.error(started.output.slice(-2000));
    const [cpu, ...rest] = pids.map((pid, index) => (cpuMicroseconds(pid) - before[index]) / served);
    return { rate: served / seconds, p50, p99, cpu, stageCpu: rest.reduce((sum, one) => sum + one, 0), rss, errors };
  }
  return { name, launch: performance.now() - launchedAt, measure, stop: () => started.stop('SIGTERM') };
}
