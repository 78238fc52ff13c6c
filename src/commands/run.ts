// The `replyway run` command.
import type { LoadOptions } from '../load.js';
import { startBridge, type RunningBridge } from '../index.js';
import { exitDespiteUnreadLog } from '../log-output.js';
import { reasonOf } from '../proxy/fault.js';
import { tuneHeap } from './heap.js';
import { Watcher } from './watcher.js';

/** Serves until SIGTERM or SIGINT, and reloads on SIGHUP. */
export async function run(file: string, { watch, ...overrides }: LoadOptions & { watch?: boolean }): Promise<void> {
  // A signal that comes while the bridge is starting is acted on once it has started.
  const stopSignal = new Promise<string>((resolve) => {
    for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, resolve);
  });
  const watcher = watch ? new Watcher() : undefined;
  const starting = startBridge(file, { ...overrides, follow: watcher?.follow });
  const reload = async (bridge: RunningBridge) => {
    watcher?.beginReading();
    try {
      await bridge.reload();
      watcher?.dropUnread();
      bridge.log.info('reloaded the configuration');
    } catch (error) {
      bridge.log.error(`kept the running configuration, because the new one is bad:\n${reasonOf(error)}`);
    }
  };
  let reloads: Promise<unknown> = starting.catch(() => undefined);
  const reloadSoon = () => void (reloads = reloads.then(() => starting.then(reload, () => undefined)));
  process.on('SIGHUP', reloadSoon);

  const bridge = await starting;
  const { url, adminUrl, log } = bridge;
  log.info({ url, adminUrl }, url ? `listening on ${url}` : 'started');
  watcher?.start(reloadSoon);
  tuneHeap();

  log.info(`${await stopSignal}: finishing the calls in progress`);
  watcher?.stop();
  await bridge.close();
  log.info('stopped');
  exitDespiteUnreadLog();
}
