// The guard that answers 429 beyond a proxy's `rateLimit`.
import type { RateLimit } from '../../../config/schema/security.js';
import { formatDuration } from '../../../proxy/durations.js';
import { andThen } from '../../../proxy/eventually.js';
import { Fault } from '../../../proxy/fault.js';
import { callerAddressOf, networkOf } from '../inbound/caller-address.js';
import type { Guard, HttpCall } from '../inbound/http-call.js';
import { EVERYONE, type RateCounter } from './rate-counters.js';

export async function rateLimit({ requests, per, by }: RateLimit, counter: RateCounter): Promise<Guard> {
  const callerOf = await callerFinderFor(by);
  return (call) =>
    andThen(counter.add(callerOf(call)), ({ count, timeLeft }) => {
      if (count <= requests) return;
      call.response.setHeader('Retry-After', Math.max(1, Math.ceil(timeLeft / 1000)));
      throw new Fault('rate-limited', 'not-sent', `the limit is ${requests} requests in ${formatDuration(per)}`);
    });
}

const identityOrAddress = ({ identity, request }: HttpCall) =>
  identity ?? networkOf(callerAddressOf(request) ?? EVERYONE);

/** Gives what names the allowance that a call counts against. A caller that lacks the claim has its own. */
async function callerFinderFor(by: RateLimit['by']): Promise<(call: HttpCall) => string> {
  if (by === 'proxy') return () => EVERYONE;
  if (by === 'caller') return identityOrAddress;
  const holderOf = (await import('./claim-holders.js')).claimHolders(by.claim);
  return (call) => holderOf(call) ?? identityOrAddress(call);
}
