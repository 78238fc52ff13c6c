// The main file of a worker thread.
import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { Fault } from '../../proxy/fault.js';
import { noteGarbage } from '../../proxy/garbage.js';
import type { Value } from '../expressions/values.js';
import { libxml2Bytes } from '../formats/xml/libxml2.js';
import { forgetReadings, type Work } from '../scene.js';
import {
  asBuffer,
  bodyIn,
  compileRecipe,
  perform,
  STARTED,
  toSent,
  type Job,
  type Outcome,
  type Recipe,
} from './protocol.js';
import { workload } from './workload.js';

const SPENT_ABOVE = 48 * 2 ** 20;
const MOST_RECIPES = 2000;

workload.isInWorker = true;

// A worker's limits do not cover WebAssembly. libxml2 takes a refusal to grow as being out of memory.
let mostXmlBytes = Infinity;
const { WebAssembly } = globalThis as unknown as {
  WebAssembly: { Memory: { prototype: { grow: (this: { buffer: ArrayBuffer }, pages: number) => number } } };
};
const { grow } = WebAssembly.Memory.prototype;
WebAssembly.Memory.prototype.grow = function (pages) {
  if (this.buffer.byteLength + pages * 65_536 > mostXmlBytes) throw new RangeError('over the limit');
  return grow.call(this, pages);
};

const compiled = new Map<string, Promise<Work<unknown, unknown>>>();

function workFor(recipe: string): Promise<Work<unknown, unknown>> {
  if (compiled.size > MOST_RECIPES) compiled.clear();
  if (!compiled.has(recipe)) compiled.set(recipe, compileRecipe(JSON.parse(recipe) as Recipe));
  return compiled.get(recipe) as Promise<Work<unknown, unknown>>;
}

/** Does the jobs of one run, until the main thread closes the port. */
export default async function serve(port: MessagePort): Promise<void> {
  let body: Buffer = Buffer.alloc(0);
  let hasStarted = false;
  let variables = new Map<string, Value>();

  async function outcomeOf(job: Job): Promise<Omit<Outcome, 'isSpent'>> {
    mostXmlBytes = job.mostXmlBytes;
    if (job.variables) variables = new Map(job.variables);
    if (job.body) {
      body = asBuffer(job.body);
      forgetReadings();
    }
    const run = { ...job.run, message: { ...job.run.message, body }, variables };
    try {
      const work = await workFor(job.recipe);
      if (!hasStarted) port.postMessage(STARTED);
      hasStarted = true;
      return { result: await perform(work, run, job.argument) };
    } catch (error) {
      return { fault: toSent(Fault.from(error)) };
    }
  }

  port.on('message', (job: Job) => {
    void outcomeOf(job).then((outcome) => {
      const built = bodyIn(outcome.result);
      const isOwn = built && built.length === built.buffer.byteLength && built.buffer !== body.buffer;
      const isSpent = libxml2Bytes() > SPENT_ABOVE;
      port.postMessage({ ...outcome, isSpent } satisfies Outcome, isOwn ? [built.buffer as ArrayBuffer] : []);
    });
  });
  await once(port, 'close');
  forgetReadings();
  // What was made of a body takes about as much again as the body.
  noteGarbage(body.length * 2, 1);
}
