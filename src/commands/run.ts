// The `replyway run` command.
import { writeFileSync } from 'node:fs';
import type { LoadOptions } from '../load.js';
import { startBridge, type RunningBridge } from '../index.js';
import { exitDespiteUnreadLog } from '../log-output.js';
import { reasonOf } from '../proxy/fault.js';
import { tuneHeap } from './heap.js';
import { Watcher } from './watcher.js';

/** Serves until SIGTERM or SIGINT, and reloads on SIGHUP. */
export async function run(file: string, { watch, ...overrides }: LoadOptions & { watch?: boolean }): Promise<void> {
  // A signal that comes while the bridge is starting is acted on once it has started.
  const stopSignal = nextSignal('SIGTERM', 'SIGINT');
  const watcher = watch ? new Watcher() : undefined;
  const starting = startBridge(file, { ...overrides, follow: watcher?.follow });
  const reload = async (bridge: RunningBridge) => {
    watcher?.beginReading();
    try {
      await bridge.reload();
      watcher?.dropUnread();
      publishAdminUrl(bridge);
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
  publishAdminUrl(bridge);
  log.info({ url, adminUrl }, url ? `listening on ${url}` : 'started');
  watcher?.start(reloadSoon);
  tuneHeap();

  const signal = await stopSignal;
  watcher?.stop();
  // Ctrl-C waits for no load balancer. A second SIGTERM does, since a wrapper such as npm may repeat the first.
  if (signal === 'SIGTERM') {
    log.info('SIGTERM: /readyz fails from now on');
    await Promise.race([bridge.drain(), nextSignal('SIGINT')]);
  }
  log.info(`${signal}: finishing the calls in progress`);
  await bridge.close();
  log.info('stopped');
  exitDespiteUnreadLog();
}

/** The listeners stay, so that no later signal ends the process at once. */
function nextSignal(...signals: NodeJS.Signals[]): Promise<string> {
  return new Promise((resolve) => {
    for (const signal of signals) process.on(signal, resolve);
  });
}

/** Tells the image's health check where the admin port is, which a file, an option or a reload may have chosen. */
function publishAdminUrl({ adminUrl = '', log }: RunningBridge): void {
  const file = process.env.REPLYWAY_ADMIN_URL_FILE;
  if (!file) return;
  try {
    writeFileSync(file, adminUrl);
  } catch (error) {
    log.warn(
      `the health check will not find the admin port, as REPLYWAY_ADMIN_URL_FILE cannot be written: ${reasonOf(error)}`,
    );
  }
}
