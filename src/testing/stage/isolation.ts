// Cuts a checked configuration off from all that is outside the process, and takes the waiting out of it.
import { brokerStandIns } from '../../bridge/stand-ins.js';
import type { Config } from '../../config/schema/index.js';
import { targetsOf } from '../../config/targets.js';
import { asOutboundProxy } from '../../endpoints/http/egress/stand-in.js';
import { noteSender, type StageBrokers } from './broker.js';
import { httpStandIn } from './http.js';
import type { Stubs } from './stubs.js';

interface Surroundings {
  readonly stubs: Stubs;
  readonly brokers: StageBrokers;
}

/** A schedule runs only when a test asks for it. */
const NEVER = { schedule: '0 0 0 1 1 * 2999', dialect: 'cron' } as const;
const GRACE = 100;

const isolated = new WeakMap<Config, { current: Surroundings }>();

/** Changes `config` in place, the first time, since steps are compiled once for each definition. */
export function isolate(config: Config, surroundings: Surroundings): void {
  const known = isolated.get(config);
  if (known) return void (known.current = surroundings);
  const slot = { current: surroundings };
  isolated.set(config, slot);
  const stubs = () => slot.current.stubs;

  [config.redis, config.tracing, config.shutdownGrace] = [undefined, undefined, GRACE];
  config.outboundProxy = asOutboundProxy(httpStandIn(stubs));
  for (const [name, settings] of Object.entries(config.brokers)) {
    // The scheme stays, since it says what the broker can do.
    settings.url = [`${settings.url[0]?.split(':')[0]}://stand-in.invalid`];
    const connect = () => Promise.resolve(slot.current.brokers.connect(name));
    brokerStandIns.set(settings, { connect, around: noteSender });
  }
  for (const { target } of targetsOf(config)) {
    if ('http' in target) target.proxy = asOutboundProxy(httpStandIn(stubs, target));
    // No other instance shares a reply queue here, so none needs a selector.
    else target.reply = { ...target.reply, exclusive: Boolean(target.reply.queue ?? target.reply.topic) };
  }
  for (const proxy of Object.values(config.proxies)) {
    proxy.retry = { ...proxy.retry, delay: 1, maxDelay: 1, outage: 0 };
    if ('schedule' in proxy.from) proxy.from = { ...proxy.from, ...NEVER };
    if ('queue' in proxy.from) delete proxy.from.batches;
  }
}
