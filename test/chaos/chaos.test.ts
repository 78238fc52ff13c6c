import { expect, it } from 'vitest';
import { ACTIVEMQ, ACTIVEMQ_STOMP, ARTEMIS, describeOn, OLD_ACTIVEMQ, QUORUM, RABBITMQ } from '../support/sites.js';
import { FAULTS } from './faults.js';
import { Ledger } from './ledger.js';
import { runChaos } from './run.js';

const NONE = { lost: [], crossed: [], completedTwice: [], notSentButRan: [] };
const BROKERS = {
  [ACTIVEMQ]: 'activemq',
  [OLD_ACTIVEMQ]: 'activemq5',
  [ACTIVEMQ_STOMP]: 'activemq-all',
  [ARTEMIS]: 'artemis',
  [RABBITMQ]: 'rabbitmq',
  [QUORUM]: 'rabbitmq4',
};

describeOn(Object.keys(BROKERS), 'a short chaos run', ({ name }) => {
  it('loses, crosses and repeats nothing under one fault of each kind', async () => {
    const ledger = await runChaos(BROKERS[name], { requests: 1500, faults: Object.keys(FAULTS).length, seed: 7 });
    expect(ledger.failures()).toEqual(NONE);
    expect(ledger.outcomes.accepted).toBeGreaterThan(100);
  }, 400_000);
});

describeOn([ACTIVEMQ], 'the checker', () => {
  it('catches a bridge that acknowledges early', async () => {
    const kinds = ['stop the backend and kill a bridge'];
    const ledger = await runChaos('activemq', { requests: 300, faults: 2, seed: 7, kinds, earlyAck: true });
    expect(ledger.failures().lost).not.toEqual([]);
  }, 400_000);
});

it('the ledger sees the other three failures', () => {
  const ledger = new Ledger();
  ledger.answered('call-1', 're call-2');
  ledger.answered('call-3', '{"requestId":"call-3","delivery":"not-sent"}');
  ledger.ran('call-3');
  for (const token of ['call-4', 'call-4']) ledger.completed(token);
  expect(ledger.failures()).toEqual({
    ...NONE,
    crossed: ['call-1'],
    notSentButRan: ['call-3'],
    completedTwice: ['call-4'],
  });
});
