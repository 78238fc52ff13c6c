// Preloaded into a bridge with --expose-gc: on SIGUSR2 it prints what the process holds.
import { readdirSync, readlinkSync } from 'node:fs';

let reading = 0;

function isSocket(descriptor) {
  try {
    return readlinkSync(`/proc/self/fd/${descriptor}`).startsWith('socket:');
  } catch {
    // The listing's own descriptor is closed by now.
    return false;
  }
}

process.on('SIGUSR2', () => {
  globalThis.gc();
  const heapMB = Math.round(process.memoryUsage().heapUsed / 1e5) / 10;
  const timers = process.getActiveResourcesInfo().filter((type) => type === 'Timeout').length;
  const sockets = readdirSync('/proc/self/fd').filter(isSocket).length;
  process.stderr.write(`reading ${++reading} ${JSON.stringify({ heapMB, timers, sockets })}\n`);
});
