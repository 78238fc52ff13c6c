// Gives each proxy its tracing layer.
import type { Logger } from 'pino';
import type { Config } from '../config/schema/index.js';
import type { Target } from '../config/schema/targets.js';
import { capabilitiesOf } from '../config/messaging/protocols.js';
import { compose, type Layer } from '../proxy/handler.js';
import type { SpanEnd } from '../proxy/recording/call-spans.js';
import { hideKnownSecrets } from '../proxy/secrets.js';
import { suppliedSecretsOf } from './configured-secrets.js';
import type { Tracing } from './tracing.js';
import type { ObservedProxy } from './observed-proxy.js';
import { summaryOfSource, summaryOfTarget, type EndpointSummary } from '../config/endpoint-summary.js';
import { UsagePool } from '../proxy/usage-pool.js';
import { directTargetOf } from '../config/direct-target.js';

/** Traces the proxies of a configuration that asks for it. OpenTelemetry is not loaded for any other. */
export class Tracers {
  readonly #shared = new UsagePool<Tracing>();

  constructor(private readonly log: Logger) {}

  async layerFor({ name, definition, config, holdings }: ObservedProxy): Promise<Layer | undefined> {
    if (!config.tracing) return undefined;
    const { tracingFactory } = await import('./tracing.js');
    const create = await tracingFactory(config.tracing, config.outboundProxy, this.log);
    const tracing = this.#shared.take(JSON.stringify([config.tracing, config.outboundProxy]), holdings, create);
    const target = directTargetOf(definition);
    const layers = [
      tracing.inbound(name, spanEndOf(summaryOfSource(definition.from, config), config)),
      target && tracing.outbound(name, spanEndOfTarget(target, config)),
    ];
    return (next) => compose(layers, next);
  }
}

export function spanEndOfTarget(target: Target, config: Config): SpanEnd {
  const end = spanEndOf(summaryOfTarget(target, config), config);
  return 'http' in target ? { ...end, method: target.method } : end;
}

function spanEndOf({ type, name, broker }: EndpointSummary, config: Config): SpanEnd {
  const settings = broker === undefined ? undefined : config.brokers[broker];
  // A route or a URL may have a token in its path.
  const shown = type === 'http' ? hideKnownSecrets(name, suppliedSecretsOf(config)) : name;
  return { type, name: shown, system: settings && capabilitiesOf(settings).system };
}
