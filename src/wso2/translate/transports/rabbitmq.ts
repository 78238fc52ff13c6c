// The RabbitMQ transport: its listener, its inbound endpoint and its `rabbitmq:/` addresses.
import type { Location } from '../../../config/problems.js';
import { mappingsIn } from '../endpoints/hosts.js';
import { wso2 } from '../expressions/formulas.js';
import { milliseconds, type Parameter, type Parameters } from './parameters.js';
import { Unsupported } from '../../project/report.js';
import type { Tag } from '../../project/tag.js';
import type { Mapping, Step, Translation } from '../translation.js';

const FACTORY = 'rabbitmq.connection.factory';
const isTrue = (value: string | undefined) => value?.toLowerCase() === 'true';
const readerOf = (parameters: Parameters) => (name: string) => parameters.take(`rabbitmq.${name}`)?.value;

/** The transport carries the SOAP action in a header of its own. */
export const ACTION_OUT: Step = { setHeader: { SOAP_ACTION: '{{ $message.soapAction }}' } };
export const ACTION_IN: Step = {
  if: wso2('exists($header.SOAP_ACTION)'),
  then: [{ set: { soapAction: '{{ $header.SOAP_ACTION }}' } }],
};

/** A service's or an address's own parameters, over those of its connection factory. */
function withFactory(own: readonly Parameter[], side: 'listeners' | 'senders', translation: Translation): Parameters {
  const { listeners, [side]: factories } = translation.server.rabbitmq;
  const named = own.find(({ name }) => name === FACTORY);
  const factory = named && (factories.get(named.value) ?? listeners.get(named.value));
  if (named && !factory && !own.some(({ name }) => name === 'rabbitmq.server.host.name')) {
    const problem = `the connection factory "${named.value}" is not in axis2.xml or deployment.toml`;
    if (listeners.size + factories.size > 0) throw new Unsupported(named.location, problem);
    translation.report.note(named.location, `${problem}, so RabbitMQ on localhost is used; --broker names another`);
  }
  const parameters = translation.parameters(factory, own);
  parameters.take(FACTORY);
  return parameters;
}

/** The key of the broker that the parameters name. Hosts and ports may be lists. */
export function rabbitBroker(parameters: Parameters, location: Location, { brokers, settings }: Translation): string {
  const read = readerOf(parameters);
  const isSecure = isTrue(read('connection.ssl.enabled'));
  if (isTrue(read('auth.mechanism.external')))
    throw new Unsupported(location, 'logging in by certificate is not supported; give a user name and a password');
  const ports = (read('server.port') ?? '5672').split(',');
  const virtualHost = read('server.virtual.host') ?? '/';
  const path = virtualHost === '/' ? '' : `/${encodeURIComponent(virtualHost)}`;
  const urls = (read('server.host.name') ?? 'localhost')
    .split(',')
    .map((host, at) => `${isSecure ? 'amqps' : 'amqp'}://${host.trim()}:${(ports[at] ?? ports[0])?.trim()}${path}`);
  const login = { username: read('server.user.name'), password: read('server.password') };
  return brokers.add({ url: urls.length === 1 ? urls[0] : urls, ...login }, location, settings);
}

/** How a queue or an exchange is declared, or false if it is not. An argument is a number or a boolean if it spells one. */
function declarationOf(kind: 'queue' | 'exchange', parameters: Parameters) {
  const isOn = (name: string, fallback: string) => isTrue(readerOf(parameters)(`${kind}.${name}`) ?? fallback);
  const typed = (value: string) =>
    /^(-?(0|[1-9]\d{0,9})|true|false)$/.test(value) ? (JSON.parse(value) as unknown) : value;
  const { 'x-queue-type': type = readerOf(parameters)(`${kind}.type`), ...rest } = Object.fromEntries(
    parameters.below(`rabbitmq.${kind}.optional.`).map(([name, value]) => [name, typed(value)]),
  );
  const [durable, autoDelete] = [isOn('durable', 'true') && undefined, isOn('auto.delete', 'false') || undefined];
  return isOn('autodeclare', 'true') && { type, durable, autoDelete, arguments: rest };
}

function queueDeclarationOf(parameters: Parameters, location: Location): Mapping | boolean {
  if (isTrue(readerOf(parameters)('queue.exclusive')))
    throw new Unsupported(location, 'an exclusive queue is lost with its connection; remove rabbitmq.queue.exclusive');
  const options = declarationOf('queue', parameters);
  return options && (JSON.stringify(options) === '{"arguments":{}}' || options);
}

