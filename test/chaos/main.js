// npm run chaos -- [--requests N] [--faults N] [--seed N] [--broker NAME] [--early-ack]. The counts are for each broker.
import { parseArgs } from 'node:util';
import { PROTOCOLS } from './rig.js';
import { runChaos } from './run.js';

const { values } = parseArgs({
  options: {
    requests: { type: 'string', default: '40000' },
    faults: { type: 'string', default: '24' },
    seed: { type: 'string', default: '1' },
    broker: { type: 'string', multiple: true, default: Object.keys(PROTOCOLS) },
    'early-ack': { type: 'boolean' },
  },
});
const [requests, faults, seed] = [values.requests, values.faults, values.seed].map(Number);

for (const broker of values.broker) {
  const onFault = (kind, ledger) => console.log(`${broker}, request ${ledger.requests}: ${kind}`);
  const ledger = await runChaos(broker, { requests, faults, seed, earlyAck: values['early-ack'], onFault });
  const { runsRepeated, listings, deadLetters, outcomes } = ledger;
  console.log(broker, { requests: ledger.requests, faults, runsRepeated, listings, deadLetters, outcomes });
  for (const [failure, tokens] of Object.entries(ledger.failures())) {
    console.log(`${broker}, ${failure}: ${tokens.length} ${tokens.slice(0, 10).join(' ')}`);
    if (tokens.length > 0) process.exitCode = 1;
  }
}
