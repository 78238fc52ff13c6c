// Starts a worker as a thread or as a process. A thread is cheaper, but one that asks for far more memory than it may
// have takes the whole bridge down. So the engines whose memory we cannot bound get a process.
import { fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { SHARE_ENV, Worker } from 'node:worker_threads';
import { Fault } from '../../proxy/fault.js';
import { outOfMemory } from '../../formats/limits.js';
import { bodyIn, buffersToMove, type News, type Request } from './protocol.js';

/** The same file from `src/` as from `dist/`, since a worker can run only JavaScript. */
const WORKER = new URL('../../../dist/mediation/workers/worker.js', import.meta.url);
/** With these a script's modules are linked from the text that was read at load, and its packages found from its folder. */
const FOR_SCRIPTS = ['--experimental-vm-modules', '--experimental-import-meta-resolve', '--no-warnings'];
const YOUNG_MIB = 24;
/** XSLT 1.0 loops by recursion, at about 1 KiB a level. Only the part of a stack that is used takes memory. */
const THREAD_STACK_MIB = 16;
/** A process has the stack that the system gives it, which is 8 MiB, but 1 MiB on Windows. */
const PROCESS_STACK = process.platform === 'win32' ? [] : ['--stack-size=3900'];
/** Twice a thread's, since SaxonJS and JSONata would spend a third of their time moving trees that are about to die. */
const SEMI_SPACE_MIB = 16;
/** V8 lets a heap with a low limit grow so little that bodies of 1 MiB would cost a full collection every third job. */
const HEAP_GROWTH_PERCENT = 300;

/** Neither kind keeps the bridge alive. Whoever waits for one has a timer, which does. */
export interface Channel {
  send(request: Request): void;
  kill(): void;
}

export interface Listener {
  onNews(this: void, news: News): void;
  onEnd(this: void, fault: Fault): void;
}

export const workerFailure = (cause: unknown) => new Fault('internal', 'not-sent', 'a step failed; see the log', cause);

export function startThread(heapMiB: number, { onNews, onEnd }: Listener): Channel {
  const resourceLimits = {
    maxOldGenerationSizeMb: heapMiB,
    maxYoungGenerationSizeMb: YOUNG_MIB,
    stackSizeMb: THREAD_STACK_MIB,
  };
  // With a copy of the environment, `$env` could give another value in a worker than on the main thread.
  const thread = new Worker(WORKER, { resourceLimits, execArgv: [], env: SHARE_ENV })
    .on('message', onNews)
    .on('error', (error: NodeJS.ErrnoException) =>
      onEnd(error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? outOfMemory() : workerFailure(error)),
    );
  thread.unref();
  return {
    send: (request) => thread.postMessage(request, buffersToMove(bodyIn(request))),
    kill: () => void thread.terminate(),
  };
}

export function startProcess(heapMiB: number, { onNews, onEnd }: Listener): Channel {
  const heapFlags = [
    `--max-old-space-size=${heapMiB}`,
    `--max-semi-space-size=${SEMI_SPACE_MIB}`,
    `--heap-growing-percent=${HEAP_GROWTH_PERCENT}`,
    '--expose-gc',
  ];
  const execArgv = [...FOR_SCRIPTS, ...heapFlags, ...PROCESS_STACK];
  // What a script prints goes to standard error, since standard output is the log.
  const child = fork(fileURLToPath(WORKER), [String(heapMiB)], {
    execArgv,
    serialization: 'advanced',
    stdio: ['ignore', 2, 2, 'ipc'],
  })
    .on('message', onNews)
    .on('error', (error) => onEnd(workerFailure(error)))
    // V8 aborts at its limit, and the worker's guard or the system kills it at theirs.
    // Unlike `exit`, this event comes after the last of its answers.
    .on('close', (status, signal) =>
      onEnd(signal ? outOfMemory() : workerFailure(`its worker exited with status ${status}`)),
    );
  child.unref();
  child.channel?.unref();
  return { send: (request) => void child.send(request), kill: () => void child.kill('SIGKILL') };
}