/** The broker's own exchanges, whose names start with `amq.`, are never declared. */
function exchangeOf(parameters: Parameters): { exchange?: string; declareExchange?: Mapping } {
  const [exchange, options] = [readerOf(parameters)('exchange.name'), declarationOf('exchange', parameters)];
  const isDeclared = exchange && options && !exchange.startsWith('amq.');
  return { exchange, declareExchange: isDeclared ? { ...options, type: options.type ?? 'direct' } : undefined };
}

const THROTTLE_UNITS: Record<string, number> = { HOUR: 3_600_000, DAY: 86_400_000 };

/** How many messages each of a proxy's consumers may take in what time. A batch may come all at once. */
function throttleOf(parameters: Parameters): { period: number; count: number } | undefined {
  const read = (name: string) => readerOf(parameters)(`proxy.throttle.${name}`)?.toUpperCase();
  if (!isTrue(read('enabled'))) return undefined;
  const [unit, written] = [THROTTLE_UNITS[read('timeUnit') ?? ''] ?? 60_000, Number(read('count'))];
  const count = Number.isInteger(written) && written > 0 ? written : 60;
  return read('mode') === 'BATCH' ? { period: unit, count } : { period: Math.floor(unit / count), count: 1 };
}

/** The `from` of a proxy or an inbound endpoint, and how it is throttled. */
export function rabbitSource(service: Tag, own: readonly Parameter[], translation: Translation) {
  const { location } = service;
  const parameters = withFactory(own, 'listeners', translation);
  const read = readerOf(parameters);
  const throttle = service.name === 'proxy' ? throttleOf(parameters) : undefined;
  const [{ exchange, declareExchange }, routingKey] = [exchangeOf(parameters), read('queue.routing.key')];
  const source = translation.from(service, {
    queue: read('queue.name') ?? service.required('name'),
    broker: rabbitBroker(parameters, location, translation),
    exchange,
    routingKey: exchange && routingKey,
    declareExchange,
    declare: queueDeclarationOf(parameters, location),
    concurrency: Number(read('concurrent.consumer.count')) || 1,
    contentType: read('message.content.type') ?? 'text/plain',
    reply: { headerNames: 'verbatim' },
  });
  if (read('message.error.queue.routing.key') ?? own.find(({ name }) => name.endsWith('x-dead-letter-exchange')))
    translation.report.note(
      location,
      `a message that fails is tried again here, and then parked on ${source.queue}.DLQ`,
    );
  parameters.finish(translation.report);
  translation.jmsEndpoints.push(source);
  return { from: source, throttle };
}

/** The targets with publisher confirms and no OUT_ONLY. Once one has confirmed a message, that message is its reply. */
const ECHOED = new WeakSet<Mapping>();

/** Turns each send to such a target into a call, after which the message goes to the response steps. */
export function echoConfirmed({ proxies, sequences }: Translation): void {
  const isEchoed = (target: unknown) => [...mappingsIn(target, {})].some((one) => ECHOED.has(one));
  for (const steps of [...mappingsIn([proxies, sequences], {})].filter((part) => Array.isArray(part))) {
    const last = steps.at(-1) as Mapping | undefined;
    if (isEchoed(last?.send)) steps.splice(-1, 1, { call: last?.send, timeout: last?.timeout }, 'loopback');
  }
  for (const proxy of Object.values(proxies).filter(({ to }) => isEchoed(to))) {
    (proxy.request as Step[]).push({ call: proxy.to }, 'loopback');
    delete proxy.to;
  }
}

/** The target for a `rabbitmq:/` address. Its routing key is the one given, else the queue's name, else its path. */
export function rabbitTarget(
  path: string,
  own: readonly Parameter[],
  location: Location,
  isOutOnly: boolean,
  translation: Translation,
) {
  const parameters = withFactory(own, 'senders', translation);
  const read = readerOf(parameters);
  const [queue, { exchange, declareExchange }] = [read('queue.name'), exchangeOf(parameters)];
  const routingKey = read('queue.routing.key') ?? queue ?? path;
  const declare = queueDeclarationOf(parameters, location);
  const bindQueue = queue && { name: queue, declare };
  const isEchoed = isTrue(read('publisher.confirms.enabled')) && !isOutOnly;
  const wait = read('wait.reply.timeout');
  const target: Mapping = {
    ...(exchange
      ? { exchange, routingKey, declareExchange, bindQueue }
      : { queue: routingKey, declare: queue === routingKey && declare }),
    broker: rabbitBroker(parameters, location, translation),
    oneWay: isOutOnly || isEchoed || undefined,
    persistent: read('queue.delivery.mode') === '1' ? false : undefined,
    type: read('message.type'),
    headerNames: 'verbatim',
  };
  parameters.finish(translation.report);
  translation.jmsEndpoints.push(target);
  if (isEchoed) ECHOED.add(target);
  return { target, wait: wait && !isOutOnly ? milliseconds(wait, location, 'rabbitmq.wait.reply.timeout') : undefined };
}
