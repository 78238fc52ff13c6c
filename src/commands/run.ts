import { unwatchFile, watchFile } from 'node:fs';
import type { LoadOptions } from '../load.js';
import { startBridge, type RunningBridge } from '../index.js';
import { exitDespiteUnreadLog } from '../log-output.js';
import { reasonOf } from '../proxy/fault.js';
import { steerHeapGrowth } from './heap.js';

const WATCH_INTERVAL = 300;

/** Serves until SIGTERM or SIGINT, and reloads on SIGHUP. */
export async function run(file: string, { watch, ...overrides }: LoadOptions & { watch?: boolean }): Promise<void> {
  // A signal that comes while the bridge is starting is acted on once it has started.
  const stopSignal = new Promise<string>((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, resolve);
  });
  const starting = startBridge(file, overrides);
  const stopWatching = (bridge: RunningBridge) => bridge.files.forEach((path) => unwatchFile(path));
  // Polling the path sees the renames and link swaps by which editors and Kubernetes replace a file.
  const startWatching = (bridge: RunningBridge) =>
    watch &&
    bridge.files.forEach((path) => watchFile(path, { interval: WATCH_INTERVAL, persistent: false }, reloadSoon));
  const reload = async (bridge: RunningBridge) => {
    const watched = { ...bridge };
    try {
      await bridge.reload();
      bridge.log.info('reloaded the configuration');
    } catch (error) {
      bridge.log.error(`kept the running configuration, because the new one is bad:\n${reasonOf(error)}`);
    }
    if (String(watched.files) === String(bridge.files)) return;
    stopWatching(watched);
    startWatching(bridge);
  };
  let reloads: Promise<unknown> = starting.catch(() => undefined);
  const reloadSoon = () => void (reloads = reloads.then(() => starting.then(reload, () => undefined)));
  process.on('SIGHUP', reloadSoon);

  const bridge = await starting;
  const { url, adminUrl, log } = bridge;
  log.info({ url, adminUrl }, url ? `listening on ${url}` : 'started');
  startWatching(bridge);
  steerHeapGrowth();

  log.info(`${await stopSignal}: finishing the calls in progress`);
  stopWatching(bridge);
  await bridge.close();
  log.info('stopped');
  exitDespiteUnreadLog();
}
