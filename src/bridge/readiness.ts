// Decides whether a load balancer should send calls to this instance.
import type { BridgeView, ProxyView, Readiness } from '../admin/view.js';

const LOOK_EVERY = 100;

/**
 * A new instance is ready once everything works, so that a bad rollout stops. From then on it is ready while it can
 * serve anything, since a broker that is down is down for every instance, and would otherwise take them all out.
 */
export class ReadinessJudge {
  #hasBeenWhole = false;
  /** Looks for the first moment at which everything works, which may pass between two probes. */
  readonly #timer = setInterval(() => this.judge(), LOOK_EVERY).unref();

  constructor(private readonly bridge: Pick<BridgeView, 'problems' | 'proxies' | 'isStopping'>) {}

  judge(): Readiness {
    const { bridge } = this;
    const problems = bridge.problems();
    if (problems.length === 0) {
      this.#hasBeenWhole = true;
      this.close();
      return { ready: true, degraded: false, problems };
    }
    const ready = this.#hasBeenWhole && !bridge.isStopping && [...bridge.proxies.values()].some(isOfUse);
    return { ready, degraded: ready, problems };
  }

  close(): void {
    clearInterval(this.#timer);
  }
}

/** A proxy that takes no work, or only publishes an API's document, is no reason to keep an instance in service. */
function isOfUse(proxy: ProxyView): boolean {
  const { partOf } = proxy.context.definition;
  const isDocument = partOf !== undefined && partOf.operation === undefined;
  const state = (proxy.consumer ?? proxy.scheduler)?.state;
  return !isDocument && state !== 'paused' && state !== 'finished' && proxy.canServe();
}
