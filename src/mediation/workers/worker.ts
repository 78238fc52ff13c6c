// The main file of a worker, which is a thread or a process.
import { getHeapStatistics } from 'node:v8';
import { parentPort, Worker } from 'node:worker_threads';
import { Fault } from '../../proxy/fault.js';
import { noteGarbage } from '../../proxy/memory/garbage.js';
import { collectBetweenJobs } from '../../proxy/memory/young-garbage.js';
import type { Value } from '../../expressions/values.js';
import { MOST_ON_MAIN_THREAD } from '../../formats/cost.js';
import { abridged } from '../../formats/limits.js';
import { libxml2Bytes } from '../../formats/xml/libxml2.js';
import { forgetReadings, Scene, type Work } from '../../expressions/scene.js';
import {
  asBuffer,
  bodyIn,
  buffersToMove,
  compileRecipe,
  gather,
  sharedTime,
  toSent,
  type Bundle,
  type Job,
  type News,
  type Outcome,
  type Recipe,
  type Request,
  type VariableChanges,
} from './protocol.js';
import { compileRow } from './row-in-worker.js';
import { ROW, type RowSpec } from './rows.js';
import { allowStylesheetFor, limitXmlFor } from './xml-memory.js';
import { workload } from '../../formats/workload.js';

const SPENT_ABOVE = 48 * 2 ** 20;
/** What a thread takes beside its heaps. */
const THREAD_BYTES = 8 * 2 ** 20;
/** A loop that logs would otherwise keep the main thread busy. */
const MOST_LINES = 1000;
/** Asking the system for the memory in use costs more than a small job, and little can be filled in so many milliseconds. */
const MEASURE_EVERY = 5;
const NO_BODY: Buffer = Buffer.alloc(0);

workload.isInWorker = true;

/** Of a worker that is a process. */
const heapBytes = Number(process.argv[2]) * 2 ** 20;

if (!parentPort) {
  const workerData = { mostBytes: heapBytes * 2, bridge: process.ppid };
  new Worker(new URL('guard.js', import.meta.url), { workerData, execArgv: [] }).unref();
  // A terminal signals every process of the bridge, which still needs this one for its last calls.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
}

/** Resolves once the bridge can read it, even if this thread never turns its event loop again. */
function send(news: News, moved: ArrayBuffer[] = []): Promise<unknown> {
  if (parentPort) return Promise.resolve(parentPort.postMessage(news, moved));
  return new Promise((resolve) => process.send?.(news, resolve));
}

const compiled = new Map<string, Promise<Work<unknown, unknown>>>();
let body = NO_BODY;
let variables = new Map<string, Value>();

let linesLeft = 0;
let fullness = 0;

workload.log = (level, line) => void (linesLeft-- > 0 && send([level, abridged(line)]));
workload.leaveCore = () => void send('waiting');
workload.allowStylesheetFor = allowStylesheetFor;

async function compile(recipe: Recipe): Promise<Work<unknown, unknown>> {
  if (recipe.kind !== ROW) return compileRecipe(recipe);
  // The lines of `log` steps are not limited, as they are not on the main thread.
  const row = await compileRow(recipe.spec as RowSpec, recipe.xpath, (level, line) => void send([level, line]));
  return row as Work<unknown, unknown>;
}

async function perform(job: Job, ownVariables?: Job['run']['variables']): Promise<unknown> {
  linesLeft = MOST_LINES;
  limitXmlFor(job.inputBytes);
  fullness = job.fullness;
  if (job.variables) variables = variablesAfter(job.variables);
  if (job.body) {
    forgetPayload();
    body = asBuffer(job.body);
  }
  if (job.recipe) compiled.set(job.recipeId, compile(job.recipe));
  const work = await (compiled.get(job.recipeId) as Promise<Work<unknown, unknown>>);
  if (job.recipe) void send('ready');
  const run = { ...job.run, message: { ...job.run.message, body }, variables: ownVariables ?? variables };
  return Scene.run(work, run, job.argument);
}

function variablesAfter({ names, changed }: VariableChanges): Map<string, Value> {
  return new Map(names.map((name) => [name, (changed.has(name) ? changed : variables).get(name)]));
}

function forgetPayload(): void {
  forgetReadings();
  // What was made of a body takes about as much again as the body.
  noteGarbage(body.length * 2, fullness);
  const wasLarge = body.length > MOST_ON_MAIN_THREAD.linear;
  body = NO_BODY;
  if (wasLarge) collectBetweenJobs();
}

const bytesOutsideHeap = () => libxml2Bytes() + workload.engineBytes();

/** A thread shares its process with the bridge, so it can only add up its own heaps. */
function bytesInUse(): number {
  return parentPort
    ? THREAD_BYTES + getHeapStatistics().total_physical_size + bytesOutsideHeap()
    : process.memoryUsage.rss();
}

let measured = { bytes: 0, at: -Infinity };

function recentBytesInUse(): number {
  const now = performance.now();
  if (now - measured.at >= MEASURE_EVERY) measured = { bytes: bytesInUse(), at: now };
  return measured.bytes;
}

const isSpent = () => bytesOutsideHeap() > SPENT_ABOVE || (!parentPort && recentBytesInUse() > heapBytes);

function answer(outcome: Pick<Outcome, 'result' | 'fault'>): Promise<unknown> {
  const built = bodyIn(outcome.result);
  const isOwn = built && built.length === built.buffer.byteLength && built.buffer !== body.buffer;
  // A body may be a small part of a large buffer, all of which would be sent.
  const result = built && !isOwn ? { ...(outcome.result as object), body: new Uint8Array(built) } : outcome.result;
  return send({ ...outcome, result, isSpent: isSpent(), bytes: recentBytesInUse() }, buffersToMove(bodyIn(result)));
}

const answerWith = (work: Promise<unknown>) =>
  work.then(
    (result) => answer({ result }),
    (error: unknown) => answer({ fault: toSent(Fault.from(error)) }),
  );

/** The clock is read only after an answer is sent. The bridge relies on that to know which jobs may have started. */
async function performEach({ jobs, startBy }: Bundle): Promise<void> {
  for (const [at, job] of jobs.entries()) {
    if (at > 0 && (sharedTime() > startBy || isSpent())) return void send('skipping');
    await answerWith(perform(job, job.run.variables));
  }
}

(parentPort ?? process).on('message', (request: Request) => {
  if (request === 'forget all') variables = new Map();
  if (typeof request === 'string') return forgetPayload();
  if ('jobs' in request) return void performEach(request);
  return void answerWith('origin' in request ? gather(request) : perform(request));
});
