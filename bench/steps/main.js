// npm run bench:steps -- [--cases REGEX] [--sizes REGEX] [--shape NAME] [--round MILLISECONDS]
// Prints the CPU that each step adds to a call, beside that of its library alone.
import { parseArgs } from 'node:util';
import { tuneHeap } from '../../dist/commands/heap.js';
import { restartWithFlags } from '../../dist/commands/node-flags.js';
import { MOST_ON_MAIN_THREAD } from '../../dist/formats/cost.js';
import { loadConfig } from '../../dist/load.js';
import { StepCompiler } from '../../dist/mediation/runtime/compiler.js';
import { mediate } from '../../dist/mediation/runtime/mediate.js';
import { Exchange } from '../../dist/proxy/exchange.js';
import { Budget, defaultAllowance, Lease } from '../../dist/proxy/memory/budget.js';
import { startBareWorkers } from './bare-workers.js';
import { CASES } from './cases.js';
import { cpuOf, cpuOfBoth } from './cpu.js';
import { orderOf, SOAP_NAMESPACES } from './orders.js';

// Node then runs as it does for `replyway run`.
restartWithFlags();
tuneHeap();

/** Enough calls are in progress at once to keep the cores busy. */
const SIZES = {
  '1 KiB': { bytes: 1024, atOnce: 16 },
  '100 KiB': { bytes: 102_400, atOnce: 16 },
  '1 MiB': { bytes: 2 ** 20, atOnce: 4 },
};

const option = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({
  options: { cases: option(''), sizes: option(''), shape: option('plain'), round: option('70') },
});
const matches = (pattern, name) => new RegExp(pattern, 'i').test(name);
const milliseconds = Number(values.round);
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

/** What it takes to send a body to a worker of this kind, and to hear from it. */
async function cpuOfHop(kind, { body }, atOnce) {
  const workers = await startBareWorkers(kind);
  return cpuOf(() => workers.run(body), atOnce, milliseconds).finally(workers.stop);
}

/** V8 optimises the way to a worker and back only after thousands of calls. */
async function callUntilOptimised(operation) {
  for (let round = 0; round < 1000; round++) await Promise.all(Array.from({ length: 16 }, operation));
}

/** A library is timed where its step runs. In a worker it is slower, since it shares the cores and their caches. */
async function cpuOfCallAndLibrary(one, order, kindOfWorker, atOnce) {
  const call = calling(await handlerFor(one.steps), order);
  if (!kindOfWorker) return cpuOfBoth(call, () => one.library(order.body), atOnce, milliseconds);
  const workers = await startBareWorkers(kindOfWorker, one.title);
  const bareCall = () => workers.run(order.body);
  if (order.body.length <= MOST_ON_MAIN_THREAD.linear)
    await callUntilOptimised(call).then(() => callUntilOptimised(bareCall));
  return cpuOfBoth(call, bareCall, atOnce, milliseconds).finally(workers.stop);
}

const withoutSteps = await handlerFor([]);
const whole = (microseconds) => Math.round(microseconds).toLocaleString('en');

/** Large bodies would take minutes to make enough calls, so these are just large enough for a worker. */
async function warmUpThreads() {
  const order = orderOf('json', 'plain', MOST_ON_MAIN_THREAD.linear + 1);
  await callUntilOptimised(calling(await handlerFor([{ if: '$.id' }]), order));
}

console.log(`CPU in µs on Node ${process.versions.node}, for orders that are ${values.shape}.\n`);
console.log('| step | size | it adds | its library | a hop | allowed | within that |');
console.log('| --- | --- | --: | --: | --: | --: | --- |');
for (const [size, { bytes, atOnce }] of Object.entries(SIZES).filter(([name]) => matches(values.sizes, name))) {
  if (bytes > MOST_ON_MAIN_THREAD.linear) await warmUpThreads();
  const sample = orderOf('json', values.shape, bytes);
  const base = await cpuOf(calling(withoutSteps, sample), atOnce, milliseconds);
  const hops = { thread: await cpuOfHop('thread', sample, atOnce), process: await cpuOfHop('process', sample, atOnce) };
  for (const one of CASES.filter(({ title }) => matches(values.cases, title))) {
    const needsWorker = one.isAlwaysInWorker || bytes > MOST_ON_MAIN_THREAD.linear;
    const kindOfWorker = needsWorker ? (one.worker ?? 'thread') : undefined;
    const order = orderOf(one.format, values.shape, bytes, one.mostLines);
    const [call, libraryAndHop] = await cpuOfCallAndLibrary(one, order, kindOfWorker, atOnce);
    const hop = hops[kindOfWorker] ?? 0;
    const library = libraryAndHop - hop;
    const added = call - base;
    const allowed = library * 1.25 + 10 + hop;
    const verdict = added <= allowed ? 'yes' : `no, ${(added / allowed).toFixed(2)} times`;
    console.log(`| ${one.title} | ${size} | ${[added, library, hop, allowed].map(whole).join(' | ')} | ${verdict} |`);
  }
}
