import type { Logger } from 'pino';
import type { Config } from '../config/schema/index.js';
import { protocolOf } from '../endpoints/jms/protocols.js';
import { compose, type Layer } from '../proxy/handler.js';
import type { TracedEnd, Tracing } from '../telemetry/tracing.js';
import type { ProxyContext } from './context.js';
import { sourceEnd, targetEnd, type End } from './ends.js';
import { Shared } from './shared.js';
import { soleTargetOf } from './sole-target.js';

const MESSAGING_SYSTEMS = {
  openwire: 'activemq',
  stomp: 'activemq',
  amqp091: 'rabbitmq',
  amqp10: 'amqp',
  memory: 'memory',
};

/** Traces the proxies of a configuration that asks for it. OpenTelemetry is not loaded for any other. */
export class Tracers {
  readonly #shared = new Shared<Tracing>();

  constructor(private readonly log: Logger) {}

  async layerFor({ name, definition, config, holdings }: ProxyContext): Promise<Layer | undefined> {
    if (!config.tracing) return undefined;
    const { tracingFactory } = await import('../telemetry/tracing.js');
    const create = await tracingFactory(config.tracing, this.log);
    const tracing = this.#shared.take(JSON.stringify(config.tracing), holdings, create);
    const target = soleTargetOf(definition);
    const layers = [
      tracing.inbound(name, traced(sourceEnd(definition.from, config), config)),
      target && tracing.outbound(name, traced(targetEnd(target, config), config)),
    ];
    return (next) => compose(layers, next);
  }
}

function traced({ type, name, broker }: End, { brokers }: Config): TracedEnd {
  const protocol = broker === undefined ? undefined : protocolOf(brokers[broker]?.url[0] ?? '');
  return { type, name, system: protocol && MESSAGING_SYSTEMS[protocol] };
}
