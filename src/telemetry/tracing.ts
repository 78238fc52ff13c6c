// Makes OpenTelemetry spans for calls, and sends them to a collector.
import { defaultTextMapSetter, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Attributes, Context, Span, TextMapGetter, Tracer } from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import { resourceFromAttributes } from '@opentelemetry/resources';
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
  type SpanExporter,
} from '@opentelemetry/sdk-trace-base';
import type { Logger } from 'pino';
import type { TracingSettings } from '../config/schema/operations.js';
import type { OutboundProxy } from '../config/schema/egress.js';
import { agentVia } from '../endpoints/http/egress/connect.js';
import { proxyFor } from '../endpoints/http/egress/proxy-choice.js';
import { tlsOptionsFor } from '../endpoints/tls-options.js';
import { waitAtMost } from '../proxy/durations.js';
import { Fault, reasonOf } from '../proxy/fault.js';
import type { Layer } from '../proxy/handler.js';
import { headerOf, withHeaders, type Headers, type Message } from '../proxy/message.js';
import type { Outcome } from '../proxy/outcome.js';
import type { CallSpans, SpanEnd, SpannedCall } from '../proxy/recording/call-spans.js';

/** What a span says of itself before its work begins. */
interface Outline {
  readonly name: string;
  readonly kind: SpanKind;
  readonly attributes: Attributes;
}

const EXPORT_EVERY = 1000;
/** Retries included. It is also how long a collector that is down can hold up an exit. */
const EXPORT_TIMEOUT = 3000;

const propagator = new W3CTraceContextPropagator();
const getter: TextMapGetter<Headers> = { get: headerOf, keys: Object.keys };

const exporters = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
};

/** Makes tracers. Nothing is registered globally, so an application that embeds a bridge keeps its own set-up. */
export async function tracingFactory(
  settings: TracingSettings,
  proxy: OutboundProxy | undefined,
  log: Logger,
): Promise<() => Tracing> {
  const { OTLPTraceExporter } = await exporters[settings.protocol]();
  const url = new URL(settings.endpoint);
  if (url.pathname === '/') url.pathname = '/v1/traces';
  const via = proxyFor(url, proxy);
  const httpAgentOptions = via
    ? () => agentVia(url, settings.tls, via, { keepAlive: true })
    : { keepAlive: true, ...tlsOptionsFor(url.hostname, settings.tls) };
  const options = { url: url.href, headers: settings.headers, httpAgentOptions, timeoutMillis: EXPORT_TIMEOUT };
  return () => new Tracing(settings, reportingFailures(new OTLPTraceExporter(options), log));
}

/** The library is silent when a collector is down. This says so once for each outage. */
function reportingFailures(exporter: SpanExporter, log: Logger): SpanExporter {
  let isFailing = false;
  return {
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !isFailing) log.warn(`spans are being dropped: ${reasonOf(result.error)}`);
        isFailing = result.error !== undefined;
        done(result);
      }),
    shutdown: () => exporter.shutdown(),
  };
}

export class Tracing {
  readonly #provider: BasicTracerProvider;
  readonly #tracer: Tracer;

