import { expect, it } from 'vitest';
import { describeOn, KAFKA } from '../support/sites.js';
import { runChaos } from './run.js';

describeOn([KAFKA], 'a short chaos run', () => {
  it('loses, crosses and repeats nothing while a leader dies and partitions move between the bridges', async () => {
    const kinds = ['kill the broker', 'kill a bridge', 'suspend a bridge'];
    const ledger = await runChaos('kafka', { requests: 500, faults: kinds.length, seed: 7, kinds });
    expect(Object.entries(ledger.failures()).filter(([, tokens]) => tokens.length > 0)).toEqual([]);
    expect(ledger.outcomes.accepted).toBeGreaterThan(100);
  }, 400_000);
});
