// Workers with nothing of Replyway in them: each is sent a body, runs one case's library on it, and sends back the result.
// Given no case they answer at once, which shows what a hop costs.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';

const MAIN_FILE = fileURLToPath(new URL('bare-worker.js', import.meta.url));

const STARTERS = {
  thread(title) {
    const thread = new Worker(MAIN_FILE, { argv: [title], execArgv: [] });
    return {
      events: thread,
      send(body) {
        const copy = new Uint8Array(body);
        thread.postMessage(copy, [copy.buffer]);
      },
      stop: () => thread.terminate(),
    };
  },
  process(title) {
    const child = fork(MAIN_FILE, [title], { execArgv: [], serialization: 'advanced' });
    return { events: child, send: (body) => child.send(body), stop: () => child.kill() && once(child, 'exit') };
  },
};

/** One worker for each core, as a busy bridge has. `kind` is `thread` or `process`. */
export async function startBareWorkers(kind, title = '') {
  const workers = Array.from({ length: availableParallelism() }, () => STARTERS[kind](title));
  await Promise.all(workers.map(({ events }) => once(events, 'message')));
  const idle = [...workers];
  const waiting = [];
  return {
    async run(body) {
      const worker = idle.pop() ?? (await new Promise((resolve) => waiting.push(resolve)));
      worker.send(body);
      await once(worker.events, 'message');
      if (waiting.length > 0) waiting.shift()(worker);
      else idle.push(worker);
    },
    stop: () => Promise.all(workers.map((worker) => worker.stop())),
  };
}
