// npm run bench:steps -- [--cases REGEX] [--sizes REGEX] [--shape NAME] [--round MILLISECONDS]
// Prints the CPU that each step adds to a call, beside that of its library alone.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { tuneHeap } from '../../dist/commands/heap.js';
import { restartWithFlags } from '../../dist/commands/node-flags.js';
import { MOST_ON_MAIN_THREAD } from '../../dist/formats/cost.js';
import { loadConfig } from '../../dist/load.js';
import { StepCompiler } from '../../dist/mediation/runtime/compiler.js';
import { mediate } from '../../dist/mediation/runtime/mediate.js';
import { Exchange } from '../../dist/proxy/exchange.js';
import { Budget, defaultAllowance, Lease } from '../../dist/proxy/memory/budget.js';
import { CASES } from './cases.js';
import { cpuOf, cpuOfEach } from './cpu.js';
import { orderOf, SOAP_NAMESPACES } from './orders.js';

// Node then runs as it does for `replyway run`.
restartWithFlags();
tuneHeap();

const SIZES = { '1 KiB': 1024, '100 KiB': 102_400, '1 MiB': 2 ** 20 };

const option = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({
  options: { cases: option(''), sizes: option(''), shape: option('plain'), round: option('100') },
});
const matches = (pattern, name) => new RegExp(pattern, 'i').test(name);
const budget = new Budget(defaultAllowance(), new Budget(defaultAllowance()));

/** The handler of a proxy that answers with what its steps have made. */
async function handlerFor(steps) {
  const proxies = { timed: { from: { http: '/' }, request: [...steps, 'respond'] } };
  const { config } = await loadConfig({ xpath: { namespaces: SOAP_NAMESPACES }, proxies });
  const { request, limits } = config.proxies.timed;
  const compiler = new StepCompiler({
    ...config,
    maxBody: limits.maxBody,
    folder: config,
    placeOf: String,
    report(_path, reason) {
      throw new Error(reason);
    },
  });
  return mediate({ request: await compiler.compile(request, []) });
}

/** Each call has a buffer of its own, or it would find the payload parsed already. */
function calling(handler, { body, contentType }) {
  return async () => {
    const exchange = new Exchange('id', 30_000, { memory: new Lease(budget) });
    await handler({ body: body.subarray(), kind: 'bytes', contentType, headers: {} }, exchange);
    exchange.finish();
    exchange.memory.release();
  };
}

/** One hop: a copy of the body goes to a thread, which answers at once. */
async function cpuOfHop({ body }, milliseconds) {
  const echo =
    "const { parentPort } = require('node:worker_threads'); parentPort.on('message', () => parentPort.postMessage(0));";
  const thread = new Worker(echo, { eval: true });
  const hop = () => {
    const copy = new Uint8Array(body);
    thread.postMessage(copy, [copy.buffer]);
    return once(thread, 'message');
  };
  return cpuOf(hop, 1, milliseconds).finally(() => thread.terminate());
}

/** The same for a process, which is where scripts and JSONata run. */
async function cpuOfHopToProcess({ body }, milliseconds) {
  const options = { stdio: ['ignore', 'inherit', 'inherit', 'ipc'], serialization: 'advanced' };
  const child = spawn(process.execPath, ['--eval', "process.on('message', () => process.send(0));"], options);
  const hop = () => {
    child.send(body);
    return once(child, 'message');
  };
  const cpu = await cpuOf(hop, 1, milliseconds);
  child.kill();
  await once(child, 'exit');
  return cpu;
}

const withoutSteps = await handlerFor([]);
const milliseconds = Number(values.round);
const whole = (microseconds) => Math.round(microseconds).toLocaleString('en');

console.log(`CPU in µs on Node ${process.versions.node}, for orders that are ${values.shape}.\n`);
console.log('| step | size | it adds | its library | allowed | within that |\n| --- | --- | --: | --: | --: | --- |');
for (const [size, bytes] of Object.entries(SIZES).filter(([name]) => matches(values.sizes, name))) {
  const sample = orderOf('json', values.shape, bytes);
  const base = await cpuOf(calling(withoutSteps, sample), 16, milliseconds);
  const hops = { thread: await cpuOfHop(sample, milliseconds), process: await cpuOfHopToProcess(sample, milliseconds) };
  for (const one of CASES.filter(({ title }) => matches(values.cases, title))) {
    const needsWorker = one.isAlwaysInWorker || bytes > MOST_ON_MAIN_THREAD.linear;
    // Two busy threads that share a core would each count more time than the library does by itself.
    const atOnce = needsWorker ? 1 : 16;
    const order = orderOf(one.format, values.shape, bytes, one.mostLines);
    const operations = [calling(await handlerFor(one.steps), order), () => one.library(order.body)];
    const [call, library] = await cpuOfEach(operations, atOnce, milliseconds);
    const added = call - base;
    const allowed = library * 1.25 + 10 + (needsWorker ? hops[one.worker ?? 'thread'] : 0);
    const verdict = added <= allowed ? 'yes' : `no, ${(added / allowed).toFixed(1)} times`;
    console.log(`| ${one.title} | ${size} | ${whole(added)} | ${whole(library)} | ${whole(allowed)} | ${verdict} |`);
  }
}
