// How long a bridge goes on serving after it has told its load balancer that it is stopping.
import { isLoopback } from '../config/loopback.js';
import type { Config } from '../config/schema/index.js';

/** Long enough for Kubernetes to take a pod out of its services. */
const USUAL_DELAY = 5000;
/** Only a balancer on the same machine can reach a loopback address. */
const LOOPBACK_DELAY = 1000;

/** The delay is part of `shutdownGrace`, so by default it leaves the last calls at least half of that. */
export function shutdownDelayOf({ shutdownDelay, shutdownGrace, http }: Config): number {
  return shutdownDelay ?? Math.min(isLoopback(http.host) ? LOOPBACK_DELAY : USUAL_DELAY, shutdownGrace / 2);
}
