// npm run chaos -- [--requests N] [--faults N] [--seed N] [--broker NAME] [--fill NAME] [--early-ack] [--cli FILE].
// The counts are for each broker. --cli runs another build's dist/cli.js.
import { parseArgs } from 'node:util';
import { DEPLOYMENTS } from './deployments.js';
import { runChaos } from './run.js';

const { values } = parseArgs({
  options: {
    requests: { type: 'string', default: '40000' },
    faults: { type: 'string', default: '24' },
    seed: { type: 'string', default: '1' },
    broker: { type: 'string', multiple: true, default: Object.keys(DEPLOYMENTS) },
    fill: { type: 'string', multiple: true },
    cli: { type: 'string' },
    'early-ack': { type: 'boolean' },
  },
});
const [requests, faults, seed] = [values.requests, values.faults, values.seed].map(Number);
const sabotage = values['early-ack'] ? 'early-ack' : undefined;

for (const broker of values.broker) {
  const onFault = (kind, ledger) => console.log(`${broker}, request ${ledger.requests}: ${kind}`);
  const ledger = await runChaos(broker, {
    requests,
    faults,
    seed,
    fills: values.fill,
    cli: values.cli,
    sabotage,
    onFault,
  });
  const { runsRepeated, listings, scrapes, deadLetters, outcomes } = ledger;
  console.log(broker, { requests: ledger.requests, faults, runsRepeated, listings, scrapes, deadLetters, outcomes });
  for (const [failure, tokens] of Object.entries(ledger.failures())) {
    console.log(`${broker}, ${failure}: ${tokens.length} ${tokens.slice(0, 10).join('; ')}`);
    if (tokens.length > 0) process.exitCode = 1;
  }
}
