// Counts the responses of a bridge's HTTP ports, and writes its access log.
import type { Socket } from 'node:net';
import type { Logger } from 'pino';
import type { Config } from '../config/schema/index.js';
import type { RequestWatcher } from '../endpoints/http/inbound/dispatcher.js';
import { onUnreadRequest } from '../endpoints/http/inbound/unread-requests.js';
import type { AccessLog } from '../telemetry/access-log.js';
import type { Statistics } from '../telemetry/statistics.js';

export class Traffic {
  #accessLog: AccessLog | undefined;

  constructor(
    private readonly statistics: Statistics,
    private readonly log: Logger,
  ) {}

  /** Gives the function that puts the configuration in use. */
  async prepare(config: Config): Promise<() => void> {
    const loaded = config.log.access ? await import('../telemetry/access-log.js') : undefined;
    const accessLog = loaded && new loaded.AccessLog(config, this.log);
    return () => (this.#accessLog = accessLog);
  }

  readonly watchRequest: RequestWatcher = (request, response, proxy) => {
    const responses = proxy === undefined ? this.statistics.unrouted : this.statistics.of(proxy).responses;
    response.on('close', responses.countOnClose);
    this.#accessLog?.follow(request, response, proxy);
  };

  readonly watchConnection = (socket: Socket): void => {
    onUnreadRequest(socket, ({ status }) => this.statistics.unrouted.count(status));
    this.#accessLog?.followConnection(socket);
  };
}
