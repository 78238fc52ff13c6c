// A thread in each worker process, which ends it once the bridge has gone or it has too much memory. The process's own
// thread may be in an endless loop, and V8's limit does not count buffers.
import { workerData } from 'node:worker_threads';

const { mostBytes, bridge } = workerData as { mostBytes: number; bridge: number };

setInterval(() => {
  if (process.ppid !== bridge || process.memoryUsage.rss() > mostBytes) process.kill(process.pid, 'SIGKILL');
}, 50);