  constructor({ serviceName, sampleRatio }: TracingSettings, exporter: SpanExporter) {
    this.#provider = new BasicTracerProvider({
      resource: resourceFromAttributes({ 'service.name': serviceName }),
      sampler: new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(sampleRatio) }),
      spanProcessors: [new BatchSpanProcessor(exporter, { scheduledDelayMillis: EXPORT_EVERY })],
    });
    this.#tracer = this.#provider.getTracer('replyway');
  }

  /** A span for the request as it came in. The exchange is told how to put the spans of its calls below that. */
  inbound(proxy: string, source: SpanEnd): Layer {
    return (next) => (request, exchange) => {
      const send = (carrying: Message) => {
        exchange.spans = this.#spansBelow(proxy, contextIn(carrying));
        return next(carrying, exchange);
      };
      return this.#inSpan(proxy, outlineOfRequest(proxy, source, request), contextIn(request), {
        request,
        exchange,
        send,
      });
    };
  }

  /** A span for the call to a proxy's only target, retries included. */
  outbound(proxy: string, target: SpanEnd): Layer {
    return (next) => (request, exchange) => {
      const send = (carrying: Message) => next(carrying, exchange);
      return this.#inSpan(proxy, outlineOfCall(target, request), contextIn(request), { request, exchange, send });
    };
  }

  /** Sends the spans that are left, unless the collector is slow. */
  async close(): Promise<void> {
    await waitAtMost(
      EXPORT_TIMEOUT,
      this.#provider.shutdown().catch(() => undefined),
    );
  }

  #spansBelow(proxy: string, parent: Context): CallSpans {
    return (target, call) => this.#inSpan(proxy, outlineOfCall(target, call.request), parent, keepingRemoved(call));
  }

  async #inSpan(
    proxy: string,
    outline: Outline,
    parent: Context,
    { request, exchange, send }: SpannedCall,
  ): Promise<Outcome> {
    const { name, kind } = outline;
    const isCall = kind === SpanKind.CLIENT || kind === SpanKind.PRODUCER;
    const attributes = { ...outline.attributes, 'replyway.proxy': proxy, 'replyway.request_id': exchange.id };
    const span = this.#tracer.startSpan(name, { kind, attributes }, parent);
    const carried = { traceparent: undefined, tracestate: undefined };
    propagator.inject(trace.setSpan(parent, span), carried, defaultTextMapSetter);
    const { traceId } = span.spanContext();
    try {
      const outcome = await send({ ...request, headers: withHeaders(request.headers, carried) });
      if (kind === SpanKind.SERVER || kind === SpanKind.CLIENT) recordStatus(span, outcome.replies[0]);
      return { ...outcome, traceId };
    } catch (error) {
      const failure = Fault.from(error);
      const fault = exchange.secrets.conceal(failure.after(exchange.reachedBefore));
      span.setAttributes({ 'error.type': fault.kind, 'replyway.delivery': fault.delivery });
      span.setStatus({ code: SpanStatusCode.ERROR, message: fault.message });
      // A call's fault is left as it is, since its class may tell a retry that the request can be repeated.
      throw isCall ? failure : failure.inTrace(traceId);
    } finally {
      span.end();
    }
  }
}

const contextIn = ({ headers }: Message): Context => propagator.extract(ROOT_CONTEXT, headers, getter);

/** Where steps have removed `traceparent`, their target does not get the span's either. */
function keepingRemoved(call: SpannedCall): SpannedCall {
  const { request, send } = call;
  return headerOf(request.headers, 'traceparent') === undefined ? { ...call, send: () => send(request) } : call;
}

function outlineOfRequest(proxy: string, { type, name, system }: SpanEnd, { http }: Message): Outline {
  if (type === 'schedule') return { name: `run ${proxy}`, kind: SpanKind.INTERNAL, attributes: {} };
  if (type !== 'http') {
    return { name: `process ${name}`, kind: SpanKind.CONSUMER, attributes: messaging('process', name, system) };
  }
  const method = http?.method ?? 'POST';
  const attributes = { 'http.route': name, 'http.request.method': method };
  return { name: `${method} ${name}`, kind: SpanKind.SERVER, attributes };
}

function outlineOfCall(target: SpanEnd, { http }: Message): Outline {
  const { type, name, system, place } = target;
  if (type !== 'http') {
    const attributes = { ...messaging('send', name, system), 'replyway.step': place };
    return { name: `send ${name}`, kind: SpanKind.PRODUCER, attributes };
  }
  const method = target.method ?? http?.method ?? 'POST';
  const attributes = {
    'url.full': name,
    'server.address': URL.parse(name)?.hostname,
    'http.request.method': method,
    'replyway.step': place,
  };
  return { name: method, kind: SpanKind.CLIENT, attributes };
}

const messaging = (operation: string, destination: string, system: string | undefined): Attributes => ({
  'messaging.system': system,
  'messaging.operation.name': operation,
  'messaging.operation.type': operation,
  'messaging.destination.name': destination,
});

function recordStatus(span: Span, reply: Message | undefined): void {
  if (reply?.status === undefined) return;
  span.setAttribute('http.response.status_code', reply.status);
  if (reply.status >= 500) span.setStatus({ code: SpanStatusCode.ERROR });
}
