// The package's interface for an application that embeds Replyway.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { Bridge } from './bridge/bridge.js';
import { NETWORK } from './bridge/transports.js';
import { loadConfig, type LoadOptions } from './load.js';
import { ConfigError, formatProblem } from './config/problems.js';
import type { ConfigInput } from './config/schema/index.js';
import { createLogger } from './log.js';
import type { BridgeEvents } from './proxy/events.js';
import { reasonOf } from './proxy/fault.js';

export { ConfigError, type Problem } from './config/problems.js';
export type { ConfigInput } from './config/schema/index.js';
export type { Script, ScriptContext, ScriptMessage } from './mediation/engines/script-types.js';
export type { BridgeEventMap } from './proxy/events.js';
export { Fault, type DeliveryState, type FaultKind } from './proxy/fault.js';

export interface BridgeOptions extends LoadOptions {
  /** False opens no port, for a bridge whose `middleware` you mount in your own app. */
  readonly listen?: boolean;
  /** Takes the place of the log on standard output, and of `log.level`. */
  readonly logger?: Logger;
}

export interface RunningBridge {
  /** Where callers connect. Undefined with `listen: false`, or where no proxy takes HTTP requests. */
  readonly url: string | undefined;
  readonly adminUrl: string | undefined;
  /** Express middleware that serves the HTTP proxies. Mount it before any body parser. */
  readonly middleware: (request: IncomingMessage, response: ServerResponse, next?: () => void) => void;
  readonly events: BridgeEvents;
  readonly log: Logger;
  /** The files that the configuration in use was read from. */
  readonly files: readonly string[];
  /** What does not work. Empty when every broker is connected and every consumer is subscribed. */
  problems(): string[];
  /**
   * Applies a new configuration, or reads the same file again, and drops no request. If it rejects, nothing changed.
   */
  reload(config?: string | ConfigInput): Promise<void>;
  /** Fails `/readyz`, and serves on for `shutdownDelay`, so that a load balancer turns away first. Then call `close`. */
  drain(): Promise<void>;
  /** Stops taking requests, lets those in progress finish within `shutdownGrace`, and disconnects. */
  close(): Promise<void>;
}

/**
 * Starts a bridge from a configuration file or object. It rejects with a ConfigError for a bad configuration, and
 * starts even when a broker is down.
 */
export async function startBridge(config: string | ConfigInput, options: BridgeOptions = {}): Promise<RunningBridge> {
  let source = config;
  const load = async (input: string | ConfigInput) => {
    const result = await loadConfig(input, options);
    // Without a port of our own, TLS is the business of the app that mounts the middleware.
    if (result.obstacles.length > 0 && options.listen !== false) throw new ConfigError(result.obstacles);
    return result;
  };
  let loaded = await load(source);
  const log = options.logger ?? (await createLogger(loaded.config.log.level));
  const logNotes = () => loaded.notes.forEach((note) => log.info(formatProblem(note)));
  logNotes();
  const bridge = await Bridge.start(loaded.config, { log, transports: NETWORK, listens: options.listen ?? true });
  return {
    get url() {
      return bridge.url;
    },
    get adminUrl() {
      return bridge.adminUrl;
    },
    get files() {
      return loaded.files;
    },
    middleware: bridge.middleware,
    events: bridge.events,
    log,
    problems: () => bridge.problems(),
    async reload(next = source) {
      try {
        const reloaded = await load(next);
        await bridge.reload(reloaded.config);
        source = next;
        loaded = reloaded;
      } catch (error) {
        const problems = error instanceof ConfigError ? error.problems.map(formatProblem) : [reasonOf(error)];
        bridge.events.emit('reloadRejected', { problems });
        throw error;
      }
      bridge.events.emit('reloaded');
      if (!options.logger) log.level = loaded.config.log.level;
      logNotes();
    },
    drain: () => bridge.drain(),
    close: () => bridge.close(),
  };
}
