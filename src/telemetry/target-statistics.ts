// Counts the attempts that a proxy makes at each of its targets.
import { summaryOfTarget } from '../config/endpoint-summary.js';
import type { Config } from '../config/schema/index.js';
import type { Target } from '../config/schema/targets.js';
import { splitUrl } from '../config/url-template.js';
import { Fault } from '../proxy/fault.js';
import type { Layer } from '../proxy/handler.js';
import { Latencies } from './latencies.js';

/** A target as it is written, with no variable filled in. A URL's path is left out, since a webhook's is its secret. */
export function targetLabelOf(target: Target, config: Config): string {
  if ('http' in target) return splitUrl(target.http).origin;
  const { type, name, broker } = summaryOfTarget(target, config);
  return `${broker}/${type}/${name}`;
}

export class TargetStatistics {
  readonly outcomes = { ok: 0, '4xx': 0, '5xx': 0, timeout: 0, failed: 0, cancelled: 0 };
  readonly latencies = new Latencies();
}

type TargetOutcome = keyof TargetStatistics['outcomes'];

/** `statisticsOf` is asked when the first attempt ends, since a proxy is built before its configuration is in use. */
export function countingAttempts(statisticsOf: () => TargetStatistics | undefined): Layer {
  let statistics: TargetStatistics | undefined;
  function count(outcome: TargetOutcome, startedAt: number): void {
    statistics ??= statisticsOf();
    if (!statistics) return;
    statistics.outcomes[outcome]++;
    statistics.latencies.add(performance.now() - startedAt);
  }
  return (next) => (request, exchange) => {
    const startedAt = performance.now();
    const attempt = next(request, exchange);
    // The caller gets the attempt itself, so that counting delays no call.
    attempt.then(
      ({ replies }) => count(outcomeOfStatus(replies[0]?.status), startedAt),
      (thrown) => count(outcomeOfFault(Fault.from(thrown)), startedAt),
    );
    return attempt;
  };
}

const outcomeOfStatus = (status = 200): TargetOutcome => (status < 400 ? 'ok' : status < 500 ? '4xx' : '5xx');

function outcomeOfFault({ kind, facts: { backendStatus = 0 } }: Fault): TargetOutcome {
  if (backendStatus >= 400) return outcomeOfStatus(backendStatus);
  if (kind === 'timeout' || kind === 'partial') return 'timeout';
  // A caller that sends too much or too slowly says nothing of the target, and nor does one that leaves.
  return kind === 'cancelled' || kind === 'slow-request' || kind === 'too-large' ? 'cancelled' : 'failed';
}
