// Cuts a bridge off from all that is outside the process, and takes the waiting out of its configuration.
import type { Transports } from '../../bridge/transports.js';
import { capabilitiesOf } from '../../config/messaging/protocols.js';
import type { Config } from '../../config/schema/index.js';
import { targetsOf } from '../../config/targets.js';
import { noteSender, type StageBrokers } from './broker.js';
import { documentFromStubs, StubClient } from './http.js';
import type { Stubs } from './stubs.js';

/** A schedule runs only when a test asks for it. */
const NEVER = { schedule: '0 0 0 1 1 * 2999', dialect: 'cron' } as const;
const GRACE = 100;

/** Transports that lead to one test's stubs, and nowhere else. */
export function transportsTo(stubs: Stubs, brokers: StageBrokers): Transports {
  return {
    connectorFor: (name) => (options) => Promise.resolve(brokers.connect(name, capabilitiesOf(options.settings))),
    sendingLayerFor: (target) => (send) => noteSender(target, send),
    loadHttpClient: () => Promise.resolve(({ target }) => new StubClient(stubs, target)),
    documentFetcherFor: () => (url) => documentFromStubs(stubs, url),
  };
}

/** Changes `config` in place, since steps are compiled once for each definition. A second call changes nothing more. */
export function adaptForTests(config: Config): void {
  config.redis = undefined;
  config.tracing = undefined;
  config.shutdownGrace = GRACE;
  for (const { target } of targetsOf(config)) {
    if ('http' in target) continue;
    // No other instance shares a reply queue here, so none needs a selector.
    target.reply = { ...target.reply, exclusive: Boolean(target.reply.queue ?? target.reply.topic) };
  }
  for (const proxy of Object.values(config.proxies)) {
    proxy.retry = { ...proxy.retry, delay: 1, maxDelay: 1, outage: 0 };
    if ('schedule' in proxy.from) proxy.from = { ...proxy.from, ...NEVER };
    if ('queue' in proxy.from) delete proxy.from.batches;
  }
}
