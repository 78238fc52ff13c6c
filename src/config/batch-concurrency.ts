// Gives a consumer with a `batch` step the concurrency that it needs: a message waits for its batch, and keeps its place.
import { ifNamed } from '../mediation/definitions.js';
import type { batch } from '../mediation/steps/split/batch.js';
import { brokerSourceOf } from './endpoint-summary.js';
import { valueAt } from './schema-findings.js';
import type { Config } from './schema/index.js';
import { stepsOf } from './targets.js';

/** The highest `concurrency` that can be written. */
const MOST = 2000;

/** Raises the default concurrency of each such proxy in place. One that is set in `written` stays. */
export function fitConcurrencyToBatches(config: Config, written: unknown): void {
  for (const [name, { from }] of Object.entries(config.proxies)) {
    const source = brokerSourceOf(from);
    if (!source || valueAt(written, ['proxies', name, 'from', 'concurrency']) !== undefined) continue;
    const schedule = 'queue' in source ? source.batches : undefined;
    const takenAtOnce = schedule ? (schedule.size ?? MOST) : 0;
    for (const placed of stepsOf(config, name)) {
      const rules = ifNamed<typeof batch>(placed, 'batch')?.batch;
      // `first` may be a template, whose value is not known yet.
      const needed = rules ? Math.ceil(Number(rules.first)) || takenAtOnce : 0;
      source.concurrency = Math.min(MOST, Math.max(source.concurrency, needed));
    }
  }
}
