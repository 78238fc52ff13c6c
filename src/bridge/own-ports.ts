// The listeners of proxies that have a port of their own.
import type { Config } from '../config/schema/index.js';
import { Dispatcher } from '../endpoints/http/inbound/dispatcher.js';
import type { TrustedProxies } from '../endpoints/http/inbound/trusted-proxies.js';
import { Port, type PreparedListener } from './port.js';
import type { RunningProxy } from './running-proxy.js';
import type { Traffic } from './traffic.js';

/** Undefined for a proxy that is served on `http.port`, or not over HTTP. */
export const ownPortOf = ({ context: { definition } }: RunningProxy): number | undefined =>
  'http' in definition.from ? definition.from.port : undefined;

/** The ports that proxies name in `from.port`. Each has its own routes, and the other settings of `http`. */
export class OwnPorts {
  readonly #ports = new Map<number, { readonly port: Port; readonly dispatcher: Dispatcher }>();

  constructor(private readonly traffic: Traffic) {}

  /** Binds the new ports, and adds each to `prepared` at once, so that the caller can abandon them if one fails. */
  async prepare(
    proxies: readonly RunningProxy[],
    { http }: Config,
    trustedProxies: TrustedProxies | undefined,
    prepared: PreparedListener[],
  ): Promise<void> {
    for (const number of new Set([...this.#ports.keys(), ...proxies.flatMap((proxy) => ownPortOf(proxy) ?? [])])) {
      const dispatcher = this.#ports.get(number)?.dispatcher ?? new Dispatcher(this.traffic.watchRequest);
      const port =
        this.#ports.get(number)?.port ??
        new Port('from', { onRequest: dispatcher.handle, onConnection: this.traffic.watchConnection });
      const routes = proxies.flatMap((proxy) => (ownPortOf(proxy) === number && proxy.http?.routes) || []);
      const listener = await port.prepare(routes.length > 0 ? { ...http, port: number } : undefined);
      const commit = () => {
        listener.commit();
        dispatcher.configure(routes, trustedProxies);
        this.#ports.set(number, { port, dispatcher });
      };
      prepared.push({ ...listener, commit });
    }
  }

  get areOpen(): boolean {
    return [...this.#ports.values()].some(({ port }) => port.url !== undefined);
  }

  stopKeepingConnections(): void {
    for (const { port } of this.#ports.values()) port.stopKeepingConnections();
  }

  stopAccepting(): void {
    for (const { port, dispatcher } of this.#ports.values()) {
      dispatcher.isStopping = true;
      port.stopAccepting();
    }
  }

  close(): void {
    for (const { port } of this.#ports.values()) port.close();
  }
}
